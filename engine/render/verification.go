package render

import (
	"fmt"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/reason"
)

// Verification is the result of `repair verify`.
func (t Theme) Verification(r *report.Verification) []Line {
	verdict := func(question string, answer report.Answer) Line {
		return Join(t.Verdict(answer.Verdict()), Strong.Of(question))
	}
	head := []Line{
		Join(Heading.Of(r.Node), Faint.Of(", "+reason.Count(r.Resources, "resource"))),
		verdict("deterministic", r.Deterministic), verdict("idempotent", r.Idempotent),
	}
	if len(r.Learned) > 0 {
		head = append(head, Join(Doubt.Of("Both rest on "+reason.Count(len(r.Learned), "learned model")+".")))
	}
	return Sections(head,
		Titled("Findings", faults(t.Symbol(report.Failed), r.Findings)),
		Titled("Not decided", faults(t.Symbol(report.Unknown), r.Unknowns)),
		Titled("Warnings", faults(Doubt.Of("!"), r.Warnings)),
		t.List("Notes", Doubt, r.Notes), t.List("Assumed", Faint, r.Assumptions))
}

func faults(symbol Span, findings []report.Fault) []Line {
	var sections [][]Line
	for i, f := range findings {
		details := f.Story()
		if f.Kind == report.OrderFault && !f.Latent {
			details = append(details, "Puppet takes order 1 today.")
		}
		lines := slices.Concat(Paragraph(Plain, strings.Join(details, "\n")), Paragraph(Accent, f.Remedy))
		if first := slices.IndexFunc(findings, func(other report.Fault) bool { return other.Fix == f.Fix }); f.Fix != "" && first < i {
			lines = append(lines, Join(Good.Of(fmt.Sprintf("The fix of finding %d fixes this too.", first+1))))
		} else if f.Fix != "" {
			lines = append(lines, Join(Good.Of("Fix, verified for this node: "), Plain.Of(f.FixTitle)))
			lines = append(lines, patchLines(f.Fix)...)
		}
		title := Hanging(symbol.Role.Of(symbol.Text+" "), Strong.Of(fmt.Sprintf("%d. %s: ", i+1, f.Kind)), Plain.Of(f.Summary))
		sections = append(sections, append([]Line{title}, Indent(4, lines...)...))
	}
	return Sections(sections...)
}

var patchRoles = map[byte]Role{'+': Good, '-': Bad, '@': Faint}

func patchLines(patch string) []Line {
	var lines []Line
	for line := range strings.Lines(report.Mask(patch)) {
		role := patchRoles[line[0]]
		if !strings.HasPrefix(line, "diff ") {
			lines = append(lines, Line{Spans: []Span{role.Of(strings.TrimRight(line, "\r\n"))}, Exact: true})
		}
	}
	return lines
}
