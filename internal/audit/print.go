package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"repair/internal/engine"
	"repair/internal/page"
	"repair/internal/report"
	"repair/verify"
)

// WriteJSON prints the result with the version of its format.
func (r *Result) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Format int `json:"format"`
		*Result
	}{report.Format, r})
}

// Lines is the result for people.
func (r *Result) Lines(t page.Theme) []page.Line {
	verdict := func(question string, v verify.Verdict) page.Line {
		shown := map[verify.Verdict]report.Verdict{verify.Yes: report.Proved, verify.No: report.Failed, verify.Unknown: report.Unknown}[v]
		return page.Join(t.Verdict(shown), page.Strong.Of(question))
	}
	head := []page.Line{
		page.Join(page.Heading.Of(r.Node), page.Faint.Of(", "+report.Count(r.Resources, "resource"))),
		verdict("deterministic", r.Deterministic), verdict("idempotent", r.Idempotent),
	}
	if len(r.Learned) > 0 {
		head = append(head, page.Join(page.Doubt.Of("Both rest on "+report.Count(len(r.Learned), "learned model")+".")))
	}
	return page.Sections(head,
		page.Titled("Findings", describe(t.Symbol(report.Failed), r.Findings)),
		page.Titled("Not decided", describe(t.Symbol(report.Unknown), r.Unknowns)),
		page.Titled("Warnings", describe(page.Doubt.Of("!"), r.Warnings)),
		t.List("Notes", page.Doubt, r.Notes), t.List("Assumed", page.Faint, r.Assumptions))
}

func describe(symbol page.Span, findings []verify.Finding) []page.Line {
	var sections [][]page.Line
	for i, f := range findings {
		details := engine.Witness(f)
		if f.Kind == verify.Order && !f.Latent {
			details = append(details, "Puppet takes order 1 today.")
		}
		lines := slices.Concat(page.Paragraph(page.Plain, strings.Join(details, "\n")), page.Paragraph(page.Accent, f.Remedy))
		if first := slices.IndexFunc(findings, func(other verify.Finding) bool { return other.Fix == f.Fix }); f.Fix != "" && first < i {
			lines = append(lines, page.Join(page.Good.Of(fmt.Sprintf("The fix of finding %d mends this too.", first+1))))
		} else if f.Fix != "" {
			lines = append(lines, page.Join(page.Good.Of("Fix, verified for this node: "), page.Plain.Of(f.FixTitle)))
			lines = append(lines, patchLines(f.Fix)...)
		}
		title := page.Hanging(symbol.Role.Of(symbol.Text+" "), page.Strong.Of(fmt.Sprintf("%d. %s: ", i+1, f.Kind)), page.Plain.Of(f.Summary))
		sections = append(sections, append([]page.Line{title}, page.Indent(4, lines...)...))
	}
	return page.Sections(sections...)
}

func patchLines(patch string) []page.Line {
	var lines []page.Line
	for line := range strings.Lines(engine.Mask(patch)) {
		role := map[byte]page.Role{'+': page.Good, '-': page.Bad, '@': page.Faint}[line[0]]
		if !strings.HasPrefix(line, "diff ") {
			lines = append(lines, page.Line{Spans: []page.Span{role.Of(strings.TrimRight(line, "\r\n"))}, Exact: true})
		}
	}
	return lines
}
