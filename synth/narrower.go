package synth

import (
	"cmp"
	"context"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/synth/internal/propose"
)

// withNarrower adds a second plan where the best one could harm content on other nodes: one that does the harmful part to this node alone.
func (r *round) withNarrower(ctx context.Context, plans []*plan, limit int) ([]*plan, error) {
	if len(plans) == 0 || limit < 2 || slices.ContainsFunc(plans, func(p *plan) bool { return r.scopeOf(p).Kind == AtNode }) {
		return plans, nil
	}
	for _, options := range r.narrowed(plans[0]) {
		tree, err := write(r.tree, opsOf(options...))
		if err != nil {
			continue
		}
		t, err := r.compile(ctx, tree, catalog.Options{Graph: true})
		if err != nil {
			return plans, err
		}
		if t.catalog != nil && r.captures(t.catalog, plans[0].changes) {
			const why = "what the first patch deletes, replaces or opens up, it leaves alone on other nodes"
			narrower := &plan{options: options, why: why, changes: plans[0].changes, tree: tree, catalog: t.catalog}
			return slices.Insert(plans[:min(len(plans), limit-1)], 1, narrower), nil
		}
	}
	return plans, nil
}

// narrowed lists a plan's edits with those that put something at risk replaced by edits for this node alone, in each way that there is.
func (r *round) narrowed(p *plan) (ways [][]*option) {
	const most = 3
	differences := diffmodel.WithoutVolatile(catalog.Diff(r.Baseline.Catalog, p.catalog), r.Baseline.Volatile)
	risks := diffmodel.Risks(r.Assessments, r.Baseline.Catalog, differences)
	risky := keep(r.goalSets, func(s *goalSet) bool {
		return s.kind == attributes && slices.ContainsFunc(risks, func(risk diffmodel.Risk) bool {
			return risk.SeenHere && risk.Ref == s.gaps[0].Resource.Ref()
		})
	})
	isRisky := func(o *option) bool {
		return slices.ContainsFunc(o.covers, func(g *goal) bool { return slices.Contains(risky, g.goalSet) })
	}
	harmless := keep(p.options, func(o *option) bool { return !isRisky(o) })
	if len(harmless) == len(p.options) {
		return nil
	}
	withParameters := slices.Clone(harmless)
	for _, s := range risky {
		for _, o := range keep(r.proposer.WithNewParameters(s.gaps), func(o propose.Option) bool { return r.isOwn(o.Level) }) {
			withParameters = append(withParameters, &option{Option: o, covers: s.goals, confirmed: true})
			break
		}
	}
	if len(withParameters) == len(harmless)+len(risky) {
		ways = append(ways, withParameters)
	}
	// One that has not been compiled may do more than it was proposed for, as the risky edit did.
	standsIn := func(o *option) bool {
		return slices.ContainsFunc(p.options, func(other *option) bool {
			return isRisky(other) && slices.ContainsFunc(o.covers, func(g *goal) bool { return slices.Contains(other.covers, g) })
		})
	}
	tailored := keep(r.options, func(o *option) bool { return o.Tailored && !o.rejected && standsIn(o) })
	slices.SortStableFunc(tailored, func(a, b *option) int { return cmp.Or(len(b.covers)-len(a.covers), a.Compare(b.Rank)) })
	for _, o := range tailored[:min(len(tailored), most)] {
		ways = append(ways, append(slices.Clone(harmless), o))
	}
	return ways
}
