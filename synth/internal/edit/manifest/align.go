package manifest

import (
	"slices"
	"strings"

	"repair/internal/diff"
)

// row is an item of a list, cut where neighbouring lines align: name | => value, or type | $name | = default.
type row struct {
	cells []string
	pads  []string // the space before each cell
	fresh bool
}

func freshRow(cells ...string) row {
	r := row{cells: cells, pads: make([]string, len(cells)), fresh: true}
	for c := 1; c < len(cells); c++ {
		if cells[c-1] != "" {
			r.pads[c] = " "
		}
	}
	return r
}

func (r row) String() string { return r.before(len(r.cells)) }

// before is the text that precedes the padding of cell c.
func (r row) before(c int) string {
	var text strings.Builder
	for i, cell := range r.cells[:c] {
		text.WriteString(r.pads[i] + cell)
	}
	return text.String()
}

// alignsAt reports whether cell c is there and follows something on its line.
func (r row) alignsAt(c int) bool {
	return c < len(r.cells) && r.before(c) != "" && !strings.Contains(r.before(c), "\n") && strings.Trim(r.pads[c], " \t") == ""
}

const tabWidth = 8

// column is how the rows of a list place one of their cells.
type column struct {
	at      int  // the commonest position
	aligned bool // every row has it there
	telling bool // the rows differ enough to show whether that is on purpose
	padded  bool // some row has more than one space
	tight   bool // some row has just one
	tabs    bool
}

func measureColumn(rows []row, c int) column {
	col := column{aligned: true}
	widths, positions := map[int]bool{}, map[int]int{}
	for _, r := range rows {
		if !r.alignsAt(c) {
			continue
		}
		at := width(r.before(c))
		widths[at] = true
		for _, space := range r.pads[c] {
			at++
			if space == '\t' {
				at = (at + tabWidth - 1) / tabWidth * tabWidth
				col.tabs = true
			}
		}
		positions[at]++
		if positions[at] >= positions[col.at] {
			col.at = at
		}
		col.padded = col.padded || len(r.pads[c]) > 1
		col.tight = col.tight || r.pads[c] == " "
	}
	col.aligned = len(positions) <= 1
	col.telling = len(widths) > 1 || col.padded
	return col
}

// align pads the rows of a list that has one on each line, as the old rows were padded.
// byDefault decides where those do not tell.
func align(old, rows []row, byDefault bool) {
	for c := 1; c <= 2; c++ {
		col := measureColumn(old, c)
		widest := 0
		for _, r := range rows {
			if r.alignsAt(c) {
				widest = max(widest, width(r.before(c)))
			}
		}
		all := col.aligned && !col.tabs && (col.telling || byDefault)
		if all && (col.tight || col.at <= widest) {
			col.at = widest + 1
		}
		for i, r := range rows {
			if !r.alignsAt(c) {
				continue
			}
			switch room := col.at - width(r.before(c)); {
			case col.tabs && r.fresh:
				rows[i] = r.padded(c, strings.Repeat("\t", max(1, (room+tabWidth-1)/tabWidth)))
			case all, r.fresh && col.padded:
				rows[i] = r.padded(c, strings.Repeat(" ", max(1, room)))
			}
		}
	}
}

// padded returns the row with another pad. Lines that hang under the value move along with it.
func (r row) padded(c int, pad string) row {
	shift := len(pad) - len(r.pads[c])
	hang := width(r.before(c)) + len(r.pads[c])
	r.pads = slices.Clone(r.pads)
	r.cells = slices.Clone(r.cells)
	r.pads[c] = pad
	last := len(r.cells) - 1
	lines := diff.Lines(r.cells[last])
	if len(lines) < 2 || shift == 0 || r.fresh || strings.ContainsAny(lastByte(strings.TrimSpace(lines[0])), "[{(") {
		return r
	}
	for i, line := range lines[1:] {
		if !strings.HasPrefix(line, strings.Repeat(" ", hang+len("=> "))) {
			return r
		}
		lines[i+1] = strings.Repeat(" ", max(0, shift)) + line[max(0, -shift):]
	}
	r.cells[last] = strings.Join(lines, "")
	return r
}

func lastByte(text string) string { return text[max(0, len(text)-1):] }

func rowTexts(rows []row) []string {
	texts := make([]string, len(rows))
	for i, r := range rows {
		texts[i] = r.String()
	}
	return texts
}
