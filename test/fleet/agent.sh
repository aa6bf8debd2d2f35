#!/bin/bash
# agent.sh HOST COMMAND: runs a command on a machine of that name, which has Puppet but no code, and shares the servers' network.
# The machine keeps its files from one command to the next. It is for scripts/in-root.
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --uts --pid --fork --kill-child "$0" "$@"

host=/run/hosts/$1
mkdir -p "$host"/{changes,work,merged}
mount -t overlay -o "lowerdir=/run/pristine,upperdir=$host/changes,workdir=$host/work" overlay "$host/merged"
cd "$host/merged"
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys
mount -t tmpfs tmpfs run
mount --rbind /dev dev
hostname "$1"
if [ ! -e usr/local/bin/repair ]; then
  printf '127.0.0.1\tlocalhost\n127.0.1.1\tpuppet.example.com\n127.0.1.2\t%s.example.com\t%s\n' "$1" "$1" >etc/hosts
  : >etc/resolv.conf
  cp -r /etc/facter etc/
  printf '[main]\nserver = puppet.example.com\ncolor = false\n' >etc/puppet/puppet.conf
  echo "extension_requests: {pp_role: ${1%%[0-9]*}}" >etc/puppet/csr_attributes.yaml
  rm -rf usr/share/puppet/modules/*
fi
cp -u /usr/local/bin/repair usr/local/bin/
pivot_root . mnt
umount --lazy /mnt
cd /root
bash -ec "$2"
