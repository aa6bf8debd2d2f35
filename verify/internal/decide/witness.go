package decide

import (
	"maps"
	"slices"

	"repair/verify/internal/lang"
)

// State is a starting state, given by the cells in which it differs from a new machine.
type State map[lang.CellID]lang.Value

// Get reads a cell.
func (s State) Get(world *lang.World, id lang.CellID) lang.Value {
	if v, ok := s[id]; ok {
		return v
	}
	return world.Cells[id].Fresh
}

func (a *analysis) reader(s State) func(lang.CellID) lang.Value {
	return func(id lang.CellID) lang.Value { return s.Get(a.World, id) }
}

func (a *analysis) set(s State, id lang.CellID, v lang.Value) {
	s[id] = v
	if v == a.World.Cells[id].Fresh {
		delete(s, id)
	}
}

// Trace is one run of a group by the interpreter, up to its first failure.
type Trace struct {
	Order   []int
	Changed []int
	// Failed is the step that ran into Failure, or -1.
	Failed  int
	Failure *lang.Stmt
	End     *lang.Machine
	// Undoes is whether one of the two swapped steps is left with work to do again.
	Undoes bool
}

func (a *analysis) replay(start State, order []int) *Trace {
	return a.runOn(lang.NewMachine(a.World, a.reader(start)), order)
}

func (a *analysis) runOn(machine *lang.Machine, order []int) *Trace {
	t := &Trace{Order: order, Failed: -1, End: machine}
	for _, step := range order {
		result := machine.Run(a.Steps[step].Body)
		if result.Failure != nil {
			t.Failed = step
			t.Failure = result.Failure
			break
		}
		if result.Changed {
			t.Changed = append(t.Changed, step)
		}
	}
	return t
}

// Differences lists the cells of the machine in which two runs that succeeded end differently.
func Differences(world *lang.World, x, y *Trace) []lang.CellID {
	var cells []lang.CellID
	for _, id := range slices.Concat(x.End.Written(), y.End.Written()) {
		if x.End.Get(id) != y.End.Get(id) && world.Cells[id].Begin == nil {
			cells = append(cells, id)
		}
	}
	slices.Sort(cells)
	return slices.Compact(cells)
}

func (a *analysis) differ(x, y *Trace) bool {
	if x.Failure != nil || y.Failure != nil {
		return x.Failure == nil || y.Failure == nil
	}
	return len(Differences(a.World, x, y)) > 0
}

// maxEffort bounds the programs that are run to simplify one witness.
const maxEffort = 200_000

// simplify brings a start as close to a new machine as it can be and still show the fault.
func (a *analysis) simplify(g *group, start State, shows func(State) bool) State {
	effort := 0
	try := func(cells ...lang.CellID) bool {
		simpler := maps.Clone(start)
		for _, id := range cells {
			delete(simpler, id)
		}
		effort += len(g.steps) + len(g.cells)
		if len(simpler) == len(start) || effort > maxEffort || len(a.broken(g, simpler)) > 0 || !shows(simpler) {
			return false
		}
		start = simpler
		return true
	}
	var halve func(cells []lang.CellID) bool
	halve = func(cells []lang.CellID) bool {
		if len(cells) == 0 {
			return false
		}
		if dropped := try(cells...); dropped || len(cells) < 2 || effort > maxEffort {
			return dropped
		}
		later := halve(cells[len(cells)/2:])
		earlier := halve(cells[:len(cells)/2])
		return later || earlier
	}
	for again := true; again; {
		again = halve(slices.Sorted(maps.Keys(start)))
	}
	return start
}

// hingesOnGuess is whether a fault goes away if the things that are not known are all as on a new machine, or all otherwise.
func (a *analysis) hingesOnGuess(g *group, start State, shows func(State) bool) bool {
	guesses := slices.DeleteFunc(slices.Clone(g.cells), func(id lang.CellID) bool { return !a.World.Cells[id].Guess })
	if len(guesses) == 0 {
		return false
	}
	one, other := maps.Clone(start), maps.Clone(start)
	for _, id := range guesses {
		delete(one, id)
		other[id] = a.World.Cells[id].Other
	}
	return !shows(one) || !shows(other)
}

