class role::vault {
  include profile::vault
}
