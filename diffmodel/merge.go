package diffmodel

import (
	"slices"
	"strings"

	"repair/internal/diff"
)

// mergeFix makes the hot-fix in the code's text. Where both changed a line, the hot-fix wins.
func mergeFix(before, fixed, compiled string) string {
	lines, fixedLines := diff.Lines(before), diff.Lines(fixed)
	if merged, ok := diff.Merge(lines, fixedLines, diff.Lines(compiled)); ok {
		return strings.Join(merged, "")
	}
	ofFix := diff.Between(lines, fixedLines)
	edits := slices.Clone(ofFix)
	for _, hunk := range diff.Between(lines, diff.Lines(compiled)) {
		edits = append(edits, slices.DeleteFunc(byLine(lines, hunk), func(edit diff.Replacement) bool { return overruled(edit, ofFix) })...)
	}
	slices.SortStableFunc(edits, func(a, b diff.Replacement) int { return slices.Compare([]int{a.From, a.To}, []int{b.From, b.To}) })
	return strings.Join(replaced(lines, edits), "")
}

// byLine splits a hunk into edits that each add, remove or replace one line.
func byLine(lines []string, hunk diff.Replacement) (edits []diff.Replacement) {
	old, next := hunk.From, 0
	advanceTo := func(oldEnd, newEnd int) {
		for ; old < oldEnd; old++ {
			edits = append(edits, diff.Replacement{From: old, To: old + 1})
		}
		for ; next < newEnd; next++ {
			edits = append(edits, diff.Replacement{From: old, To: old, New: hunk.New[next : next+1]})
		}
	}
	for _, pair := range diff.PairAll(lines[hunk.From:hunk.To], hunk.New) {
		advanceTo(hunk.From+pair.Old, pair.New)
		edits = append(edits, diff.Replacement{From: old, To: old + 1, New: hunk.New[next : next+1]})
		old++
		next++
	}
	advanceTo(hunk.To, len(hunk.New))
	return edits
}

// overruled reports whether the hot-fix has changed the line of a one-line edit, or has added that line itself.
func overruled(edit diff.Replacement, ofFix []diff.Replacement) bool {
	return slices.ContainsFunc(ofFix, func(hunk diff.Replacement) bool {
		addsIt := edit.From == edit.To && touches(edit, hunk) && slices.Contains(hunk.New, edit.New[0])
		return addsIt || edit.From < hunk.To && hunk.From < edit.To
	})
}

// touches reports whether two replacements share a line, or one adds lines at the edge of the other.
func touches(a, b diff.Replacement) bool {
	if a.From == a.To {
		return b.From <= a.From && a.From <= b.To
	}
	return a.From < b.To && b.From < a.To
}

// replaced applies edits that are in order and do not overlap.
func replaced(lines []string, edits []diff.Replacement) (result []string) {
	done := 0
	for _, edit := range edits {
		result = append(result, lines[done:edit.From]...)
		result = append(result, edit.New...)
		done = edit.To
	}
	return append(result, lines[done:]...)
}
