package encode

import (
	"maps"
	"slices"

	"repair/verify/internal/lang"
)

// Scope says how much of the machine a Formula follows. The zero value follows all of it, from any possible start.
type Scope struct {
	// Midway starts from any state that a run may pass through, so that only the invariant rules hold.
	Midway bool
	// Unruled drops even those.
	Unruled bool
	// Fixed are cells whose value at the start is known.
	Fixed map[lang.CellID]lang.Value
	// Tracked, if set, has the cells that are followed. Any other may hold anything whenever a program starts.
	Tracked map[lang.CellID]bool
}

// Formula is one question for the solver, under construction.
type Formula struct {
	world    *lang.World
	scope    Scope
	nodes    []node
	interned map[node]Term
	asserted []Term
	start    map[lang.CellID]Term
	// unruled are the cells whose rules have yet to be asserted.
	unruled []lang.CellID
}

// New starts an empty formula.
func New(world *lang.World, scope Scope) *Formula {
	return &Formula{
		world: world, scope: scope,
		nodes: append(make([]node, 0, 128), node{}, node{}), interned: make(map[node]Term, 128), start: map[lang.CellID]Term{},
	}
}

// Assert requires a term to be true.
func (f *Formula) Assert(t Term) {
	if t != True {
		f.asserted = append(f.asserted, t)
	}
}

// Include brings a cell and its rules into the formula even if no program uses it.
func (f *Formula) Include(id lang.CellID) { f.initial(id) }

func (f *Formula) variable(id lang.CellID) Term {
	v := f.intern(node{op: opVariable, a: Term(len(f.nodes))})
	if domain := f.world.Cells[id].Domain; domain != nil {
		within := False
		for _, value := range domain {
			within = f.Or(within, f.eq(v, f.constant(value)))
		}
		f.Assert(within)
	}
	return v
}

func (f *Formula) initial(id lang.CellID) Term {
	t, ok := f.start[id]
	if ok {
		return t
	}
	if begin := f.world.Cells[id].Begin; begin != nil && !f.scope.Midway {
		return f.expr(begin, f.initial)
	}
	if value, fixed := f.scope.Fixed[id]; fixed {
		t = f.constant(value)
	} else {
		t = f.variable(id)
	}
	f.start[id] = t
	f.unruled = append(f.unruled, id)
	return t
}

func (f *Formula) assertRules() {
	for ; len(f.unruled) > 0 && !f.scope.Unruled; f.unruled = f.unruled[1:] {
		for _, rule := range f.world.Cells[f.unruled[0]].Rules {
			if rule.Invariant || !f.scope.Midway {
				f.Assert(f.expr(rule.Holds, f.initial))
			}
		}
	}
}

func (f *Formula) expr(e *lang.Expr, read func(lang.CellID) Term) Term {
	switch e.Op {
	case lang.OpConst:
		return f.constant(e.Value)
	case lang.OpCell:
		return read(e.Cell)
	case lang.OpChoose:
		return f.choose(f.expr(e.A, read), f.expr(e.B, read), f.expr(e.C, read))
	case lang.OpEq:
		return f.eq(f.expr(e.A, read), f.expr(e.B, read))
	case lang.OpNot:
		return f.Not(f.expr(e.A, read))
	case lang.OpAnd:
		return f.And(f.expr(e.A, read), f.expr(e.B, read))
	case lang.OpOr:
		return f.Or(f.expr(e.A, read), f.expr(e.B, read))
	case lang.OpTrue:
		return True
	default:
		return False
	}
}

// Run is a symbolic run: the state so far, as terms over the starting state.
type Run struct {
	f *Formula
	// Failed is whether any program has failed. The state means nothing then.
	Failed Term
	state  map[lang.CellID]Term
	// loose has the untracked cells, for the length of one program.
	loose map[lang.CellID]Term
}

// Start begins a run. All runs of a formula share their starting state.
func (f *Formula) Start() *Run {
	return &Run{f: f, state: map[lang.CellID]Term{}, loose: map[lang.CellID]Term{}}
}

// Fork returns a copy that goes on by itself.
func (r *Run) Fork() *Run {
	return &Run{f: r.f, Failed: r.Failed, state: maps.Clone(r.state), loose: map[lang.CellID]Term{}}
}

func (r *Run) tracks(id lang.CellID) bool { return r.f.scope.Tracked == nil || r.f.scope.Tracked[id] }

func (r *Run) read(id lang.CellID) Term {
	if !r.tracks(id) {
		if _, ok := r.loose[id]; !ok {
			r.loose[id] = r.f.variable(id)
		}
		return r.loose[id]
	}
	if t, ok := r.state[id]; ok {
		return t
	}
	return r.f.initial(id)
}

// Apply runs a program if when is true.
func (r *Run) Apply(body *lang.Stmt, when Term) {
	r.apply(body, when)
	clear(r.loose)
}

func (r *Run) apply(s *lang.Stmt, when Term) {
	if s == nil || when == False {
		return
	}
	switch f := r.f; s.Op {
	case lang.OpSet:
		if _, seen := r.loose[s.Cell]; seen {
			r.loose[s.Cell] = f.choose(when, f.expr(s.Expr, r.read), r.read(s.Cell))
		} else if r.tracks(s.Cell) {
			r.state[s.Cell] = f.choose(when, f.expr(s.Expr, r.read), r.read(s.Cell))
		}
	case lang.OpIf:
		condition := f.expr(s.Expr, r.read)
		r.apply(s.Then, f.And(when, condition))
		if s.Else != nil {
			r.apply(s.Else, f.And(when, f.Not(condition)))
		}
	case lang.OpFail:
		r.Failed = f.Or(r.Failed, when)
	default:
		r.apply(s.Then, when)
		for _, step := range s.Steps {
			r.apply(step, when)
		}
	}
}

// Know records what a cell holds unless the run has failed.
func (r *Run) Know(fact lang.Fact) {
	if r.tracks(fact.Cell) {
		r.state[fact.Cell] = r.f.constant(fact.Value)
	}
}

// Holds is a condition on the present state.
func (r *Run) Holds(condition *lang.Expr) Term { return r.f.expr(condition, r.read) }

// Differs is whether two runs have different outcomes, all failures being one.
// While the runs are unfinished, pending refreshes count too.
func (r *Run) Differs(other *Run, finished bool) Term {
	f := r.f
	cells := slices.AppendSeq(slices.Collect(maps.Keys(r.state)), maps.Keys(other.state))
	slices.Sort(cells)
	differs := False
	for _, id := range slices.Compact(cells) {
		if !finished || f.world.Cells[id].Begin == nil {
			differs = f.Or(differs, f.Not(f.eq(r.read(id), other.read(id))))
		}
	}
	if r.Failed == other.Failed {
		return f.And(f.Not(r.Failed), differs)
	}
	return f.And(f.Not(f.And(r.Failed, other.Failed)), f.Or(f.Or(r.Failed, other.Failed), differs))
}
