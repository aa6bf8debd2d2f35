// Package diff compares texts by lines and by words.
package diff

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/source"
)

// Replacement replaces the items From up to To of one sequence by New.
type Replacement struct {
	From, To int
	New      []string
}

// Lines splits a text after each newline.
func Lines(text string) []string { return slices.Collect(strings.Lines(text)) }

var token = regexp.MustCompile(`(?s)[\pL_]+|\pN+|[ \t]+|.`)

// Tokens splits a text into words, numbers, runs of blanks and single other characters.
func Tokens(text string) []string { return token.FindAllString(text, -1) }

// Between returns the replacements that turn a into b, in order and not touching each other.
func Between(a, b []string) []Replacement {
	var replacements []Replacement
	for _, d := range source.DiffLines(a, b) {
		if last := len(replacements) - 1; last >= 0 && replacements[last].To == d.Start {
			replacements[last].To = d.End
			replacements[last].New = slices.Concat(replacements[last].New, b[d.ReplStart:d.ReplEnd])
		} else {
			replacements = append(replacements, Replacement{From: d.Start, To: d.End, New: b[d.ReplStart:d.ReplEnd]})
		}
	}
	return replacements
}

// Merge makes in other the changes that turn base into changed. It fails where both replace the same item.
func Merge(base, changed, other []string) ([]string, bool) {
	all := slices.Concat(Between(base, other), Between(base, changed))
	slices.SortStableFunc(all, func(a, b Replacement) int { return slices.Compare([]int{a.From, a.To}, []int{b.From, b.To}) })
	var merged []string
	done := 0
	for i, h := range all {
		if i > 0 && h.From == all[i-1].From && h.To == all[i-1].To && slices.Equal(h.New, all[i-1].New) {
			continue
		}
		if h.From < done {
			return nil, false
		}
		merged = append(append(merged, base[done:h.From]...), h.New...)
		done = h.To
	}
	return append(merged, base[done:]...), true
}

// Within returns what a[from:to] has to become for a to turn into b, if changing nothing else will do.
func Within(a, b string, from, to int) (string, bool) {
	rest := len(a) - to
	if from+rest > len(b) || a[:from] != b[:from] || a[to:] != b[len(b)-rest:] {
		return "", false
	}
	return b[from : len(b)-rest], true
}

// Edits turns replacements over the pieces of a text into edits of its bytes.
func Edits(pieces []string, replacements []Replacement) []source.Edit {
	starts := offsets(pieces)
	edits := make([]source.Edit, len(replacements))
	for i, h := range replacements {
		edits[i] = source.Edit{Span: source.Span{Start: starts[h.From], End: starts[h.To]}, Text: strings.Join(h.New, "")}
	}
	return edits
}

// offsets returns where each piece of a text starts, and where the last ends.
func offsets(pieces []string) []int {
	starts := make([]int, len(pieces)+1)
	for i, piece := range pieces {
		starts[i+1] = starts[i] + len(piece)
	}
	return starts
}

// Narrowest returns edits that turn a into b: whole lines where lines come or go, and else the tokens that differ.
func Narrowest(a, b string) []source.Edit {
	lines := Lines(a)
	var edits []source.Edit
	for _, edit := range Edits(lines, Between(lines, Lines(b))) {
		if edit.Len() == 0 || edit.Text == "" {
			edits = append(edits, edit)
			continue
		}
		tokens := Tokens(a[edit.Start:edit.End])
		for _, inner := range Edits(tokens, Between(tokens, Tokens(edit.Text))) {
			inner.Start += edit.Start
			inner.End += edit.Start
			edits = append(edits, inner)
		}
	}
	return edits
}

// Changed returns the lines that only a has, and those that only b has, by position.
func Changed(a, b string) (removed, added []string) {
	lines := Lines(a)
	for _, h := range Between(lines, Lines(b)) {
		removed = append(removed, lines[h.From:h.To]...)
		added = append(added, h.New...)
	}
	return removed, added
}

// Distance counts the tokens to remove and add in order to turn a into b.
func Distance(a, b string) int {
	lines, distance := Lines(a), 0
	for _, h := range Between(lines, Lines(b)) {
		distance += tokenDistance(strings.Join(lines[h.From:h.To], ""), strings.Join(h.New, ""))
	}
	return distance
}

func tokenDistance(a, b string) int {
	distance := 0
	for _, h := range Between(Tokens(a), Tokens(b)) {
		distance += h.To - h.From + len(h.New)
	}
	return distance
}

// Similarity is the share of their tokens that two lines have in common, from 0 to 1.
func Similarity(a, b string) float64 {
	a = strings.TrimSpace(a)
	b = strings.TrimSpace(b)
	total := len(Tokens(a)) + len(Tokens(b))
	if total == 0 {
		return 1
	}
	return 1 - float64(tokenDistance(a, b))/float64(total)
}
