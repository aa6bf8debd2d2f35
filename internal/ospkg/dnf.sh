#!/bin/sh
# Lists the named packages with dnf repoquery. It installs nothing.
# $MIRROR, with $RELEASE, names a repository to ask in place of this machine's own.
set -u
query() {
  if [ -n "${MIRROR:-}" ]; then
    set -- --repofrompath "node,$MIRROR" --repo node --releasever "$RELEASE" --setopt "cachedir=$PWD" --setopt "logdir=$PWD" "$@"
  fi
  dnf --quiet repoquery --latest-limit 1 "$@"
}

status=0
for name; do
  version=$(query --queryformat '%{evr}\n' -- "$name" | head -n 1)
  if [ -n "$version" ] && paths=$(query --list -- "$name") && needs=$(query --requires --resolve --queryformat '%{name}\n' -- "$name"); then
    printf 'Package: %s\nVersion: %s\nUntyped: yes\n' "$name" "$version"
    printf 'Depends: %s\n' "$(printf '%s\n' "$needs" | grep -vxF -e "$name" | tr '\n' ,)"
    echo 'Paths:'
    printf '%s\n' "$paths" | sed -n 's|^/| /|p'
    printf 'Complete: yes\n\n'
  else
    echo "the repositories have no package $name" >&2
    status=1
  fi
done
exit "$status"
