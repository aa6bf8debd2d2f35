package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/internal/value"
)

// listStored takes the nodes of the environment from PuppetDB, and tells of those that it leaves out.
func (f *Roster) listStored(ctx context.Context) error {
	listed, err := f.sources.Database.Nodes(ctx)
	if err != nil {
		return err
	}
	outlines, err := f.sources.Database.Fields(ctx, "facts.os")
	if err != nil {
		return err
	}
	wanted := cmp.Or(f.Environment, "production")
	elsewhere := map[string]int{}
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
			f.Members = append(f.Members, &Member{Node: outline, stored: true, current: n.Current})
		}
	}
	for _, environment := range slices.Sorted(maps.Keys(elsewhere)) {
		counts = append(counts, fmt.Sprintf("%d in %s", elsewhere[environment], environment))
	}
	if len(f.Members) == 0 {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("PuppetDB has no active node with facts in the environment %s; it has %s", wanted,
				cmp.Or(reason.Few(counts), "none elsewhere")),
			Remedy: "Name the environment that this code is deployed as with --environment.",
		}
	}
	if len(counts) > 0 {
		f.Warnings = append(f.Warnings, reason.OtherEnvironments.With(wanted, counts))
	}
	if len(factless) > 0 {
		f.Warnings = append(f.Warnings, reason.NodesWithoutFacts.With(factless))
	}
	return nil
}

// Complete returns the node with its facts and its classification.
func (f *Roster) Complete(ctx context.Context, n *Member) (catalog.Node, error) {
	whole := n.Node
	if n.stored {
		text, err := n.facts.Get(ctx, func() (json.RawMessage, error) { return f.sources.Database.Facts(ctx, n.Certname) })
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
	if f.sources.Classify == nil {
		return whole, nil
	}
	classified, err := n.classification.Get(ctx, func() (catalog.Node, error) {
		return f.sources.Classify(ctx, n.Certname)
	})
	whole.Environment = cmp.Or(classified.Environment, whole.Environment)
	return amended(whole, classified), err
}

// MissingClasses lists the classes that the node last ran and that the code here does not give it, as where an ENC was not given.
func (f *Roster) MissingClasses(ctx context.Context, n *Member, baseline *catalog.Catalog) ([]string, error) {
	if !n.current {
		return nil, nil
	}
	return n.classes.Get(ctx, func() ([]string, error) {
		stored, err := f.sources.Database.Classes(ctx, n.Certname)
		return slices.DeleteFunc(stored, func(title string) bool {
			return slices.ContainsFunc(baseline.Resources, func(r *catalog.Resource) bool {
				return r.Type == "Class" && strings.EqualFold(r.Title, title)
			})
		}), err
	})
}
