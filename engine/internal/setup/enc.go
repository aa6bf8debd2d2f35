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
	"repair/internal/source"
	"repair/internal/value"
)

// ENC is a site's external node classifier.
type ENC struct {
	Program string
	// Home is the repo, if the program is trusted no more than that. It then runs confined.
	Home    string
	Timeout time.Duration
}

// Classify runs the ENC as a server does, and returns the classes, parameters and environment that it gives.
// A node that it refuses gets no catalog, which is a *puppet.CompileError.
func (e ENC) Classify(ctx context.Context, pool *puppet.Pool, certname string) (catalog.Node, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(e.Timeout, time.Minute))
	defer cancel()
	var text, complaints bytes.Buffer
	command := child.Command(limited, e.Program, certname)
	command.Stdout = &text
	command.Stderr = &complaints
	command.WaitDelay = time.Second
	var err error
	var remedy string
	if e.Home == "" {
		err = command.Run()
	} else {
		remedy = fmt.Sprintf("An ENC that %s names is confined, like the rest of the repo's code. "+
			"If it needs more and you trust it, give --enc %s, or add `enc %[2]s` to %s.",
			config.RepoFile, e.Program, config.UserFile())
		if err := pool.StartConfined(command, e.Home); err != nil {
			return catalog.Node{}, fmt.Errorf("%w\n%s", err, remedy)
		}
		err = command.Wait()
	}
	if err != nil {
		summary := strings.TrimSpace(fmt.Sprintf("the ENC failed for %s (%v) %.300s", certname, cmp.Or(limited.Err(), err), &complaints))
		return catalog.Node{}, &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: summary, Remedy: remedy}}
	}
	document, err := pool.ReadHash(ctx, text.Bytes())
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
