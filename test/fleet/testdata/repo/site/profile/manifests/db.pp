class profile::db (Integer $port = 5432) {
  @@file { "/etc/shop/peers/${trusted['hostname']}":
    content => "port ${port}\n",
    mode    => '0644',
    tag     => 'peer',
  }
  file { '/etc/shop/rules':
    ensure  => directory,
    recurse => true,
    source  => 'puppet:///modules/profile/rules',
  }
}
