package verify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/verify/internal/decide"
	"repair/verify/internal/lang"
	"repair/verify/internal/model"
)

// How much of a witness is shown.
const (
	maxShownSteps = 12
	maxShownFacts = 12
)

func (a *analysis) witness(fault *decide.Fault) *Witness {
	start := func(id lang.CellID) lang.Value { return fault.Start.Get(a.World, id) }
	cells := slices.Sorted(maps.Keys(fault.Start))
	relevant := map[lang.CellID]bool{}
	for _, step := range fault.Steps[:min(2, len(fault.Steps))] {
		a.cellsOf(step, func(id lang.CellID) {
			// What a new machine is taken to have is part of the witness too.
			relevant[id] = true
			if start(id) != lang.Nothing {
				cells = append(cells, id)
			}
		})
	}
	for _, id := range fault.Cells {
		if cell := a.World.Cells[id]; cell.Property == "state" || len(cells) == 0 && cell.Kind == "entry" {
			cells = append(cells, id)
		}
	}
	cells = slices.DeleteFunc(cells, func(id lang.CellID) bool { return a.World.Cells[id].Begin != nil })
	w := &Witness{Start: a.facts(cells, start), New: len(fault.Start) == 0}
	isOrder := len(fault.Runs) == 2 && !slices.Equal(fault.Runs[0].Order, fault.Runs[1].Order)
	writers := make([]bool, len(a.Resources))
	for id := range relevant {
		for _, step := range a.writers(id) {
			writers[step] = true
		}
	}
	lacking := map[lang.CellID]bool{}
	for _, trace := range fault.Runs {
		order := matteringSteps(trace, fault.Steps, writers)
		for _, step := range order {
			a.cellsOf(step, func(id lang.CellID) {
				if cell := a.World.Cells[id]; cell.Property == "state" && cell.Begin == nil && start(id) == lang.Nothing {
					lacking[id] = true
				}
			})
		}
		unchanged := func(step int) bool { return !slices.Contains(trace.Changed, step) }
		run := Run{Order: a.refs(order), Changed: a.refs(slices.DeleteFunc(slices.Clone(order), unchanged))}
		if trace.Failure != nil {
			run.Failed = a.ref(trace.Failed)
			run.Why = whyFailed(trace)
		} else if isOrder {
			run.End = a.facts(a.visible(a.differences(fault)), trace.End.Get)
		}
		w.Runs = append(w.Runs, run)
	}
	w.Lacks = a.facts(slices.Collect(maps.Keys(lacking)), start)
	return w
}

func (a *analysis) cellsOf(step int, visit func(lang.CellID)) {
	a.Resources[step].Body.Walk(nil, func(s, _ *lang.Stmt) {
		s.Expr.Reads(visit)
		if s.Op == lang.OpSet {
			visit(s.Cell)
		}
	})
}

// matteringSteps cuts a run down to the blamed steps, the one that fails, and a few that change what they use.
func matteringSteps(trace *decide.Trace, blamed []int, writers []bool) []int {
	var kept []int
	for _, step := range trace.Order {
		contributes := writers[step] && len(kept) < maxShownSteps && slices.Contains(trace.Changed, step)
		if step == trace.Failed || slices.Contains(blamed, step) || contributes {
			kept = append(kept, step)
		}
	}
	return kept
}

// visible leaves out the attributes of what exists in one outcome only.
func (a *analysis) visible(cells []lang.CellID) []lang.CellID {
	differs := map[string]bool{}
	for _, id := range cells {
		if cell := a.World.Cells[id]; cell.Property == "state" {
			differs[cell.Name] = true
		}
	}
	cells = slices.DeleteFunc(slices.Clone(cells), func(id lang.CellID) bool {
		return a.World.Cells[id].Property != "state" && differs[a.World.Cells[id].Name]
	})
	a.sortCells(cells)
	return cells[:min(len(cells), maxShownFacts)]
}

func (a *analysis) sortCells(cells []lang.CellID) {
	slices.SortFunc(cells, func(i, j lang.CellID) int {
		x, y := a.World.Cells[i], a.World.Cells[j]
		attribute := func(c *lang.Cell) string { return strings.TrimPrefix(c.Property, "state") }
		return cmp.Or(cmp.Compare(x.Name, y.Name), cmp.Compare(attribute(x), attribute(y)), cmp.Compare(i, j))
	})
}

