package synth

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

// Probes are counted and not timed, so that the result does not depend on the machine.
const (
	// fewProbes are spent where a costly edit is known already.
	fewProbes = 8
	// probeResources, divided by the size of the catalog, is the number spent where none is.
	probeResources       = 10000
	minProbes, maxProbes = 32, 160
	// maxBatch probes are compiled side by side.
	maxBatch = 4
)

// compileResult is one compile of a patched tree, or of the tree with a probe.
type compileResult struct {
	catalog *catalog.Catalog
	progress
	// fault says why it is no use: it does not compile, or changes what the hot-fix did not.
	fault reason.Reason
}

func (r *round) try(ctx context.Context, tree *code.Tree, options catalog.Options) (compileResult, error) {
	compiled, err := r.Puppet.Compile(ctx, tree.Overlay, options)
	if rejected := new(catalog.CompileError); errors.As(err, &rejected) {
		return compileResult{fault: reason.EditDoesNotCompile.With(rejected.Summary)}, nil
	} else if err != nil {
		return compileResult{}, err
	}
	t := compileResult{catalog: compiled, progress: measure(r.goalSets, r.relevant(r.target.Gaps(compiled)))}
	t.fault = t.harm
	if !t.fault.Given() {
		if effects := r.target.LastingSideEffects(compiled); len(effects) > 0 {
			t.fault = reason.EditHasSideEffect.With(effects[0]).At(effects[0].Place)
		}
	}
	return t, nil
}

// relevant leaves out the gaps that this round is not to close.
func (r *round) relevant(gaps []diffmodel.Gap) []diffmodel.Gap {
	return slices.DeleteFunc(gaps, func(gap diffmodel.Gap) bool { return gap.Aside || !r.wanted[gap.Change.String()] })
}

// tryAll compiles trees side by side.
func (r *round) tryAll(ctx context.Context, trees []*code.Tree, options func(int) catalog.Options) ([]compileResult, error) {
	results := make([]compileResult, len(trees))
	group, ctx := errgroup.WithContext(ctx)
	for i, tree := range trees {
		group.Go(func() (err error) {
			results[i], err = r.try(ctx, tree, options(i))
			return err
		})
	}
	return results, group.Wait()
}

// confirm compiles options one by one, and puts what each really does in place of what was expected.
func (r *round) confirm(ctx context.Context, options []*option) error {
	var pending []*option
	var trees []*code.Tree
	for _, o := range options {
		if o.confirmed || o.rejected || slices.Contains(pending, o) {
			continue
		}
		if tree, err := write(r.tree, o.Ops); err != nil {
			slog.Debug("An edit cannot be written", "edit", o.id())
			o.rejected = true
		} else {
			pending = append(pending, o)
			trees = append(trees, tree)
		}
	}
	results, err := r.tryAll(ctx, trees, func(int) catalog.Options { return catalog.Options{Graph: true} })
	if err != nil {
		return err
	}
	for i, o := range pending {
		r.learn(o, results[i])
	}
	return nil
}

// learn records what a compile of the option alone showed.
func (r *round) learn(o *option, t compileResult) {
	if !t.fault.Given() && t.catalog.HasCycle() {
		t.fault = reason.EditClosesCycle.With()
	}
	for _, g := range t.misplaced {
		g.goalSet.misplaced = true
	}
	if t.fault.Given() && (t.catalog == nil || len(t.closed)+len(t.misplaced) > 0) {
		noteMiss(o.covers, propose.Title(o.Option), t.fault)
	}
	o.covers = t.closed
	o.loose = t.loose
	if o.Opening {
		o.covers = slices.Concat(t.closed, t.partial)
	}
	o.confirmed = true
	o.rejected = t.fault.Given() || len(o.covers) == 0 || len(t.partial) > 0 && !o.Opening
	o.unfinished = t.unfinished
	slog.Debug("Tried", "edit", o.id(), "closed", len(t.closed), "partial", len(t.partial), "fault", t.fault.Code)
	if o.rejected && o.Means != "" && (o.Override || t.catalog == nil) {
		for _, other := range r.options {
			other.rejected = other.rejected || other.Means == o.Means && !other.confirmed
		}
	}
}

func noteMiss(goals []*goal, edit string, fault reason.Reason) {
	for _, g := range goals {
		if !g.goalSet.nearMiss.Given() {
			g.goalSet.nearMiss = reason.NearestEdit.With(edit, fault).At(fault.Place)
		}
	}
}

