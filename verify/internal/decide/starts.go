package decide

import (
	"maps"
	"slices"

	"repair/verify/internal/lang"
)

// broken returns the cells whose rules a state breaks.
func (a *analysis) broken(g *group, s State) []lang.CellID {
	var cells []lang.CellID
	read := a.reader(s)
	for _, id := range g.cells {
		if slices.ContainsFunc(a.World.Cells[id].Rules, func(rule lang.Rule) bool { return !rule.Holds.Holds(read) }) {
			cells = append(cells, id)
		}
	}
	return cells
}

// usualStarts are up to three states, leaving out any that breaks a rule: a new machine, one that has all that the catalog
// needs from elsewhere, and one that also has what today's order needs in order to succeed.
func (a *analysis) usualStarts(g *group) []State {
	if g.fresh == nil {
		g.fresh = []State{}
		if len(a.broken(g, State{})) == 0 {
			g.fresh = append(g.fresh, State{})
		}
		if used := a.complete(g, nil); len(used) > 0 {
			g.fresh = append(g.fresh, used)
		}
		if n := len(g.fresh); n > 0 && len(g.pairs) > 0 {
			if supplied := a.withNeedsMet(g, g.fresh[n-1], nil); len(supplied) > len(g.fresh[n-1]) {
				g.fresh = append(g.fresh, supplied)
			}
		}
	}
	return g.fresh
}

// complete extends what the solver has picked to a possible state of the whole group, or returns nil.
func (a *analysis) complete(g *group, picked map[lang.CellID]lang.Value) State {
	s := State{}
	for _, id := range g.cells {
		v, ok := picked[id]
		if !ok {
			v = a.World.Cells[id].Used
		}
		a.set(s, id, v)
	}
	for broken := a.broken(g, s); len(broken) > 0; broken = a.broken(g, s) {
		progress := false
		for _, id := range broken {
			if _, ok := picked[id]; !ok && s.Get(a.World, id) != lang.Nothing {
				progress = true
				a.set(s, id, lang.Nothing)
			}
		}
		if !progress {
			return nil
		}
	}
	return s
}

// converged is a used machine once every step that can succeed has done so.
func (a *analysis) converged(g *group) *lang.Machine {
	if g.converged == nil {
		g.converged = lang.NewMachine(a.World, a.reader(a.complete(g, nil)))
		a.schedule(g.converged, g.steps)
	}
	return g.converged
}

// withNeedsMet gives a start what its failing steps need, with the values of a converged machine, so that one fault does not hide another.
// It leaves the picked cells alone, and returns nil if a run still fails.
func (a *analysis) withNeedsMet(g *group, start State, picked map[lang.CellID]lang.Value) State {
	if start == nil {
		return nil
	}
	start = maps.Clone(start)
	var adopt func(id lang.CellID) bool
	adopt = func(id lang.CellID) bool {
		cell, v := a.World.Cells[id], a.converged(g).Get(id)
		if _, fixed := picked[id]; fixed || cell.Begin != nil || start.Get(a.World, id) == v {
			return false
		}
		a.set(start, id, v)
		for _, rule := range cell.Rules {
			if !rule.Holds.Holds(a.reader(start)) {
				rule.Holds.Reads(func(needed lang.CellID) { adopt(needed) })
			}
		}
		return true
	}
	for progress := true; progress; {
		machine := lang.NewMachine(a.World, a.reader(maps.Clone(start)))
		failures := 0
		progress = false
		for _, step := range g.steps {
			if failure := machine.Run(a.Steps[step].Body).Failure; failure != nil {
				failures++
				for _, id := range a.causes(step, failure) {
					progress = adopt(id) || progress
				}
			}
		}
		if failures == 0 && len(a.broken(g, start)) == 0 {
			return start
		}
	}
	return nil
}

// causes are the cells of the test that leads to a failure.
func (a *analysis) causes(step int, failure *lang.Stmt) (cells []lang.CellID) {
	a.Steps[step].Body.Walk(nil, func(s, _ *lang.Stmt) {
		if s.Then == failure || s.Else == failure {
			cells = a.cellsOf(s.Expr)
		}
	})
	return cells
}
