package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Kind is what lies at a path.
type Kind string

// The kinds.
const (
	Absent    Kind = ""
	File      Kind = "file"
	Directory Kind = "directory"
	Link      Kind = "link"
	Special   Kind = "special file"
)

// maxText is the size of the largest file whose text an Entry holds.
const maxText = 4 << 20

// Entry is a path at one moment. Equal entries mean no change, whatever the times.
type Entry struct {
	Kind           Kind
	Mode, UID, GID uint32
	// Text is a link's target or a file's content. If Large is set, it is only a digest of that.
	Text  string
	Large bool
}

// Look describes paths, without following a link in their last name.
func (b *Box) Look(paths ...string) (map[string]Entry, error) {
	entries := map[string]Entry{}
	return entries, b.Inside(func() (err error) {
		for _, path := range paths {
			if entries[path], err = look(path); err != nil {
				return err
			}
		}
		return nil
	})
}

func look(path string) (Entry, error) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return Entry{}, nil
	} else if err != nil {
		return Entry{}, err
	}
	stat := info.Sys().(*syscall.Stat_t)
	e := Entry{Kind: Special, Mode: stat.Mode & 0o7777, UID: stat.Uid, GID: stat.Gid}
	switch {
	case info.IsDir():
		e.Kind = Directory
	case info.Mode().Type() == fs.ModeSymlink:
		e.Kind = Link
		e.Text, err = os.Readlink(path)
	case info.Mode().IsRegular():
		e.Kind = File
		e.Large = info.Size() > maxText
		e.Text, err = readText(path, e.Large)
	}
	return e, err
}

func readText(path string, large bool) (string, error) {
	if !large {
		data, err := os.ReadFile(path)
		return string(data), err
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(file, 1<<30))
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}

// Put makes a path what e describes, with the directories above it. A directory that is there keeps what it holds.
func (b *Box) Put(path string, e Entry) error {
	return b.Inside(func() error {
		if info, err := os.Lstat(path); err == nil && (e.Kind != Directory || !info.IsDir()) {
			if err := os.RemoveAll(path); err != nil {
				return err
			}
		}
		if e.Kind == Absent {
			return nil
		}
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		switch {
		case err != nil:
		case e.Kind == Link:
			return errors.Join(os.Symlink(e.Text, path), os.Lchown(path, int(e.UID), int(e.GID)))
		case e.Kind == Directory:
			err = os.MkdirAll(path, 0o755)
		default:
			err = os.WriteFile(path, []byte(e.Text), 0o600)
		}
		if err != nil {
			return err
		}
		return errors.Join(os.Chown(path, int(e.UID), int(e.GID)), syscall.Chmod(path, e.Mode))
	})
}

// Resolve follows the links among the directories of each path, as far as those exist.
func (b *Box) Resolve(paths []string) ([]string, error) {
	var resolve func(dir string) string
	resolve = func(dir string) string {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			return resolved
		}
		return filepath.Join(resolve(filepath.Dir(dir)), filepath.Base(dir))
	}
	resolved := make([]string, len(paths))
	return resolved, b.Inside(func() error {
		for i, path := range paths {
			path = filepath.Join("/", path)
			resolved[i] = filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
		}
		return nil
	})
}

// Differences lists, in order, the paths for which keep holds and at which two boxes differ. Either one is a copy of
// the other, or both are copies of a third. Of a tree that one of them has removed, only the top is sure to be listed.
func Differences(a, b *Box, keep func(path string) bool) ([]string, error) {
	var paths []string
	for _, box := range []*Box{a, b} {
		if a.parent != box && b.parent != box {
			written, err := box.written()
			if err != nil {
				return nil, err
			}
			paths = append(paths, written...)
		}
	}
	// A directory that was removed and made anew hides its old entries without naming them.
	only := map[string]int{}
	for _, box := range []*Box{a, b} {
		err := box.Inside(func() error {
			for _, dir := range slices.Compact(slices.Sorted(slices.Values(paths))) {
				if info, err := os.Lstat(dir); err == nil && info.IsDir() {
					entries, _ := os.ReadDir(dir)
					for _, entry := range entries {
						only[filepath.Join(dir, entry.Name())]++
					}
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for path, count := range only {
		if count == 1 {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	var different []string
	for batch := range slices.Chunk(slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !keep(path) }), 64) {
		one, errOne := a.Look(batch...)
		other, errOther := b.Look(batch...)
		if err := errors.Join(errOne, errOther); err != nil {
			return nil, err
		}
		different = append(different, slices.DeleteFunc(slices.Clone(batch), func(path string) bool { return one[path] == other[path] })...)
	}
	return different, nil
}
