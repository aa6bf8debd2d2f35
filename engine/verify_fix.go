package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/synth"
	"repair/verify"
)

// Limits on the search for fixes: compiles in all, and orderings in a row for one fault among several resources.
const (
	maxFixCompiles = 80
	maxFixDepth    = 6
)

// fixer tries edits that order resources, and keeps those that a compile and the whole analysis confirm.
type fixer struct {
	*verification
	orderer  *synth.Orderer
	compiles int
}

// draft is the code with some edits, and what is known of it.
type draft struct {
	overlay source.Overlay
	catalog *catalog.Catalog
	report  *verify.Report
	titles  []string
}

func (x *fixer) fixAll(ctx context.Context, found *verify.Report) error {
	if !slices.ContainsFunc(found.Findings, func(f verify.Finding) bool { return len(f.Orderings) > 0 }) {
		return nil
	}
	puppetfile, err := x.base.pool.Puppetfile(ctx, x.base.code)
	if fault, ok := errors.AsType[*source.Diagnostic](err); ok {
		x.notes = append(x.notes, reason.NoFixSearch.With(fault.Location, fault.Summary).At(fault.Location))
		return nil
	} else if err != nil {
		return err
	}
	x.orderer = synth.NewOrderer(ctx, x.base.pool, x.base.code.Dir, x.base.code.Manifest, x.checkout.ReadOnly(ctx, puppetfile.Installed()))
	base := &draft{overlay: source.Overlay{}, catalog: x.catalog, report: found}
	for i, f := range found.Findings {
		if found.Findings[i].Fix != "" || len(f.Orderings) == 0 {
			continue
		}
		if x.compiles >= maxFixCompiles {
			x.notes = append(x.notes, reason.FixSearchCut.With())
			break
		}
		fixed, err := x.fix(ctx, base, f, maxFixDepth)
		if err != nil {
			return err
		}
		if fixed == nil {
			found.Findings[i].Remedy += " No automatic fix was found."
			continue
		}
		files := source.NewPatch(fixed.overlay, x.readFile)
		patch := report.NewMasker(x.catalog).ForPatch(files).Unified(files, x.checkout.ForApply).InUTF8
		for j, other := range found.Findings {
			if other.Fix == "" && other.Kind != verify.Cycle && (j == i || remainder(fixed.report, other, base.report) == nil) {
				found.Findings[j].Fix = patch
				found.Findings[j].FixTitle = strings.Join(fixed.titles, "; ")
			}
		}
	}
	return nil
}

func (x *fixer) readFile(path string) []byte {
	text, _ := os.ReadFile(filepath.Join(x.base.code.Dir, path))
	return text
}

// remainder is what a report still has of a finding: the same, or a new one among some of its resources.
func remainder(found *verify.Report, f verify.Finding, before *verify.Report) *verify.Finding {
	for i, other := range found.Findings {
		outside := slices.ContainsFunc(other.Resources, func(ref string) bool { return !slices.Contains(f.Resources, ref) })
		if other.Key == f.Key || other.Kind == f.Kind && !outside && !hasFinding(before.Findings, other) {
			return &found.Findings[i]
		}
	}
	return nil
}

func hasFinding(findings []verify.Finding, f verify.Finding) bool {
	return slices.ContainsFunc(findings, func(other verify.Finding) bool { return other.Key == f.Key })
}

// fix returns a draft without the finding, or nil.
func (x *fixer) fix(ctx context.Context, from *draft, f verify.Finding, depth int) (*draft, error) {
	for _, ordering := range f.Orderings {
		first, waiting := from.resourcesOf(ordering)
		if first == nil {
			continue
		}
		for _, edit := range x.orderer.Edits(from.overlay, from.catalog, first, waiting) {
			next, err := x.try(ctx, from, edit.Title, edit.Overlay)
			if err != nil {
				return nil, err
			}
			if next == nil || !slices.Contains(verify.Orderings(next.catalog, []string{ordering.First, ordering.Then}), ordering) {
				continue
			}
			if left := remainder(next.report, f, from.report); left != nil && depth == 0 {
				continue
			} else if left != nil {
				if next, err = x.fix(ctx, next, *left, depth-1); err != nil {
					return nil, err
				}
			}
			if next != nil && (depth < maxFixDepth || !worsens(from.report, next.report, f)) {
				return next, nil
			}
		}
	}
	return nil, ctx.Err()
}

