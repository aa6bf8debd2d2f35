package render

import (
	"fmt"
	"slices"

	"repair/engine/report"
)

// Diagnosis is the result of `repair doctor`.
func (t Theme) Diagnosis(d report.Diagnosis) []Line {
	const column = 17
	signs := map[report.Health]Span{
		report.Fine: t.Symbol(report.Proved), report.Limited: Doubt.Of("!"), report.Broken: t.Symbol(report.Failed),
	}
	lines := []Line{Join(Heading.Of("repair " + d.Version))}
	for _, part := range d.Parts {
		about := slices.Concat(Paragraph(Plain, part.Summary), Paragraph(Accent, part.Remedy))
		sign := signs[part.Status]
		lead := sign.Role.Of(fmt.Sprintf("%s %-*s", sign.Text, column-2, part.Name))
		lines = append(lines, Hanging(lead, about[0].Spans...))
		lines = append(lines, Indent(column, about[1:]...)...)
	}
	return lines
}
