package synth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

// Probes are counted and not timed, so that the result does not depend on the machine.
const (
	// fewProbes are spent where a doubtful edit is at hand already.
	fewProbes = 8
	// probeResources, divided by the size of the catalog, is the number spent where none is.
	probeResources          = 10000
	leastProbes, mostProbes = 32, 160
)

// trial is one compile of a patched tree, or of the tree with a probe.
type trial struct {
	catalog *catalog.Catalog
	progress
	// fault says why it is no use: it does not compile, or changes what the hot-fix did not.
	fault string
}

func (r *round) try(ctx context.Context, tree *code.Tree, options catalog.Options) (trial, error) {
	compiled, err := r.Puppet.Compile(ctx, tree.Overlay, options)
	if rejected := new(catalog.CompileError); errors.As(err, &rejected) {
		return trial{fault: "does not compile: " + rejected.Summary}, nil
	} else if err != nil {
		return trial{}, err
	}
	t := trial{catalog: compiled, progress: measure(r.subjects, r.relevant(r.target.Gaps(compiled)))}
	if t.fault = t.harm; t.fault == "" {
		if strays := r.target.Strays(compiled); len(strays) > 0 {
			t.fault = "also " + strays[0]
		}
	}
	return t, nil
}

// relevant leaves out the gaps that this round is not to close.
func (r *round) relevant(gaps []diffmodel.Gap) []diffmodel.Gap {
	return slices.DeleteFunc(gaps, func(gap diffmodel.Gap) bool { return gap.Aside || !r.wanted[gap.Change.String()] })
}

// tryAll compiles trees side by side.
func (r *round) tryAll(ctx context.Context, trees []*code.Tree, options func(int) catalog.Options) ([]trial, error) {
	trials := make([]trial, len(trees))
	group, ctx := errgroup.WithContext(ctx)
	for i, tree := range trees {
		group.Go(func() (err error) {
			trials[i], err = r.try(ctx, tree, options(i))
			return err
		})
	}
	return trials, group.Wait()
}

// confirm compiles options one by one, and puts what each really does in place of what was expected.
func (r *round) confirm(ctx context.Context, options []*option) error {
	var pending []*option
	var trees []*code.Tree
	for _, o := range options {
		if o.confirmed || o.rejected || slices.Contains(pending, o) {
			continue
		}
		if tree, err := r.tree.Apply(o.Ops); err != nil {
			slog.Debug("An edit cannot be written", "edit", propose.Title(o.Option), "error", err)
			o.rejected = true
		} else {
			pending, trees = append(pending, o), append(trees, tree)
		}
	}
	trials, err := r.tryAll(ctx, trees, func(int) catalog.Options { return catalog.Options{Graph: true} })
	if err != nil {
		return err
	}
	for i, o := range pending {
		r.learn(o, trials[i])
	}
	return nil
}

// learn takes in what a compile of the option alone showed.
func (r *round) learn(o *option, t trial) {
	if t.fault == "" && t.catalog.HasCycle() {
		t.fault = "closes a dependency cycle"
	}
	for _, g := range t.misplaced {
		g.subject.misplaced = true
	}
	if t.fault != "" && (t.catalog == nil || len(t.closed)+len(t.misplaced) > 0) {
		noteMiss(o.covers, fmt.Sprintf("%q %s", propose.Title(o.Option), t.fault))
	}
	if o.covers, o.loose = t.closed, t.loose; o.Opening {
		o.covers = slices.Concat(t.closed, t.opened)
	}
	o.confirmed, o.rejected = true, t.fault != "" || len(o.covers) == 0 || len(t.opened) > 0 && !o.Opening
	o.unfinished = t.unfinished
	slog.Debug("Tried", "edit", propose.Title(o.Option), "closed", len(t.closed), "opened", len(t.opened), "fault", t.fault)
	if o.rejected && o.Means != "" && (o.Override || t.catalog == nil) {
		for _, other := range r.options {
			other.rejected = other.rejected || other.Means == o.Means && !other.confirmed
		}
	}
}

func noteMiss(goals []*goal, miss string) {
	for _, g := range goals {
		if g.subject.nearMiss == "" {
			g.subject.nearMiss = miss
		}
	}
}

// wanting returns the goals of a subject that no good edit is known for, and how many probes they are worth.
func (r *round) wanting(s *subject) (goals []*goal, budget int) {
	budget = fewProbes
	for _, g := range substantial(s.goals) {
		best := r.cheapest(g)
		if best == nil || best.Cost >= propose.Doubtful || best.Blunt || best.loose || s.isText() && best.Opening || s.kind == missing && !r.flagged(g) {
			goals = append(goals, g)
		}
		if (best == nil || best.Cost >= propose.Hopeless) && s.kind != missing && !s.misplaced {
			budget = min(max(probeResources/len(r.Baseline.Catalog.Resources), leastProbes), mostProbes)
		}
	}
	return goals, budget
}

