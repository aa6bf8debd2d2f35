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
		Join(Plain.Of(proved(r))),
	}
	if len(r.Learned) > 0 {
		head = append(head, Join(Doubt.Of("Both rest on "+reason.Count(len(r.Learned), "learned model")+".")))
	}
	return Sections(head,
		Titled("Findings", t.faults(t.Symbol(report.Failed), r.Findings)),
		Titled("Not decided", t.faults(t.Symbol(report.Unknown), r.Unknowns)),
		Titled("Left open by the above", t.leftOpen(r)),
		Titled("Warnings", t.faults(Doubt.Of("!"), r.Warnings)),
		t.List("Notes", Doubt, r.Notes), t.List("Assumed", Faint, r.Assumptions))
}

func proved(r *report.Verification) string {
	text := fmt.Sprintf("%d of %s proved", r.Proved, reason.Count(r.Resources, "resource"))
	if faulty := r.Decided - r.Proved; faulty > 0 {
		text += fmt.Sprintf(", %d at fault", faulty)
	}
	if open := r.Resources - r.Decided; open > 0 {
		text += fmt.Sprintf(", %d not decided", open)
	}
	return text
}

// leftOpen names the unproved resources that no item is about. Those with one reason share it.
func (t Theme) leftOpen(r *report.Verification) (lines []Line) {
	told := map[string]bool{}
	for _, f := range slices.Concat(r.Findings, r.Unknowns, r.Warnings) {
		told[f.Summary] = true
	}
	var reasons []report.Unproved
	resources := map[string][]string{}
	for _, u := range r.Unproved {
		if told[u.Reason] {
			continue
		}
		if resources[u.Reason] == nil {
			reasons = append(reasons, u)
		}
		resources[u.Reason] = append(resources[u.Reason], u.Resource)
	}
	for _, u := range reasons {
		lines = append(lines, Hanging(Doubt.Of(t.Glyphs().Unknown+" "), Strong.Of(strings.Join(resources[u.Reason], ", "))))
		lines = append(lines, Indent(4, slices.Concat(Paragraph(Plain, u.Reason+"."), Paragraph(Accent, u.Remedy))...)...)
	}
	return lines
}

// maxToldInFull is how many findings that wait for one resource get their witness and remedy. The others get a line each.
const maxToldInFull = 3

func (t Theme) faults(symbol Span, findings []report.Fault) []Line {
	var sections [][]Line
	waiting := map[[2]string]int{}
	for i, f := range findings {
		title := Hanging(symbol.Role.Of(symbol.Text+" "), Strong.Of(fmt.Sprintf("%d. %s: ", i+1, f.Kind)), Plain.Of(f.Summary))
		if len(f.Orderings) == 1 && f.Rehearsal == nil {
			cause := [2]string{f.Orderings[0].First, f.Fix}
			waiting[cause]++
			if waiting[cause] > maxToldInFull {
				sections = append(sections, []Line{title})
				continue
			}
		}
		lines := slices.Concat(t.witness(f.Story(), f.Picture()), Paragraph(Accent, f.Remedy))
		if first := slices.IndexFunc(findings, func(other report.Fault) bool { return other.Fix == f.Fix }); f.Fix != "" && first < i {
			lines = append(lines, Join(Good.Of(fmt.Sprintf("The fix of finding %d fixes this too.", first+1))))
		} else if f.Fix != "" {
			lines = append(lines, Join(Good.Of("Fix, verified for this node: "), Plain.Of(f.FixTitle)))
			lines = append(lines, patchLines(f.Fix)...)
		}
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
