package encode

import (
	"slices"
	"strconv"
	"strings"

	"repair/internal/smt"
	"repair/verify/internal/lang"
)

// Query is a finished formula. Its text has no name of a path or a value, so questions of one shape have one text.
type Query struct {
	Script string
	// Variables are the names of all that the solver picks.
	Variables []string

	formula *Formula
	names   []string
	classes []*class
}

// Logic is the SMT-LIB logic of every Query.
const Logic = "QF_BV"

// Query finishes the formula.
func (f *Formula) Query() *Query {
	if slices.Contains(f.asserted, False) {
		return &Query{Script: "(assert false)", formula: f}
	}
	f.assertRules()
	q := &Query{formula: f, names: make([]string, len(f.nodes))}
	used := f.used()
	q.classes = f.classes(used)
	var declarations, body strings.Builder
	depth := 0
	q.names[False] = "false"
	q.names[True] = "true"
	for t, n := range f.nodes {
		switch {
		case !used[t] || n.op == opTruth || n.op == opConstant:
		case n.op == opChoice || n.op == opVariable:
			q.names[t] = "v" + strconv.Itoa(len(q.Variables))
			q.Variables = append(q.Variables, q.names[t])
			sort := "Bool"
			if n.op == opVariable {
				sort = "(_ BitVec " + strconv.Itoa(q.classes[t].width()) + ")"
			}
			declarations.WriteString("(declare-const " + q.names[t] + " " + sort + ")\n")
		case n.op == opNot:
			q.names[t] = "(not " + q.names[n.a] + ")"
		default:
			q.names[t] = "t" + strconv.Itoa(depth)
			body.WriteString("(let ((" + q.names[t] + " " + q.application(n, q.classes[t]) + "))\n")
			depth++
		}
	}
	body.WriteString("(and true")
	for _, t := range f.asserted {
		body.WriteString(" " + q.names[t])
	}
	q.Script = declarations.String() + "(assert\n" + body.String() + strings.Repeat(")", depth+2)
	return q
}

func (q *Query) application(n node, of *class) string {
	name := func(t Term) string {
		if operand := q.formula.nodes[t]; operand.op == opConstant {
			return of.spell(lang.Value(operand.a))
		}
		return q.names[t]
	}
	switch operands := name(n.a) + " " + name(n.b); n.op {
	case opAnd:
		return "(and " + operands + ")"
	case opEq:
		return "(= " + operands + ")"
	default:
		return "(ite " + operands + " " + name(n.c) + ")"
	}
}

// used marks the terms that the assertions need.
func (f *Formula) used() []bool {
	used := make([]bool, len(f.nodes))
	for _, t := range f.asserted {
		used[t] = true
	}
	for t, n := range slices.Backward(f.nodes) {
		if used[t] && n.op >= opNot {
			used[n.a] = true
			used[n.b] = true
			used[n.c] = true
		}
	}
	return used
}

// Chosen reads a Choice, or True or False, from the solver's answer.
func (q *Query) Chosen(answer smt.Result, choice Term) bool {
	return choice == True || answer.Bool(q.names[choice])
}

// Start reads the starting state from the solver's answer, leaving out the cells that do not matter.
func (q *Query) Start(answer smt.Result) map[lang.CellID]lang.Value {
	start := map[lang.CellID]lang.Value{}
	for id, t := range q.formula.start {
		if n, ok := answer.Int(q.names[t]); ok {
			start[id] = q.classes[t].value(n)
		}
	}
	return start
}
