package audit

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/reason"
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
func (r *Result) Lines(t render.Theme) []render.Line {
	verdict := func(question string, v verify.Verdict) render.Line {
		shown := map[verify.Verdict]report.Verdict{verify.Yes: report.Proved, verify.No: report.Failed, verify.Unknown: report.Unknown}[v]
		return render.Join(t.Verdict(shown), render.Strong.Of(question))
	}
	head := []render.Line{
		render.Join(render.Heading.Of(r.Node), render.Faint.Of(", "+reason.Count(r.Resources, "resource"))),
		verdict("deterministic", r.Deterministic), verdict("idempotent", r.Idempotent),
	}
	if len(r.Learned) > 0 {
		head = append(head, render.Join(render.Doubt.Of("Both rest on "+reason.Count(len(r.Learned), "learned model")+".")))
	}
	return render.Sections(head,
		render.Titled("Findings", describe(t.Symbol(report.Failed), r.Findings)),
		render.Titled("Not decided", describe(t.Symbol(report.Unknown), r.Unknowns)),
		render.Titled("Warnings", describe(render.Doubt.Of("!"), r.Warnings)),
		t.List("Notes", render.Doubt, r.Notes), t.List("Assumed", render.Faint, r.Assumptions))
}

func describe(symbol render.Span, findings []verify.Finding) []render.Line {
	var sections [][]render.Line
	for i, f := range findings {
		details := engine.Witness(f)
		if f.Kind == verify.Order && !f.Latent {
			details = append(details, "Puppet takes order 1 today.")
		}
		lines := slices.Concat(render.Paragraph(render.Plain, strings.Join(details, "\n")), render.Paragraph(render.Accent, f.Remedy))
		if first := slices.IndexFunc(findings, func(other verify.Finding) bool { return other.Fix == f.Fix }); f.Fix != "" && first < i {
			lines = append(lines, render.Join(render.Good.Of(fmt.Sprintf("The fix of finding %d mends this too.", first+1))))
		} else if f.Fix != "" {
			lines = append(lines, render.Join(render.Good.Of("Fix, verified for this node: "), render.Plain.Of(f.FixTitle)))
			lines = append(lines, patchLines(f.Fix)...)
		}
		title := render.Hanging(symbol.Role.Of(symbol.Text+" "), render.Strong.Of(fmt.Sprintf("%d. %s: ", i+1, f.Kind)), render.Plain.Of(f.Summary))
		sections = append(sections, append([]render.Line{title}, render.Indent(4, lines...)...))
	}
	return render.Sections(sections...)
}

func patchLines(patch string) []render.Line {
	var lines []render.Line
	for line := range strings.Lines(engine.Mask(patch)) {
		role := map[byte]render.Role{'+': render.Good, '-': render.Bad, '@': render.Faint}[line[0]]
		if !strings.HasPrefix(line, "diff ") {
			lines = append(lines, render.Line{Spans: []render.Span{role.Of(strings.TrimRight(line, "\r\n"))}, Exact: true})
		}
	}
	return lines
}