// goalsToProbe returns the goals of a goal set that no good edit is known for, and how many probes they are worth.
func (r *round) goalsToProbe(s *goalSet) (goals []*goal, budget int) {
	budget = fewProbes
	for _, g := range substantial(s.goals) {
		best := r.cheapest(g)
		poor := best == nil || best.Cost >= propose.Doubtful || best.Blunt || best.loose || s.isText() && best.Opening
		if poor || s.kind == missing && !r.flagged(g) {
			goals = append(goals, g)
		}
		if (best == nil || best.Cost >= propose.Hopeless) && s.kind != missing && !s.misplaced {
			budget = min(max(probeResources/len(r.Baseline.Catalog.Resources), minProbes), maxProbes)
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

// probeGoals tries values for a goal set until each of its goals has a good edit, or the values or the budget run out.
func (r *round) probeGoals(ctx context.Context, s *goalSet) error {
	var probes []propose.Lead
	for batch, known := 1, -1; ; batch = min(2*batch, maxBatch) {
		goals, budget := r.goalsToProbe(s)
		if len(goals) == 0 {
			return nil
		}
		if len(goals) != known {
			probes = r.guessProbes(s, goals)
			known = len(goals)
		}
		if budget == fewProbes {
			probes = slices.DeleteFunc(probes, propose.Lead.Blind)
		}
		if spent := r.spent[s.key]; spent >= budget || budget == fewProbes && r.totalSpent >= maxProbes/2 {
			if len(probes) > 0 && budget > fewProbes {
				r.untried[s.change()] = reason.ValuesNotProbed.With(s.change(), len(probes), spent)
			}
			return nil
		}
		var now []propose.Lead
		for ; len(probes) > 0 && len(now) < batch; probes = probes[1:] {
			worth := r.claim(s, probes[0])
			if worth {
				now = append(now, probes[0])
			}
		}
		if len(now) == 0 {
			return nil
		}
		r.spent[s.key] += len(now)
		r.totalSpent += len(now)
		r.report("Probing %s for %s", now[0], s.change())
		if err := r.runProbes(ctx, s, goals, now); err != nil {
			return err
		}
	}
}

// claim marks a probe as tried. It reports whether that is worth a compile: some edit can set its values, and is new.
func (r *round) claim(s *goalSet, probe propose.Lead) (worth bool) {
	s.tried[probe.Key()] = true
	for _, o := range r.proposer.Write(probe) {
		known := r.byKey[o.Key()]
		if !s.tried[o.Key()] && (known == nil || !known.confirmed && !known.rejected) && o.Cost < propose.Hopeless {
			s.tried[o.Key()] = true
			worth = true
		}
	}
	return worth
}

// runProbes compiles with each probe, and adds the edits of those that meet a goal.
func (r *round) runProbes(ctx context.Context, s *goalSet, goals []*goal, probes []propose.Lead) error {
	var probed []propose.Lead
	var written []*option
	for _, probe := range probes {
		if probe.Probes() != nil {
			probed = append(probed, probe)
			continue
		}
		for _, o := range r.add(r.proposer.Write(probe), goals, false) {
			o.Opening = s.kind == missing
			o.flips = s.kind == missing
			written = append(written, o)
		}
	}
	trees := slices.Repeat([]*code.Tree{r.tree}, len(probed))
	results, err := r.tryAll(ctx, trees, func(i int) catalog.Options { return catalog.Options{Probes: probed[i].Probes()} })
	if err != nil {
		return err
	}
	var refined []propose.Lead
	for i, t := range results {
		reached := slices.Concat(t.closed, t.partial)
		if got, changed := t.texts[s]; changed && len(t.closed)+len(t.misplaced) == 0 {
			probe, ok := probed[i].Refined(got, s.with(goals...))
			worth := ok && r.claim(s, probe)
			if worth {
				refined = append(refined, probe)
				continue
			}
		}
		if t.fault.Given() || len(reached) == 0 {
			noteMiss(slices.Concat(t.closed, t.misplaced), probed[i].String(), t.fault)
			// A level that comes earlier or later in a merge may give the right place.
			if len(t.misplaced) > 0 && !s.misplaced {
				s.misplaced = true
				r.add(r.proposer.Write(probed[i]), t.misplaced, true)
			}
			continue
		}
		proposed := r.proposer.Write(probed[i])
		for j := range proposed {
			proposed[j].Path = slices.Concat([]source.Step{{What: "found by probing"}}, proposed[j].Path)
			proposed[j].Opening = len(t.partial) > 0
		}
		for _, o := range r.add(proposed, reached, t.loose) {
			o.flips = s.kind == missing
			o.unfinished = t.unfinished
		}
	}
	if len(refined) > 0 {
		if err := r.runProbes(ctx, s, goals, refined); err != nil {
			return err
		}
	}
	return r.confirm(ctx, written)
}
