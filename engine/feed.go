package engine

import (
	"context"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/value"
)

// exportChange is one exported resource, without a patch and with it.
type exportChange struct{ before, after catalog.Export }

// exportChangesOf lists what a node exports otherwise. A secret cannot be passed on, so isWhole is false if one is among them.
func exportChangesOf(baseline, patched *catalog.Catalog, differences []catalog.Difference) (changes []exportChange, isWhole bool) {
	isWhole = true
	for _, d := range differences {
		if !isExport(d) {
			continue
		}
		ref := d.Ref[len(exportMark):]
		change := exportChange{exportOf(patched.Certname, baseline, patched, ref), exportOf(patched.Certname, patched, baseline, ref)}
		if catalog.Tokens.MatchString(value.Text(change.before.Params) + value.Text(change.after.Params)) {
			isWhole = false
		} else {
			changes = append(changes, change)
		}
	}
	return changes, isWhole
}

// exportOf is a resource as one catalog has it. One that only the other has is withdrawn.
func exportOf(certname string, own, other *catalog.Catalog, ref string) catalog.Export {
	isIt := func(r *catalog.Resource) bool { return r.Ref() == ref }
	if at := slices.IndexFunc(own.Exported, isIt); at >= 0 {
		r := own.Exported[at]
		return catalog.Export{Certname: certname, Type: r.Type, Title: r.Title, Params: r.Params, Tags: r.Tags}
	}
	r := other.Exported[slices.IndexFunc(other.Exported, isIt)]
	return catalog.Export{Certname: certname, Type: r.Type, Title: r.Title, Withdrawn: true}
}

// feed is what a node gets otherwise from other nodes, once a patch is deployed on those.
type feed struct {
	exports []exportChange
	// answers are the new rows of some queries.
	answers value.Hash
}

func (f feed) isEmpty() bool { return len(f.exports)+len(f.answers) == 0 }

// of keeps the exports that a node could collect from others.
func (f feed) of(certname string, collects []string) feed {
	f.exports = slices.DeleteFunc(slices.Clone(f.exports), func(c exportChange) bool {
		return c.after.Certname == certname || !slices.Contains(collects, c.after.Type)
	})
	return f
}

// sides returns a node as it is compiled without the patch, and with it.
func (f feed) sides(n *node) (before, after *node) {
	before, after = &node{Member: n.Member, fedFor: n}, &node{Member: n.Member, fedFor: n, answers: f.answers}
	for _, change := range f.exports {
		before.exports = append(before.exports, change.before)
		after.exports = append(after.exports, change.after)
	}
	return before, after
}

// fedRecorded returns the recorded node with what the patch changes in the exports that it collects.
func (t *trial) fedRecorded(ctx context.Context) (*node, error) {
	n, collects := t.site.recorded, t.baseline.Catalog.Collects
	if len(collects) == 0 || t.site.base.deployed != nil {
		return n, nil
	}
	var all feed
	for _, other := range t.site.others {
		baseline, err := t.site.baseline(ctx, other)
		if err != nil || !t.mayChange(baseline) {
			continue // The comparison of the fleet meets the error again.
		}
		patched, err := t.compile(ctx, other, puppet.Request{})
		if err != nil {
			continue
		}
		known, _ := other.volatile.Load().([]catalog.Difference)
		changes, _ := exportChangesOf(baseline, patched, diffmodel.WithoutVolatile(diffWithExports(baseline, patched), known))
		all.exports = append(all.exports, changes...)
	}
	if all = all.of(n.Certname, collects); all.isEmpty() {
		return n, ctx.Err()
	}
	_, fed := all.sides(n)
	return fed, ctx.Err()
}

// compareFed compares again each node that collects what the patch changes elsewhere, or that finds it by a query.
// own is the recorded node's comparison, if there is one.
func (t *trial) compareFed(ctx context.Context, comparisons []comparison, own comparison) error {
	if t.site.base.deployed != nil {
		return nil
	}
	all := feed{exports: slices.Clone(own.exported)}
	for _, c := range comparisons {
		all.exports = append(all.exports, c.exported...)
	}
	answers, err := t.newAnswers(ctx)
	if err != nil {
		return err
	}
	for i, n := range t.site.others {
		first := comparisons[i]
		f := all.of(n.Certname, first.collects)
		for _, answer := range answers {
			if slices.Contains(first.queries, answer.Key) {
				f.answers = append(f.answers, answer)
			}
		}
		if f.isEmpty() {
			continue
		}
		before, after := f.sides(n)
		if comparisons[i], err = t.compare(ctx, before, after); err != nil {
			return err
		}
		// What it exports in turn has reached no one.
		comparisons[i].isUnfed = comparisons[i].isUnfed || sumOf(comparisons[i].exports) != sumOf(first.exports)
	}
	return nil
}
