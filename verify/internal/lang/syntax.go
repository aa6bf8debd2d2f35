package lang

import "slices"

// Op is the kind of an expression or a statement.
type Op uint8

// Expressions. OpConst, OpCell and OpChoose give values; the others give truths.
const (
	OpConst Op = iota
	OpCell
	OpChoose
	OpTrue
	OpFalse
	OpEq
	OpNot
	OpAnd
	OpOr
)

// Statements.
const (
	OpDo Op = iota + 16
	OpSet
	OpIf
	OpFail
	OpChanged
	OpShared
)

// Expr is an expression. Build one with the functions below, which fold constants.
type Expr struct {
	Op      Op
	Value   Value
	Cell    CellID
	A, B, C *Expr
}

// The two truths.
var (
	True  = &Expr{Op: OpTrue}
	False = &Expr{Op: OpFalse}
)

var fixed = [firstNamed]*Expr{{Value: Nothing}, {Value: Present}, {Value: Several}, {Value: File}, {Value: Directory}, {Value: Link}}

// Const is a value as an expression.
func Const(v Value) *Expr {
	if v >= 0 && v < firstNamed {
		return fixed[v]
	}
	return &Expr{Op: OpConst, Value: v}
}

// Truth is True or False.
func Truth(holds bool) *Expr {
	if holds {
		return True
	}
	return False
}

// Eq compares two values.
func Eq(a, b *Expr) *Expr {
	switch {
	case a == b:
		return True
	case a.Op == OpConst && b.Op == OpConst:
		return Truth(a.Value == b.Value)
	}
	return &Expr{Op: OpEq, A: a, B: b}
}

// Is compares a value with a constant.
func Is(a *Expr, v Value) *Expr { return Eq(a, Const(v)) }

// Has is whether a value is anything but Nothing.
func Has(a *Expr) *Expr { return Not(Is(a, Nothing)) }

// Not negates.
func Not(a *Expr) *Expr {
	switch a.Op {
	case OpTrue, OpFalse:
		return Truth(a == False)
	case OpNot:
		return a.A
	default:
		return &Expr{Op: OpNot, A: a}
	}
}

// And is true if all parts are.
func And(parts ...*Expr) *Expr { return join(OpAnd, True, False, parts) }

// Or is true if any part is.
func Or(parts ...*Expr) *Expr { return join(OpOr, False, True, parts) }

func join(op Op, neutral, decisive *Expr, parts []*Expr) *Expr {
	joined := neutral
	for _, part := range parts {
		switch {
		case part == decisive:
			return decisive
		case joined == neutral:
			joined = part
		case part != neutral:
			joined = &Expr{Op: op, A: joined, B: part}
		}
	}
	return joined
}

// Implies is true unless a is and b is not.
func Implies(a, b *Expr) *Expr { return Or(Not(a), b) }

// Choose is the value yes if the condition holds, and else no.
func Choose(condition, yes, no *Expr) *Expr {
	switch {
	case condition == True || yes == no:
		return yes
	case condition == False:
		return no
	}
	return &Expr{Op: OpChoose, A: condition, B: yes, C: no}
}

// Flag turns a truth into Present or Nothing.
func Flag(condition *Expr) *Expr { return Choose(condition, Const(Present), Const(Nothing)) }

// Stmt is a statement. Nil does nothing.
type Stmt struct {
	Op   Op
	Cell CellID
	// Expr is the value of an OpSet or the condition of an OpIf.
	Expr       *Expr
	Then, Else *Stmt
	Steps      []*Stmt
	// Label is the reason of an OpFail, or identifies an OpShared. The many other statements are smaller without one.
	*Label
}

// Label is two words that are read together.
type Label struct{ Name, Text string }

// Changed reports a change, as Puppet logs one. A program that alters a cell of the machine has run it first.
var Changed = &Stmt{Op: OpChanged}

// Do runs steps in turn.
func Do(steps ...*Stmt) *Stmt {
	var only *Stmt
	for _, step := range steps {
		if step != nil && only != nil {
			return &Stmt{Op: OpDo, Steps: slices.DeleteFunc(slices.Clone(steps), func(s *Stmt) bool { return s == nil })}
		} else if step != nil {
			only = step
		}
	}
	return only
}

// Set gives a value to the cell that target reads.
func Set(target, value *Expr) *Stmt {
	if target.Op != OpCell || target == value {
		return nil
	}
	return &Stmt{Op: OpSet, Cell: target.Cell, Expr: value}
}

// IfElse branches.
func IfElse(condition *Expr, then, otherwise *Stmt) *Stmt {
	switch {
	case condition == True || then == otherwise:
		return then
	case condition == False:
		return otherwise
	}
	return &Stmt{Op: OpIf, Expr: condition, Then: then, Else: otherwise}
}

// If runs steps if the condition holds.
func If(condition *Expr, steps ...*Stmt) *Stmt {
	if condition == False {
		return nil
	}
	return IfElse(condition, Do(steps...), nil)
}

// Correct reports a change and runs steps, unless the machine is in sync.
func Correct(inSync *Expr, steps ...*Stmt) *Stmt {
	if inSync == True {
		return nil
	}
	return IfElse(Not(inSync), Do(Changed, Do(steps...)), nil)
}

