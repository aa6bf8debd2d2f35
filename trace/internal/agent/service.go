package agent

import (
	"context"
	"os"
	"regexp"
	"strings"
	"time"

	"mvdan.cc/sh/v3/shell"

	"repair/trace/internal/host"
)

const servicePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

var (
	localeFiles = []string{"/etc/default/locale", "/etc/locale.conf"}
	// The packages' units and init scripts read these, in this order.
	packagedFiles = []string{"/etc/sysconfig/puppetagent", "/etc/sysconfig/puppet", "/etc/default/puppet"}
)

// serviceEnvironment is what the agent would get if its service were started now.
func serviceEnvironment(ctx context.Context) variables {
	environment := variables{"PATH": servicePath}
	if os.Geteuid() != 0 {
		environment.inherit("HOME") // Anyone else's Puppet keeps its files there.
	}
	environment.readFiles(localeFiles...)
	if !environment.askSystemd(ctx) {
		environment.readFiles(packagedFiles...)
	}
	return environment
}

// askSystemd adds what systemd gives the agent's unit, and reports whether there is such a unit.
func (v variables) askSystemd(ctx context.Context) bool {
	if _, err := os.Stat("/run/systemd/system"); err != nil {
		return false
	}
	if common, err := host.Output(ctx, 30*time.Second, "systemctl", "show-environment"); err == nil {
		v.assignWords(common)
	}
	unit, err := host.Output(ctx, 30*time.Second, "systemctl", "show", "puppet.service", "--property=LoadState,Environment,EnvironmentFiles")
	if err != nil || !strings.Contains(unit, "LoadState=loaded") {
		return false
	}
	var files []string
	for line := range strings.Lines(unit) {
		switch property, text, _ := strings.Cut(line, "="); property {
		case "Environment":
			v.assignWords(text)
		case "EnvironmentFiles", "EnvironmentFile":
			path, _, _ := strings.Cut(text, " (ignore_errors=")
			files = append(files, strings.TrimSpace(path))
		}
	}
	v.readFiles(files...)
	return true
}

// assignWords takes assignments that are quoted as for a shell. Nothing is executed.
func (v variables) assignWords(text string) {
	for line := range strings.Lines(text) {
		words, _ := shell.Fields(line, func(name string) string { return v[name] }) // A line that needs a real shell sets nothing.
		v.assign(words...)
	}
}

var assignment = regexp.MustCompile(`^\s*(?:export\s+)?([A-Za-z_]\w*)=(.*?)\s*$`)

// readFiles takes the assignments of files that both systemd and an init script can read.
func (v variables) readFiles(paths ...string) {
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		v.assignLines(string(data))
	}
}

// maxVariable is the most that the kernel passes to a program in one variable. Each assignment can double one.
const maxVariable = 128 << 10

func (v variables) assignLines(text string) {
	for line := range strings.Lines(text) {
		parts := assignment.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		words, err := shell.Fields(parts[2], func(name string) string { return v[name] })
		if joined := strings.Join(words, " "); err == nil && len(joined) <= maxVariable {
			v[parts[1]] = joined
		}
	}
}
