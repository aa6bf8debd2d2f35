class profile::app (
  Integer           $workers,
  Sensitive[String] $password,
) {
  file { '/etc/shop/app.conf':
    content => template('profile/app.conf.erb'),
  }
  file { '/etc/shop/password':
    content => $password,
    mode    => '0600',
  }
  file { '/etc/shop/token':
    content => Deferred('file', ['/etc/debian_version']),
  }

  concat { '/etc/shop/access': }
  concat::fragment { 'head':
    target => '/etc/shop/access',
    source => 'puppet:///modules/profile/access',
    order  => '01',
  }
  concat::fragment { 'rest':
    target  => '/etc/shop/access',
    content => "deny all\n",
  }

  @@file { "/etc/shop/peers/${trusted['hostname']}":
    content => "port 8080\n",
    mode    => '0644',
    tag     => 'peer',
  }
  File <<| tag == 'peer' |>>
}
