class shop (
  Integer $workers,
  String  $queue,
) {
  file { '/etc/shop.conf':
    content => "workers ${workers}\n",
    notify  => Service['shop'],
  }

  service { ['shop', 'cache', 'gate.socket', 'worker@one']:
    ensure => running,
    enable => true,
  }

  service { 'queue':
    ensure => $queue,
    enable => true,
  }

  service { 'legacy':
    ensure => stopped,
    enable => false,
  }
}
