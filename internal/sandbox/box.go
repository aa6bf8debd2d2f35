package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Box is one state of the machine's files. One goroutine at a time may change it.
type Box struct {
	s      *Sandbox
	parent *Box
	dir    string
	root   *os.File
	// layers has, for each mount, the directories that it is made of, topmost first.
	layers [][]string
	frozen bool
}

// Fork makes a box that starts as a copy of parent, or of the machine if that is nil. From then on parent is read-only,
// and has to be closed after its copies.
func (s *Sandbox) Fork(parent *Box) (*Box, error) {
	b := &Box{s: s, parent: parent}
	err := s.do(func() (err error) {
		if parent != nil && !parent.frozen {
			parent.frozen = true
			parent.unmount()
			if err := parent.mount(); err != nil {
				return err
			}
		}
		if b.dir, err = s.newDir(); err != nil {
			return err
		}
		for i, m := range s.mounts {
			below := []string{m.own, m.lower}
			if parent != nil {
				below = parent.layers[i]
			}
			upper := fmt.Sprintf("%s/%d", b.dir, i)
			if err := errors.Join(mirror(below[0], upper), os.Mkdir(upper+".work", 0o700)); err != nil {
				return err
			}
			b.layers = append(b.layers, append([]string{upper}, below...))
		}
		if err := errors.Join(os.Mkdir(b.dir+"/root", 0o755), b.makeDevices()); err != nil {
			return err
		}
		return b.mount()
	})
	if err != nil {
		return nil, fmt.Errorf("making an overlay: %w", err)
	}
	return b, nil
}

// devices are the harmless ones, by their numbers. A box has nodes of its own, so that a chmod cannot reach the machine's.
var devices = map[string][2]uint32{"null": {1, 3}, "zero": {1, 5}, "full": {1, 7}, "random": {1, 8}, "urandom": {1, 9}, "tty": {5, 0}}

var deviceLinks = map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}

func (b *Box) makeDevices() error {
	dev := b.dir + "/dev/"
	faults := []error{os.MkdirAll(dev+"pts", 0o755), os.Mkdir(dev+"shm", 0o755), unix.Chmod(dev+"shm", 0o1777)}
	for name, number := range devices {
		faults = append(faults, unix.Mknod(dev+name, unix.S_IFCHR, int(unix.Mkdev(number[0], number[1]))), os.Chmod(dev+name, 0o666))
	}
	for name, target := range deviceLinks {
		faults = append(faults, os.Symlink(target, dev+name))
	}
	return errors.Join(append(faults, unix.Mount("devpts", dev+"pts", "devpts", 0, "newinstance,ptmxmode=0666"))...)
}

func (b *Box) mount() (err error) {
	for i, m := range b.s.mounts {
		layers, upper := b.layers[i][1:], b.layers[i][0]
		if b.frozen {
			layers = b.layers[i]
			upper = ""
		}
		if err := overlay(b.dir+"/root"+m.point, layers, upper); err != nil {
			return fmt.Errorf("%s: %w", m.point, err)
		}
	}
	if b.root, err = os.Open(b.dir + "/root"); err == nil {
		b.s.open[b] = true
	}
	return err
}

func (b *Box) unmount() {
	delete(b.s.open, b)
	_ = b.root.Close()
	_ = unix.Unmount(b.dir+"/root", unix.MNT_DETACH)
}

// Close frees the space that the box takes.
func (b *Box) Close() {
	_ = b.s.do(func() error {
		b.unmount()
		_ = unix.Unmount(b.dir+"/dev/pts", unix.MNT_DETACH)
		// This fails while anything is mounted there, and then nothing is removed.
		if err := os.Remove(b.dir + "/root"); err != nil {
			return err
		}
		return os.RemoveAll(b.dir)
	})
}

// Inside calls work with the box as the root, so that no path or link can lead out of it.
// That holds for work's own goroutine only: it must start no other, and no process.
func (b *Box) Inside(work func() error) error {
	done := make(chan error)
	onThrowAwayThread(func() {
		err := unix.Unshare(unix.CLONE_FS)
		if err == nil {
			err = unix.Fchdir(int(b.root.Fd()))
		}
		if err == nil {
			err = unix.Chroot(".")
		}
		if err == nil {
			unix.Umask(0o022)
			err = work()
		}
		done <- err
	})
	return <-done
}

// WriteFile makes a file, and the directories above it.
func (b *Box) WriteFile(path string, data []byte) error {
	return b.Inside(func() error {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		return os.WriteFile(path, data, 0o644)
	})
}

// written lists the paths in the box's own layers, with the directories above them.
func (b *Box) written() (paths []string, err error) {
	err = b.s.do(func() error {
		for i, m := range b.s.mounts {
			upper := b.layers[i][0]
			err := filepath.WalkDir(upper, func(path string, _ fs.DirEntry, err error) error {
				paths = append(paths, filepath.Join(m.point, path[len(upper):]))
				return err
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
	return paths, err
}

// Fork is Sandbox.Fork with this box as the parent.
func (b *Box) Fork() (*Box, error) { return b.s.Fork(b) }
