package decide

import (
	"cmp"
	"slices"

	"repair/verify/internal/graph"
	"repair/verify/internal/lang"
)

// access is how one step uses one cell.
type access struct {
	cell   lang.CellID
	writes bool
	// fragment numbers the shared fragment within which all of its uses lie. It is 0 if there is none.
	fragment int32
}

// footprint is sorted by cell.
type footprint []access

type user struct {
	access
	step int
}

// settlement has the cells that only ever get one value, and the steps after which they are sure to have it.
type settlement map[lang.CellID]*settled

type settled struct {
	value *lang.Expr
	by    []int
}

// settle replaces, in each step, the cells that an earlier step has settled by their values.
func (a *analysis) settle() {
	a.settlement = settlement{}
	a.Steps = slices.Clone(a.Steps)
	for i, step := range a.Steps {
		if a.Reductions.NoSettling {
			a.Steps[i].Ensures = nil
			continue
		}
		for _, fact := range step.Ensures {
			s := a.settlement[fact.Cell]
			if s == nil {
				s = &settled{value: lang.Const(fact.Value)}
				a.settlement[fact.Cell] = s
			}
			if s.value.Value == fact.Value {
				s.by = append(s.by, i)
			}
		}
	}
	for _, step := range a.Steps {
		step.Body.Walk(nil, func(s, _ *lang.Stmt) {
			if s.Op != lang.OpSet {
				return
			}
			if known := a.settlement[s.Cell]; known != nil && (s.Expr.Op != lang.OpConst || s.Expr.Value != known.value.Value) {
				delete(a.settlement, s.Cell)
			}
		})
	}
	values := map[lang.CellID]*lang.Expr{}
	for i := range a.Steps {
		clear(values)
		a.Steps[i].Body = a.Steps[i].Body.Substitute(func(id lang.CellID) *lang.Expr {
			if a.settlement[id] == nil {
				return nil
			}
			value, known := values[id]
			if !known {
				value = a.settledBefore(i, id)
				values[id] = value
			}
			return value
		})
	}
}

// settledBefore is the value that a cell has whenever a step is ready to run, or nil.
func (a *analysis) settledBefore(step int, id lang.CellID) *lang.Expr {
	if s := a.settlement[id]; s != nil {
		earlier, _ := slices.BinarySearch(s.by, step)
		for _, by := range slices.Backward(s.by[:earlier]) {
			if a.Before(by, step) {
				return s.value
			}
		}
	}
	return nil
}

// index finds each step's footprint, and each cell's users.
func (a *analysis) index() {
	a.footprints = make([]footprint, len(a.Steps))
	a.users = make([][]user, len(a.World.Cells))
	fragments := map[[2]string]int32{}
	var uses footprint
	for i, step := range a.Steps {
		uses = uses[:0]
		step.Body.Walk(nil, func(s, shared *lang.Stmt) {
			var fragment int32
			if shared != nil && s.Expr != nil && !a.Reductions.NoSharing {
				key := [2]string{shared.Text, shared.Name}
				fragment = fragments[key]
				if fragment == 0 {
					fragment = int32(len(fragments) + 1)
					fragments[key] = fragment
				}
			}
			s.Expr.Reads(func(id lang.CellID) { uses = append(uses, access{id, false, fragment}) })
			if s.Op == lang.OpSet {
				uses = append(uses, access{s.Cell, true, fragment})
			}
		})
		a.footprints[i] = merged(uses)
		for _, use := range a.footprints[i] {
			a.users[use.cell] = append(a.users[use.cell], user{use, i})
		}
	}
}

func (a *analysis) writers(id lang.CellID) (steps []int) {
	for _, use := range a.users[id] {
		if use.writes {
			steps = append(steps, use.step)
		}
	}
	return steps
}

func merged(uses footprint) footprint {
	slices.SortFunc(uses, func(x, y access) int { return cmp.Compare(x.cell, y.cell) })
	kept := uses[:0]
	for _, use := range uses {
		if len(kept) == 0 || kept[len(kept)-1].cell != use.cell {
			kept = append(kept, use)
			continue
		}
		last := &kept[len(kept)-1]
		last.writes = last.writes || use.writes
		if last.fragment != use.fragment {
			last.fragment = 0
		}
	}
	return slices.Clone(kept)
}

// group is a set of steps that shares no cell with any other, nor any rule.
type group struct {
	steps []int
	cells []lang.CellID
	goals []int
	pairs []pair

	// varies is whether it has not been shown to be deterministic.
	varies   bool
	timeouts int
	// ranInVain is set once the usual starts have shown no fault in a pair.
	ranInVain bool
	// conflicts are the pairs that do not commute in every state.
	conflicts []pair
	fresh     []State
	converged *lang.Machine
}

// pair is two unordered steps, in Puppet's order.
type pair struct{ first, second int }

