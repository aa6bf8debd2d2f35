// Package host reads the state of a machine that no single file shows: packages, services and mounts.
package host

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"repair/internal/child"
	"repair/internal/ospkg"
)

// State is the machine at one moment. A nil map was not read.
type State struct {
	Packages map[string]Package
	Services map[string]Service
	Mounts   map[string]Mount
}

// Package is one package that the database knows.
type Package struct {
	// Version is empty for a package that was removed and has left its configuration.
	Version string
	// Hold is dpkg's. rpm has none: its front ends keep their locks in plain files.
	Hold bool
	// Auto is set where the package manager notes that it was only pulled in.
	Auto bool
	// Needs are the capabilities that it depends on or recommends, and Provides those it has besides its name.
	Needs, Provides []string
	// Files has the checksum, or else "", of its configuration files and, for rpm, of all else outside /usr.
	Files map[string]string
}

// addFile copies the texts, so that they do not keep a whole listing in memory.
func (p *Package) addFile(file ospkg.File) {
	if p.Files == nil {
		p.Files = map[string]string{}
	}
	p.Files[strings.Clone(file.Path)] = strings.Clone(file.Checksum)
}

// Manager is a package manager's database.
type Manager interface {
	// Name is "dpkg" or "rpm".
	Name() string
	// Stamp changes whenever the database does, and is cheap.
	Stamp() string
	// Marker is a file that exists exactly while the manager changes the machine, or "" if there is none.
	Marker() string
	Read(ctx context.Context) (map[string]Package, error)
	// Owners returns, for each of the paths that installed packages ship, their names.
	Owners(ctx context.Context, paths map[string]bool) map[string][]string
	// Scripts returns the text of a package's installation scripts.
	Scripts(ctx context.Context, name string) string
	// LastRun is when the manager last started and stopped working, in nanoseconds, or zeros.
	LastRun(ctx context.Context) Period
}

// Period is a span of time in nanoseconds, with both ends.
type Period struct{ Start, End int64 }

// Holds reports whether a time lies within.
func (p Period) Holds(at int64) bool { return p.Start <= at && at <= p.End && p.End != 0 }

// FindManager returns this machine's package manager, or nil.
func FindManager(ctx context.Context) Manager {
	if info, err := os.Stat(dpkgDir + "/status"); err == nil && info.Size() > 0 {
		return dpkg{}
	}
	if dir, err := Output(ctx, 10*time.Second, "rpm", "--eval", "%{_dbpath}"); err == nil {
		return rpm{strings.TrimSpace(dir)}
	}
	return nil
}

// Output runs a program detached from the terminal, so that the operator's Ctrl-C does not reach it.
func Output(ctx context.Context, timeout time.Duration, argv ...string) (string, error) {
	return OutputIn(ctx, timeout, nil, argv...)
}

// OutputIn is Output with these variables in place of the operator's, unless they are nil.
func OutputIn(ctx context.Context, timeout time.Duration, environment []string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := child.Command(ctx, argv[0], argv[1:]...)
	cmd.Env = environment
	var stderr bytes.Buffer
	cmd.Dir = "/"
	cmd.Stderr = &stderr
	cmd.WaitDelay = 200 * time.Millisecond
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = fmt.Errorf("%w: %.300s", err, strings.TrimSpace(stderr.String()))
	}
	return string(out), err
}

func stamp(paths ...string) string {
	var text strings.Builder
	for _, path := range paths {
		var stat syscall.Stat_t
		if syscall.Stat(path, &stat) == nil {
			fmt.Fprintln(&text, stat.Ino, stat.Size, stat.Mtim.Nano())
		}
	}
	return text.String()
}

func modified(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return info.ModTime().UnixNano()
}

func readText(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}
