package host

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mount is one mounted file system.
type Mount struct{ Device, Type, Options string }

// Remote reports whether looking at the mount could hang on the network.
func (m Mount) Remote() bool {
	return strings.HasPrefix(m.Type, "nfs") || strings.HasPrefix(m.Type, "fuse.") ||
		slices.Contains([]string{"cifs", "smb3", "ceph", "autofs", "afs", "lustre", "9p"}, m.Type)
}

// ReadMounts returns what is mounted, by mount point.
func ReadMounts() map[string]Mount {
	mounts := map[string]Mount{}
	for line := range strings.Lines(readText("/proc/self/mounts")) {
		if fields := strings.Fields(line); len(fields) >= 4 {
			mounts[Unescape(fields[1])] = Mount{Unescape(fields[0]), fields[2], fields[3]}
		}
	}
	return mounts
}

var octalEscape = regexp.MustCompile(`\\[0-3][0-7][0-7]`)

// Unescape reads a field of fstab or of the kernel's mount table, where \040 is a blank.
func Unescape(field string) string {
	return octalEscape.ReplaceAllStringFunc(field, func(escape string) string {
		code, _ := strconv.ParseUint(escape[1:], 8, 8)
		return string([]byte{byte(code)})
	})
}
