package decide

import (
	"slices"

	"repair/internal/reason"

	"repair/internal/smt"
	"repair/verify/internal/encode"
	"repair/verify/internal/lang"
)

// maxStuck bounds the failing steps of one group that are looked at one by one.
const maxStuck = 50

// decideSuccess looks for steps that fail on a new machine, or on every one, where no order is to blame.
func (a *analysis) decideSuccess(g *group) {
	starts, always := a.usualStarts(g), false
	var whenNew []*Fault
	if len(starts) > 0 && len(starts[0]) == 0 {
		for _, fault := range a.stuck(g, starts[0]) {
			step := fault.Steps[0]
			if a.neverSucceeds(g, step) {
				a.found.AlwaysFail = append(a.found.AlwaysFail, fault)
				always = true
			} else {
				whenNew = append(whenNew, fault)
			}
		}
	}
	if !always && !g.varies && !slices.ContainsFunc(starts, func(start State) bool { return a.replay(start, g.steps).Failure == nil }) {
		if fault := a.alwaysFails(g); fault != nil {
			a.found.AlwaysFail = append(a.found.AlwaysFail, fault)
			whenNew = slices.DeleteFunc(whenNew, func(other *Fault) bool { return other.Steps[0] == fault.Steps[0] })
		}
	}
	a.found.FailWhenNew = append(a.found.FailWhenNew, whenNew...)
}

// stuck lists the steps that fail from a start in every order, without their dependents.
func (a *analysis) stuck(g *group, start State) (faults []*Fault) {
	order, left := a.schedule(lang.NewMachine(a.World, a.reader(start)), g.steps)
	for _, step := range left {
		waits := slices.ContainsFunc(left, func(earlier int) bool { return a.Before(earlier, step) })
		contested := g.varies && slices.ContainsFunc(g.conflicts, func(p pair) bool { return p.first == step || p.second == step })
		if !waits && !contested && len(faults) < maxStuck {
			if run := a.replay(start, append(slices.Clone(order), step)); run.Failure != nil {
				faults = append(faults, a.failureFault(start, run))
			}
		}
	}
	return faults
}

// neverSucceeds is whether the steps nearest to one show that it fails whenever Puppet's order gets as far.
func (a *analysis) neverSucceeds(g *group, step int) bool {
	s := a.sliceAround(1, nil, step)
	earlier := s.steps[:slices.Index(s.steps, step)]
	succeeding := func(steps []int) *encode.Formula {
		f := encode.New(a.World, encode.Scope{Tracked: s.tracked})
		f.Assert(f.Not(a.inPuppetsOrder(f, steps).Failed))
		return f
	}
	return a.impossible(g, succeeding(append(slices.Clone(earlier), step))) && !a.impossible(g, succeeding(earlier))
}

func (a *analysis) failureFault(start State, run *Trace) *Fault {
	return &Fault{Steps: []int{run.Failed}, Cells: a.bySignificance(a.causes(run.Failed, run.Failure)), Start: start, Runs: []*Trace{run}}
}

func (a *analysis) alwaysFails(g *group) *Fault {
	succeeding := func(steps int) *encode.Formula {
		f := encode.New(a.World, encode.Scope{})
		f.Assert(f.Not(a.inPuppetsOrder(f, g.steps[:steps]).Failed))
		return f
	}
	if answer := a.solve(g, succeeding(len(g.steps)).Query(), false); answer.Status != smt.Unsat {
		if answer.Status == smt.Unknown {
			a.giveUp(Success, whyUnknown(answer), g.steps...)
		}
		return nil
	}
	// The step to blame is the one that even the best start does not get past.
	can, cannot := 0, len(g.steps)
	for cannot-can > 1 {
		if middle := (can + cannot) / 2; a.impossible(g, succeeding(middle)) {
			cannot = middle
		} else {
			can = middle
		}
	}
	f := succeeding(can)
	includeAll(f, g)
	if q, answer := a.refute(g, f); answer.Status == smt.Sat {
		getsThere := func(start State) bool { return a.replay(start, g.steps).Failed == g.steps[can] }
		if start := a.complete(g, q.Start(answer)); start != nil && getsThere(start) {
			start = a.simplify(g, start, getsThere)
			return a.failureFault(start, a.replay(start, g.steps))
		}
	}
	a.giveUp(Success, reason.FailureNotLocated.With(), g.steps...)
	return nil
}
