package synth

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

// plan is a set of edits that Z3 chose.
type plan struct {
	options  []*option
	strategy strategy
	// why is set where more is to be said than what the edits do.
	why     string
	changes []string
	// text is the patch as chosen. tree and catalog also have the edits of any follow-up search.
	text    string
	tree    *code.Tree
	catalog *catalog.Catalog
}

func (p *plan) sameAs(other *plan) bool {
	return p.tree.Patch().Unified() == other.tree.Patch().Unified()
}

// worst is the kind of its poorest edit.
func (p *plan) worst() propose.Kind {
	return slices.MaxFunc(p.options, func(a, b *option) int { return a.Compare(b.Rank) }).Kind
}

// isMuchWorse reports whether a plan is no alternative to the cheapest.
func (p *plan) isMuchWorse(cheapest *plan) bool {
	const mostFurtherEdits = 2
	freezes := p.worst() >= propose.Freeze && cheapest.worst() < propose.Suspect
	return freezes || p.drastic() && !cheapest.drastic() || len(p.options) > len(cheapest.options)+mostFurtherEdits
}

func (p *plan) drastic() bool { return p.worst() >= propose.Collector }

func (p *plan) title() string {
	options := make([]propose.Option, len(p.options))
	for i, o := range p.options {
		options[i] = o.Option
		if o.detail {
			options[i].Does = nil
		}
	}
	return propose.Title(options...)
}

func opsOf(options ...*option) []code.Op {
	var ops []code.Op
	for _, o := range options {
		ops = append(ops, o.Ops...)
	}
	return ops
}

var errAddsStandIn = errors.New("it would write the stand-in for a secret into the code")

// write makes edits in a tree. Every patch passes through it, so none can hold a secret's token or placeholder.
// Such a patch would compile and agree with the hot-fix, and then put the stand-in on the node.
func write(tree *code.Tree, ops []code.Op) (*code.Tree, error) {
	edited, err := tree.Apply(ops)
	if err == nil && slices.ContainsFunc(edited.Patch(), addsStandIn) {
		return nil, errAddsStandIn
	}
	return edited, err
}

func addsStandIn(file source.FileChange) bool {
	return diffmodel.CountStandIns(string(file.New)) > diffmodel.CountStandIns(string(file.Old))
}

// best returns the cheapest set for a strategy whose edits can be written together, or nil.
func (r *round) best(ctx context.Context, st strategy, besides [][]*option) (*plan, error) {
	for {
		options, err := r.choose(ctx, st, slices.Concat(r.forbidden, besides))
		if err != nil || len(options) == 0 {
			return nil, err
		}
		tree, err := write(r.tree, opsOf(options...))
		if err != nil {
			slog.Debug("Edits cannot be written together", "edits", len(options))
			r.forbidden = append(r.forbidden, r.clash(options))
			continue
		}
		p := &plan{options: options, strategy: st, text: tree.Patch().Unified(), tree: tree}
		for _, o := range options {
			p.changes = append(p.changes, o.changes()...)
		}
		slices.Sort(p.changes)
		p.changes = slices.Compact(p.changes)
		return p, nil
	}
}

// clash narrows a set that cannot be written down to the edits that are at fault.
func (r *round) clash(options []*option) []*option {
	for i := len(options) - 1; i >= 0; i-- {
		without := slices.Delete(slices.Clone(options), i, i+1)
		if _, err := write(r.tree, opsOf(without...)); err != nil {
			options = without
		}
	}
	if len(options) == 1 {
		options[0].rejected = true
	}
	return options
}

// plan lists the best sets as far as is known now: one for each trade-off, and then the next cheapest.
func (r *round) plan(ctx context.Context, limit int) ([]*plan, error) {
	widest, err := r.best(ctx, strategy{}, nil)
	if widest == nil {
		return nil, err
	}
	var plans []*plan
	var chosen [][]*option
	capturesAll := func(p *plan) bool { return p != nil && len(p.changes) >= len(widest.changes) }
	offer := func(p *plan) {
		chosen = append(chosen, p.options)
		if !slices.ContainsFunc(plans, func(other *plan) bool { return other.text == p.text }) {
			plans = append(plans, p)
		}
	}
	for _, st := range r.tradeOffs {
		// The patch for this node's data may yet take the place of that for the source.
		isFull := len(plans) >= limit && (st.name != ownLevel || plans[0].strategy.name != askSource)
		if isFull || !r.isWorthAPatch(st, widest, plans) {
			continue
		}
		p, err := r.best(ctx, st, nil)
		if err != nil {
			return nil, err
		}
		if !capturesAll(p) {
			continue
		}
		offer(p)
		if len(plans) == 2 && plans[1] == p && r.Scope+r.Preferred == "" && st.name == ownLevel &&
			len(p.tree.Overlay) < len(plans[0].tree.Overlay) &&
			plans[0].strategy.name == askSource {
			slices.Reverse(plans)
		}
	}
	nearNeighbours := func(o *option) bool {
		return o.Elsewhere == ""
	}
	for tries := 0; len(plans) < limit && tries < 2*limit; tries++ {
		p, err := r.best(ctx, strategy{prefers: nearNeighbours, only: true}, chosen)
		if err != nil || p == nil {
			return plans, err
		}
		if p.isMuchWorse(widest) || !capturesAll(p) {
			break
		}
		offer(p)
	}
	return plans[:min(len(plans), limit)], nil
}

