package writes

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Writer is who changed a path. Of several, the greatest counts.
type Writer uint8

// The writers. The journal stores their numbers.
const (
	// Unseen is for a change that no event told of.
	Unseen Writer = iota
	Daemon
	// Unknown had ended before it could be looked at, as most commands do.
	Unknown
	// Person is a process of the recorded command, or of someone's terminal or login.
	Person
)

// process is what /proc says of one.
type process struct {
	name        string
	parent      int
	hasTerminal bool
	// started is in clock ticks since boot.
	started int64
}

func readProcess(pid int) (p process, alive bool) {
	stat := readProc(pid, "stat")
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[end+1:])
	if open < 0 || len(fields) < 20 || fields[0] == "Z" {
		return p, false
	}
	p = process{name: stat[open+1 : end], hasTerminal: fields[4] != "0"}
	p.parent, _ = strconv.Atoi(fields[1])
	p.started, _ = strconv.ParseInt(fields[19], 10, 64)
	return p, true
}

func readProc(pid int, name string) string {
	text, _ := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), name))
	return string(text)
}

// maxAncestors bounds a walk up the tree of processes, which changes meanwhile.
const maxAncestors = 64

// DescendsFromSelf is whether this process has started another, or one of its ancestors.
func DescendsFromSelf(pid int) bool {
	for range maxAncestors {
		p, alive := readProcess(pid)
		if !alive || p.parent == os.Getpid() {
			return alive
		}
		pid = p.parent
	}
	return false
}

var (
	// packagers have a way of their own into a recording.
	packagers = []string{"dpkg", "dpkg-deb", "rpm", "dnf", "dnf5", "yum"}
	shells    = []string{"sh", "bash", "dash", "zsh", "fish", "ksh"}
)

// identity is what is known of a process that has written.
type identity struct {
	Writer
	isPackager bool
	started    int64
}

// identify tells a daemon by its service, or by having run with no terminal since before the recorder.
func identify(pid int, self process) identity {
	// The kernel gives no number to a process of another namespace, such as the host of this container.
	if pid == 0 {
		return identity{Writer: Unknown}
	}
	p, alive := readProcess(pid)
	if !alive {
		return identity{Writer: Unknown}
	}
	found := identity{Writer: Unknown, isPackager: slices.Contains(packagers, p.name), started: p.started}
	groups := readProc(pid, "cgroup")
	// A system's service may keep the variables of the session that started it, but never its cgroup.
	inService := strings.Contains(groups, "/system.slice/") && !strings.Contains(groups, "/ssh") && groups != readProc(os.Getpid(), "cgroup")
	switch {
	case p.hasTerminal || DescendsFromSelf(pid):
		found.Writer = Person
	case inService:
		found.Writer = Daemon
	case strings.Contains(groups, "/session-") || strings.Contains("\x00"+readProc(pid, "environ"), "\x00REPAIR_RECORDING="):
		found.Writer = Person
	case p.started < self.started && !slices.Contains(shells, p.name):
		found.Writer = Daemon
	}
	return found
}
