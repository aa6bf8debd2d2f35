class profile::base {
  file { ['/etc/shop', '/etc/shop/peers']:
    ensure => directory,
  }
  file { '/etc/shop/banner':
    source => 'puppet:///modules/profile/banner',
  }
}
