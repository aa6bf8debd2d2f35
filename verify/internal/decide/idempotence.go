package decide

import (
	"slices"

	"repair/internal/reason"

	"repair/internal/smt"
	"repair/verify/internal/encode"
	"repair/verify/internal/lang"
)

// decideIdempotence rests on this: a second run changes nothing, in any order, exactly if no step by itself would act
// in the state that the first run left.
func (a *analysis) decideIdempotence(g *group) {
	for _, step := range g.steps {
		doubtful, acted := a.Steps[step].Doubtful, a.Steps[step].Acted
		if doubtful && acted == nil || a.err != nil {
			continue
		}
		outOfSync := a.outOfSync(step)
		if doubtful {
			outOfSync = lang.And(outOfSync, lang.Not(acted))
		}
		cells := a.cellsOf(outOfSync)
		if outOfSync == lang.False || !a.Reductions.NoSlices && !a.writtenAfter(step, cells) && a.quietAlone(g, step, outOfSync) {
			continue
		}
		if start, why := a.reach(g, outOfSync, cells, step); start != nil {
			a.found.NotIdempotent = append(a.found.NotIdempotent, a.idempotenceFault(g, step, outOfSync, start))
		} else if why.Given() {
			a.giveUp(Idempotence, why, step)
		}
	}
	for _, goal := range g.goals {
		a.decideGoal(g, goal)
	}
}

// outOfSync is the condition under which a step would act or fail in the next run.
func (a *analysis) outOfSync(step int) *lang.Expr {
	return a.Steps[step].Body.OutOfSync().Substitute(func(id lang.CellID) *lang.Expr { return a.World.Cells[id].Begin })
}

func (a *analysis) cellsOf(e *lang.Expr) []lang.CellID {
	var cells []lang.CellID
	e.Reads(func(id lang.CellID) { cells = append(cells, id) })
	slices.Sort(cells)
	return slices.Compact(cells)
}

func (a *analysis) writtenAfter(step int, cells []lang.CellID) bool {
	for _, id := range cells {
		if s := a.settlement[id]; s != nil && slices.Contains(a.Steps[step].Ensures, lang.Fact{Cell: id, Value: s.value.Value}) {
			continue
		}
		for _, u := range slices.Backward(a.users[id]) {
			if u.step <= step {
				break
			} else if u.writes {
				return true
			}
		}
	}
	return false
}

// quietAlone is whether a step is quiet right after it has succeeded, from any state at all. It is asked once per shape.
func (a *analysis) quietAlone(g *group, step int, outOfSync *lang.Expr) bool {
	body := a.Steps[step].Body
	shape := a.shaper.Shape(body, outOfSync)
	a.mu.Lock()
	quiet, known := a.shapes[string(shape)]
	a.mu.Unlock()
	if known && !a.Reductions.NoCache {
		return quiet
	}
	f := encode.New(a.World, encode.Scope{Midway: true, Unruled: true})
	run := f.Start()
	run.Apply(body, encode.True)
	f.Assert(f.And(f.Not(run.Failed), run.Holds(outOfSync)))
	quiet = a.impossible(g, f)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.shapes == nil || len(a.shapes) >= maxRemembered {
		a.shapes = map[string]bool{}
	}
	a.shapes[string(shape)] = quiet
	return quiet
}

