package render

import (
	"slices"
	"strings"
)

// Canvas is a screenful of cells. What is put outside it is dropped, so a frame always fits.
type Canvas struct {
	theme Theme
	rows  [][]cell
}

// NewCanvas returns a blank screen.
func (t Theme) NewCanvas(width, height int) *Canvas {
	canvas := &Canvas{theme: t, rows: make([][]cell, max(height, 0))}
	for y := range canvas.rows {
		canvas.rows[y] = slices.Repeat([]cell{{text: " "}}, max(width, 0))
	}
	return canvas
}

// Put draws spans from column x of row y on.
func (c *Canvas) Put(x, y int, spans ...Span) {
	if y < 0 || y >= len(c.rows) || x < 0 || x >= len(c.rows[y]) {
		return
	}
	row := c.rows[y]
	cells := head(c.theme.cells(spans), len(row)-x)
	if len(cells) == 0 {
		return
	}
	// Covering half of a wide character blanks its other half.
	if row[x].text == "" {
		row[x-1] = cell{text: " "}
	}
	if end := x + copy(row[x:], cells); end < len(row) && row[end].text == "" {
		row[end] = cell{text: " "}
	}
}

// Dim fades all that is drawn so far, as behind a dialog.
func (c *Canvas) Dim() {
	for _, row := range c.rows {
		for x := range row {
			row[x].role = Faint
		}
	}
}

func (c *Canvas) String() string {
	painted := make([]string, len(c.rows))
	for y, row := range c.rows {
		painted[y] = c.theme.paint(row)
	}
	return strings.Join(painted, "\n")
}