// resourcesOf returns the two resources of an ordering, and after the second all others that wait for the first.
func (d *draft) resourcesOf(ordering verify.Ordering) (first *catalog.Resource, waiting []*catalog.Resource) {
	then := d.catalog.Resource(ordering.Then)
	if then == nil {
		return nil, nil
	}
	waiting = []*catalog.Resource{then}
	for _, f := range d.report.Findings {
		if len(f.Orderings) == 0 || f.Orderings[0].First != ordering.First {
			continue
		}
		if other := d.catalog.Resource(f.Orderings[0].Then); other != nil && !slices.Contains(waiting, other) {
			waiting = append(waiting, other)
		}
	}
	return d.catalog.Resource(ordering.First), waiting
}

// try compiles and analyses an edit. It returns nil for one that Puppet rejects, or that changes more than the order.
func (x *fixer) try(ctx context.Context, from *draft, title string, edited source.Overlay) (*draft, error) {
	x.compiles++
	if x.compiles > maxFixCompiles {
		return nil, nil
	}
	next := &draft{overlay: maps.Clone(from.overlay), titles: append(slices.Clone(from.titles), title)}
	maps.Copy(next.overlay, edited)
	var err error
	patched := x.base
	patched.overlay = next.overlay
	if next.catalog, err = x.request(ctx, patched, x.node, puppet.Request{Graph: true}); rejected(err) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("compiling a fix: %w", err)
	}
	if !onlyAddsEdges(from.catalog, next.catalog) {
		return nil, nil
	}
	next.report, err = x.verifier.Analyze(ctx, next.catalog)
	if err != nil || slices.ContainsFunc(next.report.Findings, func(f verify.Finding) bool { return f.Kind == verify.Cycle }) {
		return nil, err
	}
	return next, nil
}

// onlyAddsEdges guards against a new `require` that displaces the one which a resource default gave.
func onlyAddsEdges(before, after *catalog.Catalog) bool {
	kept := make(map[catalog.Edge]bool, len(after.Edges))
	for _, edge := range after.Edges {
		kept[edge] = true
		kept[catalog.Edge{From: edge.From, To: edge.To}] = true
	}
	return natives(before) == natives(after) && !slices.ContainsFunc(before.Edges, func(edge catalog.Edge) bool {
		// Puppet bridges an empty container, and drops a class from its stage once another contains it.
		bridge := strings.HasPrefix(edge.From, catalog.Start("")) && strings.HasPrefix(edge.To, catalog.End(""))
		staged := strings.HasPrefix(edge.From, catalog.Start("Stage[")) || strings.HasPrefix(edge.To, catalog.End("Stage["))
		return !kept[edge] && !bridge && !staged
	})
}

// worsens is whether a fix introduces a fault. Fewer orders cannot make more outcomes, so a new fault of order was only hidden before.
func worsens(before, after *verify.Report, fixed verify.Finding) bool {
	old := before.Faults()
	if slices.ContainsFunc(after.Faults(), func(f verify.Finding) bool { return f.Kind != verify.Order && !hasFinding(old, f) }) {
		return true
	}
	return slices.ContainsFunc(after.Warnings, func(f verify.Finding) bool {
		return f.Kind == verify.FailsWhenNew && !hasFinding(before.Warnings, f) && slices.Contains(fixed.Resources, f.Resources[0]) &&
			fixed.Witness.New
	})
}
