package main

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

// Sizes in pixels.
const (
	cellWidth  = 9
	cellHeight = 20
	margin     = 12
)

// strokes draws the characters that have to join up, whatever font the reader has. Each starts at the middle of its cell.
var strokes = map[string]string{
	"─": "m-4.5 0h9", "│": "m0-10v20", "└": "m0-10v10h4.5",
	"╭": "m0 10v-5.5q0-4.5 4.5-4.5", "╮": "m0 10v-5.5q0-4.5-4.5-4.5", "╰": "m0-10v5.5q0 4.5 4.5 4.5", "╯": "m0-10v5.5q0 4.5-4.5 4.5",
	"┃": "m-1-10v20h1v-20h1v20", "▌": "m-3-10v20h1v-20h1v20h1v-20",
}

func (p palette) draw(screen *vt.Emulator) string {
	var svg strings.Builder
	width := screen.Width()*cellWidth + 2*margin
	height := screen.Height()*cellHeight + 2*margin
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">`+"\n", width, height)
	fmt.Fprintf(&svg, `<rect width="%d" height="%d" rx="8" fill="%s"/>`+"\n", width, height, p.background)
	for y := range screen.Height() {
		for x := 0; x < screen.Width(); {
			style, start := screen.CellAt(x, y).Style, x
			var run []string
			for ; x < screen.Width() && screen.CellAt(x, y).Style.Equal(&style); x++ {
				run = append(run, screen.CellAt(x, y).Content)
			}
			p.drawRun(&svg, margin+start*cellWidth, margin+y*cellHeight, run, style)
		}
		svg.WriteString("\n")
	}
	return svg.String() + "</svg>\n"
}

func (p palette) drawRun(svg *strings.Builder, x, y int, cells []string, style uv.Style) {
	colour, extra := p.text, ""
	if basic, ok := style.Fg.(ansi.BasicColor); ok {
		colour = p.ansi[basic%8]
	}
	if style.Attrs&uv.AttrReverse != 0 {
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"/>`, x, y, len(cells)*cellWidth, cellHeight, colour)
		colour = p.background
	}
	if style.Attrs&uv.AttrBold != 0 {
		extra += ` font-weight="bold"`
	}
	if style.Attrs&uv.AttrFaint != 0 {
		extra += ` opacity=".55"`
	}
	var path, word strings.Builder
	for i, cell := range append(cells, " ") {
		stroke := strokes[cell]
		if stroke != "" {
			fmt.Fprintf(&path, "M%g %g%s", float64(x+i*cellWidth)+cellWidth/2.0, float64(y)+cellHeight/2.0+0.5, stroke)
		}
		if stroke == "" && cell != " " {
			word.WriteString(cell)
		} else if length := ansi.StringWidth(word.String()) * cellWidth; length > 0 {
			fmt.Fprintf(svg, `<text x="%d" y="%d" textLength="%d" fill="%s"%s>%s</text>`, x+i*cellWidth-length, y+15, length, colour, extra,
				html.EscapeString(word.String()))
			word.Reset()
		}
	}
	if path.Len() > 0 {
		fmt.Fprintf(svg, `<path d="%s" fill="none" stroke="%s"%s/>`, path.String(), colour, extra)
	}
}
