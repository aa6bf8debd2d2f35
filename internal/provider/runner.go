// Package provider has real Puppet apply resources in a sandbox, and tells what their providers did.
package provider

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"repair/internal/sandbox"
	"repair/internal/secret"
)

var (
	//go:embed puppet.rb
	sharedRuby string
	//go:embed apply.rb
	applyRuby string
)

// script puts the shared Ruby before a driver. Loading allocates much and frees little, so the driver turns the collector on again.
func script(driver string) string { return "GC.disable\n" + sharedRuby + driver }

// Workspace is the directory in a box that holds what a rehearsal brings along.
const Workspace = "/run/.repair"

// runTimeouts is how many of the timeouts for one command the Puppet runs of one plan may take.
const runTimeouts = 10

// Options say where and how to rehearse.
type Options struct {
	// Root is a directory that holds a system with Puppet on it. The default is this machine.
	Root string
	// Modules are the directories of the module path, for types and providers.
	Modules []string
	// Timeout bounds one command.
	Timeout time.Duration
	// Offline forbids downloading the packages that a run installs.
	Offline bool
}

// Runner is a sandbox in which Puppet can run. It serves one goroutine at a time.
type Runner struct {
	*sandbox.Sandbox
	modules []string
	// offline is also set once the archive has not answered.
	offline bool
}

// Open sets a runner up. Its error says why that cannot be done here.
func Open(ctx context.Context, o Options) (*Runner, error) {
	s, err := sandbox.New(ctx, sandbox.Options{Root: o.Root, Share: o.Modules, Limits: sandbox.Limits{Time: o.Timeout}})
	if err != nil {
		return nil, err
	}
	return &Runner{s, o.Modules, o.Offline}, nil
}

// Plan is some runs of Puppet in a row. Daemons live from the first to the last.
type Plan struct {
	Certname string
	Runs     []Document
	// Probes are the references of packages, accounts and services to look at afterwards.
	Probes []string
}

// Run is what one run of Puppet did, by the references of the resources.
type Run struct {
	Changed, Skipped []string
	// Failures has the message of each that failed, and Failed their order.
	Failures map[string]string
	Failed   []string
}

// Outcome answers a Plan.
type Outcome struct {
	Runs   []Run
	Probes map[string]map[string]string
}

// The vendor's Puppet has a Ruby of its own.
const startDriver = `PATH=/opt/puppetlabs/puppet/bin:$PATH command -v ruby >/dev/null || { echo "it has no Puppet"; exit 1; }
exec "$(PATH=/opt/puppetlabs/puppet/bin:$PATH command -v ruby)" -W0 "$1/apply.rb" "$1/plan.json" "$1/answers"`

// aptSettings have apt fail at once on a package that was not supplied. It would wait seconds for a network that a box never has.
const aptSettings = "Acquire::Retries \"0\";\n"

// Apply carries a plan out in a box. A resource that fails is no error.
func (s *Runner) Apply(ctx context.Context, box *sandbox.Box, plan Plan) (*Outcome, error) {
	if err := s.writePlan(box, plan); err != nil {
		return nil, err
	}
	result, err := box.Run(ctx, sandbox.Command{
		Argv:     []string{"/bin/sh", "-c", startDriver, "sh", Workspace},
		Env:      []string{"HOME=/root", "USER=root", "APT_CONFIG=" + Workspace + "/apt.conf"},
		Hostname: Hostname(plan.Certname), Time: runTimeouts * s.Time,
	})
	if err != nil {
		return nil, err
	} else if result.Exceeded != "" {
		return nil, errors.New("the run of Puppet reached the limit of " + result.Exceeded)
	}
	answers, err := box.Look(Workspace + "/answers")
	if err != nil {
		return nil, err
	}
	outcome, err := readAnswers(answers[Workspace+"/answers"].Text, plan.Runs)
	if err == nil && (len(outcome.Runs) < len(plan.Runs) || outcome.Probes == nil) {
		err = errors.New(result.LastLine())
	}
	if err != nil {
		return nil, fmt.Errorf("the run of Puppet in the sandbox did not finish: %s", secret.Mask(err.Error()))
	}
	return outcome, nil
}

// writePlan puts in a box all that the driver reads.
func (s *Runner) writePlan(box *sandbox.Box, plan Plan) error {
	files := map[string][]byte{
		Workspace + "/apply.rb": []byte(script(applyRuby)), Workspace + "/apt.conf": []byte(aptSettings), Workspace + "/answers": nil,
	}
	runs := [][]resource{}
	for _, document := range plan.Runs {
		runs = append(runs, append([]resource{}, document.resources...))
		maps.Copy(files, document.files)
	}
	// The driver wants an empty list, not null.
	modules := append([]string{}, s.modules...)
	probes := append([]string{}, plan.Probes...)
	text, err := json.Marshal(map[string]any{"modules": modules, "runs": runs, "probes": probes})
	if err != nil {
		return err
	}
	files[Workspace+"/plan.json"] = text
	for path, data := range files {
		if err := box.WriteFile(path, data); err != nil {
			return err
		}
	}
	return nil
}

// Hostname is the one that a box has when it stands for a node.
func Hostname(certname string) string {
	const maxHostname = 63
	host, _, _ := strings.Cut(certname, ".")
	return host[:min(len(host), maxHostname)]
}

func readAnswers(text string, documents []Document) (*Outcome, error) {
	outcome := &Outcome{}
	for line := range strings.Lines(text) {
		var answer struct {
			Error    string
			Probes   map[string]map[string]string
			Statuses []struct {
				Ref              string
				Changed, Skipped bool
				Failure          string
			}
		}
		if err := json.Unmarshal([]byte(line), &answer); err != nil || answer.Error != "" {
			return nil, cmp.Or(err, errors.New(answer.Error))
		}
		outcome.Probes = answer.Probes
		if answer.Probes != nil {
			break
		}
		if len(outcome.Runs) == len(documents) {
			return nil, errors.New("it reported more runs than were asked for")
		}
		run := Run{Failures: map[string]string{}}
		for _, status := range answer.Statuses {
			ref := documents[len(outcome.Runs)].owner(status.Ref)
			switch {
			case status.Failure != "" && run.Failures[ref] == "":
				first, _, _ := strings.Cut(status.Failure, "\n")
				run.Failures[ref] = secret.Mask(fmt.Sprintf("%.300s", first))
				run.Failed = append(run.Failed, ref)
			case status.Skipped:
				run.Skipped = append(run.Skipped, ref)
			case status.Changed && !slices.Contains(run.Changed, ref):
				run.Changed = append(run.Changed, ref)
			}
		}
		outcome.Runs = append(outcome.Runs, run)
	}
	return outcome, nil
}

// shell runs a script in a box, and fails unless that succeeds.
func (s *Runner) shell(ctx context.Context, box *sandbox.Box, script string, args ...string) (string, error) {
	result, err := box.Run(ctx, sandbox.Command{
		Argv: append([]string{"/bin/sh", "-ec", script, "sh"}, args...), Env: []string{"DEBIAN_FRONTEND=noninteractive"},
		Time: runTimeouts * s.Time,
	})
	switch {
	case err != nil:
		return "", err
	case result.Exceeded != "":
		return "", errors.New("it reached the limit of " + result.Exceeded)
	case result.Status != 0:
		return "", errors.New(secret.Mask(result.LastLine()))
	}
	return result.Output, nil
}
