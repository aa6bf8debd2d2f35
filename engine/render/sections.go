package render

import (
	"fmt"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/reason"
)

// Status is a change's sign and its label, as they are if the candidate is applied. The candidate may be nil.
func (t Theme) Status(r *report.Report, change *report.Change, c *report.Candidate) (sign, label Span) {
	switch {
	case change.Label == "":
		return t.Symbol(report.Checking), Faint.Of(change.Verb)
	case !change.Label.NeedsCode():
		return Faint.Of(t.Glyphs().Aside), Faint.Of(string(change.Label))
	case c.Captured(change.ID) && r.Uncaptured(change.ID) != nil:
		return t.Symbol(report.Failed), Bad.Of("partly captured")
	case c.Captured(change.ID):
		return t.Symbol(report.Proved), Doubt.Of(string(change.Label))
	case c != nil || r.Uncaptured(change.ID) != nil:
		return t.Symbol(report.Failed), Bad.Of("not captured")
	}
	return t.Symbol(report.Checking), Doubt.Of(string(change.Label))
}

// Change tells all about one change: what the operator did, what Puppet makes of it, and whether the candidate captures it.
func (t Theme) Change(r *report.Report, change *report.Change, c *report.Candidate) []Line {
	about := []Line{Join(Strong.Of(change.ID), Faint.Of("  "+change.Verb))}
	if change.Command != "" {
		about = append(about, Hanging(Faint.Of("$ "), Plain.Of(change.Command)))
	}
	if change.Label != "" {
		role := Faint
		if change.Label.NeedsCode() {
			role = Doubt
		}
		about = append(about, Join(role.Of(string(change.Label)+": "), Plain.Of(change.Reason)))
	}
	if change.Resource != "" && !strings.Contains(change.Reason, change.Resource) {
		about = append(about, Join(Faint.Of("managed by "+change.Resource)))
	}
	sign, status := t.Status(r, change, c)
	sign.Text += " "
	if missed := r.Uncaptured(change.ID); missed != nil && sign.Role == Bad {
		about = append(about, Hanging(sign, Bad.Of(status.Text+": "), Plain.Of(missed.Reason)))
		about = append(about, Indent(2, Paragraph(Accent, missed.Remedy)...)...)
	} else if sign.Role == Bad {
		about = append(about, Hanging(sign, Bad.Of("not captured "), Plain.Of("by this patch")))
	} else if sign.Role == Good {
		about = append(about, Hanging(sign, Good.Of("captured by: "), Plain.Of(capturer(c, change.ID))))
	}
	body := t.values(change.Attributes)
	if change.Content != nil {
		body = append(body, t.Hunks(*change.Content)...)
	}
	return Sections(about, body)
}

func capturer(c *report.Candidate, change string) string {
	for _, edit := range c.Edits {
		if slices.Contains(edit.Changes, change) {
			return edit.Title
		}
	}
	return c.Title
}

// Noise lists the changes that were set aside, by reason.
func (t Theme) Noise(r *report.Report) []Line {
	var reasons []string
	byReason := map[string][]Line{}
	for _, change := range r.Changes {
		if change.Label != report.Noise {
			continue
		}
		if byReason[change.Reason] == nil {
			reasons = append(reasons, change.Reason)
		}
		byReason[change.Reason] = append(byReason[change.Reason], Hanging(Plain.Of("  "), Plain.Of(change.Short)))
	}
	var sections [][]Line
	for _, reason := range reasons {
		sections = append(sections, Titled(reason, byReason[reason]))
	}
	return Sections(sections...)
}

func (t Theme) values(values []report.Value) []Line {
	var lines []Line
	width := 0
	for _, v := range values {
		width = max(width, len(v.Name))
	}
	for _, v := range values {
		line := Hanging(Plain.Of(fmt.Sprintf("%-*s  ", width, v.Name)))
		switch {
		case v.Old == "":
			line.Spans = append(line.Spans, Good.Of(v.New))
		case v.New == "":
			line.Spans = append(line.Spans, Bad.Of(v.Old), Faint.Of(t.Glyphs().Arrow+"not set"))
		default:
			line.Spans = append(line.Spans, Bad.Of(v.Old), Faint.Of(t.Glyphs().Arrow), Good.Of(v.New))
		}
		lines = append(lines, line)
	}
	return lines
}

