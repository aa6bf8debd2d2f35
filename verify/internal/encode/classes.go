package encode

import (
	"fmt"
	"math/bits"

	"repair/verify/internal/graph"
	"repair/verify/internal/lang"
)

// class is a set of terms that are compared with each other, and with no others.
// It takes only the bits that tell its own values apart, and the solver's work grows with those.
type class struct {
	constants []lang.Value
	numbers   map[lang.Value]int
	variables int
}

func (c *class) add(v lang.Value) {
	if _, known := c.numbers[v]; !known {
		c.numbers[v] = len(c.constants)
		c.constants = append(c.constants, v)
	}
}

// width leaves each variable room for a value of its own.
func (c *class) width() int { return max(1, bits.Len(uint(len(c.constants)+c.variables-1))) }

func (c *class) spell(v lang.Value) string { return fmt.Sprintf("#b%0*b", c.width(), c.numbers[v]) }

// value reads a number that the solver has picked.
func (c *class) value(number int64) lang.Value {
	if number < int64(len(c.constants)) {
		return c.constants[number]
	}
	return lang.Value(-number - 1)
}

// values lists the operands of a term that are values, as opposed to truths.
func (n node) values() []Term {
	switch n.op {
	case opEq:
		return []Term{n.a, n.b}
	case opIf:
		return []Term{n.b, n.c}
	default:
		return nil
	}
}

// classes gives each used variable its class, and each comparison and choice that of its operands.
func (f *Formula) classes(used []bool) []*class {
	sets := graph.NewPartition(len(f.nodes))
	for t, n := range f.nodes {
		for _, operand := range n.values() {
			if used[t] && f.nodes[operand].op != opConstant {
				sets.Join(t, int(operand))
			}
		}
	}
	classes := make([]*class, len(f.nodes))
	for t, n := range f.nodes {
		if !used[t] || n.op != opVariable && n.values() == nil {
			continue
		}
		first := sets.Leader(t)
		if classes[first] == nil {
			classes[first] = &class{numbers: map[lang.Value]int{}}
		}
		classes[t] = classes[first]
		if n.op == opVariable {
			classes[t].variables++
		}
		for _, operand := range n.values() {
			if constant := f.nodes[operand]; constant.op == opConstant {
				classes[t].add(lang.Value(constant.a))
			}
		}
	}
	return classes
}
