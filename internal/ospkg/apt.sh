#!/bin/sh
# Lists the named packages, and those that apt would install with them, but for any in $HAVE. It installs nothing.
# $SETTINGS names a further apt.conf, and $UPDATE has the package index fetched first.
set -u
largest=100000000
apt() {
  tool=$1
  shift
  # Many images keep no binary index, and each call would read all lists again.
  "apt-$tool" ${SETTINGS:+-c "$SETTINGS"} -o Debug::NoLocking=1 -o APT::Sandbox::User="$(id -un)" \
    -o Dir::Cache::pkgcache="$PWD/index.bin" "$@"
}
needed() {
  plan=$(apt get --simulate --no-install-recommends -o APT::Cmd::Pattern-Only=true install -- "$@" 2>/dev/null) &&
    printf '%s\n' "$plan" | sed -n 's/^Inst \([^ :]*\).*/\1/p'
}
# Each call of apt takes a while, so names that conflict are found among a dozen at a time.
needed_by_any() {
  needed "$@" || printf '%s\n' "$@" | xargs -n 12 | while read -r dozen; do
    # shellcheck disable=SC2086 # Names hold no blanks.
    needed $dozen || for one in $dozen; do needed "$one"; done
  done
}
# among_available keeps the names that the archive has a file for, or with -v the others.
among_available() {
  tr ' ' '\n' | grep -Fx "$@" -f available
}
control() {
  apt cache --no-all-versions show -- "$1" | sed '/^$/,$d'
}

# texts FILE PATHS prints a package's install scripts, and the small files among its commands and sysusers.d.
texts() {
  echo 'Texts:'
  for script in preinst postinst postrm; do
    echo " :$(dpkg-deb --info "$1" "$script" 2>/dev/null | base64 -w0) $script"
  done
  printf '%s\n' "$2" | grep -E '^\./[a-z/]*/?(s?bin|sysusers\.d)/[[:alnum:]._+-]+$' >wanted || return 0
  rm -rf unpacked
  mkdir unpacked
  dpkg-deb --fsys-tarfile "$1" | tar --extract --no-same-owner --no-same-permissions -C unpacked --files-from wanted 2>/dev/null
  (cd unpacked && find . -type f -size -17k) | while read -r small_file; do
    echo " :$(base64 -w0 "unpacked/$small_file") ${small_file#.}"
  done
}

if [ -n "${UPDATE:-}" ]; then
  apt get -qq --error-on=any update || exit
fi
small=''
large=''
apt cache dumpavail 2>/dev/null | sed -n 's/^Package: //p' >available
# One name that is unknown, or two that conflict, must not cost the others their lists.
{
  # shellcheck disable=SC2046 # Names hold no blanks.
  needed_by_any $(echo "$@" | among_available)
  for one in $(echo "$@" | among_available -v); do needed "$one"; done
  printf '%s\n' "$@"
} | sort -u >names
for name in $(xargs <names); do
  case " ${HAVE:-} " in *" $name "*) continue ;; esac
  small="$small $name"
done
if command -v apt-file >/dev/null && [ -z "${SETTINGS:-}" ]; then
  wanted=$small
  small=''
  for name in $wanted; do
    size=$(control "$name" 2>/dev/null | sed -n 's/^Size: //p')
    if [ "${size:-0}" -gt "$largest" ]; then large="$large $name"; else small="$small $name"; fi
  done
fi

# The package file tells conffiles and empty directories, which apt-file does not.
# One unknown name would stop all downloads.
known=$(echo "$small" | among_available)
# shellcheck disable=SC2086 # Names hold no blanks.
[ -z "$known" ] || apt get -qq download -- $known
for name in $small; do
  set -- "./$name"_*.deb
  file=$1
  # A download that was cut short would list only some of the paths.
  paths=$({ dpkg-deb --fsys-tarfile "$file" || rm -f "$file"; } 2>/dev/null | tar --list --quoting-style=literal 2>/dev/null)
  if [ ! -e "$file" ] || [ -z "$paths" ]; then
    large="$large $name"
    continue
  fi
  dpkg-deb --field "$file"
  echo 'Conffiles:'
  dpkg-deb --info "$file" conffiles 2>/dev/null | sed -n 's|^/.*| & -|p'
  echo 'Paths:'
  printf '%s\n' "$paths" | sed 's/^/ /'
  texts "$file" "$paths"
  printf 'Complete: yes\n\n'
done

status=0
for name in $large; do
  if [ -z "${SETTINGS:-}" ] && paths=$(apt-file --fixed-string list "$name" 2>/dev/null) && [ -n "$paths" ]; then
    control "$name"
    printf 'Untyped: yes\nPaths:\n'
    printf '%s\n' "$paths" | sed 's/^[^:]*://'
    printf 'Complete: yes\n\n'
  else
    status=1
    offers=$(apt cache showpkg -- "$name" 2>/dev/null | sed -n '/^Provides:/,$p' | grep -v 'Provides: *$')
    # Without an index, apt knows no package at all.
    if [ -z "$offers" ] && [ -s available ]; then
      printf 'Package: %s\nLacked: yes\n\n' "$name"
    fi
  fi
done
if [ "$status" != 0 ] && [ ! -s available ]; then
  echo 'apt has no package index here: run apt-get update' >&2
fi
exit "$status"
