package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/sandbox"
	"repair/internal/source"
	"repair/internal/value"
)

// ENC is a site's external node classifier.
type ENC struct {
	Program string
	// Home is the repo, if the program is trusted no more than that. It then sees nothing else, and has no network.
	Home    string
	Timeout time.Duration
}

// Classify runs the ENC as a server does, and returns the classes, parameters and environment that it gives.
// A node that it refuses gets no catalog, which is a *puppet.CompileError.
func (e ENC) Classify(ctx context.Context, pool *puppet.Pool, certname string) (catalog.Node, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, time.Minute))
	defer cancel()
	command, remedy := child.Command(limited, e.Program, certname), ""
	if e.Home != "" {
		remedy = fmt.Sprintf("An ENC that %s names sees only the repo, and has no network. "+
			"If it needs more and you trust it, give --enc %s, or add `enc %[2]s` to %s.",
			config.RepoFile, e.Program, config.UserFile())
		var err error
		if command, err = sandbox.Confined(limited, e.Home, e.Program, certname); err != nil {
			return catalog.Node{}, fmt.Errorf("%w\n%s", err, remedy)
		}
	}
	var complaints bytes.Buffer
	command.Stderr = &complaints
	command.WaitDelay = time.Second
	text, err := command.Output()
	if err != nil {
		summary := strings.TrimSpace(fmt.Sprintf("the ENC failed for %s (%v) %.300s", certname, cmp.Or(limited.Err(), err), &complaints))
		return catalog.Node{}, &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: summary, Remedy: remedy}}
	}
	document, err := pool.ReadHash(ctx, text)
	if err != nil {
		return catalog.Node{}, fmt.Errorf("reading what the ENC printed for %s: %w", certname, err)
	}
	given := puppet.NodeOf(document.With("values", value.Hash{}))
	return catalog.Node{Classes: given.Classes, Parameters: given.Parameters, Environment: given.Environment}, nil
}

func (e ENC) apply(ctx context.Context, pool *puppet.Pool, node catalog.Node) (catalog.Node, error) {
	if e.Program == "" {
		return node, nil
	}
	given, err := e.Classify(ctx, pool, node.Certname)
	if err != nil {
		return node, err
	}
	node.Classes = given.Classes
	node.Parameters = given.Parameters
	node.Environment = cmp.Or(given.Environment, node.Environment)
	return node, nil
}
