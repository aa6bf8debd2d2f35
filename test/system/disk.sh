#!/bin/bash
# disk.sh ROOT DIRECTORY: makes DIRECTORY/disk from a root of scripts/debian-root. The user op logs in with DIRECTORY/key, and may sudo.
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --pid --fork --kill-child "$0" "$@"

cd "$2"
ssh-keygen -q -t ed25519 -N '' -f key
mkdir changes work merged
mount -t overlay -o "lowerdir=$1,upperdir=changes,workdir=work" overlay merged
cd merged

chroot . useradd --create-home --shell /bin/bash op
install -D -m 644 ../key.pub home/op/.ssh/authorized_keys
echo 'op ALL=(ALL) NOPASSWD: ALL' >etc/sudoers.d/op
echo web1 >etc/hostname
printf '127.0.0.1\tlocalhost\n127.0.1.1\tweb1.example.com\tweb1\n' >etc/hosts
: >etc/resolv.conf
printf '[Match]\nType=ether\n\n[Network]\nAddress=10.0.2.15/24\n' >etc/systemd/network/wired.network
chroot . systemctl enable systemd-networkd
chroot . systemctl mask systemd-networkd-wait-online
mkdir -p etc/facter
echo 'facts: { blocklist: ["EC2", "az_metadata", "gce", "cloud"] }' >etc/facter/facter.conf
printf '[main]\ncertname = web1.example.com\ncolor = false\n' >etc/puppet/puppet.conf

mke2fs -q -t ext4 -d . ../disk 4G
