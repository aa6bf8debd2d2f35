// Package render turns a report into lines for a terminal. The picker and the plain text share them.
//
// Spans hold users' text as it is. It is escaped where it becomes cells, so nothing can be drawn unescaped.
package render

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"

	"repair/internal/printable"
)

// Role is what a piece of text means. The theme gives it a look.
type Role uint8

// The roles.
const (
	Plain Role = iota
	Faint
	Strong
	Accent
	Heading
	Good
	Bad
	Doubt
	AddedMark
	RemovedMark
	Cursor
)

// Span is text with one role.
type Span struct {
	Text string
	Role Role
}

// Of makes a span.
func (r Role) Of(text string) Span { return Span{text, r} }

// Line is one line before wrapping.
type Line struct {
	Spans []Span
	// Hang starts each row after the first.
	Hang []Span
	// Exact lines break at the last cell and keep their blanks, where others break between words.
	Exact bool
	// Whole lines are left for the terminal to wrap when they are printed, so that they can be copied.
	Whole bool
	// columns is set for a row of two columns, which wrap each by itself where the table is too wide.
	columns *columns
}

// Join makes a line of spans.
func Join(spans ...Span) Line { return Line{Spans: spans} }

// Hanging makes a line whose later rows line up with the end of lead.
func Hanging(lead Span, spans ...Span) Line {
	return Line{Spans: append([]Span{lead}, spans...), Hang: []Span{Plain.Of(strings.Repeat(" ", ansi.StringWidth(lead.Text)))}}
}

// Paragraph makes a line of each line of text.
func Paragraph(role Role, text string) []Line {
	var lines []Line
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		body := strings.TrimLeft(line, " ")
		lines = append(lines, Hanging(Plain.Of(line[:len(line)-len(body)]), role.Of(body)))
	}
	return lines
}

// Indent moves lines to the right.
func Indent(by int, lines ...Line) []Line {
	blank := []Span{Plain.Of(strings.Repeat(" ", by))}
	indented := make([]Line, len(lines))
	for i, line := range lines {
		indented[i] = Line{
			Spans: slices.Concat(blank, line.Spans), Hang: slices.Concat(blank, line.Hang), Exact: line.Exact, columns: line.columns,
		}
	}
	return indented
}

// Sections puts a blank line between the sections that are not empty.
func Sections(sections ...[]Line) []Line {
	var lines []Line
	for _, section := range sections {
		if len(lines) > 0 && len(section) > 0 {
			lines = append(lines, Line{})
		}
		lines = append(lines, section...)
	}
	return lines
}

// cell is one character as the terminal draws it. The second half of a wide one is the zero cell.
type cell struct {
	text string
	role Role
}

func (t Theme) cells(spans []Span) []cell {
	var cells []cell
	for _, span := range spans {
		text := printable.Line(span.Text)
		if t.ASCII {
			text = printable.ASCII(text)
		}
		for text != "" {
			cluster, width := text[:1], 1
			if text[0] >= utf8.RuneSelf || len(text) > 1 && text[1] >= utf8.RuneSelf {
				cluster, width = ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
			}
			text = text[len(cluster):]
			if r, size := utf8.DecodeRuneInString(cluster); !drawable(r, size == len(cluster), cluster, width) {
				text = printable.ASCII(cluster) + text
				continue
			}
			cells = append(cells, cell{cluster, span.Role})
			if width == 2 {
				cells = append(cells, cell{})
			}
		}
	}
	return cells
}

// drawable is whether every terminal gives a cluster the same one or two cells, whatever stands beside it.
func drawable(first rune, alone bool, cluster string, width int) bool {
	if first < utf8.RuneSelf && alone {
		return true
	}
	return (width == 1 || width == 2) && ansi.StringWidthWc(cluster) == width && ansi.StringWidth("x"+cluster+cluster+"x") == 2*width+2
}

func spansOf(cells []cell) []Span {
	var spans []Span
	for start := 0; start < len(cells); {
		var text strings.Builder
		end := start
		for ; end < len(cells) && (cells[end].role == cells[start].role || cells[end].text == ""); end++ {
			text.WriteString(cells[end].text)
		}
		spans = append(spans, Span{text.String(), cells[start].role})
		start = end
	}
	return spans
}

// Width is the number of cells that the spans take.
func (t Theme) Width(spans ...Span) int { return len(t.cells(spans)) }

// head returns at most n cells, without half a character.
func head(cells []cell, n int) []cell {
	n = max(min(n, len(cells)), 0)
	if n > 0 && n < len(cells) && cells[n].text == "" {
		n--
	}
	return cells[:n:n]
}

