package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"repair/engine/internal/setup"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
)

// member is what is fetched about a node only once it has to be compiled.
type member struct {
	// stored is set where its facts are in PuppetDB, and current where its stored catalog is as new as they are.
	stored, current bool
	facts           lazy[json.RawMessage]
	classes         lazy[[]string]
	classification  lazy[catalog.Node]
	// volatile holds the []catalog.Difference that compiles of the same code have shown.
	volatile atomic.Value
}

// listStored takes the nodes of the environment from PuppetDB, and tells of those that it leaves out.
func (f *roster) listStored(ctx context.Context) error {
	listed, err := f.engine.database.Nodes(ctx)
	if err != nil {
		return err
	}
	outlines, err := f.engine.database.Fields(ctx, "facts.os")
	if err != nil {
		return err
	}
	wanted, elsewhere := cmp.Or(f.environment, "production"), map[string]int{}
	var factless, counts []string
	for _, n := range listed {
		system, _ := outlines[n.Certname].Get("facts.os")
		switch {
		case !n.HasFacts:
			factless = append(factless, n.Certname)
		case n.Environment != wanted:
			elsewhere[n.Environment]++
		default:
			outline := catalog.Node{Certname: n.Certname, Environment: wanted, Facts: value.Hash{{Key: "os", Value: system}}}
			f.others = append(f.others, &node{Node: outline, member: member{stored: true, current: n.Current}})
		}
	}
	for _, environment := range slices.Sorted(maps.Keys(elsewhere)) {
		counts = append(counts, fmt.Sprintf("%d in %s", elsewhere[environment], environment))
	}
	if len(f.others) == 0 {
		return &source.Diagnostic{Summary: fmt.Sprintf("PuppetDB has no active node with facts in the environment %s; it has %s", wanted, cmp.Or(reason.Few(counts), "none elsewhere")),
			Remedy: "Name the environment that this code is deployed as with --environment."}
	}
	if len(counts) > 0 {
		f.warnings = append(f.warnings, fmt.Sprintf("Only the nodes in the environment %s were compared. PuppetDB also has %s.", wanted, reason.Few(counts)))
	}
	if len(factless) > 0 {
		f.warnings = append(f.warnings, "PuppetDB has no facts of these nodes, so they were not compared: "+reason.Few(factless))
	}
	return nil
}

// complete returns the node with its facts and its classification.
func (s *site) complete(ctx context.Context, n *node) (catalog.Node, error) {
	if n == s.recorded {
		return n.Node, nil
	}
	return s.roster.complete(ctx, n)
}

func (f *roster) complete(ctx context.Context, n *node) (catalog.Node, error) {
	whole := n.Node
	if n.stored {
		text, err := n.facts.get(ctx, func() (json.RawMessage, error) { return f.engine.database.Facts(ctx, n.Certname) })
		var facts value.Hash
		if err == nil && text == nil {
			err = &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: "PuppetDB no longer has the facts of " + n.Certname}}
		} else if err == nil {
			err = json.Unmarshal(text, &facts)
		}
		if err != nil {
			return whole, err
		}
		whole = amended(whole, puppet.NodeOf(value.Hash{{Key: "values", Value: facts}}))
	}
	if f.engine.options.ENC == "" {
		return whole, nil
	}
	classified, err := n.classification.get(ctx, func() (catalog.Node, error) {
		enc := setup.ENC{Program: f.engine.options.ENC, Home: f.engine.encHome, Timeout: f.engine.options.Timeout}
		return enc.Classify(ctx, f.engine.pool, n.Certname)
	})
	whole.Environment = cmp.Or(classified.Environment, whole.Environment)
	return amended(whole, classified), err
}

// astray lists the classes that the node last ran and that the code here does not give it, as where an ENC was not given.
func (s *site) astray(ctx context.Context, n *node, baseline *catalog.Catalog) ([]string, error) {
	if !n.current || s.base.deployed != nil {
		return nil, nil
	}
	return n.classes.get(ctx, func() ([]string, error) {
		stored, err := s.engine.database.Classes(ctx, n.Certname)
		return slices.DeleteFunc(stored, func(title string) bool {
			return slices.ContainsFunc(baseline.Resources, func(r *catalog.Resource) bool { return r.Type == "Class" && strings.EqualFold(r.Title, title) })
		}), err
	})
}
