class profile::vault (
  String            $pepper,
  Pattern[/^LIC-/]  $licence,
  Sensitive[String] $unseal,
  Integer           $pool    = 5,
  Integer           $heap    = 512,
  Integer           $retries = 3,
  Integer           $lease   = 60,
) {
  # While /run/hold exists, a run is under way and has applied nothing.
  exec { 'pause':
    command => '/bin/sh -c "touch /run/paused; while [ -e /run/hold ]; do sleep 0.2; done"',
    onlyif  => '/bin/test -e /run/hold',
  }
  -> file { '/etc/vault':
    ensure => directory,
  }

  file { '/etc/vault/db.conf':
    content => "site main\nseasoning ${pepper}\npool ${pool}\nedition ${licence}\n",
  }
  file { '/etc/vault/java.conf':
    content => epp('profile/java.conf.epp', { 'heap' => $heap, 'unseal' => $unseal }),
  }
  file { '/etc/vault/client.conf':
    content => Sensitive("retries = ${retries}\nshare = ${unseal.unwrap}\n"),
  }
  file { '/etc/vault/lease.conf':
    content => Deferred('inline_epp', ["lease = <%= \$lease %>\ntoken = <%= \$token %>\n", {
      'lease' => $lease,
      'token' => Deferred('strip', [$pepper]),
    }]),
  }
  file { '/etc/vault/rules':
    ensure  => directory,
    recurse => true,
    purge   => true,
    source  => 'puppet:///modules/profile/rules',
  }
}
