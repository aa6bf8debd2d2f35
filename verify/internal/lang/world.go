// Package lang is the language in which resources are modelled. A machine is a set of cells, each holding one value,
// and a resource is a program that maps a machine to another or fails.
package lang

// Value is what a cell holds. Values are only ever compared for equality.
// Negative ones are those that no program mentions, such as the content of a file that was there before.
type Value int32

// Values with a fixed meaning. Whatever does not exist holds Nothing in all its cells.
const (
	Nothing Value = iota
	Present
	Several
	File
	Directory
	Link
	firstNamed
)

// CellID is the index of a cell in its World.
type CellID int32

// Cell is one variable of the machine, such as the mode of one path.
type Cell struct {
	// Kind and Name say what the cell belongs to ("path", "/etc/motd"), and Property which part of it the cell is.
	Kind, Name, Property string
	// Domain has every value that the cell can hold. If it is nil, it can hold any.
	Domain []Value
	// Rules restrict the starting states. Those of a cell that holds Nothing are true, unless the user or the base system says otherwise.
	Rules []Rule
	// Fresh is the value on a new machine, and Used the one on a machine that has all that the catalog needs from elsewhere.
	Fresh, Used Value
	// Begin, if set, makes this a cell of the run and not of the machine: each run starts by computing it, and it is no part of the outcome.
	Begin *Expr
	// Guess marks a fact that is fixed but not known, such as whether a withheld file has some line. Other is its second likely value.
	Guess bool
	Other Value
	// Cause and Remedy explain the faults that show only where the cell holds something.
	Cause, Remedy string

	read *Expr
}

// Rule is a condition on starting states.
type Rule struct {
	Holds *Expr
	// Invariant is whether every program keeps it true.
	Invariant bool
}

// World holds the cells and values of one catalog.
type World struct {
	Cells  []*Cell
	labels []string
	values map[string]*Expr
}

// NewWorld returns a world without cells.
func NewWorld() *World {
	return &World{labels: []string{"absent", "present", "present several times", "file", "directory", "link"}, values: map[string]*Expr{}}
}

// Add returns the expression that reads the new cell.
func (w *World) Add(cell *Cell) *Expr {
	cell.read = &Expr{Op: OpCell, Cell: CellID(len(w.Cells))}
	w.Cells = append(w.Cells, cell)
	return cell.read
}

// Read returns the expression that reads a cell.
func (w *World) Read(id CellID) *Expr { return w.Cells[id].read }

// Of returns the cell that an expression reads.
func (w *World) Of(read *Expr) *Cell { return w.Cells[read.Cell] }

// Constant returns the value that stands for key. Only label is ever shown.
func (w *World) Constant(key, label string) *Expr {
	constant := w.values[key]
	if constant == nil {
		constant = &Expr{Op: OpConst, Value: Value(len(w.labels))}
		w.values[key] = constant
		w.labels = append(w.labels, label)
	}
	return constant
}

// Label names a value. It is empty for one that no program mentions.
func (w *World) Label(v Value) string {
	if v < 0 {
		return ""
	}
	return w.labels[v]
}
