package lang

// Machine is the plain interpreter: one run over concrete values.
type Machine struct {
	world   *World
	start   func(CellID) Value
	written map[CellID]Value
}

// NewMachine begins a run from the state that start describes.
func NewMachine(world *World, start func(CellID) Value) *Machine {
	return &Machine{world: world, start: start, written: map[CellID]Value{}}
}

// NextRun begins another run from the present state. The receiver must not run on meanwhile.
func (m *Machine) NextRun() *Machine { return NewMachine(m.world, m.Get) }

// Get reads a cell.
func (m *Machine) Get(id CellID) Value {
	if v, ok := m.written[id]; ok {
		return v
	}
	if begin := m.world.Cells[id].Begin; begin != nil {
		return begin.Eval(m.start)
	}
	return m.start(id)
}

// Written returns the cells that the run has set, which the caller must not alter.
func (m *Machine) Written() map[CellID]Value { return m.written }

// Result is how one program went.
type Result struct {
	Changed bool
	// Failure is the statement that failed, if any.
	Failure *Stmt
}

// Run runs one program. One that fails leaves the machine as it was.
func (m *Machine) Run(body *Stmt) Result {
	var result Result
	var undo []Fact
	m.run(body, &result, &undo)
	for i := len(undo) - 1; i >= 0 && result.Failure != nil; i-- {
		m.written[undo[i].Cell] = undo[i].Value
	}
	return result
}

func (m *Machine) run(s *Stmt, result *Result, undo *[]Fact) {
	if s == nil || result.Failure != nil {
		return
	}
	switch s.Op {
	case OpSet:
		*undo = append(*undo, Fact{s.Cell, m.Get(s.Cell)})
		m.written[s.Cell] = s.Expr.Eval(m.Get)
	case OpIf:
		if s.Expr.Holds(m.Get) {
			m.run(s.Then, result, undo)
		} else {
			m.run(s.Else, result, undo)
		}
	case OpFail:
		result.Failure = s
	case OpChanged:
		result.Changed = true
	default:
		m.run(s.Then, result, undo)
		for _, step := range s.Steps {
			m.run(step, result, undo)
		}
	}
}

// Eval computes a value.
func (e *Expr) Eval(state func(CellID) Value) Value {
	switch {
	case e.Op == OpConst:
		return e.Value
	case e.Op == OpCell:
		return state(e.Cell)
	case e.A.Holds(state):
		return e.B.Eval(state)
	}
	return e.C.Eval(state)
}

// Holds computes a truth.
func (e *Expr) Holds(state func(CellID) Value) bool {
	switch e.Op {
	case OpEq:
		return e.A.Eval(state) == e.B.Eval(state)
	case OpNot:
		return !e.A.Holds(state)
	case OpAnd:
		return e.A.Holds(state) && e.B.Holds(state)
	case OpOr:
		return e.A.Holds(state) || e.B.Holds(state)
	default:
		return e.Op == OpTrue
	}
}
