// Package encode turns runs of programs into SMT-LIB formulas over their starting state.
package encode

import "repair/verify/internal/lang"

// Term is a truth or a value within one Formula. Equal terms are the same Term.
type Term int32

// The two truths.
const (
	False Term = iota
	True
)

type operator uint8

const (
	opTruth operator = iota
	opChoice
	opVariable
	opConstant
	opNot
	opAnd
	opEq
	opIf
)

type node struct {
	op      operator
	a, b, c Term
}

func (f *Formula) intern(n node) Term {
	t, ok := f.interned[n]
	if !ok {
		t = Term(len(f.nodes))
		f.nodes = append(f.nodes, n)
		f.interned[n] = t
	}
	return t
}

func (f *Formula) constant(v lang.Value) Term { return f.intern(node{op: opConstant, a: Term(v)}) }

// Choice is a new truth that the solver picks.
func (f *Formula) Choice() Term { return f.intern(node{op: opChoice, a: Term(len(f.nodes))}) }

// Not negates.
func (f *Formula) Not(t Term) Term {
	switch n := f.nodes[t]; n.op {
	case opTruth:
		return True - t
	case opNot:
		return n.a
	default:
		return f.intern(node{op: opNot, a: t})
	}
}

// And is true if both are.
func (f *Formula) And(a, b Term) Term {
	a, b = min(a, b), max(a, b)
	switch n := f.nodes[b]; {
	case a == False || n.op == opNot && n.a == a:
		return False
	case a == True || a == b:
		return b
	}
	return f.intern(node{op: opAnd, a: a, b: b})
}

// Or is true if either is.
func (f *Formula) Or(a, b Term) Term { return f.Not(f.And(f.Not(a), f.Not(b))) }

// Implies is true unless a is and b is not.
func (f *Formula) Implies(a, b Term) Term { return f.Or(f.Not(a), b) }

func (f *Formula) choose(condition, yes, no Term) Term {
	switch {
	case condition == True || yes == no:
		return yes
	case condition == False:
		return no
	}
	return f.intern(node{op: opIf, a: condition, b: yes, c: no})
}

// eq takes a comparison with a constant down to the variables, which leaves most formulas purely Boolean.
func (f *Formula) eq(a, b Term) Term {
	if a == b {
		return True
	}
	if f.nodes[a].op == opConstant || f.nodes[b].op != opConstant && a > b {
		a, b = b, a
	}
	n, key := f.nodes[a], node{op: opEq, a: a, b: b}
	if n.op == opConstant {
		return False
	}
	if n.op != opIf || f.nodes[b].op != opConstant {
		return f.intern(key)
	}
	t, ok := f.interned[key]
	if !ok {
		yes, no := f.eq(n.b, b), f.eq(n.c, b)
		t = yes
		if yes != no {
			t = f.Or(f.And(n.a, yes), f.And(f.Not(n.a), no))
		}
		f.interned[key] = t
	}
	return t
}
