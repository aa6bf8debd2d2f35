package readonly

import (
	"errors"
	"fmt"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// scratch is the one place that can be written to. A private /tmp would hide the sockets that some databases keep there.
const scratch = "/dev/shm"

// enterView gives this thread mounts of its own, all read-only.
func enterView(files map[string]File) error {
	mounts, err := mountinfo.GetMounts(nil)
	if err != nil {
		return err
	}
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	err = unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	if errors.Is(err, unix.ENOSYS) {
		err = remountEach(mounts)
	}
	if err != nil {
		return err
	}
	if err := unix.Mount("scratch", scratch, "tmpfs", unix.MS_NOSUID, "mode=1777,size=256m"); err != nil {
		return err
	}
	return show(files, mounts)
}

// remountEach serves kernels before 5.12.
func remountEach(mounts []*mountinfo.Info) error {
	for _, mount := range mounts {
		err := unix.Mount("", mount.Mountpoint, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, "")
		hiddenByOtherMount := errors.Is(err, unix.ENOENT) || errors.Is(err, unix.EINVAL)
		if err != nil && !hiddenByOtherMount {
			return fmt.Errorf("%s: %w", mount.Mountpoint, err)
		}
	}
	return nil
}
