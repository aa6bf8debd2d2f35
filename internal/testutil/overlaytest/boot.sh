#!/bin/sh
# Runs as process 1 of new namespaces: builds the overlay in $1, prints its pid as the host sees it, and waits for end of input.
set -eu
read -r pid _ </proc/self/stat
mount -t tmpfs -o mode=755 scratch "$1"
mkdir "$1/changes" "$1/work" "$1/merged"
# Overlays stack two deep at most, and the sandbox needs one. So under scripts/in-root, this one takes the layers of that.
lower=/
[ ! -d /run/changes ] || [ ! -d /run/pristine ] || lower=/run/changes:/run/pristine
mount -t overlay -o "lowerdir=$lower,upperdir=$1/changes,workdir=$1/work" overlay "$1/merged"
cd "$1/merged"

mount -t proc proc proc
mount -o bind,ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
for scratch in run dev; do
  mount -t tmpfs -o mode=755 tmpfs "$scratch"
done
mkdir -m 1777 run/lock dev/shm
for device in null zero full random urandom tty; do
  : >"dev/$device"
  mount -o bind "/dev/$device" "dev/$device"
done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=0666 devpts dev/pts
ln -s pts/ptmx /proc/self/fd dev/
number=0
for stream in stdin stdout stderr; do
  ln -s "fd/$number" "dev/$stream"
  number=$((number + 1))
done

ip link set lo up
hostname overlay
printf '127.0.0.1\tlocalhost\n127.0.1.1\toverlay.example.com\toverlay\n' >etc/hosts
mkdir -p etc/facter
echo 'facts: { blocklist: ["EC2", "az_metadata", "gce", "cloud"] }' >etc/facter/facter.conf
# Linux refuses user namespaces, and so bubblewrap, to a process under chroot.
mkdir run/host
pivot_root . run/host
cd /
umount --lazy /run/host
rmdir /run/host
exec bash -c "echo $pid; read -r _ || true"