func (a *analysis) facts(cells []lang.CellID, state func(lang.CellID) lang.Value) []Fact {
	cells = slices.Clone(cells)
	a.sortCells(cells)
	facts := []Fact{}
	for _, id := range slices.Compact(cells) {
		meaning := a.World.Meaning(state(id))
		f := fact(a.World.Cells[id], state(id), meaning)
		if f.Property == "content" && meaning.Empty && a.hasEntries(f.Name, state) {
			f.Text = f.Name + " holds only the lines that resources add"
		}
		facts = append(facts, f)
	}
	return facts
}

func (a *analysis) hasEntries(file string, state func(lang.CellID) lang.Value) bool {
	for id, cell := range a.World.Cells {
		if cell.Kind == "entry" && cell.Name == file && state(lang.CellID(id)) != lang.Nothing {
			return true
		}
	}
	return false
}

func thing(cell *lang.Cell) string {
	if slices.Contains([]string{"path", "entry", "other"}, cell.Kind) {
		return cell.Name
	}
	return "the " + cell.Kind + " " + cell.Name
}

// subject names what the first of the cells is about.
func (a *analysis) subject(cells []lang.CellID) string {
	if len(cells) == 0 {
		return "the machine"
	}
	first := a.World.Cells[cells[0]]
	for _, id := range cells {
		if cell := a.World.Cells[id]; cell.Name == first.Name && cell.Property == "state" {
			first = cell
		}
	}
	return thing(first)
}

func fact(cell *lang.Cell, v lang.Value, meaning lang.Meaning) Fact {
	f := Fact{
		Kind: cell.Kind, Name: cell.Name, Property: cell.Property, Value: meaning.Label, Text: thing(cell) + predicate(cell, v, meaning),
		Resource: cmp.Or(meaning.Resource, cell.Resource), LinkTarget: meaning.LinkTarget, ModeBit: cell.ModeBit,
	}
	switch {
	case cell.Kind == "package" && v != lang.Nothing:
		f.Value = "installed"
	case isUnnamed(cell, v):
		f.Value = "other"
	}
	return f
}

// isFlag is whether a cell says yes or no.
func isFlag(cell *lang.Cell) bool { return cell.Domain != nil && cell.Property != "primary group" }

// isUnnamed is whether a cell holds a value that no resource mentions. For an attribute such as the owner, Nothing is one too.
func isUnnamed(cell *lang.Cell, v lang.Value) bool {
	return v < 0 || v == lang.Nothing && !isFlag(cell) && cell.Kind != "entry"
}

// predicate is what follows the name of a thing in a fact's phrase.
func predicate(cell *lang.Cell, v lang.Value, meaning lang.Meaning) string {
	is, answer := " is ", "yes"
	if v == lang.Nothing {
		is = " is not "
		answer = "no"
	}
	switch {
	case cell.Kind == "package":
		return is + "installed"
	case cell.Property == "state" && v == lang.Nothing:
		return " does not exist"
	case cell.Property == "state" && cell.Kind == "path":
		return " is a " + meaning.Label
	case cell.Property == "state":
		return " exists"
	case cell.Kind == "entry":
		return entryPredicate(cell, v, meaning)
	case isFlag(cell) && cell.Kind == "service":
		return is + cell.Property
	case isFlag(cell):
		return ": " + cell.Property + ", " + answer
	case isUnnamed(cell, v):
		return " has some other " + cell.Property
	case meaning.Empty || meaning.LinkTarget != "":
		return is + meaning.Label
	}
	return " has " + cell.Property + " " + meaning.Label
}

func entryPredicate(cell *lang.Cell, v lang.Value, meaning lang.Meaning) string {
	switch {
	case cell.Property == model.OpenEnd && v == lang.Nothing:
		return " ends in a newline"
	case cell.Property == model.OpenEnd:
		return " has " + cell.Property
	case v == lang.Nothing:
		return " lacks " + cell.Property
	case v == lang.Present:
		return " has " + cell.Property + " once"
	case v == lang.Several:
		return " has " + cell.Property + " several times"
	case isUnnamed(cell, v):
		return " has " + cell.Property + " with some other value"
	}
	return " has " + cell.Property + " " + meaning.Label
}