func (a *analysis) divide() {
	cells := len(a.World.Cells)
	sets := graph.NewPartition(cells + len(a.Steps) + len(a.Goals))
	if a.Reductions.NoFootprints {
		for i := range sets {
			sets.Join(i, 0)
		}
	}
	joiner := func(i int) func(lang.CellID) { return func(id lang.CellID) { sets.Join(int(id), i) } }
	for id, cell := range a.World.Cells {
		join := joiner(id)
		cell.Begin.Reads(join)
		for _, rule := range cell.Rules {
			rule.Holds.Reads(join)
		}
	}
	for i, uses := range a.footprints {
		for _, use := range uses {
			joiner(cells + i)(use.cell)
		}
	}
	for i, goal := range a.Goals {
		goal.Reads(joiner(cells + len(a.Steps) + i))
	}
	byLeader := map[int]*group{}
	for i := cells; i < len(sets); i++ {
		g := byLeader[sets.Leader(i)]
		if g == nil {
			g = &group{}
			byLeader[sets.Leader(i)] = g
			a.groups = append(a.groups, g)
		}
		if step := i - cells; step < len(a.Steps) {
			g.steps = append(g.steps, step)
		} else {
			g.goals = append(g.goals, step-len(a.Steps))
		}
	}
	for id := range cells {
		if g := byLeader[sets.Leader(id)]; g != nil {
			g.cells = append(g.cells, lang.CellID(id))
		}
	}
}

// pair lists the unordered steps that do not plainly commute.
func (a *analysis) pair() {
	for _, g := range a.groups {
		found := map[pair]bool{}
		add := func(i, j int) {
			if p := (pair{min(i, j), max(i, j)}); i != j && !a.Before(p.first, p.second) && !found[p] {
				found[p] = true
				g.pairs = append(g.pairs, p)
			}
		}
		if a.Reductions.NoFootprints {
			across(g.steps, g.steps, add)
		}
		for _, id := range g.cells {
			pairUsers(a.users[id], add)
		}
		slices.SortFunc(g.pairs, func(p, q pair) int { return cmp.Or(p.first-q.first, p.second-q.second) })
	}
}

func across(these, those []int, visit func(i, j int)) {
	for _, i := range these {
		for _, j := range those {
			visit(i, j)
		}
	}
}

// pairUsers goes by kinds of use, so that a thousand packages which share a directory are never paired.
func pairUsers(users []user, visit func(i, j int)) {
	if len(users) < 2 {
		return
	}
	byUse := map[access][]int{}
	for _, u := range users {
		byUse[u.access] = append(byUse[u.access], u.step)
	}
	for use, these := range byUse {
		for other, those := range byUse {
			if use.writes && use.clashes(other) {
				across(these, those, visit)
			}
		}
	}
}

func (x access) clashes(y access) bool {
	return (x.writes || y.writes) && (x.fragment == 0 || x.fragment != y.fragment)
}

// contested lists the cells over which a pair clashes, the most general first.
func (a *analysis) contested(p pair) []lang.CellID {
	var cells []lang.CellID
	for _, use := range a.footprints[p.first] {
		if other, ok := a.footprints[p.second].find(use.cell); ok && use.clashes(other) {
			cells = append(cells, use.cell)
		}
	}
	return a.bySignificance(cells)
}

func (f footprint) find(id lang.CellID) (access, bool) {
	at, ok := slices.BinarySearchFunc(f, id, func(use access, id lang.CellID) int { return cmp.Compare(use.cell, id) })
	if !ok {
		return access{}, false
	}
	return f[at], true
}

func (a *analysis) bySignificance(cells []lang.CellID) []lang.CellID {
	lastIf := func(condition bool) int {
		if condition {
			return 1
		}
		return 0
	}
	slices.SortFunc(cells, func(i, j lang.CellID) int {
		x, y := a.World.Cells[i], a.World.Cells[j]
		return cmp.Or(
			lastIf(x.Kind == "other")-lastIf(y.Kind == "other"), cmp.Compare(x.Name, y.Name),
			lastIf(x.Kind == "other" || x.Property != "state")-lastIf(y.Kind == "other" || y.Property != "state"),
			cmp.Compare(x.Property, y.Property), cmp.Compare(i, j),
		)
	})
	return slices.Compact(cells)
}

// slice is the part of a group that a question follows.
type slice struct {
	// tracked is nil if it is all of the group.
	tracked map[lang.CellID]bool
	steps   []int
}

// sliceAround follows the given cells and those of the steps, and with each further depth the cells of all that write them.
func (a *analysis) sliceAround(depth int, cells []lang.CellID, steps ...int) slice {
	s, included := slice{tracked: map[lang.CellID]bool{}}, map[int]bool{}
	include := func(step int) {
		if !included[step] {
			included[step] = true
			s.steps = append(s.steps, step)
		}
	}
	track := func(id lang.CellID) {
		if s.tracked[id] {
			return
		}
		s.tracked[id] = true
		for _, u := range a.users[id] {
			if u.writes {
				include(u.step)
			}
		}
	}
	for _, step := range steps {
		include(step)
	}
	frontier := slices.Clone(s.steps)
	for _, id := range cells {
		track(id)
	}
	for range depth {
		for _, step := range frontier {
			for _, use := range a.footprints[step] {
				track(use.cell)
			}
		}
		frontier = slices.Clone(s.steps)
	}
	slices.Sort(s.steps)
	return s
}
