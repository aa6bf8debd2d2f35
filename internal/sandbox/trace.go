package sandbox

import (
	"bufio"
	"encoding/hex"
	"errors"
	"io"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Trace is what a command and its children asked of the kernel.
type Trace struct {
	// Paths are those that it looked for, read or changed, in the order of their first use. Programs are those that it ran.
	Paths, Programs []string
	// Written are the files that it opened for writing or put in place, whether or not that changed them.
	Written []string
	// Network is set if it tried to reach another machine, or to look a name up.
	Network bool
	// Sockets are the local ones that it could not connect to.
	Sockets []string
	// Denied is set if it tried to mount, or to change the kernel's settings.
	Denied bool
}

// With -xx every string is in hexadecimal, so that no file name can be taken for syntax.
var traceOptions = []string{
	"-f", "-qq", "-y", "-xx", "-s", "0", "--seccomp-bpf", "-e", "signal=none",
	"-e", "trace=%file,%process,fchdir,connect,sendto,sendmsg,sendmmsg",
}

var (
	callLine    = regexp.MustCompile(`^(\w+)\((.*)\) += (-?\d+|\?)(.*)$`)
	pathInCall  = regexp.MustCompile(`(?:<((?:\\x\w\w)+)>, )?"((?:\\x\w\w)*)"`)
	writesTo    = regexp.MustCompile(`^(?:rename|symlink|creat|open.*O_(?:WRONLY|RDWR))`)
	descriptor  = regexp.MustCompile(`<((?:\\x\w\w)+)>`)
	inetAddress = regexp.MustCompile(`sin6?_port=htons\((\d+)\).*?"((?:\\x\w\w)+)"`)
	unixAddress = regexp.MustCompile(`sun_path=@?"((?:\\x\w\w)+)"`)
)

func unhex(text string) string {
	data, _ := hex.DecodeString(strings.ReplaceAll(text, `\x`, ""))
	return string(data)
}

type tracer struct {
	Trace
	// started is set once bubblewrap has handed over to the command.
	started       bool
	seen, written map[string]bool
	// dirs has each process's working directory, and unfinished the start of its call in progress.
	dirs, unfinished map[string]string
	// forker is the last process that began a fork. Its child's calls can be logged before the fork returns.
	forker string
}

func readTrace(log io.Reader) (Trace, error) {
	t := &tracer{seen: map[string]bool{}, written: map[string]bool{}, dirs: map[string]string{}, unfinished: map[string]string{}}
	lines, pivoted := bufio.NewScanner(log), false
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		pid, text, _ := strings.Cut(lines.Text(), " ")
		if _, known := t.dirs[pid]; !known {
			t.dirs[pid] = t.dirs[t.forker]
		}
		text = strings.TrimSpace(text)
		if strings.HasPrefix(text, "clone") || strings.HasPrefix(text, "vfork") || strings.HasPrefix(text, "fork") {
			t.forker = pid
		}
		if start, cut := strings.CutSuffix(text, " <unfinished ...>"); cut {
			t.unfinished[pid] = start
			continue
		} else if _, rest, resumed := strings.Cut(text, " resumed>"); resumed {
			text = t.unfinished[pid] + rest
		}
		if call := callLine.FindStringSubmatch(text); call != nil {
			pivoted = pivoted || call[1] == "pivot_root"
			t.started = t.started || pivoted && call[1] == "execve"
			if t.started {
				t.note(pid, call[1], call[2], call[3], call[4])
			}
		}
	}
	if lines.Err() == nil && !t.started {
		return Trace{}, errors.New("the command did not start")
	}
	return t.Trace, lines.Err()
}

func (t *tracer) note(pid, call, arguments, result, remark string) {
	failed := strings.HasPrefix(result, "-")
	switch call {
	case "clone", "clone3", "fork", "vfork", "getcwd", "wait4", "waitid", "exit", "exit_group":
	case "connect", "sendto", "sendmsg", "sendmmsg":
		t.noteAddress(arguments, failed)
	case "mount", "umount2", "swapon", "swapoff", "mknod", "mknodat":
		t.Denied = t.Denied || strings.Contains(remark, "EPERM")
	case "fchdir":
		if dir := descriptor.FindStringSubmatch(arguments); dir != nil && !failed {
			t.dirs[pid] = unhex(dir[1])
		}
	default:
		for _, name := range t.pathsOf(pid, call, arguments) {
			switch {
			case call == "chdir" && !failed:
				t.dirs[pid] = name
			case call == "execve" && !failed && !slices.Contains(t.Programs, name):
				t.Programs = append(t.Programs, name)
			case strings.Contains(remark, "EROFS") && (within(name, "/proc/sys") || within(name, "/sys")):
				t.Denied = true
			}
			if !failed && writesTo.MatchString(call+"("+arguments) && !t.written[name] {
				t.written[name] = true
				t.Written = append(t.Written, name)
			}
			if !t.seen[name] {
				t.seen[name] = true
				t.Paths = append(t.Paths, name)
			}
		}
	}
}

func (t *tracer) pathsOf(pid, call, arguments string) (paths []string) {
	found := pathInCall.FindAllStringSubmatch(arguments, 2)
	switch {
	case strings.HasPrefix(call, "symlink"): // The first is only the link's text.
		found = found[min(1, len(found)):]
	case !strings.HasPrefix(call, "rename") && !strings.HasPrefix(call, "link"):
		found = found[:min(1, len(found))]
	}
	for _, parts := range found {
		dir, name := t.dirs[pid], unhex(parts[2])
		if parts[1] != "" {
			dir = unhex(parts[1])
		}
		if path.IsAbs(name) {
			paths = append(paths, path.Clean(name))
		} else if name != "" {
			paths = append(paths, path.Join("/", dir, name))
		}
	}
	return paths
}

func (t *tracer) noteAddress(arguments string, failed bool) {
	socket := ""
	if parts := inetAddress.FindStringSubmatch(arguments); parts != nil {
		if address, _ := netip.ParseAddr(unhex(parts[2])); parts[1] == "53" || !address.IsLoopback() && !address.IsUnspecified() {
			t.Network = true
			return
		}
		socket = "port " + parts[1]
	} else if parts := unixAddress.FindStringSubmatch(arguments); parts != nil {
		socket = unhex(parts[1])
	}
	if socket != "" && failed && !slices.Contains(t.Sockets, socket) {
		t.Sockets = append(t.Sockets, socket)
	}
}
