---
profile::app::workers: 2
profile::app::password: correct-horse-battery
lookup_options:
  profile::app::password:
    convert_to: Sensitive
  profile::vault::unseal:
    convert_to: Sensitive
