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
	// Resource is the one that manages a line of a file, and ModeBit the bit of a mode that the cell is. Most cells have neither.
	Resource string
	ModeBit  uint32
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
	Cells    []*Cell
	meanings []Meaning
	values   map[string]*Expr
}

// Meaning says what a value stands for.
type Meaning struct {
	// Label is all that is ever shown of the value.
	Label string
	// Resource is the one that declares a text or a setting.
	Resource string
	// LinkTarget is set for the content of a link, and Empty for that of an empty file.
	LinkTarget string
	Empty      bool
}

// NewWorld returns a world without cells.
func NewWorld() *World {
	w := &World{values: map[string]*Expr{}}
	for _, label := range [firstNamed]string{"absent", "present", "present several times", "file", "directory", "link"} {
		w.meanings = append(w.meanings, Meaning{Label: label})
	}
	return w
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

// Constant returns the value that stands for key.
func (w *World) Constant(key string, meaning Meaning) *Expr {
	constant := w.values[key]
	if constant == nil {
		constant = &Expr{Op: OpConst, Value: Value(len(w.meanings))}
		w.values[key] = constant
		w.meanings = append(w.meanings, meaning)
	}
	return constant
}

// Meaning describes a value. It is the zero value for one that no program mentions.
func (w *World) Meaning(v Value) Meaning {
	if v < 0 {
		return Meaning{}
	}
	return w.meanings[v]
}
