package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"repair/engine/report"
	"repair/internal/printable"
)

const dotTitleWidth = 90

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(lines ...string) string {
	for i, line := range lines {
		lines[i] = dotEscapes.Replace(printable.Line(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// Dot draws each finding as a Graphviz cluster. Black arrows are the order that the graph gives, and red lines the fault.
func Dot(w io.Writer, r *report.Verification) error {
	var out strings.Builder
	out.WriteString("digraph findings {\n  rankdir=LR\n  node [shape=box]\n")
	for i, f := range r.Findings {
		title := ansi.Wordwrap(printable.Line(fmt.Sprintf("%d. %s: %s", i+1, f.Kind, f.Summary)), dotTitleWidth, "")
		fmt.Fprintf(&out, "  subgraph cluster_%d {\n    label=%s\n", i+1, dotText(strings.Split(title, "\n")...))
		ids := map[string]string{}
		for j, ref := range f.Resources {
			ids[ref] = fmt.Sprintf("r%d_%d", i+1, j+1)
			fmt.Fprintf(&out, "    %s [label=%s]\n", ids[ref], dotText(ref, f.Locations[j].String()))
		}
		edge := func(from, to, style string) { fmt.Fprintf(&out, "    %s -> %s%s\n", ids[from], ids[to], style) }
		for j, ref := range f.Path {
			edge(ref, f.Path[(j+1)%len(f.Path)], " [color=red]")
		}
		if f.Kind != report.CycleFault {
			for _, given := range f.Given {
				edge(given.First, given.Then, "")
			}
		}
		switch {
		case f.Kind == report.OrderFault:
			for _, ref := range f.Resources[1:] {
				edge(f.Resources[0], ref, ` [color=red, style=dashed, dir=none, label="no order"]`)
			}
		case f.Kind == report.IdempotenceFault && len(f.Resources) > 1:
			edge(f.Resources[1], f.Resources[0], ` [color=red, constraint=false, label="undoes"]`)
		case f.Kind == report.IdempotenceFault:
			edge(f.Resources[0], f.Resources[0], ` [color=red, label="acts again"]`)
		}
		for _, ordering := range f.Orderings[:min(1, len(f.Orderings))] {
			edge(ordering.First, ordering.Then, ` [color=darkgreen, style=dotted, label="fixes it"]`)
		}
		out.WriteString("  }\n")
	}
	_, err := io.WriteString(w, out.String()+"}\n")
	return err
}
