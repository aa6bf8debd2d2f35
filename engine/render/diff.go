package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"repair/engine/report"
	"repair/internal/diff"
	"repair/internal/source"
)

const tabWidth = 4

// Patch shows each file under its name.
func (t Theme) Patch(files []report.FileDiff) []Line {
	var sections [][]Line
	for _, file := range files {
		title := Join(Heading.Of(file.Path))
		switch {
		case file.Created:
			title.Spans = append(title.Spans, Faint.Of("  new file"))
		case file.Deleted:
			title.Spans = append(title.Spans, Faint.Of("  deleted"))
		}
		sections = append(sections, append([]Line{title}, t.Hunks(file)...))
	}
	return Sections(sections...)
}

// Size shows how many lines are added and removed.
func Size(added, removed int) []Span {
	return []Span{Good.Of(fmt.Sprintf("+%d", added)), Plain.Of(" "), Bad.Of(fmt.Sprintf("-%d", removed))}
}

// Hunks shows a file's changed lines with their old and new numbers.
func (t Theme) Hunks(file report.FileDiff) []Line {
	lines, digits := Paragraph(Faint, file.Note), 2
	for _, hunk := range file.Hunks {
		for _, line := range hunk {
			digits = max(digits, len(strconv.Itoa(max(line.Old, line.New))))
		}
	}
	number := func(n int) string {
		if n == 0 {
			return strings.Repeat(" ", digits+1)
		}
		return fmt.Sprintf("%*d ", digits, n)
	}
	gutter, glyphs := number(0)+number(0), t.Glyphs()
	for i, hunk := range file.Hunks {
		if i > 0 {
			lines = append(lines, Join(Faint.Of(gutter+glyphs.Gap)))
		}
		for _, line := range hunk {
			role, mark := roles(line.Op)
			lead := []Span{Faint.Of(number(line.Old) + number(line.New) + glyphs.Down), role.Of(string(rune(line.Op)) + " ")}
			lines = append(lines, Line{
				Spans: append(lead, t.code(line, role, mark)...),
				Hang:  []Span{Faint.Of(gutter + glyphs.Down), role.Of(glyphs.Wrapped + " ")},
				Exact: true,
			})
			if line.NoNewline {
				lines = append(lines, Join(Faint.Of(gutter+glyphs.Down+"  (no newline at the end)")))
			}
		}
	}
	return lines
}

func roles(op diff.Op) (role, mark Role) {
	switch op {
	case diff.Added:
		return Good, AddedMark
	case diff.Removed:
		return Bad, RemovedMark
	default:
		return Plain, Plain
	}
}

// code emphasises the changed tokens, expands tabs, and shows the blanks that end a changed line.
func (t Theme) code(line diff.Line, role, mark Role) []Span {
	body := strings.TrimSuffix(line.Text, "\r")
	trailing := len(body)
	if line.Op != diff.Same {
		trailing = len(strings.TrimRight(body, " \t"))
	}
	cuts := []int{0, trailing, len(body), len(line.Text)}
	for _, span := range line.Marks {
		cuts = append(cuts, span.Start, span.End)
	}
	slices.Sort(cuts)
	cuts = slices.Compact(cuts)
	var spans []Span
	column := 0
	for i, start := range cuts[:len(cuts)-1] {
		text := line.Text[start:cuts[i+1]]
		look := role
		tab := " "
		switch {
		case slices.ContainsFunc(line.Marks, func(m source.Span) bool { return m.Start <= start && start < m.End }):
			look = mark
			tab = t.Glyphs().Tab
		case start >= trailing:
			look = Faint
			tab = t.Glyphs().Tab
		}
		if start >= trailing {
			text = strings.ReplaceAll(text, " ", t.Glyphs().Blank)
		}
		for n, piece := range strings.Split(text, "\t") {
			if n > 0 {
				piece = tab + strings.Repeat(" ", tabWidth-1-column%tabWidth) + piece
			}
			spans = append(spans, look.Of(piece))
			column += t.Width(look.Of(piece))
		}
	}
	return spans
}
