package render

import (
	"slices"
	"strings"

	"repair/engine/report"
)

// minTableWidth is the least in which two columns can be read.
const minTableWidth = 24

// columns is one row of a table. width is that of the whole table, where nothing wraps.
type columns struct {
	mark, left, right Span
	width             int
}

// witness draws the two orders of a fault side by side. Any other fault is told line by line.
func (t Theme) witness(story []string, picture *report.Picture) []Line {
	told := func(lines []string) []Line { return Paragraph(Plain, strings.Join(lines, "\n")) }
	if picture == nil {
		return told(story)
	}
	return slices.Concat(told(picture.Above), t.orders(picture), told(picture.Below))
}

func (t Theme) orders(p *report.Picture) []Line {
	blank := Plain.Of("  ")
	rows := []columns{{mark: blank, left: Strong.Of("Today's order"), right: Strong.Of("Another order")}}
	for i, step := range p.Steps {
		mark, role := blank, Plain
		if i < p.Parting {
			role = Faint
		} else if i == p.Parting {
			mark = Accent.Of(t.Glyphs().Pointer + " ")
		}
		rows = append(rows, columns{mark: mark, left: role.Of(step[0]), right: role.Of(step[1])})
	}
	end := func(side int) Span {
		if p.Failed[side] {
			return Bad.Of(t.Glyphs().Failed + " " + p.Ends[side])
		}
		return Good.Of(t.Glyphs().Step + " " + p.Ends[side])
	}
	rows = append(rows, columns{mark: blank, left: end(0), right: end(1)})
	var left, right int
	for _, row := range rows {
		left = max(left, t.Width(row.left))
		right = max(right, t.Width(row.right))
	}
	lines := make([]Line, len(rows))
	for i, row := range rows {
		row.width = t.Width(blank, t.divider()) + left + right
		lines[i] = Line{Spans: t.beside(row.mark, []Span{row.left}, left, []Span{row.right}), columns: &row}
	}
	return lines
}

func (t Theme) divider() Span { return Faint.Of(" " + t.Glyphs().Down + " ") }

func (t Theme) beside(mark Span, left []Span, width int, right []Span) []Span {
	gap, divider := Plain.Of(strings.Repeat(" ", max(width-t.Width(left...), 0))), t.divider()
	if t.Width(right...) == 0 {
		divider.Text = strings.TrimRight(divider.Text, " ")
	}
	return slices.Concat([]Span{mark}, left, []Span{gap, divider}, right)
}

// wrapColumns gives each column half of the room.
func (t Theme) wrapColumns(room int, line Line) (rows []Line) {
	c := line.columns
	half := (room - t.Width(c.mark, t.divider())) / 2
	wrap := func(text Span) []Line { return t.Wrap(half, Line{Spans: []Span{text}, Hang: []Span{Plain.Of("  ")}}) }
	left, right := wrap(c.left), wrap(c.right)
	for i, mark := 0, c.mark; i < max(len(left), len(right)); i, mark = i+1, Plain.Of("  ") {
		at := func(lines []Line) []Span {
			if i < len(lines) {
				return lines[i].Spans
			}
			return nil
		}
		rows = append(rows, Line{Spans: slices.Concat(line.Hang, t.beside(mark, at(left), half, at(right)))})
	}
	return rows
}
