package encode

import (
	"fmt"
	"math/bits"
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

	formula   *Formula
	names     []string
	constants []lang.Value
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
	used, distinct := f.used()
	width := max(1, bits.Len(uint(distinct)))
	var declarations, body strings.Builder
	depth := 0
	q.names[False] = "false"
	q.names[True] = "true"
	for t, n := range f.nodes {
		switch {
		case !used[t] || n.op == opTruth:
		case n.op == opConstant:
			q.names[t] = fmt.Sprintf("#b%0*b", width, len(q.constants))
			q.constants = append(q.constants, lang.Value(n.a))
		case n.op == opChoice || n.op == opVariable:
			q.names[t] = "v" + strconv.Itoa(len(q.Variables))
			q.Variables = append(q.Variables, q.names[t])
			sort := "Bool"
			if n.op == opVariable {
				sort = "(_ BitVec " + strconv.Itoa(width) + ")"
			}
			declarations.WriteString("(declare-const " + q.names[t] + " " + sort + ")\n")
		case n.op == opNot:
			q.names[t] = "(not " + q.names[n.a] + ")"
		default:
			q.names[t] = "t" + strconv.Itoa(depth)
			body.WriteString("(let ((" + q.names[t] + " " + q.application(n) + "))\n")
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

func (q *Query) application(n node) string {
	switch operands := q.names[n.a] + " " + q.names[n.b]; n.op {
	case opAnd:
		return "(and " + operands + ")"
	case opEq:
		return "(= " + operands + ")"
	default:
		return "(ite " + operands + " " + q.names[n.c] + ")"
	}
}

// used marks the terms that the assertions need, and counts how many values those could tell apart.
func (f *Formula) used() (used []bool, distinct int) {
	used = make([]bool, len(f.nodes))
	for _, t := range f.asserted {
		used[t] = true
	}
	for t, n := range slices.Backward(f.nodes) {
		if used[t] && n.op >= opNot {
			used[n.a] = true
			used[n.b] = true
			used[n.c] = true
		} else if used[t] && (n.op == opConstant || n.op == opVariable) {
			distinct++
		}
	}
	return used, distinct
}

// Chosen reads a Choice, or True or False, from the solver's answer.
func (q *Query) Chosen(answer smt.Result, choice Term) bool {
	return choice == True || answer.Bool(q.names[choice])
}

// Start reads the starting state from the solver's answer, leaving out the cells that do not matter.
func (q *Query) Start(answer smt.Result) map[lang.CellID]lang.Value {
	start := map[lang.CellID]lang.Value{}
	for id, t := range q.formula.start {
		switch n, ok := answer.Int(q.names[t]); {
		case !ok:
		case n < int64(len(q.constants)):
			start[id] = q.constants[n]
		default:
			start[id] = lang.Value(-n - 1)
		}
	}
	return start
}