// Origin follows each change back to the place that the candidate edits.
func (t Theme) Origin(c *report.Candidate) []Line {
	var sections [][]Line
	for _, edit := range c.Edits {
		lines := []Line{Join(Heading.Of(edit.Title))}
		for _, change := range edit.Changes {
			lines = append(lines, Join(Strong.Of(change)))
		}
		for depth, step := range edit.Path {
			line := Hanging(Faint.Of(t.Glyphs().Step+" "), Plain.Of(step.What), Accent.Of("  "+step.String()))
			lines = append(lines, Indent(2*min(depth, 8), line)...)
		}
		sections = append(sections, lines)
	}
	if len(sections) == 0 {
		return Paragraph(Faint, "This patch was written by hand, so there is no path to show.")
	}
	return Sections(sections...)
}

// Outcome says in a few words what a patch does to a group of nodes.
func Outcome(effect *report.Effect) Span {
	switch {
	case effect.Error != "":
		return Bad.Of("does not compile")
	case effect.Note != "":
		return Doubt.Of("not compared")
	case effect.Unchanged():
		return Faint.Of("no change")
	}
	return Doubt.Of(reason.Count(len(effect.Resources), "resource"))
}

// Effects shows the catalog diff of each group of nodes.
func (t Theme) Effects(r *report.Report, c *report.Candidate) []Line {
	var sections [][]Line
	for i := range c.Effects {
		sections = append(sections, t.Effect(&c.Effects[i]))
	}
	if c.AffectedNodes == nil {
		sections = append(sections, []Line{Join(Faint.Of("Nodes: "), Reach(r, c))})
	}
	return Sections(sections...)
}

// Effect shows what a patch does to one group of nodes.
func (t Theme) Effect(effect *report.Effect) []Line {
	title := Join(Heading.Of(strings.Join(effect.Nodes, ", ")))
	if len(effect.Nodes) > 20 {
		title = Join(Heading.Of(reason.Count(len(effect.Nodes), "node") + ": " + reason.Few(effect.Nodes)))
	}
	if effect.Recorded {
		title.Spans = append(title.Spans, Faint.Of("  the recorded node"))
	}
	lines := slices.Concat(Paragraph(Bad, effect.Error), Paragraph(Doubt, effect.Note))
	if effect.Unchanged() {
		lines = Paragraph(Faint, "no change")
	}
	if len(effect.Restarts) > 0 {
		lines = append(lines, Hanging(Doubt.Of("restarts "), restarts(effect.Restarts)))
	}
	signs := map[string]Span{"added": Good.Of("+ "), "removed": Bad.Of("- "), "changed": Doubt.Of("~ ")}
	for _, resource := range effect.Resources {
		line := Hanging(signs[resource.Action], Strong.Of(resource.Ref))
		if resource.Action == "removed" {
			line.Spans = append(line.Spans, Faint.Of("  no longer managed"))
		}
		lines = append(append(lines, line), Indent(2, t.values(resource.Parameters)...)...)
		if resource.Content != nil {
			lines = append(lines, Indent(2, t.Hunks(*resource.Content)...)...)
		}
	}
	return append([]Line{title}, Indent(2, lines...)...)
}

// Unexplained lists the changes that no patch captures, with the reasons.
func (t Theme) Unexplained(r *report.Report) []Line {
	var lines []Line
	for _, missed := range r.Unexplained {
		fate := "  lost on a rebuild"
		if missed.Reverted {
			fate = "  Puppet's next run undoes it"
		}
		lines = append(lines, Hanging(Bad.Of(t.Glyphs().Failed+" "), Strong.Of(missed.Change), Doubt.Of(fate)))
		lines = append(lines, Indent(2, slices.Concat(Paragraph(Plain, missed.Reason), Paragraph(Accent, missed.Remedy))...)...)
	}
	return Titled("Not captured", lines)
}

// Notes shows what the search wants the operator to know.
func (t Theme) Notes(r *report.Report) []Line {
	return Sections(t.List("Warnings", Doubt, r.Warnings), t.List("Not tried", Plain, r.NotTried))
}

// Tally says how many of the changes a candidate captures. The candidate may be nil.
func Tally(r *report.Report, c *report.Candidate) Span {
	captured, needed := r.Captured(c)
	role := Good
	switch {
	case needed == 0:
		return Plain.Of("no change needs code")
	case captured < needed:
		role = Bad
	}
	return role.Of(fmt.Sprintf("%d of %s captured", captured, reason.Count(needed, "change")))
}
