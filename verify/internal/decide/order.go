package decide

import (
	"slices"

	"repair/internal/reason"

	"repair/internal/smt"
	"repair/verify/internal/encode"
	"repair/verify/internal/lang"
)

// Limits on what is put to the solver at once, in programs.
const (
	maxWhole  = 3000
	maxRounds = 6000
	// maxSuppliers is how many packages one fault names.
	maxSuppliers = 8
)

// decideOrder rests on this: if each two steps commute wherever both are ready, after the steps before them have run in Puppet's
// order, then all orders agree (by induction on the number of steps). So no query permutes anything until a pair fails that test.
func (a *analysis) decideOrder(g *group) {
	faults := newClusters(a, g)
	var masked, contested []int
	for _, p := range g.pairs {
		if a.err != nil {
			return
		}
		cells := a.contested(p)
		if faults.covers(p, cells) {
			g.conflicts = append(g.conflicts, p)
			contested = append(contested, p.first, p.second)
			continue
		}
		if !a.Reductions.NoSlices && a.commute(g, p) {
			continue
		}
		g.conflicts = append(g.conflicts, p)
		fault, proved := a.examine(g, p)
		if !proved {
			contested = append(contested, p.first, p.second)
		}
		if fault != nil {
			fault.Cells = cells
			faults.add(p, fault)
		} else if !proved {
			masked = append(masked, p.first, p.second)
		}
	}
	g.varies = len(faults.all) > 0
	if g.varies {
		a.found.Order = append(a.found.Order, faults.all...)
	} else if len(masked) > 0 {
		slices.Sort(masked)
		a.tryAllOrders(g, slices.Compact(masked))
	}
	if g.varies {
		a.found.Contested = append(a.found.Contested, contested...)
	}
}

// commute is whether a pair commutes in every state in which both are ready.
func (a *analysis) commute(g *group, p pair) bool {
	fixed := map[lang.CellID]lang.Value{}
	for _, sides := range [][2]int{{p.first, p.second}, {p.second, p.first}} {
		for _, use := range a.footprints[sides[0]] {
			if value := a.settledBefore(sides[1], use.cell); value != nil {
				fixed[use.cell] = value.Value
			}
		}
	}
	f := encode.New(a.World, encode.Scope{Midway: true, Fixed: fixed})
	forward, backward := a.swap(f.Start(), p)
	f.Assert(forward.Differs(backward, false))
	return a.impossible(g, f)
}

func (a *analysis) swap(run *encode.Run, p pair) (forward, backward *encode.Run) {
	forward = run
	backward = run.Fork()
	for _, step := range []int{p.first, p.second} {
		forward.Apply(a.Steps[step].Body, encode.True)
		backward.Apply(a.Steps[p.first+p.second-step].Body, encode.True)
	}
	return forward, backward
}

// examine looks at a pair in ever more of its context, until it is proved harmless or has a witness.
// Neither happens where the two differ but later steps hide that, or where the solver gives up.
func (a *analysis) examine(g *group, p pair) (fault *Fault, proved bool) {
	contexts := []func() slice{
		func() slice { return a.sliceAround(1, nil, p.first, p.second) },
		func() slice { return a.sliceAround(2, nil, p.first, p.second) },
		func() slice { return slice{steps: g.steps} },
	}
	if a.Reductions.NoSlices {
		contexts = nil
	}
	// A run costs less than a query, unless it is in vain. So runs come first only until one is.
	ranFirst := contexts != nil && !g.ranInVain
	if ranFirst {
		if fault = a.fromUsualStart(g, p); fault != nil {
			return fault, false
		}
		g.ranInVain = true
	}
	for depth, context := range contexts {
		s := context()
		if len(s.steps) > maxWhole && depth > 0 {
			break
		}
		f, early := a.swapQuery(s, p, false)
		q := f.Query()
		if a.solve(g, q, false).Status == smt.Unsat {
			return nil, true
		}
		if depth == 0 && !ranFirst {
			if fault = a.fromUsualStart(g, p); fault != nil {
				return fault, false
			}
		}
		if answer := a.solve(g, q, true); answer.Status == smt.Sat {
			fault = a.confirmSwap(g, p, a.complete(g, q.Start(answer)), chosen(q, answer, early))
			if fault != nil {
				return fault, false
			}
		}
	}
	if len(g.steps) > maxWhole {
		return nil, false
	}
	f, early := a.swapQuery(slice{steps: g.steps}, p, true)
	includeAll(f, g)
	q, answer := a.refute(g, f)
	if answer.Status != smt.Sat {
		return nil, false
	}
	prefix := chosen(q, answer, early)
	suffix := slices.DeleteFunc(slices.Clone(g.steps), func(i int) bool { return i == p.first || i == p.second || slices.Contains(prefix, i) })
	return a.swapFault(g, a.complete(g, q.Start(answer)), prefix, p, suffix), false
}

// fromUsualStart looks for the witness that is easiest to understand, such as one on a new machine.
func (a *analysis) fromUsualStart(g *group, p pair) *Fault {
	for _, start := range a.usualStarts(g) {
		if fault := a.confirmSwap(g, p, start, nil); fault != nil {
			return fault
		}
	}
	return nil
}

func includeAll(f *encode.Formula, g *group) {
	for _, id := range g.cells {
		f.Include(id)
	}
}

func chosen(q *encode.Query, answer smt.Result, choices map[int]encode.Term) []int {
	var steps []int
	for step, choice := range choices {
		if q.Chosen(answer, choice) {
			steps = append(steps, step)
		}
	}
	slices.Sort(steps)
	return steps
}

