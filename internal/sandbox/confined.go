package sandbox

import (
	"context"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"repair/internal/child"
)

// programs are what an interpreter needs to start. None of them holds a user's files or a machine's keys.
var programs = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/var/lib/gems",
	"/opt/puppetlabs/bin", "/opt/puppetlabs/puppet/bin", "/opt/puppetlabs/puppet/lib", "/opt/puppetlabs/puppet/share",
	"/opt/puppetlabs/puppet/vendor_modules",
}

// OwnDir is where a scratch machine has what is not part of the machine that it stands for.
const OwnDir = "/.repair"

// Scratch returns a command that runs as root of an empty machine in memory, which has the system's programs and no network.
// shared maps its paths to directories here, which it can only read. It needs no root.
func Scratch(ctx context.Context, shared map[string]string, argv ...string) (*child.Cmd, error) {
	options := []string{"--unshare-user", "--uid", "0", "--gid", "0", "--tmpfs", OwnDir, "--chdir", "/"}
	// Root ignores modes. These reach no further than the machine's own files.
	options = append(options, "--cap-add", "CAP_DAC_OVERRIDE", "--cap-add", "CAP_FOWNER")
	if !strings.HasPrefix(argv[0], localDir+"/") {
		options = append(options, "--tmpfs", localDir)
	}
	for _, there := range slices.Sorted(maps.Keys(shared)) {
		options = append(options, "--ro-bind-try", shared[there], there)
	}
	return confine(ctx, options, argv)
}

// localDir holds a machine's own programs and settings, so a scratch machine has its own.
const localDir = "/usr/local"

// IsBorrowed is whether a scratch machine has a path from this machine, from the kernel or for its own use.
func IsBorrowed(path string) bool {
	inside := func(dir string) bool { return within(path, dir) }
	return !inside(localDir) && slices.ContainsFunc(programs, inside) || slices.ContainsFunc([]string{OwnDir, "/dev"}, inside)
}

// confine asks for no /proc, which is refused wherever a part of it is covered, as in a container.
func confine(ctx context.Context, options, argv []string) (*child.Cmd, error) {
	bwrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, unavailable("Install it with: sudo apt-get install bubblewrap", "bubblewrap is missing")
	}
	all := []string{"--unshare-all", "--die-with-parent", "--new-session", "--as-pid-1", "--cap-drop", "ALL", "--dev", "/dev"}
	for _, path := range programs {
		all = append(all, "--ro-bind-try", path, path)
	}
	command := child.Command(ctx, bwrap, slices.Concat(all, options, []string{"--"}, argv)...)
	command.Env = []string{"PATH=" + Path, "HOME=/tmp", "LANG=C.UTF-8"}
	return command, nil
}

// AllowNamespaces is the remedy for a system that refuses them.
const AllowNamespaces = "Allow user namespaces: sudo sysctl user.max_user_namespaces=15000 kernel.unprivileged_userns_clone=1; " +
	"on Ubuntu, sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; in a container, a seccomp profile that allows unshare."
