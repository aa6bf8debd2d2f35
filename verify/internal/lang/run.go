package lang

import (
	"maps"
	"slices"
)

// Machine is the plain interpreter: one run over concrete values.
type Machine struct {
	world *World
	start func(CellID) Value
	// written has the cells that the run has set, until there are enough of them to be worth a table of all cells.
	written map[CellID]Value
	table   []slot
	undo    []Fact
}

type slot struct {
	value Value
	set   bool
}

// sparseness is how many cells the world has for each written one when the table takes over.
const sparseness = 64

// NewMachine begins a run from the state that start describes.
func NewMachine(world *World, start func(CellID) Value) *Machine {
	return &Machine{world: world, start: start, written: map[CellID]Value{}}
}

// NextRun begins another run from the present state. The receiver must not run on meanwhile.
func (m *Machine) NextRun() *Machine { return NewMachine(m.world, m.Get) }

// Get reads a cell.
func (m *Machine) Get(id CellID) Value {
	if m.table != nil && m.table[id].set {
		return m.table[id].value
	}
	if v, ok := m.written[id]; ok {
		return v
	}
	if begin := m.world.Cells[id].Begin; begin != nil {
		return begin.Eval(m.start)
	}
	return m.start(id)
}

func (m *Machine) set(id CellID, v Value) {
	if m.table != nil {
		m.table[id] = slot{v, true}
		return
	}
	m.written[id] = v
	if len(m.written) > sparseness && len(m.written)*sparseness > len(m.world.Cells) {
		m.table = make([]slot, len(m.world.Cells))
		for id, v := range m.written {
			m.table[id] = slot{v, true}
		}
		m.written = nil
	}
}

// Written lists the cells that the run has set.
func (m *Machine) Written() []CellID {
	cells := slices.Collect(maps.Keys(m.written))
	for id, slot := range m.table {
		if slot.set {
			cells = append(cells, CellID(id))
		}
	}
	return cells
}

// Result is how one program went.
type Result struct {
	Changed bool
	// Failure is the statement that failed, if any.
	Failure *Stmt
}

// Run runs one program. One that fails leaves the machine as it was.
func (m *Machine) Run(body *Stmt) Result {
	var result Result
	m.undo = m.undo[:0]
	m.run(body, &result)
	for i := len(m.undo) - 1; i >= 0 && result.Failure != nil; i-- {
		m.set(m.undo[i].Cell, m.undo[i].Value)
	}
	return result
}

func (m *Machine) run(s *Stmt, result *Result) {
	if s == nil || result.Failure != nil {
		return
	}
	switch s.Op {
	case OpSet:
		m.undo = append(m.undo, Fact{s.Cell, m.Get(s.Cell)})
		m.set(s.Cell, s.Expr.Eval(m.Get))
	case OpIf:
		if s.Expr.Holds(m.Get) {
			m.run(s.Then, result)
		} else {
			m.run(s.Else, result)
		}
	case OpFail:
		result.Failure = s
	case OpChanged:
		result.Changed = true
	default:
		m.run(s.Then, result)
		for _, step := range s.Steps {
			m.run(step, result)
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