// swapQuery asks for steps to run first such that the pair's two orders then differ, at once or at the end of the run.
func (a *analysis) swapQuery(s slice, p pair, toTheEnd bool) (*encode.Formula, map[int]encode.Term) {
	f := encode.New(a.World, encode.Scope{Tracked: s.tracked})
	early, run := map[int]encode.Term{}, f.Start()
	var free []int
	for _, step := range s.steps {
		switch {
		case step == p.first || step == p.second:
			continue
		case a.Before(step, p.first) || a.Before(step, p.second):
			early[step] = encode.True
		case a.Before(p.first, step) || a.Before(p.second, step):
			continue
		default:
			early[step] = f.Choice()
			for _, needed := range a.nearestBefore(free, step) {
				f.Assert(f.Implies(early[step], early[needed]))
			}
			free = append(free, step)
		}
		a.apply(run, step, early[step])
	}
	f.Assert(f.Not(run.Failed))
	run.Failed = encode.False
	forward, backward := a.swap(run, p)
	for _, step := range s.steps {
		if toTheEnd && step != p.first && step != p.second {
			a.apply(forward, step, f.Not(early[step]))
			a.apply(backward, step, f.Not(early[step]))
		}
	}
	f.Assert(forward.Differs(backward, toTheEnd))
	return f, early
}

func (a *analysis) apply(run *encode.Run, step int, when encode.Term) {
	run.Apply(a.Steps[step].Body, when)
	if when == encode.True {
		for _, fact := range a.Steps[step].Ensures {
			run.Know(fact)
		}
	}
}

// nearestBefore lists those of the sorted candidates that come before a step, but not before another that is listed.
func (a *analysis) nearestBefore(candidates []int, step int) []int {
	var nearest []int
	for _, candidate := range slices.Backward(candidates) {
		if a.Before(candidate, step) && !slices.ContainsFunc(nearest, func(kept int) bool { return a.Before(candidate, kept) }) {
			nearest = append(nearest, candidate)
		}
	}
	return nearest
}

// rounds is how often one must go through the steps in Puppet's order, each time running some, to get every order up to commutation.
// A further round is only ever needed to put the second of a conflict before the first.
func (a *analysis) rounds(g *group) int {
	if a.Reductions.NoPartialOrder {
		return len(g.steps)
	}
	firsts, seconds := map[int]bool{}, map[int]bool{}
	for _, p := range g.conflicts {
		firsts[p.first] = true
		seconds[p.second] = true
	}
	return min(len(firsts), len(seconds)) + 1
}

// anyOrder is a run in an order that the solver picks, with a function that reads the order back. It is nil if that is too large.
func (a *analysis) anyOrder(f *encode.Formula, g *group) (*encode.Run, func(*encode.Query, smt.Result) []int) {
	rounds := a.rounds(g)
	if rounds*len(g.steps) > maxRounds {
		return nil, nil
	}
	nearest := map[int][]int{}
	for at, step := range g.steps {
		nearest[step] = a.nearestBefore(g.steps[:at], step)
	}
	run, before := f.Start(), map[int]encode.Term{}
	var history []map[int]encode.Term
	for round := 1; round <= rounds; round++ {
		done := map[int]encode.Term{}
		for _, step := range g.steps {
			done[step] = encode.True
			if round < rounds {
				done[step] = f.Choice()
			}
			f.Assert(f.Implies(before[step], done[step]))
			for _, needed := range nearest[step] {
				f.Assert(f.Implies(done[step], done[needed]))
			}
			run.Apply(a.Steps[step].Body, f.And(done[step], f.Not(before[step])))
		}
		history = append(history, done)
		before = done
	}
	return run, func(q *encode.Query, answer smt.Result) []int {
		var order []int
		for _, done := range history {
			order = append(order, slices.DeleteFunc(chosen(q, answer, done), func(step int) bool { return slices.Contains(order, step) })...)
		}
		return order
	}
}

func tooLarge(g *group) reason.Reason { return reason.TooManyOrders.With(len(g.steps)) }

// tryAllOrders settles a group in which some pairs do not commute, yet no one swap was seen to change the outcome.
func (a *analysis) tryAllOrders(g *group, suspects []int) {
	f := encode.New(a.World, encode.Scope{})
	other, readOrder := a.anyOrder(f, g)
	g.varies = true
	if other == nil {
		a.giveUp(Determinism, tooLarge(g), suspects...)
		return
	}
	f.Assert(a.inPuppetsOrder(f, g.steps).Differs(other, true))
	includeAll(f, g)
	q, answer := a.refute(g, f)
	if answer.Status != smt.Sat {
		g.varies = answer.Status == smt.Unknown
		if g.varies {
			a.giveUp(Determinism, whyUnknown(answer), suspects...)
		}
		return
	}
	// Sorting the other order passes through a swap of neighbours that changes the outcome.
	start, order := a.complete(g, q.Start(answer)), readOrder(q, answer)
	for sorted := 1; sorted < len(order); sorted++ {
		for at := sorted; at > 0 && order[at-1] > order[at]; at-- {
			order[at-1], order[at] = order[at], order[at-1]
			if p := (pair{order[at-1], order[at]}); slices.Contains(g.conflicts, p) {
				if fault := a.swapFault(g, start, order[:at-1], p, order[at+1:]); fault != nil {
					fault.Cells = a.contested(p)
					a.found.Order = append(a.found.Order, fault)
					return
				}
			}
		}
	}
	a.giveUp(Determinism, reason.WitnessDidNotReplay.With(), suspects...)
}

func (a *analysis) inPuppetsOrder(f *encode.Formula, steps []int) *encode.Run {
	run := f.Start()
	for _, step := range steps {
		a.apply(run, step, encode.True)
	}
	return run
}