// reach finds a start from which a run in Puppet's order succeeds and ends with the condition true.
// If it returns neither a start nor a reason, there is none.
func (a *analysis) reach(g *group, condition *lang.Expr, cells []lang.CellID, steps ...int) (start State, why reason.Reason) {
	reaches := func(start State) bool { return start != nil && a.endsIn(g.steps, start, condition) }
	query := func(s slice) *encode.Formula {
		f := encode.New(a.World, encode.Scope{Tracked: s.tracked})
		run := a.inPuppetsOrder(f, s.steps)
		f.Assert(f.And(f.Not(run.Failed), run.Holds(condition)))
		return f
	}
	for depth := 1; depth <= 2 && !a.Reductions.NoSlices; depth++ {
		q := query(a.sliceAround(depth, cells, steps...)).Query()
		if a.solve(g, q, false).Status == smt.Unsat {
			return nil, reason.Reason{}
		}
		if at := slices.IndexFunc(a.usualStarts(g), reaches); at >= 0 {
			return g.fresh[at], reason.Reason{}
		}
		if answer := a.solve(g, q, true); answer.Status == smt.Sat {
			picked := q.Start(answer)
			start = a.complete(g, picked)
			if reaches(start) {
				return start, reason.Reason{}
			}
			start = a.withNeedsMet(g, start, picked)
			if reaches(start) {
				return start, reason.Reason{}
			}
		}
	}
	if len(g.steps) > maxWhole {
		return nil, tooLarge(g)
	}
	f := query(slice{steps: g.steps})
	includeAll(f, g)
	q, answer := a.refute(g, f)
	if answer.Status != smt.Sat {
		return nil, whyUnknown(answer)
	}
	start = a.complete(g, q.Start(answer))
	if !reaches(start) {
		return nil, reason.WitnessDidNotReplay.With()
	}
	return start, reason.Reason{}
}

func (a *analysis) endsIn(order []int, start State, condition *lang.Expr) bool {
	run := a.replay(start, order)
	return run.Failure == nil && condition.Holds(run.End.Get)
}

func (a *analysis) idempotenceFault(g *group, step int, outOfSync *lang.Expr, start State) *Fault {
	shows := func(start State) bool { return a.endsIn(g.steps, start, outOfSync) }
	fault := &Fault{Steps: []int{step}, Start: a.simplify(g, start, shows)}
	fault.Guessed = a.hingesOnGuess(g, fault.Start, shows)
	// The step that last disturbed it shares the blame.
	machine := lang.NewMachine(a.World, a.reader(fault.Start))
	culprit := -1
	cells := a.cellsOf(outOfSync)
	disturbed := cells
	for _, other := range g.steps {
		if other <= step || outOfSync.Holds(machine.Get) {
			machine.Run(a.Steps[other].Body)
			continue
		}
		before := map[lang.CellID]lang.Value{}
		for _, id := range cells {
			before[id] = machine.Get(id)
		}
		machine.Run(a.Steps[other].Body)
		culprit = other
		disturbed = slices.DeleteFunc(slices.Clone(cells), func(id lang.CellID) bool { return before[id] == machine.Get(id) })
	}
	if culprit >= 0 {
		fault.Steps = append(fault.Steps, culprit)
	}
	first := a.replay(fault.Start, g.steps)
	fault.Cells = a.bySignificance(disturbed)
	fault.Runs = []*Trace{first, a.runOn(first.End.NextRun(), g.steps)}
	return fault
}

func (a *analysis) decideGoal(g *group, goal int) {
	missed, order := lang.Not(a.Goals[goal]), g.steps
	cells := a.cellsOf(missed)
	start, why := a.reach(g, missed, cells)
	if start == nil && !why.Given() && g.varies {
		start, order, why = a.reachInAnyOrder(g, missed)
	}
	writers := a.sliceAround(0, cells).steps
	if why.Given() {
		a.giveUp(Goal, why, writers...)
	} else if start != nil {
		shows := func(start State) bool { return a.endsIn(order, start, missed) }
		start = a.simplify(g, start, shows)
		a.found.Goals = append(a.found.Goals, &Fault{
			Steps: writers, Goal: goal, Cells: a.bySignificance(cells), Start: start,
			Runs: []*Trace{a.replay(start, order)}, Guessed: a.hingesOnGuess(g, start, shows),
		})
	}
}

func (a *analysis) reachInAnyOrder(g *group, condition *lang.Expr) (start State, order []int, why reason.Reason) {
	f := encode.New(a.World, encode.Scope{})
	run, readOrder := a.anyOrder(f, g)
	if run == nil {
		return nil, nil, tooLarge(g)
	}
	f.Assert(f.And(f.Not(run.Failed), run.Holds(condition)))
	includeAll(f, g)
	q, answer := a.refute(g, f)
	if answer.Status != smt.Sat {
		return nil, nil, whyUnknown(answer)
	}
	return a.complete(g, q.Start(answer)), readOrder(q, answer), reason.Reason{}
}
