package hiera

import (
	"strings"

	"repair/synth/internal/edit/splice"
)

// style is the habits of a file.
type style struct {
	eol        string
	indent     int    // of a hash under its key
	listIndent int    // of a list under its key; may be 0
	quote      byte   // for a string that needs quotes
	quoteAll   bool   // even those that do not
	flowIndent string // one level of a flow collection that is spread over lines
}

// tally finds the commonest of its observations, or else the default.
type tally[T comparable] struct {
	best   T
	counts map[T]int
}

func newTally[T comparable](byDefault T) *tally[T] { return &tally[T]{byDefault, map[T]int{}} }

func (t *tally[T]) see(v T) {
	t.counts[v]++
	if t.counts[v] > t.counts[t.best] {
		t.best = v
	}
}

func (d *Document) observeStyle() style {
	indent := newTally(2)
	listIndent := newTally(2)
	quote := newTally(byte('\''))
	quoteAll := newTally(false)
	for _, n := range d.nodes {
		for _, it := range n.items {
			child := it.value
			if text, ok := child.value.(string); ok && child.Kind == kindScalar && child.block == nil {
				if q := d.quoteOf(child); q != 0 && (q == '\'' || !strings.ContainsAny(text, "'\n\t")) {
					quote.see(q)
				}
				if canBePlain(text, child.flow) {
					quoteAll.see(d.quoteOf(child) != 0)
				}
			}
			if it.key == nil || child.flow || len(child.items) == 0 {
				continue
			}
			if step := d.column(child.content) - d.column(it.start); child.Kind == kindSequence {
				listIndent.see(step)
			} else if step > 0 && step <= maxIndentIndicator {
				indent.see(step)
			}
		}
	}
	s := style{splice.LineEnding(d.text), indent.best, max(0, listIndent.best), quote.best, quoteAll.best, ""}
	if len(listIndent.counts) == 0 {
		s.listIndent = s.indent
	}
	s.flowIndent = spaces(s.indent)
	if d.flowRoot() && len(d.root.items) > 0 {
		if first := splice.IndentAt(d.text, d.root.items[0].start); first != "" {
			s.flowIndent = first
		}
	}
	return s
}

// quoteOf is the quote that a scalar is written in, or 0.
func (d *Document) quoteOf(n *node) byte {
	if first := d.byteAt(n.content); n.Kind == kindScalar && n.content < n.End && (first == '\'' || first == '"') {
		return first
	}
	return 0
}

// quoteAmong is the quote that all the string values or keys of a collection have, where that tells a habit.
func (d *Document) quoteAmong(n *node, part func(*item) *node) (quote byte, known bool) {
	count := 0
	for _, it := range n.items {
		member := part(it)
		text, ok := member.value.(string)
		if !ok || member.Kind != kindScalar || member.block != nil {
			continue
		}
		quote = d.quoteOf(member)
		if quote == 0 {
			return 0, true
		}
		count++
		known = known || count > 1 && n.Kind == kindSequence || canBePlain(text, n.flow)
	}
	return quote, known
}

func spaces(n int) string { return strings.Repeat(" ", n) }
