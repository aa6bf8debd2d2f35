package agent

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"repair/trace/internal/host"
)

// sudo's PATH and a service's leave out the vendor's directory.
const vendorPuppet = "/opt/puppetlabs/bin/puppet"

// launch is how the agent is started. Puppet is asked in the same way, so that the operator's session does not affect its answers.
type launch struct {
	program     string
	environment variables
	// options are those of the running agent that overrule puppet.conf.
	options []string
}

func findLaunch(ctx context.Context) (launch, error) {
	found, running := runningAgent()
	if !running {
		found.environment = serviceEnvironment(ctx)
	}
	for _, name := range []string{found.program, "puppet", vendorPuppet} {
		if path, err := found.environment.lookPath(name); err == nil {
			found.program = path
			return found, nil
		}
	}
	// A Puppet that only the operator's PATH leads to is a gem, which needs its Ruby's variables.
	path, err := exec.LookPath("puppet")
	if err != nil {
		return launch{}, errors.New("found no puppet on PATH or in /opt/puppetlabs/bin")
	}
	found.program = path
	found.environment.inherit("PATH", "HOME", "GEM_HOME", "GEM_PATH", "RBENV_ROOT", "RBENV_VERSION")
	return found, nil
}

// ask runs a program that takes Puppet's options and prints JSON.
func (l launch) ask(ctx context.Context, reply any, argv ...string) error {
	out, err := host.OutputIn(ctx, 5*time.Minute, l.environment.list(), slices.Concat(argv, l.options)...)
	if err != nil {
		return err
	}
	// Warnings may come first.
	if at := strings.LastIndex(out, "\n{"); at >= 0 {
		out = out[at:]
	}
	return json.NewDecoder(strings.NewReader(out)).Decode(reply)
}

// variables are the environment of a process.
type variables map[string]string

// assign takes texts of the form NAME=value.
func (v variables) assign(settings ...string) {
	for _, setting := range settings {
		if name, text, found := strings.Cut(setting, "="); found && name != "" {
			v[name] = text
		}
	}
}

// inherit copies variables from this process.
func (v variables) inherit(names ...string) {
	for _, name := range names {
		if text, set := os.LookupEnv(name); set {
			v[name] = text
		}
	}
}

func (v variables) list() []string {
	settings := []string{}
	for name, text := range v {
		settings = append(settings, name+"="+text)
	}
	slices.Sort(settings)
	return settings
}

// lookPath is exec.LookPath for a process with these variables.
func (v variables) lookPath(name string) (string, error) {
	if filepath.IsAbs(name) {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(v["PATH"]) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(path) {
			return path, nil
		}
	}
	return "", exec.ErrNotFound
}
