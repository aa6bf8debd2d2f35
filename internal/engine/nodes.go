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
	"repair/trace"
)

// readFleet returns the nodes of --fleet, sorted by certname.
func (e *Engine) readFleet(ctx context.Context, environment string) ([]catalog.Node, error) {
	if e.options.Fleet == "" {
		return nil, nil
	}
	const remedy = "--fleet takes a folder of CERTNAME.json files, as `puppet facts find --render-as json` prints them."
	entries, err := os.ReadDir(e.options.Fleet)
	if err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot read the fleet in %s: %v", e.options.Fleet, errors.Unwrap(err)), Remedy: remedy}
	}
	var nodes []catalog.Node
	files := map[string]string{}
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() || strings.HasPrefix(name, ".") || !slices.Contains([]string{".json", ".yaml", ".yml"}, filepath.Ext(name)) {
			continue
		}
		node, err := e.pool.ReadFacts(ctx, filepath.Join(e.options.Fleet, name))
		if err != nil {
			return nil, err
		}
		if other, taken := files[node.Certname]; taken {
			return nil, &source.Diagnostic{Summary: fmt.Sprintf("%s and %s in %s both hold the facts of %s", other, name, e.options.Fleet, node.Certname),
				Remedy: "Remove one, or correct the name inside it."}
		}
		files[node.Certname], node.Environment = name, cmp.Or(node.Environment, environment)
		nodes = append(nodes, node)
	}
	if len(nodes) == 0 {
		return nil, &source.Diagnostic{Summary: e.options.Fleet + " holds no fact files", Remedy: remedy}
	}
	slices.SortFunc(nodes, func(a, b catalog.Node) int { return cmp.Compare(a.Certname, b.Certname) })
	return nodes, nil
}

func named(certname string) func(catalog.Node) bool {
	return func(node catalog.Node) bool { return node.Certname == certname }
}

// recordedNodes returns the recording's node, as --facts and --node amend it, and the rest of the fleet.
func (e *Engine) recordedNodes(ctx context.Context, recording *trace.Recording) (node catalog.Node, others []catalog.Node, err error) {
	node = recording.Node
	if others, err = e.readFleet(ctx, node.Environment); err != nil {
		return node, nil, err
	}
	if e.options.Facts != "" {
		given, err := e.pool.ReadFacts(ctx, e.options.Facts)
		if err != nil {
			return node, nil, err
		}
		node.Certname = cmp.Or(node.Certname, given.Certname)
		node = amended(node, given)
	}
	node.Certname = cmp.Or(e.options.Node, node.Certname, recording.Host)
	if i := slices.IndexFunc(others, named(node.Certname)); i >= 0 {
		// A classifier's data reaches no recording, and so comes from the fleet.
		listed := others[i]
		if node.Facts != nil {
			listed.Facts = nil
		}
		node, others = amended(node, listed), slices.Delete(others, i, i+1)
	}
	if len(node.Facts) == 0 {
		return node, nil, &source.Diagnostic{Summary: "the recording holds no facts of " + node.Certname,
			Remedy: "Give them with --facts FILE, made on the node by: puppet facts find --render-as json"}
	}
	return node, others, nil
}

// amended returns node with whatever data other has.
func amended(node, other catalog.Node) catalog.Node {
	if other.Facts != nil {
		node.Facts = other.Facts
	}
	if other.Extensions != nil {
		node.Extensions = other.Extensions
	}
	if other.Classes != nil || other.Parameters != nil {
		node.Classes, node.Parameters = other.Classes, other.Parameters
	}
	return node
}

// reviewedNodes returns the nodes that a review without a recording is about.
func (e *Engine) reviewedNodes(ctx context.Context, code puppet.Code) (nodes []catalog.Node, warnings []string, err error) {
	if nodes, err = e.readFleet(ctx, ""); err != nil {
		return nil, nil, err
	}
	certname := e.options.Node
	switch i := slices.IndexFunc(nodes, named(certname)); {
	case e.options.Facts != "":
		node, err := e.pool.ReadFacts(ctx, e.options.Facts)
		node.Certname = cmp.Or(certname, node.Certname)
		return append([]catalog.Node{node}, slices.DeleteFunc(nodes, named(node.Certname))...), nil, err
	case i >= 0:
		return nodes[i : i+1], nil, nil
	case nodes != nil && certname != "":
		return nil, nil, &source.Diagnostic{Summary: fmt.Sprintf("%s has no facts of %s", e.options.Fleet, certname), Remedy: "Check the certname, or give --facts FILE."}
	case nodes != nil:
		return nodes, nil, nil
	}
	node, err := e.pool.LocalNode(ctx, code)
	if certname != "" && certname != node.Certname {
		node.Certname = certname
		warnings = []string{certname + " was compiled with this machine's facts. Give its own with --facts or --fleet."}
	}
	return []catalog.Node{node}, warnings, err
}
