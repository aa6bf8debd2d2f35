package agent

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/child"
	"repair/internal/secret"
)

//go:embed noop.rb
var noopScript string

// Pending is a resource that the next run would change, or could not evaluate.
type Pending struct {
	Type, Name, Ref string
	Failed          bool
	Properties      []string
	// Texts are those of its parameters that may name a path. They can hold secrets, as can Content.
	Texts []string
	// Content is what a file would hold, if that is to change and is known.
	Content []byte
}

// Rehearse asks what the next run would change. It gets the catalog as that run would, and stores and reports nothing.
func (s Settings) Rehearse(ctx context.Context) ([]Pending, error) {
	launch, err := findLaunch(ctx)
	if err != nil {
		return nil, err
	}
	cached, _ := s.ReadCatalog() // Without one, the agent's settings name the environment.
	node, err := s.probe(ctx, probeRequest{Environment: originOf(cached).Environment})
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "repair-release-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	argv, err := s.rubyCommand(launch, noopScript, probeRequest{})
	if err != nil {
		return nil, err
	}
	certname := len(argv) - 2
	argv = slices.Concat(argv[:certname], node.noopArguments(scratch), argv[certname:], launch.options)
	cmd := child.Command(ctx, argv[0], argv[1:]...)
	var log bytes.Buffer
	cmd.Env = launch.environment.list()
	cmd.Dir = "/"
	cmd.Stderr = &log
	out, err := cmd.Output()
	var answer struct {
		Applied   bool
		Resources []Pending
	}
	if json.Unmarshal(out, &answer) != nil || !answer.Applied {
		return nil, fmt.Errorf("no catalog was applied: %.500s", cmp.Or(secret.Mask(firstError(log.String())), fmt.Sprint(err)))
	}
	return answer.Resources, nil
}

func (a probeAnswer) noopArguments(scratch string) []string {
	arguments := []string{"agent", "--onetime", "--no-daemonize", "--no-splay", "--no-usecacheonfailure", "--waitforcert", "0"}
	if a.Server == "" {
		arguments = []string{"apply", "--environment", a.Environment, "--catalog_cache_terminus=", a.Manifest}
	}
	arguments = append(arguments, "--noop", "--no-report", "--ignoreschedules", "--no-show_diff", "--color=false", "--logdest", "console",
		"--prerun_command=", "--postrun_command=")
	for _, setting := range []string{
		"agent_disabled_lockfile", "lastrunfile", "lastrunreport", "statefile", "transactionstorefile", "resourcefile", "classfile",
	} {
		arguments = append(arguments, "--"+setting, filepath.Join(scratch, setting))
	}
	return arguments
}

func firstError(log string) string {
	if _, rest, found := strings.Cut(log, "Error: "); found {
		log = rest
	}
	line, _, _ := strings.Cut(strings.TrimSpace(log), "\n")
	return line
}
