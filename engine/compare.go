package engine

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/engine/internal/setup"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/verify"
)

// largeFleet is the number of nodes past which it pays to share what their catalogs have in common, and to compile none ahead of need.
const largeFleet = 20

func (s *site) large() bool { return len(s.others) > largeFleet }

// comparison is one node with and without a patch.
type comparison struct {
	effect report.Effect
	// reached is false where the node was seen to read nothing that the patch changes.
	reached bool
	// broken is set where the node compiles neither way.
	broken bool
	// reordered is set where only the order of resources differs.
	reordered bool
	// blank is set where the code gives the node nothing, and missingClasses names classes that it has in PuppetDB but not here.
	blank          bool
	missingClasses []string
	// exports are the changes to what it exports.
	exports []report.Resource
	// exported has those for the nodes that collect them. isUnfed is set where that is not all of them.
	exported          []exportChange
	isUnfed           bool
	collects, queries []string
	notes             []string
	// doubts are the checks that rest on what this machine lacks.
	doubts []report.Check
	// fault is why a broken node does not compile.
	fault error
	// baseline and differences are set where the node compiles both ways.
	baseline    *catalog.Catalog
	differences []catalog.Difference
	// outcome is set in a shard, and in the review that merges those.
	outcome string
	// before and after are nil where they were not needed, or there is no catalog.
	before, after *verify.Report
}

func (c comparison) affected() bool { return !c.broken && !c.effect.Unchanged() }

