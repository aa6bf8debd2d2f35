// Package textdiff compares two texts for people to read: hunks, line numbers and the tokens that differ.
package textdiff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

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

// File is the difference between two versions of one file.
type File struct {
	Path             string
	Created, Deleted bool
	// Note stands in for hunks, as with binary content.
	Note  string
	Hunks []Hunk
}

const (
	contextLines = 3
	largestText  = 4 << 20
)

// Compare diffs two texts; nil stands for no file. mask, if not nil, hides the secrets of a whole text.
func Compare(path string, before, after []byte, mask func(string) string) File {
	file := File{Path: path, Created: before == nil && after != nil, Deleted: after == nil && before != nil}
	switch {
	case bytes.Equal(before, after):
		return file
	case bytes.IndexByte(before, 0) >= 0 || bytes.IndexByte(after, 0) >= 0:
		file.Note = fmt.Sprintf("binary content: %d bytes, was %d", len(after), len(before))
		return file
	case max(len(before), len(after)) > largestText:
		file.Note = fmt.Sprintf("too large to show: %d bytes, was %d", len(after), len(before))
		return file
	}
	lines := maskedLines(string(before), string(after), mask)
	if file.Hunks = Hunks(lines); len(file.Hunks) == 0 {
		file.Note = "only a secret differs"
	}
	for _, hunk := range file.Hunks {
		emphasise(hunk)
	}
	return file
}

// maskedLines aligns the real texts where it can, so that a changed secret still shows as a changed line.
func maskedLines(before, after string, mask func(string) string) []Line {
	if mask == nil {
		return Align(before, after)
	}
	shownBefore, shownAfter := mask(before), mask(after)
	oldLines, newLines := split(shownBefore), split(shownAfter)
	if len(oldLines) != len(split(before)) || len(newLines) != len(split(after)) {
		return Align(shownBefore, shownAfter)
	}
	lines := Align(before, after)
	for i, line := range lines {
		if line.Op == Added {
			lines[i].Text = strings.TrimSuffix(newLines[line.New-1], "\n")
		} else {
			lines[i].Text = strings.TrimSuffix(oldLines[line.Old-1], "\n")
		}
	}
	return lines
}

func split(text string) []string { return slices.Collect(strings.Lines(text)) }

// Align returns every line of both texts, in the order of a unified diff.
func Align(before, after string) []Line {
	var lines []Line
	oldNumber, newNumber, done := 0, 0, 0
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
	for _, edit := range udiff.Lines(before, after) {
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
		for ; alone && end < len(lines) && lines[end].Op == Same && lines[end].Text == lines[start].Text && !lines[end].NoNewline; start, end = start+1, end+1 {
			first, next := &lines[start], &lines[end]
			if first.Op, next.Op = Same, op; op == Added {
				first.Old, next.Old = next.Old, 0
			} else {
				first.New, next.New = next.New, 0
			}
		}
		start = end
	}
}

// Hunks keeps the changed lines and their context.
func Hunks(lines []Line) []Hunk { return around(lines, contextLines) }

func around(lines []Line, context int) []Hunk {
	var hunks []Hunk
	for _, part := range parts(lines, context, func(Line) bool { return false }) {
		hunks = append(hunks, slices.Clone(lines[part.Start:part.End]))
	}
	return hunks
}

// parts returns the ranges of lines that are changed or near a change. Context stops short of a line that shun reports.
func parts(lines []Line, context int, shun func(Line) bool) []source.Span {
	keep := make([]bool, len(lines))
	for i, line := range lines {
		if line.Op == Same {
			continue
		}
		keep[i] = true
		for _, step := range []int{-1, 1} {
			for n, at := 1, i+step; n <= context && at >= 0 && at < len(lines) && lines[at].Op == Same && !shun(lines[at]); n, at = n+1, at+step {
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
				if count++; count == 1 {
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

// String is the file's note, or its hunks.
func (f File) String() string {
	var out strings.Builder
	if f.Note != "" {
		out.WriteString(f.Note + "\n")
	}
	for _, hunk := range f.Hunks {
		out.WriteString(hunk.String())
	}
	return out.String()
}

// MarshalJSON writes the file as its text.
func (f File) MarshalJSON() ([]byte, error) { return json.Marshal(f.String()) }

// Size counts the lines added and removed.
func (f File) Size() (added, removed int) {
	for _, hunk := range f.Hunks {
		for _, line := range hunk {
			switch line.Op {
			case Added:
				added++
			case Removed:
				removed++
			}
		}
	}
	return added, removed
}

// Tight returns the file with one line of context around each change.
func (f File) Tight() File {
	var hunks []Hunk
	for _, hunk := range f.Hunks {
		hunks = append(hunks, around(hunk, 1)...)
	}
	f.Hunks = hunks
	return f
}
