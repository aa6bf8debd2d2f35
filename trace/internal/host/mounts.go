package host

import (
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// Mount is one mounted file system.
type Mount struct{ Device, Type, Options string }

// Remote reports whether looking at the mount could hang on the network.
func (m Mount) Remote() bool {
	return strings.HasPrefix(m.Type, "nfs") || strings.HasPrefix(m.Type, "fuse.") ||
		slices.Contains([]string{"cifs", "smb3", "ceph", "autofs", "afs", "lustre", "9p"}, m.Type)
}

// ReadMounts returns what is mounted, by mount point, or nil if that cannot be read.
func ReadMounts() map[string]Mount {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return nil
	}
	mounts := map[string]Mount{}
	for _, m := range table {
		mounts[m.Mountpoint] = Mount{Device: m.Source, Type: m.FSType, Options: joinOptions(m.Options, m.VFSOptions)}
	}
	return mounts
}

// generalOptions are those of a file system that do not depend on its type.
var generalOptions = strings.Fields("sync dirsync mand lazytime seclabel context fscontext defcontext rootcontext")

// joinOptions lists the options of a mount and of its file system in the order of /proc/mounts. Both lists begin with ro or rw.
func joinOptions(ofMount, ofFileSystem string) string {
	own := strings.Split(ofMount, ",")
	shared := strings.Split(ofFileSystem, ",")
	access := own[0]
	if shared[0] == "ro" {
		access = "ro"
	}
	var general, specific []string
	for _, option := range shared[1:] {
		if name, _, _ := strings.Cut(option, "="); slices.Contains(generalOptions, name) {
			general = append(general, option)
		} else {
			specific = append(specific, option)
		}
	}
	return strings.Join(slices.Concat([]string{access}, general, own[1:], specific), ",")
}
