package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// hierarchy is the control group below which a command's own is made.
type hierarchy string

// findHierarchies looks for the controllers of memory and processes. No resource limit can count root's processes.
func findHierarchies(table []*mountinfo.Info, newDir func() (string, error)) ([]hierarchy, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	var found []hierarchy
	for _, controller := range []string{"memory", "pids"} {
		dir, err := findController(controller, string(text), table, newDir)
		if err != nil {
			return nil, fmt.Errorf("the control group for %s: %w", controller, err)
		}
		found = append(found, hierarchy(dir))
	}
	return slices.Compact(found), nil
}

func findController(controller, membership string, table []*mountinfo.Info, newDir func() (string, error)) (string, error) {
	visible := func(own string, fits func(*mountinfo.Info) bool) (top, dir string) {
		for _, m := range slices.Backward(table) {
			if fits(m) && within(own, m.Root) {
				return m.Mountpoint, filepath.Join(m.Mountpoint, strings.TrimPrefix(own, m.Root))
			}
		}
		return "", ""
	}
	unified := "/"
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) == 3 && fields[1] == "" {
			unified = fields[2]
		}
		if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), controller) {
			continue
		}
		// In version 1 the group goes below our own, so that whatever limits us limits it.
		hasController := func(m *mountinfo.Info) bool {
			return m.FSType == "cgroup" && slices.Contains(strings.Split(m.VFSOptions, ","), controller)
		}
		if _, dir := visible(fields[2], hasController); dir != "" {
			return dir, nil
		}
		dir, err := newDir() // A chroot often has none mounted.
		if err == nil {
			err = unix.Mount("cgroup", dir, "cgroup", 0, fields[1])
		}
		return filepath.Join(dir, fields[2]), err
	}
	// In version 2 a group with processes cannot pass controllers on, so it goes below the nearest that does.
	top, dir := visible(unified, func(m *mountinfo.Info) bool { return m.FSType == "cgroup2" })
	for ; top != "" && within(dir, top) && dir != "/"; dir = filepath.Dir(dir) {
		text, _ := os.ReadFile(dir + "/cgroup.subtree_control")
		if passed := strings.Fields(string(text)); slices.Contains(passed, "memory") && slices.Contains(passed, "pids") {
			return dir, nil
		}
	}
	return "", errors.New("no such controller is mounted and enabled")
}

// group is the control groups of one command.
type group []string

func (s *Sandbox) newGroup() (g group, err error) {
	for _, parent := range s.groups {
		dir, err := os.MkdirTemp(string(parent), "repair-")
		if err != nil {
			g.remove()
			return nil, err
		}
		g = append(g, dir)
	}
	memory := strconv.FormatInt(s.Memory, 10)
	capsProcesses := g.set("pids.max", strconv.Itoa(s.Processes))
	capsMemory := g.set("memory.max", memory) || g.set("memory.limit_in_bytes", memory)
	if !capsProcesses || !capsMemory {
		g.remove()
		return nil, errors.New("the caps on memory and processes cannot be set")
	}
	g.set("memory.swap.max", "0")
	g.set("memory.memsw.limit_in_bytes", memory)
	return g, nil
}

func (g group) set(name, value string) bool {
	return slices.ContainsFunc(g, func(dir string) bool {
		file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
		if err != nil {
			return false
		}
		_, err = file.WriteString(value)
		return errors.Join(err, file.Close()) == nil
	})
}

func (g group) read(names ...string) (text string) {
	for _, dir := range g {
		for _, name := range names {
			data, _ := os.ReadFile(filepath.Join(dir, name))
			text += string(data)
		}
	}
	return text
}

var (
	refusedFork = regexp.MustCompile(`(?m)^max [1-9]`)
	killedOnOOM = regexp.MustCompile(`(?m)^oom_kill [1-9]`)
)

// exceeded names the cap that a command has run into, or is "".
func (s *Sandbox) exceeded(g group) string {
	var disk unix.Statfs_t
	switch {
	case refusedFork.MatchString(g.read("pids.events")):
		return fmt.Sprintf("%d processes", s.Processes)
	case killedOnOOM.MatchString(g.read("memory.events", "memory.oom_control")):
		return fmt.Sprintf("%d MB of memory", s.Memory>>20)
	case unix.Statfs(s.scratch, &disk) == nil && (disk.Bavail == 0 || disk.Ffree == 0):
		return fmt.Sprintf("%d MB of disk", s.Disk>>20)
	}
	return ""
}

// remove waits for the processes, which die with their namespace, to be gone.
func (g group) remove() {
	deadline := time.Now().Add(time.Minute)
	for _, dir := range g {
		for errors.Is(unix.Rmdir(dir), unix.EBUSY) && time.Now().Before(deadline) {
			time.Sleep(time.Millisecond)
		}
	}
}