// flagged reports whether the code can declare a missing resource by a mere change of value.
func (r *round) flagged(g *goal) bool {
	return slices.ContainsFunc(r.options, func(o *option) bool {
		return !o.rejected && o.flips && slices.Contains(o.covers, g)
	})
}

// probe tries leads for a subject until each of its goals has a good edit, or the leads or the budget run out.
func (r *round) probe(ctx context.Context, s *subject) error {
	var leads []propose.Lead
	for batch, known := 1, -1; ; batch = min(2*batch, 4) {
		goals, budget := r.wanting(s)
		if len(goals) == 0 {
			return nil
		}
		if len(goals) != known {
			leads, known = r.leads(s, goals), len(goals)
		}
		if budget == fewProbes {
			leads = slices.DeleteFunc(leads, propose.Lead.Blind)
		}
		if spent := r.spent[s.key]; spent >= budget || budget == fewProbes && r.spent[""] >= mostProbes/2 {
			if len(leads) > 0 && budget > fewProbes {
				r.untried[s.change()] = fmt.Sprintf("%s: %d unlikely values, after %d likelier ones", s.change(), len(leads), spent)
			}
			return nil
		}
		var now []propose.Lead
		for ; len(leads) > 0 && len(now) < batch; leads = leads[1:] {
			if r.claim(s, leads[0]) {
				now = append(now, leads[0])
			}
		}
		if r.spent[s.key], r.spent[""] = r.spent[s.key]+len(now), r.spent[""]+len(now); len(now) == 0 {
			return nil
		}
		r.report("Probing %s for %s", now[0], s.change())
		if err := r.follow(ctx, s, goals, now); err != nil {
			return err
		}
	}
}

// claim marks a lead as tried. It reports whether that is worth a compile: some edit can set its values, and is new.
func (r *round) claim(s *subject, lead propose.Lead) (worth bool) {
	s.tried[lead.Key()] = true
	for _, o := range r.proposer.Write(lead) {
		known := r.byKey[o.Key()]
		if !s.tried[o.Key()] && (known == nil || !known.confirmed && !known.rejected) && o.Cost < propose.Hopeless {
			s.tried[o.Key()], worth = true, true
		}
	}
	return worth
}

func (r *round) follow(ctx context.Context, s *subject, goals []*goal, leads []propose.Lead) error {
	var probed []propose.Lead
	var written []*option
	for _, lead := range leads {
		if lead.Probes() != nil {
			probed = append(probed, lead)
			continue
		}
		for _, o := range r.add(r.proposer.Write(lead), goals, false) {
			o.Opening, o.flips, written = s.kind == missing, s.kind == missing, append(written, o)
		}
	}
	trees := slices.Repeat([]*code.Tree{r.tree}, len(probed))
	trials, err := r.tryAll(ctx, trees, func(i int) catalog.Options { return catalog.Options{Probes: probed[i].Probes()} })
	if err != nil {
		return err
	}
	var refined []propose.Lead
	for i, t := range trials {
		reached := slices.Concat(t.closed, t.opened)
		if got, changed := t.texts[s]; changed && len(t.closed)+len(t.misplaced) == 0 {
			if lead, ok := probed[i].Refined(got, s.with(goals...)); ok && r.claim(s, lead) {
				refined = append(refined, lead)
				continue
			}
		}
		if t.fault != "" || len(reached) == 0 {
			noteMiss(slices.Concat(t.closed, t.misplaced), fmt.Sprintf("%s %s", probed[i], t.fault))
			// A level that comes earlier or later in a merge may give the right place.
			if len(t.misplaced) > 0 && !s.misplaced {
				s.misplaced = true
				r.add(r.proposer.Write(probed[i]), t.misplaced, true)
			}
			continue
		}
		proposed := r.proposer.Write(probed[i])
		for j := range proposed {
			proposed[j].Path = slices.Concat([]propose.Step{{What: "found by probing"}}, proposed[j].Path)
			proposed[j].Opening = len(t.opened) > 0
		}
		for _, o := range r.add(proposed, reached, t.loose) {
			o.flips, o.unfinished = s.kind == missing, t.unfinished
		}
	}
	if len(refined) > 0 {
		if err := r.follow(ctx, s, goals, refined); err != nil {
			return err
		}
	}
	return r.confirm(ctx, written)
}
