package audit

import (
	"fmt"
	"io"
	"strings"

	"repair/internal/printable"
	"repair/verify"
)

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(lines ...string) string {
	for i, line := range lines {
		lines[i] = dotEscapes.Replace(printable.Line(line))
	}
	return `"` + strings.Join(lines, `\n`) + `"`
}

// WriteDot draws each finding as a Graphviz cluster. Black arrows are the order that the graph gives, and red lines the fault.
func (r *Result) WriteDot(w io.Writer) error {
	var out strings.Builder
	out.WriteString("digraph findings {\n  rankdir=LR\n  node [shape=box]\n")
	for i, f := range r.Findings {
		fmt.Fprintf(&out, "  subgraph cluster_%d {\n    label=%s\n", i+1, dotText(wrapped(fmt.Sprintf("%d. %s: %s", i+1, f.Kind, f.Summary))...))
		ids := map[string]string{}
		for j, ref := range f.Resources {
			ids[ref] = fmt.Sprintf("r%d_%d", i+1, j+1)
			fmt.Fprintf(&out, "    %s [label=%s]\n", ids[ref], dotText(ref, f.Locations[j].String()))
		}
		edge := func(from, to, style string) { fmt.Fprintf(&out, "    %s -> %s%s\n", ids[from], ids[to], style) }
		for j, ref := range f.Path {
			edge(ref, f.Path[(j+1)%len(f.Path)], " [color=red]")
		}
		if f.Kind != verify.Cycle {
			for _, given := range verify.Orderings(r.Catalog, f.Resources) {
				edge(given.First, given.Then, "")
			}
		}
		switch {
		case f.Kind == verify.Order:
			for _, ref := range f.Resources[1:] {
				edge(f.Resources[0], ref, ` [color=red, style=dashed, dir=none, label="no order"]`)
			}
		case f.Kind == verify.Idempotence && len(f.Resources) > 1:
			edge(f.Resources[1], f.Resources[0], ` [color=red, constraint=false, label="undoes"]`)
		case f.Kind == verify.Idempotence:
			edge(f.Resources[0], f.Resources[0], ` [color=red, label="acts again"]`)
		}
		for _, ordering := range f.Orderings[:min(1, len(f.Orderings))] {
			edge(ordering.First, ordering.Then, ` [color=darkgreen, style=dotted, label="mends it"]`)
		}
		out.WriteString("  }\n")
	}
	_, err := io.WriteString(w, out.String()+"}\n")
	return err
}

func wrapped(text string) []string {
	const width = 90
	lines := []string{""}
	for word := range strings.FieldsSeq(text) {
		if last := &lines[len(lines)-1]; len(*last)+len(word) < width || *last == "" {
			*last = strings.TrimSpace(*last + " " + word)
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
