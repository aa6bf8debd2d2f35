// Package sandbox runs commands on throw-away overlays of this machine, with no network and within caps.
// It mounts the overlays itself, since it has to size, stack and compare them; bubblewrap does the isolation.
// It guards against accidents, and is no defence against hostile code.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"repair/internal/source"
)

// Limits are the caps. A zero field means the default.
type Limits struct {
	// Time bounds one command.
	Time time.Duration
	// Memory is in bytes, and counts the files that a command writes. Disk bounds those of all boxes together.
	Memory, Disk int64
	Processes    int
}

// Options say what a sandbox is a copy of.
type Options struct {
	// Root is a directory that holds a system. The default is this machine.
	Root string
	// Share lists directories of this machine that have to appear under the same names, whatever Root is.
	Share []string
	Limits
}

// Sandbox holds boxes in a private mount namespace, which ends with the process at the latest. It is safe for concurrent use.
type Sandbox struct {
	Options
	// Notes name what is left out, such as mounts.
	Notes []string

	bwrap   string
	scratch string
	mounts  []mount
	groups  []hierarchy
	// work goes to the one thread that is in the namespace. The rest is that thread's own.
	work  chan func()
	count int
	open  map[*Box]bool
}

func unavailable(remedy, format string, args ...any) error {
	return &source.Diagnostic{Summary: "the sandbox cannot be set up: " + fmt.Sprintf(format, args...), Remedy: remedy}
}

// New sets a sandbox up and tries it. Its error says why that cannot be done here.
func New(ctx context.Context, o Options) (*Sandbox, error) {
	o.Limits = Limits{cmp.Or(o.Time, time.Minute), cmp.Or(o.Memory, 2<<30), cmp.Or(o.Disk, 1<<30), cmp.Or(o.Processes, 512)}
	s := &Sandbox{Options: o, work: make(chan func()), open: map[*Box]bool{}}
	var err error
	if s.Root, err = realDir(cmp.Or(o.Root, "/")); err != nil {
		return nil, unavailable("Give --root a directory that holds a whole system.", "%v", err)
	}
	if os.Geteuid() != 0 {
		return nil, unavailable("Run this as root.", "only root can mount an overlay of the machine")
	}
	if s.bwrap, err = exec.LookPath("bwrap"); err != nil {
		return nil, unavailable("Install it with: sudo apt-get install bubblewrap", "bubblewrap is missing")
	}
	if s.scratch, err = os.MkdirTemp("", "repair-sandbox-"); err != nil {
		return nil, unavailable("Set TMPDIR to a directory that you can write to.", "%v", err)
	}
	onThrowAwayThread(func() {
		for work := range s.work {
			work()
		}
	})
	if err = s.do(s.setUp); err == nil {
		err = s.try(ctx)
	}
	if err != nil {
		s.Close()
		const needs = "It needs overlayfs, control groups and the right to mount, which a container often lacks."
		return nil, cmp.Or(ctx.Err(), unavailable(needs, "%v", err))
	}
	return s, nil
}

func realDir(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if info, statErr := os.Stat(dir); err == nil && (statErr != nil || !info.IsDir()) {
		err = fmt.Errorf("%s is not a directory", dir)
	}
	return dir, err
}

// onThrowAwayThread starts work on a thread that ends with it, so that it may change its root or its namespace.
func onThrowAwayThread(work func()) {
	started := make(chan struct{})
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() == unix.Getpid() { // The main thread never ends, and /proc/self describes it.
			onThrowAwayThread(work)
			runtime.UnlockOSThread()
			close(started)
			return
		}
		close(started)
		work()
	}()
	<-started
}

// do runs work in the private mount namespace.
func (s *Sandbox) do(work func() error) error {
	done := make(chan error)
	s.work <- func() { done <- work() }
	return <-done
}

func (s *Sandbox) setUp() error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("making a mount namespace: %w", err)
	}
	unix.Umask(0o022)
	// Until this has succeeded, a mount could still reach the machine.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("making the mounts private: %w", err)
	}
	table, err := mountinfo.GetMounts(nil) // That is this thread's table.
	if err != nil {
		return err
	}
	options := fmt.Sprintf("mode=700,size=%d,nr_inodes=%d", s.Disk, max(s.Disk>>12, 4096))
	if err := unix.Mount("scratch", s.scratch, "tmpfs", 0, options); err != nil {
		return fmt.Errorf("mounting a tmpfs: %w", err)
	}
	if s.groups, err = findHierarchies(table, s.newDir); err != nil {
		return err
	}
	return s.cover(table)
}

// newDir makes a directory in the scratch space.
func (s *Sandbox) newDir() (string, error) {
	s.count++
	dir := filepath.Join(s.scratch, fmt.Sprint(s.count))
	return dir, os.Mkdir(dir, 0o755)
}

func (s *Sandbox) try(ctx context.Context) error {
	box, err := s.Fork(nil)
	if err != nil {
		return err
	}
	defer box.Close()
	result, err := box.Run(ctx, Command{Argv: []string{"/bin/sh", "-c", ":"}, Time: time.Minute})
	if err == nil && result.Status != 0 {
		err = errors.New(strings.TrimSpace(result.Output))
	}
	return err
}

// Close throws everything away. No command may be running.
func (s *Sandbox) Close() {
	_ = s.do(func() error {
		for box := range s.open {
			_ = box.root.Close()
		}
		return nil
	})
	close(s.work)
	_ = os.Remove(s.scratch) // Outside the namespace it is an empty directory.
}
