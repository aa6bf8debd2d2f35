package diff

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/source"
)

// Op is the sign before a line of a unified diff.
type Op byte

// The signs.
const (
	Same    Op = ' '
	Removed Op = '-'
	Added   Op = '+'
)

// Line is one line of a hunk.
type Line struct {
	Op Op
	// Old and New count from 1. Each is 0 where that side lacks the line.
	Old, New int
	// Text has no final "\n".
	Text      string
	NoNewline bool
	// Marks are the parts of Text that differ from the line that it replaces, or that replaces it.
	Marks []source.Span
}

// Hunk is a run of changed lines with their context.
type Hunk []Line

const contextLines = 3

// Align returns every line of both texts, in the order of a unified diff.
func Align(before, after string) []Line {
	var lines []Line
	oldNumber := 0
	newNumber := 0
	done := 0
	emit := func(op Op, text string) {
		for raw := range strings.Lines(text) {
			content, ended := strings.CutSuffix(raw, "\n")
			line := Line{Op: op, Text: content, NoNewline: !ended}
			if op != Added {
				oldNumber++
				line.Old = oldNumber
			}
			if op != Removed {
				newNumber++
				line.New = newNumber
			}
			lines = append(lines, line)
		}
	}
	for _, edit := range source.LineEdits(before, after) {
		emit(Same, before[done:edit.Start])
		emit(Removed, before[edit.Start:edit.End])
		emit(Added, edit.New)
		done = edit.End
	}
	emit(Same, before[done:])
	slide(lines)
	return lines
}

// slide moves each block of added or of removed lines down as far as it can go, as git does,
// so that a new resource does not start with the closing brace of the one before.
func slide(lines []Line) {
	for start := 0; start < len(lines); {
		op, end := lines[start].Op, start+1
		for end < len(lines) && lines[end].Op == op {
			end++
		}
		alone := op != Same && (start == 0 || lines[start-1].Op == Same)
		for alone && end < len(lines) && lines[end].Op == Same && lines[end].Text == lines[start].Text && !lines[end].NoNewline {
			first, next := &lines[start], &lines[end]
			first.Op = Same
			next.Op = op
			if op == Added {
				first.Old, next.Old = next.Old, first.Old
			} else {
				first.New, next.New = next.New, first.New
			}
			start++
			end++
		}
		start = end
	}
}

// Hunks keeps the changed lines and their context.
func Hunks(lines []Line) []Hunk { return Around(lines, contextLines) }

// Around keeps the changed lines, and so many on either side.
func Around(lines []Line, context int) []Hunk {
	var hunks []Hunk
	for _, part := range parts(lines, context, func(Line) bool { return false }) {
		hunks = append(hunks, slices.Clone(lines[part.Start:part.End]))
	}
	return hunks
}

// parts returns the ranges of lines that are changed or near a change. Context stops short of a line that isSecret reports.
func parts(lines []Line, context int, isSecret func(Line) bool) []source.Span {
	keep := make([]bool, len(lines))
	for i, line := range lines {
		if line.Op == Same {
			continue
		}
		keep[i] = true
		for _, step := range []int{-1, 1} {
			for n := 1; n <= context; n++ {
				at := i + n*step
				if at < 0 || at >= len(lines) || lines[at].Op != Same || isSecret(lines[at]) {
					break
				}
				keep[at] = true
			}
		}
	}
	var found []source.Span
	for i := range lines {
		if keep[i] && (i == 0 || !keep[i-1]) {
			found = append(found, source.Span{Start: i})
		}
		if keep[i] {
			found[len(found)-1].End = i + 1
		}
	}
	return found
}

// Header is the hunk's "@@" line.
func (h Hunk) Header() string {
	side := func(number func(Line) int) string {
		first, count := 0, 0
		for _, line := range h {
			if number(line) > 0 {
				count++
				if count == 1 {
					first = number(line)
				}
			}
		}
		return fmt.Sprintf("%d,%d", first, count)
	}
	return fmt.Sprintf("@@ -%s +%s @@", side(func(l Line) int { return l.Old }), side(func(l Line) int { return l.New }))
}

// String is the hunk as a unified diff has it.
func (h Hunk) String() string {
	var out strings.Builder
	out.WriteString(h.Header() + "\n")
	for _, line := range h {
		out.WriteString(string(rune(line.Op)) + line.Text + "\n")
		if line.NoNewline {
			out.WriteString("\\ No newline at end of file\n")
		}
	}
	return out.String()
}
