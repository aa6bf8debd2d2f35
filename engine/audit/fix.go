package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/engine"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth"
	"repair/verify"
)

// Limits on the search for fixes: compiles in all, and orderings in a row for one fault among several resources.
const (
	maxTrials = 80
	maxDepth  = 6
)

// fixer tries edits that order resources, and keeps those that a compile and the whole analysis confirm.
type fixer struct {
	*subject
	verifier analyzer
	orderer  *synth.Orderer
	trials   int
}

// draft is the code with some edits, and what is known of it.
type draft struct {
	overlay source.Overlay
	catalog *catalog.Catalog
	report  *verify.Report
	titles  []string
}

func (x *fixer) mendAll(ctx context.Context, report *verify.Report) error {
	if !slices.ContainsFunc(report.Findings, func(f verify.Finding) bool { return len(f.Orderings) > 0 }) {
		return nil
	}
	puppetfile, err := x.pool.Puppetfile(ctx, x.code.Dir)
	if fault, ok := errors.AsType[*source.Diagnostic](err); ok {
		x.notes = append(x.notes, engine.Mask(fmt.Sprintf("No fix was searched for. %s: %s", fault.Location, fault.Summary)))
		return nil
	} else if err != nil {
		return err
	}
	x.orderer = synth.NewOrderer(ctx, x.pool, x.code.Dir, x.code.Manifest, x.checkout.ReadOnly(ctx, puppetfile.Installed()))
	base := &draft{overlay: source.Overlay{}, catalog: x.catalog, report: report}
	for i, f := range report.Findings {
		if report.Findings[i].Fix != "" || len(f.Orderings) == 0 {
			continue
		}
		if x.trials >= maxTrials {
			x.notes = append(x.notes, "Only the first findings were searched for a fix. Apply those, and verify again.")
			break
		}
		mended, err := x.mend(ctx, base, f, maxDepth)
		if err != nil {
			return err
		}
		if mended == nil {
			report.Findings[i].Remedy += " No edit that was tried mends it: each has a fault of its own, or lies in code that is not the repo's."
			continue
		}
		patch := engine.Unified(source.NewPatch(mended.overlay, func(path string) []byte { return x.read(nil, path) }), x.checkout)
		for j, other := range report.Findings {
			if other.Fix == "" && other.Kind != verify.Cycle && (j == i || remainder(mended.report, other, base.report) == nil) {
				report.Findings[j].Fix, report.Findings[j].FixTitle = patch, strings.Join(mended.titles, "; ")
			}
		}
	}
	return nil
}

// remainder is what a report still has of a finding: the same, or a new one among some of its resources.
func remainder(report *verify.Report, f verify.Finding, before *verify.Report) *verify.Finding {
	for i, other := range report.Findings {
		outside := slices.ContainsFunc(other.Resources, func(ref string) bool { return !slices.Contains(f.Resources, ref) })
		if other.Key == f.Key || other.Kind == f.Kind && !outside && !has(before.Findings, other) {
			return &report.Findings[i]
		}
	}
	return nil
}

func has(findings []verify.Finding, f verify.Finding) bool {
	return slices.ContainsFunc(findings, func(other verify.Finding) bool { return other.Key == f.Key })
}

// mend returns a draft without the finding, or nil.
func (x *fixer) mend(ctx context.Context, from *draft, f verify.Finding, depth int) (*draft, error) {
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
				if next, err = x.mend(ctx, next, *left, depth-1); err != nil {
					return nil, err
				}
			}
			if next != nil && (depth < maxDepth || !worsens(from.report, next.report, f)) {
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
	if x.trials++; x.trials > maxTrials {
		return nil, nil
	}
	next := &draft{overlay: maps.Clone(from.overlay), titles: append(slices.Clone(from.titles), title)}
	maps.Copy(next.overlay, edited)
	var err error
	var rejection *catalog.CompileError
	if next.catalog, err = x.compile(ctx, next.overlay); errors.As(err, &rejection) {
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
		kept[edge], kept[catalog.Edge{From: edge.From, To: edge.To}] = true, true
	}
	return natives(before) == natives(after) && !slices.ContainsFunc(before.Edges, func(edge catalog.Edge) bool {
		// Puppet bridges an empty container, and drops a class from its stage once another contains it.
		bridge := strings.HasPrefix(edge.From, catalog.Start("")) && strings.HasPrefix(edge.To, catalog.End(""))
		staged := strings.HasPrefix(edge.From, catalog.Start("Stage[")) || strings.HasPrefix(edge.To, catalog.End("Stage["))
		return !kept[edge] && !bridge && !staged
	})
}

// worsens is whether a fix brings in a fault. Fewer orders cannot make more outcomes, so a new fault of order was only hidden before.
func worsens(before, after *verify.Report, mended verify.Finding) bool {
	old := before.Faults()
	if slices.ContainsFunc(after.Faults(), func(f verify.Finding) bool { return f.Kind != verify.Order && !has(old, f) }) {
		return true
	}
	return slices.ContainsFunc(after.Warnings, func(f verify.Finding) bool {
		return f.Kind == verify.FailsWhenNew && !has(before.Warnings, f) && slices.Contains(mended.Resources, f.Resources[0]) && mended.Witness.New
	})
}
