node /\.example\.com$/ {
  include "role::${trusted['extensions']['pp_role']}"
}