// confirmSwap looks for a whole run in which swapping the pair changes the outcome. Other faults of order are stepped around.
func (a *analysis) confirmSwap(g *group, p pair, start State, early []int) *Fault {
	if start == nil {
		return nil
	}
	needed := append([]int{p.first, p.second}, early...)
	var required, optional, late []int
	for _, step := range g.steps {
		switch {
		case step == p.first || step == p.second:
		case a.Before(p.first, step) || a.Before(p.second, step):
			late = append(late, step)
		case slices.ContainsFunc(needed, func(later int) bool { return step == later || a.Before(step, later) }):
			required = append(required, step)
		default:
			optional = append(optional, step)
		}
	}
	for _, eager := range [][]int{nil, optional} {
		prefix, left := a.schedule(lang.NewMachine(a.World, a.reader(start)), sorted(required, eager))
		if slices.ContainsFunc(left, func(step int) bool { return slices.Contains(required, step) }) {
			continue
		}
		for _, both := range [][]int{{p.first, p.second}, {p.second, p.first}} {
			run := a.replay(start, slices.Concat(prefix, both))
			if run.Failure != nil {
				continue
			}
			suffix, stuck := a.schedule(run.End, sorted(left, optional[len(eager):], late))
			if len(stuck) == 0 {
				if fault := a.swapFault(g, start, prefix, p, suffix); fault != nil {
					return fault
				}
			}
		}
	}
	return nil
}

func sorted(lists ...[]int) []int {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return all
}

// schedule runs steps in Puppet's order, but puts off each one that fails, with its dependents, for as long as others get on.
func (a *analysis) schedule(machine *lang.Machine, todo []int) (order, stuck []int) {
	for {
		stuck = nil
		var failed []int
		for _, step := range todo {
			switch {
			case slices.ContainsFunc(failed, func(earlier int) bool { return a.Before(earlier, step) }):
				stuck = append(stuck, step)
			case machine.Run(a.Steps[step].Body).Failure != nil:
				stuck = append(stuck, step)
				failed = append(failed, step)
			default:
				order = append(order, step)
			}
		}
		if len(stuck) == 0 || len(stuck) == len(todo) {
			return order, stuck
		}
		todo = stuck
	}
}

// swapFault returns the fault if the two runs differ.
func (a *analysis) swapFault(g *group, start State, prefix []int, p pair, suffix []int) *Fault {
	forward := slices.Concat(prefix, []int{p.first, p.second}, suffix)
	backward := slices.Concat(prefix, []int{p.second, p.first}, suffix)
	shows := func(start State) bool { return a.differ(a.replay(start, forward), a.replay(start, backward)) }
	if start == nil {
		return nil
	}
	runs := []*Trace{a.replay(start, forward), a.replay(start, backward)}
	if !a.differ(runs[0], runs[1]) {
		return nil
	}
	if simpler := a.simplify(g, start, shows); len(simpler) < len(start) {
		start = simpler
		runs = []*Trace{a.replay(simpler, forward), a.replay(simpler, backward)}
	}
	fault := &Fault{Steps: []int{p.first, p.second}, Start: start, Guessed: a.hingesOnGuess(g, start, shows)}
	for _, run := range runs {
		order, second := run.Order, len(prefix)+1
		outOfSync := a.outOfSync(order[second-1])
		machine := a.replay(start, order[:second]).End
		if !outOfSync.Holds(machine.Get) {
			machine.Run(a.Steps[order[second]].Body)
			run.Undoes = outOfSync.Holds(machine.Get)
		}
		fault.Runs = append(fault.Runs, run)
	}
	return fault
}
