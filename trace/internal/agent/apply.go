package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"repair/trace/internal/writes"
)

// Applies finds the runs of `puppet apply`, which take no lock. Those that this process has started do not count.
type Applies struct {
	// others are the processes that are known to be something else.
	others map[string]bool
}

// Running reports whether one is under way.
func (a *Applies) Running() (running bool) {
	processes, _ := os.ReadDir("/proc")
	others := make(map[string]bool, len(processes))
	for _, process := range processes {
		name := process.Name()
		pid, err := strconv.Atoi(name)
		if err != nil {
			continue
		}
		// A process that was young when it was last seen may have become Puppet since.
		if a.others[name] {
			others[name] = true
			continue
		}
		argv := readList("/proc/" + name + "/cmdline")
		isApply := len(argv) > 2 && strings.HasPrefix(filepath.Base(argv[0]), "ruby") && filepath.Base(argv[1]) == "puppet" && argv[2] == "apply"
		if isApply && isPeer("/proc/"+name) && !writes.DescendsFromSelf(pid) {
			running = true
		} else {
			others[name] = !isApply && !isShell.MatchString(argv[0]) && a.wasSeen(name)
		}
	}
	a.others = others
	return running
}

func (a *Applies) wasSeen(name string) bool {
	_, seen := a.others[name]
	return seen
}

// isShell matches the programs that may wait, and then become another.
var isShell = regexp.MustCompile(`(?:^|/|-)(?:(?:ba|da|z|k)?sh|flock|env|nice|cron|CRON)$`)

var (
	lastRunApplied = regexp.MustCompile(`(?m)^\s*run_mode: ["':]?user\b`)
	callsApply     = regexp.MustCompile(`(?m)^[^#\n]*\bpuppet\s+apply\b`)
	schedules      = []string{
		"/etc/crontab", "/etc/cron.*/*", "/var/spool/cron/root", "/var/spool/cron/crontabs/root", "/etc/systemd/system/*.service",
	}
)

// IsMasterless is whether the node's last run was a `puppet apply`, or cron or a unit starts one.
func (s Settings) IsMasterless() bool {
	for _, summary := range []string{filepath.Dir(s.Report), s.Vardir + "/public", filepath.Dir(s.Vardir) + "/public"} {
		if text, _ := os.ReadFile(summary + "/last_run_summary.yaml"); lastRunApplied.Match(text) {
			return true
		}
	}
	for _, pattern := range schedules {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			if text, _ := os.ReadFile(path); callsApply.Match(text) {
				return true
			}
		}
	}
	return false
}
