package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/internal/config"
)

// commonFlags mean the same in every command that has them.
type commonFlags struct {
	repo     string
	node     string
	facts    string
	fleet    string
	json     bool
	jobs     int
	timeout  time.Duration
	services engine.Services
	site     config.Site
}

// bind adds the named flags to cmd, or all of them if none is named.
func (f *commonFlags) bind(cmd *cobra.Command, names ...string) {
	if len(names) == 0 {
		names = []string{"repo", "node", "facts", "fleet", "setup", "json", "jobs", "timeout"}
	}
	f.jobs = min(runtime.GOMAXPROCS(0), 4)
	f.timeout = time.Minute
	flags := cmd.Flags()
	for _, name := range names {
		switch name {
		case "repo":
			flags.StringVar(&f.repo, name, "", "the control repo's `directory`")
			_ = cmd.MarkFlagDirname(name)
		case "node":
			flags.StringVar(&f.node, name, "", "the `certname` to compile for")
		case "facts":
			flags.StringVar(&f.facts, name, "", "the node's facts, as a JSON or YAML `file`")
		case "fleet":
			flags.StringVar(&f.fleet, name, "", "a `directory` of CERTNAME.json fact files, one for each node")
			_ = cmd.MarkFlagDirname(name)
			f.bindServices(cmd)
		case "setup":
			f.bindSetup(cmd)
		case "json":
			flags.BoolVar(&f.json, name, false, "print the result as JSON")
		case "jobs":
			flags.Var((*jobCount)(&f.jobs), name, "how many Puppet workers to run")
		case "timeout":
			flags.Var((*timeLimit)(&f.timeout), name, "how long one compile or one proof may take")
		default:
			panic("no common flag is named " + name)
		}
	}
}

const maxJobs = 64

type jobCount int

func (j *jobCount) String() string { return strconv.Itoa(int(*j)) }
func (j *jobCount) Type() string   { return "number" }

func (j *jobCount) Set(text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxJobs {
		return fmt.Errorf("give a number from 1 to %d", maxJobs)
	}
	*j = jobCount(n)
	return nil
}

type timeLimit time.Duration

func (t *timeLimit) String() string { return time.Duration(*t).String() }
func (t *timeLimit) Type() string   { return "duration" }

func (t *timeLimit) Set(text string) error {
	limit, err := time.ParseDuration(text)
	if err != nil {
		limit, err = time.ParseDuration(text + "s")
	}
	if err != nil || limit <= 0 {
		return fmt.Errorf("give a time above zero, such as %s or %s", 30*time.Second, "2m")
	}
	*t = timeLimit(limit)
	return nil
}

// interruptible returns a context that ends on a signal, so that the command can reap its children.
// A second signal ends the program at once.
func interruptible(cmd *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func (f *commonFlags) options() engine.Options {
	return engine.Options{
		Repo: f.repo, Node: f.node, Facts: f.facts, Fleet: f.fleet, Jobs: f.jobs, Timeout: f.timeout, Services: f.services, Setup: f.site.Server,
	}
}
