package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/internal/catalog"
	"repair/internal/report"
	"repair/verify"
)

// comparison is one node with and without a patch.
type comparison struct {
	effect report.Effect
	// broken is set where the node compiles neither way.
	broken bool
	// reordered is set where only the graph differs.
	reordered bool
	// before and after are nil where they were not needed, or there is no catalog.
	before, after *verify.Report
}

func (c comparison) affected() bool { return !c.broken && !c.effect.Unchanged() }

// prefetch compiles the fleet's baselines while other work goes on. Whoever needs one meets its error again.
func (s *site) prefetch(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(max(s.base.pool.Jobs()/2, 1))
	for _, n := range s.others {
		group.Go(func() error {
			_, err := s.baseline(ctx, n)
			return err
		})
	}
	_ = group.Wait()
}

func (t *trial) compareAll(ctx context.Context, nodes []*node) ([]comparison, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(t.site.base.pool.Jobs())
	comparisons := make([]comparison, len(nodes))
	for i, n := range nodes {
		group.Go(func() (err error) {
			comparisons[i], err = t.compare(ctx, n)
			return err
		})
	}
	return comparisons, group.Wait()
}

func (t *trial) compare(ctx context.Context, n *node) (comparison, error) {
	c := comparison{effect: report.Effect{Nodes: []string{n.Certname}}}
	baseline, baselineErr := t.site.baseline(ctx, n)
	if baselineErr != nil && !rejected(baselineErr) {
		return c, baselineErr
	}
	patched, err := baseline, error(nil)
	if v := t.version(); baseline == nil || t.copied != nil || slices.ContainsFunc(slices.Collect(maps.Keys(v.overlay)), baseline.DependsOn) {
		patched, err = t.site.compile(ctx, v, n, true)
	}
	switch {
	case err != nil && !rejected(err):
		return c, err
	case err != nil && baseline == nil:
		c.broken, c.effect.Note = true, "does not compile, with or without the patch:\n"+t.hide.text(err.Error())
		return c, nil
	case err != nil:
		c.effect.Error = t.hide.text(err.Error())
		return c, nil
	case baseline == nil:
		c.effect.Note = "compiles only with the patch. Without it:\n" + t.hide.text(baselineErr.Error())
		c.after, err = t.site.verifier.Analyze(ctx, patched)
		return c, err
	}
	differences, err := t.site.differences(ctx, n, baseline, patched)
	if err != nil {
		return c, err
	}
	c.effect = effectOf(n.Certname, differences, patched, t.hide)
	c.reordered = len(differences) == 0 && !sameEdges(baseline, patched)
	if len(differences) == 0 && !c.reordered && t.site.recorded != nil {
		return c, nil
	}
	if c.before, err = t.site.verdicts(ctx, n); err != nil || patched == baseline {
		c.after = c.before
		return c, err
	}
	c.after, err = t.site.verifier.Analyze(ctx, patched)
	return c, err
}

// differences leaves out what differs on every compile. That costs a compile, so it is found out only where something differs.
func (s *site) differences(ctx context.Context, n *node, baseline, patched *catalog.Catalog) ([]catalog.Difference, error) {
	differences := catalog.Diff(baseline, patched)
	if len(differences) == 0 {
		return nil, nil
	}
	repeat, err := s.repeat(ctx, n)
	if err != nil {
		return nil, fmt.Errorf("compiling %s a second time: %w", n.Certname, err)
	}
	return steady(differences, catalog.Diff(baseline, repeat)), nil
}

func sameEdges(a, b *catalog.Catalog) bool {
	set := func(c *catalog.Catalog) map[catalog.Edge]bool {
		edges := make(map[catalog.Edge]bool, len(c.Edges))
		for _, edge := range c.Edges {
			edges[edge] = true
		}
		return edges
	}
	return a == b || maps.Equal(set(a), set(b))
}
