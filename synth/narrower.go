package synth

import (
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
	narrower := *plans[0]
	narrower.options = r.narrowed(plans[0])
	if slices.Equal(narrower.options, plans[0].options) {
		return plans, nil
	}
	tree, err := write(r.tree, opsOf(narrower.options...))
	if err != nil {
		return plans, nil //nolint:nilerr // edits that cannot be written together are not offered
	}
	t, err := r.try(ctx, tree, catalog.Options{Graph: true})
	if err != nil || t.catalog == nil || !r.captures(t.catalog, narrower.changes) {
		return plans, err
	}
	narrower.tree = tree
	narrower.catalog = t.catalog
	narrower.why = "what the first patch deletes, replaces or opens up, it leaves alone on other nodes"
	return slices.Insert(plans[:min(len(plans), limit-1)], 1, &narrower), nil
}

// narrowed returns a plan's edits, with those to the resources that put something at risk replaced by edits for this node alone.
func (r *round) narrowed(p *plan) []*option {
	options := slices.Clone(p.options)
	differences := diffmodel.WithoutVolatile(catalog.Diff(r.Baseline.Catalog, p.catalog), r.Baseline.Volatile)
	risks := diffmodel.Risks(r.Assessments, r.Baseline.Catalog, differences)
	for _, s := range r.goalSets {
		risky := s.kind == attributes && slices.ContainsFunc(risks, func(risk diffmodel.Risk) bool {
			return risk.SeenHere && risk.Ref == s.gaps[0].Resource.Ref()
		})
		if !risky {
			continue
		}
		proposed := r.proposer.WithNewParameters(s.gaps)
		own := slices.IndexFunc(proposed, func(o propose.Option) bool { return r.isOwn(o.Level) })
		if own < 0 {
			continue
		}
		options = slices.DeleteFunc(options, func(o *option) bool {
			return slices.ContainsFunc(o.covers, func(g *goal) bool { return g.goalSet == s })
		})
		options = append(options, &option{Option: proposed[own], covers: s.goals, confirmed: true})
	}
	return options
}
