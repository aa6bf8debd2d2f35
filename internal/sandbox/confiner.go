package sandbox

import (
	"cmp"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"repair/internal/child"
)

// Confiner runs programs that someone else wrote. They can read a View, and change nothing. It needs no root.
type Confiner struct {
	// namespaces is the start of a command line of bubblewrap, where that works.
	namespaces []string
	// landlock is the kernel's version of it, where it takes their place.
	landlock int
}

// probed has the start of the command line that works, by the path of bubblewrap.
var probed sync.Map

// FindConfiner tries namespaces, and then Landlock.
func FindConfiner() Confiner {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return Confiner{landlock: landlockVersion()}
	}
	probe, _ := probed.LoadOrStore(bwrap, sync.OnceValue(func() []string { return probeNamespaces(bwrap) }))
	if namespaces := probe.(func() []string)(); namespaces != nil {
		return Confiner{namespaces: namespaces}
	}
	return Confiner{landlock: landlockVersion()}
}

func probeNamespaces(bwrap string) []string {
	common := []string{
		bwrap, "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--as-pid-1",
	}
	ways := [][]string{{"--unshare-user"}}
	if os.Geteuid() == 0 {
		// In a user namespace, root could not read another user's checkout.
		ways = slices.Insert(ways, 0, []string{"--cap-add", "CAP_DAC_OVERRIDE"})
	}
	for _, way := range ways {
		namespaces := slices.Concat(common, way)
		argv := slices.Concat(namespaces, View{}.mounts(), []string{"--", "/bin/true"})
		if child.Command(context.Background(), bwrap, argv[1:]...).Run() == nil {
			return namespaces
		}
	}
	return nil
}

// Means is "namespaces", "Landlock", or "" where nothing can be confined.
func (c Confiner) Means() string {
	switch {
	case c.namespaces != nil:
		return "namespaces"
	case c.landlock > 0:
		return "Landlock"
	}
	return ""
}

// FollowsChanges is whether a program sees what is added to a readable directory that has a hidden one inside.
func (c Confiner) FollowsChanges() bool { return c.namespaces != nil || c.landlock == 0 }

// Start starts a command in a session of its own. Without Means, it is not confined.
func (c Confiner) Start(command *child.Cmd, view View) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Env = append(command.Env, "TMPDIR="+view.Temporary)
	command.Dir = cmp.Or(command.Dir, view.Temporary)
	switch {
	case command.Err != nil:
		return command.Err
	case c.namespaces != nil:
		command.Purpose = filepath.Base(command.Path)
		command.Args = slices.Concat(c.namespaces, view.mounts(), []string{"--chdir", command.Dir, "--", command.Path}, command.Args[1:])
		command.Path = c.namespaces[0]
		return command.StartLasting()
	case c.landlock > 0:
		return startLandlocked(command, view, c.landlock)
	}
	return command.Start()
}

// mounts are bubblewrap's options. All that they leave out is an empty file system in memory.
func (v View) mounts() []string {
	options := []string{"--dev", "/dev", "--perms", "1777", "--dir", "/tmp"}
	if !v.Network {
		options = append(options, "--unshare-net")
	}
	trees, links := v.resolve()
	for _, tree := range trees {
		options = append(options, "--ro-bind-try", tree, tree)
	}
	for _, link := range slices.Sorted(maps.Keys(links)) {
		options = append(options, "--symlink", links[link], link)
	}
	for _, dir := range v.hiddenIn(trees) {
		options = append(options, "--tmpfs", dir)
	}
	if v.Temporary != "" {
		options = append(options, "--tmpfs", v.Temporary)
	}
	return options
}
