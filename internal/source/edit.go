// Package source holds what every stage says about text: spans, edits, patches and diagnostics.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// Span is a range of bytes, counted from 0. End is exclusive.
type Span struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// Len is the number of bytes in the span.
func (s Span) Len() int { return s.End - s.Start }

// Edit replaces a span by Text. An empty span inserts.
type Edit struct {
	Span
	Text string
}

// ErrOverlap reports edits that cannot both be made.
var ErrOverlap = errors.New("edits overlap")

// Splice returns text with the edits made. Insertions at one place keep their order.
func Splice(text []byte, edits []Edit) ([]byte, error) {
	sorted := slices.Clone(edits)
	slices.SortStableFunc(sorted, func(a, b Edit) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
	})
	out, done := make([]byte, 0, len(text)), 0
	for _, edit := range sorted {
		if edit.Start < 0 || edit.End < edit.Start || edit.End > len(text) {
			return nil, fmt.Errorf("edit of bytes %d to %d lies outside a text of %d bytes", edit.Start, edit.End, len(text))
		}
		if edit.Start < done {
			return nil, ErrOverlap
		}
		out = append(append(out, text[done:edit.Start]...), edit.Text...)
		done = edit.End
	}
	return append(out, text[done:]...), nil
}
