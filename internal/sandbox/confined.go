package sandbox

import (
	"context"
	"os/exec"
	"slices"

	"repair/internal/child"
)

// programs are what an interpreter needs to start. None of them holds a user's files or a machine's keys.
var programs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/passwd", "/etc/group",
	"/opt/puppetlabs/bin", "/opt/puppetlabs/puppet/bin", "/opt/puppetlabs/puppet/lib",
}

// Confined returns a command that can read one directory and the system's programs, write only to a /tmp of its own,
// and reach no network. It needs no root.
func Confined(ctx context.Context, dir string, argv ...string) (*child.Cmd, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, unavailable("Install it with: sudo apt-get install bubblewrap", "bubblewrap is missing")
	}
	options := []string{
		"--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp",
	}
	for _, path := range append(slices.Clone(programs), dir) {
		options = append(options, "--ro-bind-try", path, path)
	}
	command := child.Command(ctx, bwrap, slices.Concat(options, []string{"--chdir", dir, "--"}, argv)...)
	command.Env = []string{"PATH=" + Path, "HOME=/tmp", "LANG=C.UTF-8"}
	return command, nil
}
