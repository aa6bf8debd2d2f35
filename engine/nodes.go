package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/value"
	"repair/trace"
)

// readFleet returns the nodes of --fleet or else of --puppetdb, sorted by certname.
func (e *Engine) readFleet(ctx context.Context, environment string) (f *roster, err error) {
	f = &roster{engine: e, environment: environment, hasFleet: e.options.Fleet != "" || e.database != nil}
	switch {
	case e.options.Fleet != "":
		f.others, err = e.readFolder(ctx, environment)
	case e.database != nil:
		err = f.listStored(ctx)
	}
	slices.SortFunc(f.others, func(a, b *node) int { return cmp.Compare(a.Certname, b.Certname) })
	return f, err
}

func (e *Engine) readFolder(ctx context.Context, environment string) ([]*node, error) {
	const remedy = "--fleet takes a folder of CERTNAME.json files, as `puppet facts find --render-as json` prints them."
	entries, err := os.ReadDir(e.options.Fleet)
	if err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot read the fleet in %s: %v", e.options.Fleet, errors.Unwrap(err)), Remedy: remedy}
	}
	var nodes []*node
	files := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(name)) {
			continue
		}
		read, err := e.pool.ReadFacts(ctx, filepath.Join(e.options.Fleet, name))
		if err != nil {
			return nil, err
		}
		if other, taken := files[read.Certname]; taken {
			return nil, &source.Diagnostic{Summary: fmt.Sprintf("%s and %s in %s both hold the facts of %s", other, name, e.options.Fleet, read.Certname),
				Remedy: "Remove one, or correct the name inside it."}
		}
		files[read.Certname], read.Environment = name, cmp.Or(read.Environment, environment)
		nodes = append(nodes, &node{Node: read})
	}
	if len(nodes) == 0 {
		return nil, &source.Diagnostic{Summary: e.options.Fleet + " holds no fact files", Remedy: remedy}
	}
	return nodes, nil
}

// take removes a node from the fleet, and returns it or nil.
func (f *roster) take(certname string) *node {
	i := slices.IndexFunc(f.others, func(n *node) bool { return n.Certname == certname })
	if i < 0 {
		return nil
	}
	taken := f.others[i]
	f.others = slices.Delete(f.others, i, i+1)
	return taken
}

// outlines have at least each node's name and operating system.
func (f *roster) outlines() []catalog.Node {
	nodes := make([]catalog.Node, len(f.others))
	for i, n := range f.others {
		nodes[i] = n.Node
	}
	return nodes
}

func (f *roster) certnames() []string {
	names := make([]string, len(f.others))
	for i, n := range f.others {
		names[i] = n.Certname
	}
	return names
}

// recordedNodes returns the recording's node, as --facts and --node amend it, and the rest of the fleet.
func (e *Engine) recordedNodes(ctx context.Context, recording *trace.Recording) (recorded catalog.Node, others *roster, err error) {
	recorded = recording.Node
	recorded.Environment = cmp.Or(e.options.Environment, recorded.Environment)
	if others, err = e.readFleet(ctx, recorded.Environment); err != nil {
		return recorded, nil, err
	}
	if e.options.Facts != "" {
		given, err := e.pool.ReadFacts(ctx, e.options.Facts)
		if err != nil {
			return recorded, nil, err
		}
		recorded.Certname = cmp.Or(recorded.Certname, given.Certname)
		recorded = amended(recorded, given)
	}
	recorded.Certname = cmp.Or(e.options.Node, recorded.Certname, recording.Host)
	// What only a server knows reaches no recording, and so comes from the fleet.
	listed, err := others.complete(ctx, cmp.Or(others.take(recorded.Certname), &node{Node: recorded}))
	if err != nil {
		return recorded, nil, err
	}
	if recorded.Facts != nil {
		listed.Facts = nil
	}
	// The environment of the node's last catalog goes before what the ENC says today.
	if recorded.Environment == "" || recording.Catalog == nil && e.options.Environment == "" && e.options.ENC != "" {
		recorded.Environment = cmp.Or(listed.Environment, recorded.Environment)
	}
	if recorded = amended(recorded, listed); len(recorded.Facts) == 0 {
		return recorded, nil, &source.Diagnostic{Summary: "the recording holds no facts of " + recorded.Certname,
			Remedy: "Give them with --facts FILE, made on the node by: puppet facts find --render-as json"}
	}
	return recorded, others, nil
}

// amended returns node with whatever data other has.
func amended(node, other catalog.Node) catalog.Node {
	take := func(own *value.Hash, given value.Hash) {
		if given != nil {
			*own = given
		}
	}
	take(&node.Facts, other.Facts)
	take(&node.Extensions, other.Extensions)
	take(&node.External, other.External)
	take(&node.ServerFacts, other.ServerFacts)
	if other.Classes != nil || other.Parameters != nil {
		node.Classes, node.Parameters = other.Classes, other.Parameters
	}
	return node
}

// reviewedNodes returns the nodes that a review without a recording is about.
func (e *Engine) reviewedNodes(ctx context.Context, code puppet.Code) (*roster, error) {
	f, err := e.readFleet(ctx, e.options.Environment)
	if err != nil {
		return nil, err
	}
	var first catalog.Node
	switch certname := e.options.Node; {
	case e.options.Facts != "":
		first, err = e.pool.ReadFacts(ctx, e.options.Facts)
		first.Certname = cmp.Or(certname, first.Certname)
		f.take(first.Certname)
	case f.hasFleet && certname == "":
		return f, nil
	case f.hasFleet:
		if f.others, f.warnings = []*node{f.take(certname)}, nil; f.others[0] == nil {
			return nil, &source.Diagnostic{Summary: fmt.Sprintf("%s has no facts of %s", cmp.Or(e.options.Fleet, "PuppetDB"), certname),
				Remedy: "Check the certname and its environment, or give --facts FILE."}
		}
		return f, nil
	default:
		if first, err = e.pool.LocalNode(ctx, code); certname != "" && certname != first.Certname {
			first.Certname = certname
			f.warnings = []string{certname + " was compiled with this machine's facts. Give its own with --facts, --fleet or --puppetdb."}
		}
	}
	first.Environment = cmp.Or(first.Environment, e.options.Environment)
	f.others = slices.Insert(f.others, 0, &node{Node: first})
	return f, err
}
