package trace

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"repair/internal/source"
)

// minFreeBytes is the free space below which a state directory is passed over, since a full disk is a common incident.
const minFreeBytes = 32 << 20

const useOtherStateDir = "Set REPAIR_STATE_DIR to a private directory on a disk with free space."

// stateDirs lists where sessions and recordings are kept, best first.
func stateDirs() []string {
	if dir := os.Getenv("REPAIR_STATE_DIR"); dir != "" {
		if absolute, err := filepath.Abs(dir); err == nil {
			return []string{absolute}
		}
	}
	spare := fmt.Sprintf("/dev/shm/repair-%d", os.Geteuid())
	if os.Geteuid() == 0 {
		return []string{"/var/lib/repair", "/root/.local/state/repair", "/run/repair", spare}
	}
	base := os.Getenv("XDG_STATE_HOME")
	if home, err := os.UserHomeDir(); !filepath.IsAbs(base) && err == nil {
		base = filepath.Join(home, ".local/state")
	}
	if !filepath.IsAbs(base) {
		return []string{spare}
	}
	return []string{filepath.Join(base, "repair"), spare}
}

// ours reports whether dir is a directory that no other user can have put there or can write to.
func ours(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(dir, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR &&
		int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}

func freeBytes(dir string) int64 {
	var stat syscall.Statfs_t
	if syscall.Statfs(dir, &stat) != nil {
		return 0
	}
	return int64(stat.Bavail) * int64(stat.Bsize) //nolint:unconvert // Bsize is 32 bits on some systems
}

// usableStateDir makes and returns the first of dirs that has room, or else the one with the most.
func usableStateDir(dirs []string) (string, error) {
	var best string
	var faults []error
	for _, dir := range dirs {
		err := os.MkdirAll(dir, 0o700)
		switch {
		case err != nil:
			faults = append(faults, err)
		case !ours(dir):
			faults = append(faults, fmt.Errorf("%s is a link, belongs to another user, or others can write to it", dir))
		case freeBytes(dir) >= minFreeBytes:
			return dir, nil
		case best == "" || freeBytes(dir) > freeBytes(best):
			best = dir
		}
	}
	if best == "" {
		return "", &source.Diagnostic{
			Summary: "found no directory to keep the recording in: " + errors.Join(faults...).Error(),
			Remedy:  useOtherStateDir,
		}
	}
	return best, nil
}

// remember makes path the latest recording. That is a convenience, so a failure is not an error.
func remember(stateDir, path string) {
	link := filepath.Join(stateDir, "latest")
	fresh := fmt.Sprintf("%s.%d", link, os.Getpid())
	if os.Symlink(path, fresh) == nil {
		_ = os.Rename(fresh, link)
	}
}

// Latest returns the path of the last recording that this user made on this machine.
func Latest() (string, error) {
	var latest string
	var newest time.Time
	for _, dir := range stateDirs() {
		path, err := os.Readlink(filepath.Join(dir, "latest"))
		if err != nil || !ours(dir) {
			continue
		}
		if info, err := os.Stat(path); err == nil && info.ModTime().After(newest) {
			latest = path
			newest = info.ModTime()
		}
	}
	if latest == "" {
		return "", &source.Diagnostic{
			Summary: "there is no recording on this machine",
			Remedy:  "Make one with `repair --record` or `repair capture`, or name one that was copied here.",
		}
	}
	return latest, nil
}
