package agent

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// singleRun marks an agent that is no service: someone's `puppet agent -t` has their session's variables.
	singleRun = []string{"--test", "-t", "--onetime", "-o"}
	// valueOptions say who the node is, where its files are, or how its catalog is compiled.
	valueOptions = []string{
		"--config", "--confdir", "--vardir", "--ssldir", "--certname", "--node_name_value", "--node_name_fact",
		"--environment", "--server", "--server_list", "--strict",
	}
	switchOptions = []string{"--noop", "--no-noop", "--include_legacy_facts", "--no-include_legacy_facts"}
)

// runningAgent finds the agent's service among the processes.
func runningAgent() (launch, bool) {
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		program, args, isAgent := agentCommand(readList(process + "/cmdline"))
		if !isAgent || !isPeer(process) {
			continue
		}
		environment := variables{}
		environment.assign(readList(process + "/environ")...)
		if len(environment) == 0 {
			continue
		}
		// These tie a process to the unit that it runs in.
		for _, name := range []string{"NOTIFY_SOCKET", "JOURNAL_STREAM", "WATCHDOG_PID", "WATCHDOG_USEC"} {
			delete(environment, name)
		}
		return launch{program: program, environment: environment, options: settingOptions(args)}, true
	}
	return launch{}, false
}

func readList(path string) []string {
	data, _ := os.ReadFile(path)
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}

// agentCommand recognises `ruby /path/to/puppet agent ARGS`.
func agentCommand(argv []string) (program string, args []string, isAgent bool) {
	if len(argv) < 3 || !strings.HasPrefix(filepath.Base(argv[0]), "ruby") || filepath.Base(argv[1]) != "puppet" || argv[2] != "agent" {
		return "", nil, false
	}
	args = argv[3:]
	return argv[1], args, !slices.ContainsFunc(args, func(arg string) bool { return slices.Contains(singleRun, arg) })
}

// isPeer is whether a process belongs wholly to this user and this machine. Variables such as RUBYOPT run code, so
// those of another user or of a container must not be taken.
func isPeer(process string) bool {
	status, _ := os.ReadFile(process + "/status")
	if !strings.Contains(string(status), fmt.Sprintf("\nUid:\t%d\t%[1]d\t%[1]d\t", os.Geteuid())) {
		return false
	}
	return isSame(process+"/root", "/") && isSame(process+"/ns/pid", "/proc/self/ns/pid")
}

func isSame(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// settingOptions picks the options that matter here, and that every subcommand of Puppet's takes.
func settingOptions(args []string) (options []string) {
	for i, arg := range args {
		name, _, joined := strings.Cut(arg, "=")
		switch {
		case slices.Contains(switchOptions, arg), joined && slices.Contains(valueOptions, name):
			options = append(options, arg)
		case slices.Contains(valueOptions, arg) && i+1 < len(args):
			options = append(options, arg, args[i+1])
		}
	}
	return options
}