// prefetch compiles a small fleet's baselines while other work goes on. Whoever needs one meets its error again.
func (s *site) prefetch(ctx context.Context) {
	if s.large() {
		return
	}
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

// compareAll leaves no node out. Only a compile can show what a node reads, and which others it stands for.
func (t *trial) compareAll(ctx context.Context) ([]comparison, error) {
	leaders, err := t.findAlike(ctx)
	if err != nil {
		return nil, err
	}
	began := time.Now()
	comparisons := make([]comparison, len(t.site.others))
	var done atomic.Int64
	compareSome := func(alike bool) error {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(t.site.engine.compilesAtOnce())
		for i, n := range t.site.others {
			leader, isAlike := leaders[i]
			if isAlike != alike {
				continue
			}
			group.Go(func() (err error) {
				if isAlike {
					comparisons[i], err = t.compareAlike(ctx, n, comparisons[leader])
				} else {
					comparisons[i], err = t.compare(ctx, n, n)
				}
				if err != nil && t.site.large() && ctx.Err() == nil {
					return fmt.Errorf("comparing %s: %w", n.Certname, err)
				}
				if t.site.large() && !isAlike {
					t.progress(howFar(int(done.Add(1)), len(comparisons)-len(leaders), time.Since(began)))
				}
				return err
			})
		}
		return group.Wait()
	}
	if err := compareSome(false); err != nil {
		return nil, err
	}
	return comparisons, compareSome(true)
}

func (e *Engine) compilesAtOnce() int {
	if e.remote.Server != nil {
		return e.remote.Server.Capacity()
	}
	return max(e.pool.Jobs(), e.options.Jobs)
}

// howFar gives the time left only after some nodes, since the first compiles are slow.
func howFar(done, total int, took time.Duration) (activity string, share float64) {
	const minSample = 10
	activity = fmt.Sprintf("compared %d of %s", done, reason.Count(total, "node"))
	switch left := took / time.Duration(done) * time.Duration(total-done); {
	case done < minSample || done == total:
	case left < time.Minute:
		activity += fmt.Sprintf(", %.0f s left", math.Ceil(left.Seconds()))
	default:
		activity += fmt.Sprintf(", %.0f min left", math.Ceil(left.Minutes()))
	}
	return activity, float64(done) / float64(total)
}

// compare takes a node as it is without the patch, and with it.
func (t *trial) compare(ctx context.Context, n, later *node) (c comparison, err error) {
	c.effect.Nodes = []string{n.Certname}
	baseline, baselineErr := t.site.baseline(ctx, n)
	if baselineErr != nil && !rejected(baselineErr) {
		return c, baselineErr
	}
	patched := baseline
	c.reached = baseline == nil || n != later || t.mayChange(baseline)
	if c.reached {
		patched, err = t.compile(ctx, later, puppet.Request{Graph: true, Like: baseline})
	}
	switch {
	case err != nil && !rejected(err):
		return c, err
	case err != nil && baseline == nil:
		c.broken = true
		c.effect.Note = "does not compile, with or without the patch:\n" + err.Error()
		c.fault = err
		return c, nil
	case err != nil:
		c.effect.Error = err.Error()
		return c, nil
	}
	c.collects, c.queries = patched.Collects, patched.Queries
	c.blank = natives(patched) == 0
	c.notes = slices.Concat(reason.Words(patched.Warnings()), reason.Words(setup.Lacks(patched.Lacking)), t.site.assumedFor(ctx, n, patched))
	if c.doubts, err = t.doubtsOn(ctx, n, baseline, patched); err != nil {
		return c, err
	}
	if baseline == nil {
		c.effect.Note = "compiles only with the patch. Without it:\n" + baselineErr.Error()
		added := diffWithExports(&catalog.Catalog{}, patched)
		t.attempt(nil, patched, added)
		c.noteExports(t, &catalog.Catalog{}, patched, added)
		c.after, err = t.site.verifier.Analyze(ctx, patched)
		return c, err
	}
	if t.site.base.deployed == nil {
		if c.missingClasses, err = t.site.roster.MissingClasses(ctx, n.Member, baseline); err != nil {
			return c, err
		}
	}
	err = t.weigh(ctx, n, &c, baseline, patched)
	if options := t.site.engine.options; err == nil && (options.Shard.Count > 0 || options.Merge != "") {
		c.outcome = t.outcomeOf(c, patched)
	}
	return c, err
}

// weigh adds the effect and the verdicts to the comparison of a node that compiles both ways.
func (t *trial) weigh(ctx context.Context, n *node, c *comparison, baseline, patched *catalog.Catalog) error {
	differences, err := t.site.differences(ctx, n, baseline, patched)
	if err != nil {
		return err
	}
	c.baseline, c.differences = baseline, differences
	t.noteRisks(n, baseline, differences)
	t.attempt(baseline, patched, differences)
	c.effect = effectOf(n.Certname, slices.DeleteFunc(slices.Clone(differences), isExport), patched, t.hide)
	c.noteExports(t, baseline, patched, differences)
	c.reordered = c.effect.Unchanged() && (!sameEdges(baseline, patched) || !sameOrder(baseline, patched))
	// A review of a few nodes also shows the faults of those that the patch leaves alone.
	if c.effect.Unchanged() && !c.reordered && (t.site.recorded != nil || t.site.large()) {
		return nil
	}
	if c.before, err = t.site.verdicts(ctx, n); err != nil || patched == baseline {
		c.after = c.before
		return err
	}
	c.after, err = t.site.verifier.Analyze(ctx, patched)
	return err
}

// differences includes the exports, and leaves out what differs on every compile. Finding that out costs a compile,
// which has to follow the patched one to see the clock move. It is spared where the same differences have stood that test.
func (s *site) differences(ctx context.Context, n *node, baseline, patched *catalog.Catalog) ([]catalog.Difference, error) {
	if patched == baseline {
		return nil, nil
	}
	all := diffWithExports(baseline, patched)
	known, _ := n.volatile.Load().([]catalog.Difference)
	differences := diffmodel.WithoutVolatile(all, known)
	if _, confirmed := s.steady.Load(digestOf(differences)); confirmed || len(differences) == 0 {
		return differences, nil
	}
	later, err := s.compile(ctx, s.base, n)
	if err != nil {
		return nil, fmt.Errorf("compiling %s a second time: %w", n.Certname, err)
	}
	volatile := append(diffWithExports(baseline, later), known...)
	n.volatile.Store(volatile)
	differences = diffmodel.WithoutVolatile(all, volatile)
	s.steady.Store(digestOf(differences), true)
	return differences, nil
}

// digestOf is equal for equal changes, whatever else the nodes' files hold.
func digestOf(differences []catalog.Difference) [sha256.Size]byte {
	var parts []any
	for _, d := range differences {
		parts = append(parts, d.Ref, d.Old == nil, d.New == nil)
		for _, name := range d.Params {
			before, after := d.Old.Content, d.New.Content
			switch {
			case name != "content" || before == nil || after == nil:
				parts = append(parts, name, d.Old.Param(name), d.New.Param(name))
			case before.Bytes == nil || after.Bytes == nil:
				parts = append(parts, before.Digest, after.Digest)
			default:
				for _, line := range diff.Align(string(before.Bytes), string(after.Bytes)) {
					if line.Op != diff.Same {
						parts = append(parts, line.Op, []byte(line.Text))
					}
				}
			}
		}
	}
	return sumOf(parts)
}

// sameOrder is about manifest order, by which Puppet breaks ties.
func sameOrder(a, b *catalog.Catalog) bool {
	order := func(c, other *catalog.Catalog) (refs []string) {
		for _, r := range c.Resources {
			if r.Native && other.Resource(r.Ref()) != nil {
				refs = append(refs, r.Ref())
			}
		}
		return refs
	}
	same := func(x, y *catalog.Resource) bool { return x.Type == y.Type && x.Title == y.Title }
	return slices.EqualFunc(a.Resources, b.Resources, same) || slices.Equal(order(a, b), order(b, a))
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

func sumOf(v any) [sha256.Size]byte {
	text, _ := json.Marshal(v)
	return sha256.Sum256(text)
}