// Cut fits spans into width cells by dropping their end.
func (t Theme) Cut(width int, spans ...Span) []Span { return t.elide(width, 0, spans) }

var namespace = regexp.MustCompile(`[A-Za-z]\w*::`)

// Shorten fits spans into width cells by dropping their middle:
// first the directories of paths and the namespaces of Puppet's names, then whatever it takes.
func (t Theme) Shorten(width int, spans ...Span) []Span {
	spans = slices.Clone(spans)
	gap := t.Glyphs().Ellipsis + "/"
	for i := range spans {
		words := strings.Split(spans[i].Text, " ")
		for w := len(words) - 1; w >= 0; w-- {
			// A path from the root keeps its first directory, which says most about where it is.
			kept := 2 * strings.Count(words[w][:min(len(words[w]), 1)], "/")
			directories := strings.SplitAfter(strings.TrimSuffix(words[w], "/"), "/")
			for from := kept + 1; from < len(directories) && t.Width(spans...) > width; from++ {
				words[w] = strings.Join(directories[:kept], "") + gap + strings.Join(directories[from:], "") +
					words[w][len(strings.TrimSuffix(words[w], "/")):]
				spans[i].Text = strings.Join(words, " ")
			}
		}
	}
	for i := range spans {
		for t.Width(spans...) > width && namespace.MatchString(spans[i].Text) {
			at := namespace.FindStringIndex(spans[i].Text)
			spans[i].Text = strings.TrimSuffix(spans[i].Text[:at[0]], t.Glyphs().Ellipsis) + t.Glyphs().Ellipsis + spans[i].Text[at[1]:]
		}
	}
	// A phrase that lacks its middle can read as another, so it loses its end.
	if len(spans) == 1 && strings.Count(spans[0].Text, " ") > 2 {
		// The place that it ends on tells it from others.
		at := strings.LastIndex(spans[0].Text, " in ")
		if place := spans[0].Role.Of(spans[0].Text[max(at, 0):]); at > 0 && t.Width(place) < width/2 {
			return append(t.Cut(width-t.Width(place), spans[0].Role.Of(spans[0].Text[:at])), place)
		}
		return t.Cut(width, spans...)
	}
	return t.elide(width, width/2, spans)
}

// Fit wraps a phrase into at most that many rows, and shortens it as far as that takes.
func (t Theme) Fit(width, rows int, phrase Span) []Line {
	for room := width * rows; rows > 1 && room > width; room-- {
		if wrapped := t.Wrap(width, Join(t.Shorten(room, phrase)...)); len(wrapped) <= rows {
			return wrapped
		}
	}
	return []Line{Join(t.Shorten(width, phrase)...)}
}

func (t Theme) elide(width, keepEnd int, spans []Span) []Span {
	cells := t.cells(spans)
	mark := t.cells([]Span{Faint.Of(t.Glyphs().Ellipsis)})
	if len(cells) <= width || width <= 2*len(mark) {
		return spansOf(head(cells, width))
	}
	tail := cells[len(cells)-keepEnd:]
	if len(tail) > 0 && tail[0].text == "" {
		tail = tail[1:]
	}
	return spansOf(slices.Concat(head(cells, width-len(mark)-len(tail)), mark, tail))
}

// Wrap breaks lines into rows of at most width cells. A width of 0 breaks nothing.
func (t Theme) Wrap(width int, lines ...Line) []Line {
	if width <= 0 {
		return lines
	}
	width = max(width, 4)
	var rows []Line
	for _, line := range lines {
		rest, hang := t.cells(line.Spans), t.cells(line.Hang)
		if line.columns != nil && len(hang)+line.columns.width > width && width-len(hang) >= minTableWidth {
			rows = append(rows, t.wrapColumns(width-len(hang), line)...)
			continue
		}
		if len(hang) > width/2 {
			hang = nil
		}
		for lead := []cell(nil); ; lead = hang {
			row := head(rest, width-len(lead))
			if len(row) < len(rest) && !line.Exact {
				row = rest[:wordBreak(rest, len(row), len(hang)-len(lead))]
			}
			rows = append(rows, Line{Spans: spansOf(slices.Concat(lead, row))})
			rest = rest[len(row):]
			for !line.Exact && len(rest) > 0 && rest[0].text == " " {
				rest = rest[1:]
			}
			if len(rest) == 0 {
				break
			}
		}
	}
	return rows
}

// wordBreak finds the last blank after the first skip cells and up to limit, or else returns limit.
func wordBreak(cells []cell, limit, skip int) int {
	for at := limit; at > skip; at-- {
		if cells[at].text == " " {
			return at
		}
	}
	return limit
}