// Need fails unless the condition holds. The reason is name and complaint: "/etc/app", "does not exist".
func Need(condition *Expr, name, complaint string) *Stmt {
	if condition == True {
		return nil
	}
	return IfElse(Not(condition), &Stmt{Op: OpFail, Label: &Label{Name: name, Text: complaint}}, nil)
}

// Shared marks a fragment that several programs have in common, such as "make this directory unless it is there".
// Fragments of one name must have the same effect, running one twice must equal running it once, and none may report a change.
// Programs that meet only within such fragments commute.
func Shared(action, name string, steps ...*Stmt) *Stmt {
	body := Do(steps...)
	if body == nil {
		return nil
	}
	return &Stmt{Op: OpShared, Label: &Label{Name: name, Text: action}, Then: body}
}

// Substitute replaces the reads of the cells for which replace returns an expression.
func (e *Expr) Substitute(replace func(CellID) *Expr) *Expr {
	if e == nil {
		return nil
	}
	if e.Op == OpCell {
		if other := replace(e.Cell); other != nil {
			return other
		}
	}
	a := e.A.Substitute(replace)
	b := e.B.Substitute(replace)
	c := e.C.Substitute(replace)
	switch {
	case a == e.A && b == e.B && c == e.C:
		return e
	case e.Op == OpChoose:
		return Choose(a, b, c)
	case e.Op == OpEq:
		return Eq(a, b)
	case e.Op == OpNot:
		return Not(a)
	case e.Op == OpAnd:
		return And(a, b)
	}
	return Or(a, b)
}

// Substitute replaces reads as Expr.Substitute does, and drops the writes to those cells.
func (s *Stmt) Substitute(replace func(CellID) *Expr) *Stmt {
	if s == nil || s.Op == OpSet && replace(s.Cell) != nil {
		return nil
	}
	expr := s.Expr.Substitute(replace)
	then := s.Then.Substitute(replace)
	otherwise := s.Else.Substitute(replace)
	var steps []*Stmt
	for i, step := range s.Steps {
		if other := step.Substitute(replace); other != step {
			if steps == nil {
				steps = slices.Clone(s.Steps)
			}
			steps[i] = other
		}
	}
	switch {
	case steps != nil:
		return Do(steps...)
	case expr == s.Expr && then == s.Then && otherwise == s.Else:
		return s
	case s.Op == OpSet:
		return &Stmt{Op: OpSet, Cell: s.Cell, Expr: expr}
	case s.Op == OpShared:
		return Shared(s.Text, s.Name, then)
	}
	return IfElse(expr, then, otherwise)
}

// Reads calls visit for each cell that the expression reads.
func (e *Expr) Reads(visit func(CellID)) {
	for ; e != nil; e = e.A {
		if e.Op == OpCell {
			visit(e.Cell)
		}
		e.B.Reads(visit)
		e.C.Reads(visit)
	}
}

// Walk calls visit for the statement and all within it, each with the innermost shared fragment around it.
func (s *Stmt) Walk(shared *Stmt, visit func(s, shared *Stmt)) {
	if s == nil {
		return
	}
	visit(s, shared)
	if s.Op == OpShared {
		shared = s
	}
	s.Then.Walk(shared, visit)
	s.Else.Walk(shared, visit)
	for _, step := range s.Steps {
		step.Walk(shared, visit)
	}
}

// OnChange returns the statement with extra run wherever it reports a change.
func (s *Stmt) OnChange(extra *Stmt) *Stmt {
	if s == nil || s.Op == OpSet || s.Op == OpFail || s.Op == OpShared {
		return s
	}
	if s.Op == OpChanged {
		return Do(Changed, extra)
	}
	clone := *s
	clone.Then = s.Then.OnChange(extra)
	clone.Else = s.Else.OnChange(extra)
	clone.Steps = slices.Clone(s.Steps)
	for i, step := range clone.Steps {
		clone.Steps[i] = step.OnChange(extra)
	}
	return &clone
}

// OutOfSync is the condition under which the statement, unrefreshed, reports a change or fails.
// Nothing is written before that happens, so it depends on the state at the start alone.
func (s *Stmt) OutOfSync() *Expr {
	if s == nil {
		return False
	}
	switch s.Op {
	case OpFail, OpChanged:
		return True
	case OpIf:
		then, otherwise := s.Then.OutOfSync(), s.Else.OutOfSync()
		if then == True {
			return Or(s.Expr, otherwise)
		}
		return Or(And(s.Expr, then), And(Not(s.Expr), otherwise))
	case OpDo:
		outOfSync := False
		for i := 0; i < len(s.Steps) && outOfSync != True; i++ {
			outOfSync = Or(outOfSync, s.Steps[i].OutOfSync())
		}
		return outOfSync
	default:
		return s.Then.OutOfSync()
	}
}

// Program is one resource.
type Program struct {
	Body *Stmt
	// Ensures are values that cells hold whenever the program has succeeded.
	Ensures []Fact
}

// Fact is a cell's value.
type Fact struct {
	Cell  CellID
	Value Value
}
