package readonly

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// File is what a program is shown at a path: nothing, a link, or else a regular file.
type File struct {
	Absent  bool
	Target  string
	Content []byte
	Mode    uint32
	// OwnedLike is a path whose owner and group it gets. If there is no such path, they are root's.
	OwnedLike string
}

// maxLayers bounds the directories in which other files are shown. Each takes two mounts.
const maxLayers = 500

// show lays an overlay over each directory that holds one of the files.
func show(files map[string]File, mounts []*mountinfo.Info) error {
	layers := byDirectory(files)
	if len(layers) > maxLayers {
		return fmt.Errorf("files in more than %d directories would have to be replaced", maxLayers)
	}
	dirs := slices.Sorted(maps.Keys(layers))
	workDir := func(i int) string { return filepath.Join(scratch, ".layers", strconv.Itoa(i)) }
	// Overlays stack only two deep, so each real directory is bound aside before any is covered.
	for i, dir := range dirs {
		if err := prepareLayer(workDir(i), dir, layers[dir]); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	for i, dir := range dirs {
		if err := cover(workDir(i), dir, mounts); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	return nil
}

// byDirectory groups the files by the nearest directory above each that exists, and names them relative to it.
func byDirectory(files map[string]File) map[string]map[string]File {
	layers := map[string]map[string]File{}
	for path, file := range files {
		if hasReplacedAncestor(files, path) {
			continue
		}
		dir := filepath.Dir(path)
		for dir != "/" && !isDirectory(dir) {
			dir = filepath.Dir(dir)
		}
		resolved, err := filepath.EvalSymlinks(dir)
		if err != nil || resolved == "/" {
			continue
		}
		if layers[resolved] == nil {
			layers[resolved] = map[string]File{}
		}
		layers[resolved][path[len(dir)+1:]] = file
	}
	return layers
}

func hasReplacedAncestor(files map[string]File, path string) bool {
	for dir := filepath.Dir(path); dir != "/"; dir = filepath.Dir(dir) {
		if _, replaced := files[dir]; replaced {
			return true
		}
	}
	return false
}

func isDirectory(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func prepareLayer(work, dir string, files map[string]File) error {
	var stat unix.Stat_t
	err := errors.Join(os.MkdirAll(work+"/real", 0o700), os.Mkdir(work+"/shown", 0o700), unix.Stat(dir, &stat))
	if err != nil {
		return err
	}
	for name, file := range files {
		if err := file.write(filepath.Join(work, "shown", name)); err != nil {
			return err
		}
	}
	return errors.Join(
		os.Chown(work+"/shown", int(stat.Uid), int(stat.Gid)),
		unix.Chmod(work+"/shown", stat.Mode&0o7777),
		unix.Mount(dir, work+"/real", "", unix.MS_BIND|unix.MS_REC, ""),
	)
}

func (f File) write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	switch {
	case f.Absent:
		return unix.Mknod(path, unix.S_IFCHR, 0) // An overlay hides what lies below such a device.
	case f.Target != "":
		return os.Symlink(f.Target, path)
	}
	var like unix.Stat_t
	_ = unix.Stat(f.OwnedLike, &like) // The zero value is root.
	return errors.Join(os.WriteFile(path, f.Content, 0o600), os.Chown(path, int(like.Uid), int(like.Gid)), unix.Chmod(path, f.Mode))
}

func cover(work, dir string, mounts []*mountinfo.Info) error {
	if err := unix.Mount("overlay", dir, "overlay", unix.MS_RDONLY, "lowerdir="+work+"/shown:"+work+"/real"); err != nil {
		return err
	}
	// An overlay does not show what is mounted below its directories.
	for _, mount := range mounts {
		if rest, below := strings.CutPrefix(mount.Mountpoint, dir+"/"); below {
			_ = unix.Mount(work+"/real/"+rest, mount.Mountpoint, "", unix.MS_BIND, "") // It may be among the hidden paths.
		}
	}
	return nil
}
