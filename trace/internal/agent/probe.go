package agent

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"repair/internal/catalog"
	"repair/internal/ruby"
	"repair/internal/value"
)

//go:embed setup.rb
var setupScript string

//go:embed probe.rb
var probeScript string

const nodeNameSetting = "node_name_value"

type probeRequest struct {
	// Environment is that of the cached catalog, if there is one.
	Environment string `json:"environment,omitempty"`
	Facts       bool   `json:"facts"`
}

type probeAnswer struct {
	Version, Environment, Server string
	Facts, Extensions, Settings  value.Hash
	// NodeName is what the agent asks for its catalog as.
	NodeName string `json:"node_name"`
	// CompilesHere is set where the node's code lies on this machine.
	// EnvironmentDir is then the directory of its environment, if it has one.
	CompilesHere   bool   `json:"compiles_here"`
	EnvironmentDir string `json:"environment_dir"`
	// Manifest is what `puppet apply` would be given there.
	Manifest        string `json:"manifest"`
	FactsError      string `json:"facts_error"`
	ExtensionsError string `json:"extensions_error"`
}

// probe runs probe.rb in the agent's Ruby.
func (s Settings) probe(ctx context.Context, request probeRequest) (probeAnswer, error) {
	launch, err := findLaunch(ctx)
	if err != nil {
		return probeAnswer{}, err
	}
	argv, err := s.rubyCommand(launch, probeScript, request)
	if err != nil {
		return probeAnswer{}, err
	}
	var answer probeAnswer
	if err := launch.ask(ctx, &answer, argv...); err != nil {
		return probeAnswer{}, fmt.Errorf("the agent's Puppet failed: %w", err)
	}
	return answer, nil
}

// rubyCommand runs a script after setup.rb, in the agent's Ruby.
func (s Settings) rubyCommand(launch launch, script string, request probeRequest) ([]string, error) {
	interpreter, found := ruby.Of(launch.program, launch.environment.lookPath)
	if !found {
		return nil, fmt.Errorf("cannot tell which Ruby runs %s", launch.program)
	}
	question, err := json.Marshal(request)
	return []string{interpreter, "-e", setupScript, "-e", script, "--", string(question), "--certname", s.Certname}, err
}

func (a probeAnswer) node(certname string) catalog.Node {
	node := catalog.Node{Certname: certname, Environment: a.Environment, Facts: a.Facts, Extensions: a.Extensions, Settings: a.Settings}
	if a.Server != "" {
		node.ServerFacts = value.Hash{{Key: "servername", Value: a.Server}}
	}
	if a.NodeName != "" && a.NodeName != certname {
		node.Settings = node.Settings.With(nodeNameSetting, a.NodeName)
	}
	return node
}

func (a probeAnswer) revision(ctx context.Context, code origin) string {
	if !a.CompilesHere {
		return ""
	}
	return deployedRevision(ctx, a.EnvironmentDir, code)
}