func (r *round) isWorthAPatch(st strategy, cheapest *plan, plans []*plan) bool {
	switch {
	case st.needs != nil && !slices.ContainsFunc(cheapest.options, st.needs):
		return false
	case st.isLast && (len(r.Others) == 0 || slices.ContainsFunc(plans, func(p *plan) bool { return r.scopeOf(p).Kind == AtNode })):
		return false
	}
	return st.name == askSource || slices.ContainsFunc(r.options, st.prefers)
}

// settle compiles plans. Each is then solved, or something has been learnt that rules it out.
func (r *round) settle(ctx context.Context, plans []*plan, best *plan) error {
	results := make([]compileResult, len(plans))
	right := make([]bool, len(plans))
	group, compiling := errgroup.WithContext(ctx)
	for i, p := range plans {
		group.Go(func() (err error) {
			results[i], err = r.try(compiling, p.tree, catalog.Options{Graph: true})
			p.catalog = results[i].catalog
			right[i] = p.catalog != nil && r.captures(p.catalog, p.changes)
			if right[i] && p == best {
				r.announce(compiling, *p)
			}
			return err
		})
	}
	err := group.Wait()
	for i, p := range plans {
		if right[i] {
			r.solved[p.text] = p
		}
	}
	if err != nil {
		return err
	}
	for i, p := range plans {
		if r.solved[p.text] == nil {
			if err := r.diagnose(ctx, p, results[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// captures reports whether a catalog agrees with these changes, changes nothing else, and can be ordered.
func (r *round) captures(compiled *catalog.Catalog, changes []string) bool {
	agreement := r.target.Check(compiled)
	missed := slices.ContainsFunc(agreement.Outcomes, func(o diffmodel.Outcome) bool {
		return slices.Contains(changes, o.Change) && (!o.Agrees || !o.Reaches)
	})
	// A follow-up search makes only a part of a patch, and its caller checks the whole.
	clean := len(agreement.SideEffects) == 0 || r.depth > 0 && len(r.target.LastingSideEffects(compiled)) == 0
	return !missed && clean && !compiled.HasCycle()
}

// diagnose finds the edit that spoils a plan. If each is right alone, it starts a follow-up search, or forbids the set.
func (r *round) diagnose(ctx context.Context, p *plan, t compileResult) error {
	expected := 0
	for _, o := range p.options {
		expected += len(o.covers)
	}
	if len(p.options) == 1 && !p.options[0].confirmed {
		r.learn(p.options[0], t)
	}
	if err := r.confirm(ctx, p.options); err != nil {
		return err
	}
	for _, o := range p.options {
		if o.rejected {
			return nil
		}
		expected -= len(o.covers)
	}
	hasPartialEdit := slices.ContainsFunc(p.options, func(o *option) bool { return o.Opening })
	if expected == 0 && hasPartialEdit && p.catalog != nil && r.depth < maxDepth {
		if err := r.finish(ctx, p); err != nil || r.solved[p.text] != nil {
			return err
		}
	}
	if expected == 0 {
		r.forbidden = append(r.forbidden, p.options)
		p.options[0].rejected = p.options[0].rejected || len(p.options) == 1
	}
	return nil
}

// finish runs a follow-up search from a plan that has made the right resources appear, but not yet with the right values.
func (r *round) finish(ctx context.Context, p *plan) error {
	wanted := map[string]bool{}
	for _, change := range p.changes {
		wanted[change] = true
	}
	finished, err := r.withSources(ctx, *p)
	if err != nil || finished.catalog == nil {
		return err
	}
	if r.captures(finished.catalog, p.changes) {
		r.solved[p.text] = &finished
		return nil
	}
	next := r.newRound(finished.tree, r.depth+1, wanted)
	gaps := next.relevant(r.target.Gaps(finished.catalog))
	if slices.ContainsFunc(gaps, func(gap diffmodel.Gap) bool { return gap.Blocked.Given() }) {
		return nil
	}
	if err := next.prepare(ctx, finished.catalog, gaps); err != nil {
		return err
	}
	if p.strategy.prefers != nil {
		next.tradeOffs = slices.Insert(next.tradeOffs, 0, p.strategy)
	}
	rest, err := next.solve(ctx, 1)
	if len(rest) > 0 && r.captures(rest[0].catalog, p.changes) {
		for _, o := range rest[0].options {
			o.detail = !o.Declares
		}
		finished.options = slices.Concat(finished.options, rest[0].options)
		finished.tree = rest[0].tree
		finished.catalog = rest[0].catalog
		r.solved[p.text] = &finished
	}
	return err
}

// withSources adds the files of a module that a plan's new resources take their text from.
func (r *round) withSources(ctx context.Context, p plan) (plan, error) {
	var added []*option
	for _, gap := range keep(r.relevant(r.target.Gaps(p.catalog)), lacksSource) {
		for _, o := range propose.MissingSource(p.tree, p.catalog, gap) {
			added = append(added, &option{Option: o, detail: true})
		}
	}
	tree, err := write(p.tree, opsOf(added...))
	if len(added) == 0 || err != nil {
		return p, nil //nolint:nilerr // the gap stays, and is explained
	}
	t, err := r.compile(ctx, tree, catalog.Options{Graph: true})
	p.options = slices.Concat(p.options, added)
	p.tree = tree
	p.catalog = t.catalog
	return p, err
}

// mayBeEnough returns the best plan's unconfirmed simple edits that may make its other edits unnecessary.
func mayBeEnough(plans []*plan) []*option {
	if len(plans) == 0 || len(plans[0].options) == 1 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(plans[0].options), func(o *option) bool {
		edited := o.covers[0].gap.Resource
		recurses := edited != nil && edited.Param("recurse") != nil && !o.covers[0].goalSet.isText()
		return o.confirmed || o.Kind >= propose.Instance || !plans[0].drastic() && !recurses
	})
}
