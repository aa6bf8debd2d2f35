package sandbox

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// mount is one file system that every box has an overlay of.
type mount struct {
	// point is its place in a box, and lower a read-only view of it. own holds what the sandbox adds.
	point, lower, own string
}

var (
	kernelDirs = []string{"/proc", "/sys", "/dev", "/run"}
	// These hold no files of the system, but those of the kernel or of containers.
	skippedKinds = strings.Fields("proc sysfs devtmpfs devpts cgroup cgroup2 nsfs overlay squashfs rpc_pipefs hugetlbfs mqueue " +
		"bpf tracefs debugfs")
	// Looking at these could hang, or reach the network.
	remoteKinds = strings.Fields("nfs nfs4 cifs smb3 ceph afs lustre autofs fuse")
)

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// cover finds the file systems to overlay, outermost first. An overlay does not show what is mounted below its source.
func (s *Sandbox) cover(table []*mountinfo.Info) error {
	sources := map[string]string{"/": s.Root, "/run": ""}
	left := []string{}
	for _, m := range table {
		point := filepath.Join("/", strings.TrimPrefix(m.Mountpoint, s.Root))
		kind, _, _ := strings.Cut(m.FSType, ".")
		switch {
		case !within(m.Mountpoint, s.Root) || point == "/" || slices.Contains(skippedKinds, kind):
		case slices.ContainsFunc(kernelDirs, func(dir string) bool { return within(point, dir) }):
		case slices.Contains(remoteKinds, kind):
			left = append(left, point)
		default:
			sources[point] = m.Mountpoint
		}
	}
	for _, dir := range s.Share {
		hidden := s.Root != "/" || slices.ContainsFunc(slices.Concat(left, kernelDirs), func(point string) bool { return within(dir, point) })
		if source, err := realDir(dir); err == nil && hidden {
			sources[filepath.Clean(dir)] = source
		}
	}
	for _, point := range slices.Sorted(maps.Keys(sources)) {
		err := s.addMount(point, sources[point])
		if err != nil && point == "/" {
			return err
		} else if err != nil {
			left = append(left, point)
		}
	}
	if len(left) > 0 {
		s.Notes = append(s.Notes, "The sandbox leaves out what is mounted at "+strings.Join(left, ", ")+".")
	}
	return nil
}

// addMount has source appear at point. Without a source, that is an empty directory.
func (s *Sandbox) addMount(point, source string) error {
	dir, err := s.newDir()
	if err != nil {
		return err
	}
	m := mount{point: point, lower: dir + "/lower", own: dir + "/own"}
	if err := os.Mkdir(m.lower, 0o755); err != nil {
		return err
	}
	if source != "" {
		if info, err := os.Stat(source); err != nil {
			return err
		} else if !info.IsDir() {
			return s.copyMounted(point, source, info)
		}
		if err := unix.Mount(source, m.lower, "", unix.MS_BIND, ""); err != nil {
			return fmt.Errorf("binding %s: %w", source, err)
		}
		if err := unix.Mount("", m.lower, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, ""); err != nil {
			return fmt.Errorf("binding %s read-only: %w", source, err)
		}
	}
	if err := mirror(m.lower, m.own); err != nil {
		return err
	}
	if err := overlay(dir+"/own", []string{m.own, m.lower}, ""); err != nil {
		return fmt.Errorf("an overlay of %s: %w", point, err)
	}
	if err := unix.Unmount(dir+"/own", 0); err != nil {
		return err
	}
	if point != "/" {
		if _, err := s.makeWay(point); err != nil {
			return err
		}
	}
	s.mounts = append(s.mounts, m)
	return nil
}

// makeWay makes sure that a directory exists in the mount that holds it, and returns its place in that mount's own layer.
func (s *Sandbox) makeWay(dir string) (string, error) {
	var holder mount
	for _, m := range s.mounts {
		if within(dir, m.point) {
			holder = m
		}
	}
	lower, own := holder.lower, holder.own
	for name := range strings.FieldsFuncSeq(strings.TrimPrefix(dir, holder.point), func(r rune) bool { return r == '/' }) {
		lower = filepath.Join(lower, name)
		own = filepath.Join(own, name)
		if err := mirror(lower, own); err != nil {
			return "", err
		}
	}
	return own, nil
}

// copyMounted stands in for a single file that is mounted, as /etc/hosts is in a container.
func (s *Sandbox) copyMounted(point, source string, info os.FileInfo) error {
	if !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return fmt.Errorf("%s is not a regular file of at most 1 MB", source)
	}
	dir, err := s.makeWay(filepath.Dir(point))
	if err != nil {
		return err
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(point)), data, info.Mode())
}

// mirror makes a directory with the mode and owner of model, if that exists. An overlay shows those of its topmost layer.
func mirror(model, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	var stat unix.Stat_t
	if unix.Lstat(model, &stat) != nil {
		return nil
	} else if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		return fmt.Errorf("%s is not a directory", model)
	}
	if err := os.Chown(dir, int(stat.Uid), int(stat.Gid)); err != nil {
		return err
	}
	return unix.Chmod(dir, stat.Mode&0o7777)
}

// overlay mounts layers, topmost first, under the writable one in upper, if that is given.
func overlay(target string, layers []string, upper string) error {
	options := "lowerdir=" + strings.Join(layers, ":")
	if upper != "" {
		// With these off, the upper layer holds every path that has changed, in full.
		options += ",upperdir=" + upper + ",workdir=" + upper + ".work,redirect_dir=off,metacopy=off,index=off"
	}
	return unix.Mount("overlay", target, "overlay", unix.MS_NODEV, options)
}
