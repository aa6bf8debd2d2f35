package render

import (
	"fmt"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/reason"
)

// Symbol is a verdict's sign in its colour.
func (t Theme) Symbol(verdict report.Verdict) Span {
	switch glyphs := t.Glyphs(); verdict {
	case report.Proved:
		return Good.Of(glyphs.Proved)
	case report.Failed:
		return Bad.Of(glyphs.Failed)
	case report.Unknown:
		return Doubt.Of(glyphs.Unknown)
	default:
		return Faint.Of(glyphs.Checking)
	}
}

// Verdict is a check's verdict as a symbol and a word, padded to a column.
func (t Theme) Verdict(verdict report.Verdict) Span {
	symbol := t.Symbol(verdict)
	return symbol.Role.Of(fmt.Sprintf("%s %-10s", symbol.Text, verdict))
}

// Standing is a whole patch's verdict as a symbol and a word.
func (t Theme) Standing(c *report.Candidate) Span {
	symbol, word := t.Symbol(c.Verdict), string(c.Verdict)
	if c.Verified {
		word = "verified"
	}
	return symbol.Role.Of(symbol.Text + " " + word)
}

func label(text string) Span { return Faint.Of(fmt.Sprintf("  %-10s", text)) }

// Summary says in a few lines what was proved and who is affected. What blocks the patch comes first.
func (t Theme) Summary(r *report.Report, c *report.Candidate) []Line {
	var lines []Line
	titles := map[report.Verdict][]string{}
	var inherited []string
	for _, verdict := range []report.Verdict{report.Failed, report.Unknown, report.Checking, report.Proved} {
		for _, check := range c.Checks {
			switch {
			case check.Verdict != verdict:
			case check.Inherited:
				inherited = append(inherited, fmt.Sprintf("%s %s", check.Name.Title(), verdict))
			case verdict == report.Failed || verdict == report.Unknown:
				summary, _, _ := strings.Cut(check.Summary, "\n")
				lines = append(lines, Hanging(t.Verdict(verdict), Strong.Of(check.Name.Title()+": "), Plain.Of(summary)))
			default:
				titles[verdict] = append(titles[verdict], check.Name.Title())
			}
		}
		if len(titles[verdict]) > 0 {
			lines = append(lines, Hanging(t.Verdict(verdict), Plain.Of(strings.Join(titles[verdict], ", "))))
		}
	}
	if len(inherited) > 0 {
		lines = append(lines, Hanging(Doubt.Of("! as before "), Plain.Of(strings.Join(inherited, ", ")), Faint.Of(", with or without the patch")))
	}
	if r := c.Rehearsal; r != nil && r.Outcome == report.RehearsalPassed && len(r.LeftOut) > 0 {
		lines = append(lines, Hanging(label("rehearsal"), Doubt.Of("leaves out "+reason.Count(len(r.LeftOut), "thing"))))
	} else if r != nil && r.Outcome != report.RehearsalPassed && r.Outcome != report.RehearsalFailed {
		lines = append(lines, Hanging(label("rehearsal"), Doubt.Of(r.Outcome+": "+strings.ReplaceAll(r.Detail, "\n", ". "))))
	}
	if len(c.Effects) == 0 {
		return lines
	}
	lines = append(lines, Hanging(label("nodes"), Reach(r, c)), Hanging(label("restarts"), restarts(c.Restarts)))
	for _, equivalent := range c.Equivalents {
		lines = append(lines, Hanging(label("rewrites"), Doubt.Of(equivalent.Path+" once, to an equivalent")))
	}
	return lines
}

// Standings is the Summary for a screen that may show nothing else. It also names what the patch leaves and what Puppet would
// remove, and has its warnings. The first urgent lines are those that have to be seen.
func (t Theme) Standings(r *report.Report, c *report.Candidate) (lines []Line, urgent int) {
	for _, check := range c.Checks {
		if check.Blocks() && check.Verdict != report.Checking {
			urgent++
		}
	}
	var more []Line
	if left := r.Left(c); left != nil && !r.Review {
		more = append(more, Hanging(Bad.Of(fmt.Sprintf("%s %-10s", t.Glyphs().Failed, "leaves")), Plain.Of(fateOf(r, left))))
	}
	if removals := c.Removals(); removals != nil {
		more = append(more, Hanging(Doubt.Of("! removes   "), Plain.Of(reason.Few(removals))))
	}
	lines = slices.Insert(t.Summary(r, c), urgent, more...)
	for _, warning := range c.Warnings {
		first, _, _ := strings.Cut(warning, "\n")
		lines = append(lines, Hanging(Doubt.Of("! warning   "), Plain.Of(first)))
	}
	return lines, urgent + len(more)
}
func restarts(services []string) Span {
	if len(services) == 0 {
		return Plain.Of("nothing")
	}
	return Doubt.Of(strings.Join(services, ", "))
}

// Reach says which nodes a patch changes, besides the recorded one.
func Reach(r *report.Report, c *report.Candidate) Span {
	nodes := reason.Count(c.FleetSize, "other node")
	if r.Recording == "" {
		nodes = reason.Count(c.FleetSize, "node")
	}
	switch {
	case c.AffectedNodes == nil && c.Verdict == report.Checking:
		return Faint.Of("compiling")
	case c.AffectedNodes == nil && len(c.Effects) > 0 && c.Effects[0].Error != "":
		return Faint.Of("others not checked")
	case c.AffectedNodes == nil:
		return Faint.Of("others not checked: give --fleet")
	case c.FleetSize == 0:
		return Plain.Of("the fleet has no other node")
	case len(c.AffectedNodes) == 0:
		return Plain.Of("changes none of " + nodes)
	}
	return Doubt.Of(fmt.Sprintf("changes %d of %s: %s", len(c.AffectedNodes), nodes, reason.Few(c.AffectedNodes)))
}

// Checks shows the faults that the patch introduces, with their witnesses, then every check and what it rests on.
func (t Theme) Checks(c *report.Candidate) []Line {
	var checks []Line
	for _, check := range c.Checks {
		lead := []Span{t.Verdict(check.Verdict), Strong.Of(fmt.Sprintf("%-20s", check.Name.Title()))}
		role := Plain
		if check.Verdict == report.Proved {
			role = Faint
		}
		about := Paragraph(role, strings.Join(append([]string{check.Summary}, check.Details...), "\n"))
		if check.Inherited {
			about = append(about, Join(Faint.Of("already so without the patch")))
		}
		line := Line{Spans: lead, Hang: []Span{Plain.Of(strings.Repeat(" ", t.Width(lead...)))}}
		if len(about) > 0 {
			line.Spans = slices.Concat(lead, about[0].Spans)
			about = about[1:]
		}
		checks = append(append(checks, line), Indent(t.Width(lead...), about...)...)
	}
	return Sections(t.Introduced(c), checks, t.background(c))
}

// Introduced shows the faults that a patch introduces, with their witnesses.
func (t Theme) Introduced(c *report.Candidate) []Line {
	var notes []string
	for _, note := range c.Notes {
		notes = append(notes, note.Location.String()+": "+note.Summary)
	}
	return Sections(t.findings("Introduced by the patch", c.Findings.Introduced, false), t.List("Probably not meant", Doubt, notes))
}

// background is all that bears on a patch without blocking it.
func (t Theme) background(c *report.Candidate) []Line {
	var leftOut []string
	if c.Rehearsal != nil {
		leftOut = c.Rehearsal.LeftOut
	}
	return Sections(
		t.List("Left out of the rehearsal", Doubt, leftOut),
		t.findings("Fixed by the patch", c.Findings.Fixed, true),
		t.findings("Already there", c.Findings.Existing, false),
		t.Remarks(c),
		t.List("Assumed", Faint, c.Assumptions),
	)
}

func (t Theme) findings(title string, findings []report.Finding, fixed bool) []Line {
	var lines []Line
	for _, finding := range findings {
		symbol := t.Symbol(finding.Verdict)
		if fixed {
			symbol = t.Symbol(report.Proved)
		}
		lines = append(lines, Hanging(symbol.Role.Of(symbol.Text+" "), Strong.Of(finding.Kind+": "), Plain.Of(finding.Summary)))
		if fixed {
			continue
		}
		lines = append(lines, Indent(4, t.witness(finding.Witness, finding.Picture)...)...)
		if len(finding.Nodes) > 0 {
			lines = append(lines, Indent(4, Join(Faint.Of("on "+reason.Few(finding.Nodes))))...)
		}
		lines = append(lines, Indent(4, Paragraph(Accent, finding.Remedy)...)...)
	}
	return Titled(title, lines)
}

// Remarks is what to know before taking a patch, besides its verdicts.
func (t Theme) Remarks(c *report.Candidate) []Line {
	return Sections(t.equivalents(c), t.List("Your comments, for the commit message", Plain, c.Comments),
		t.List("Warnings about the patch", Doubt, c.Warnings))
}

// equivalents shows how Puppet will rewrite the files that the patch does not reproduce byte for byte.
func (t Theme) equivalents(c *report.Candidate) []Line {
	var sections [][]Line
	for _, e := range c.Equivalents {
		lines := t.Hunks(e.Rewrite)
		if len(e.Assumed) > 0 {
			lines = append(lines, Join(Faint.Of("Assumed: "+strings.Join(e.Assumed, "; "))))
		}
		sections = append(sections, Titled("Puppet will rewrite "+e.Path+" once", lines))
	}
	return Sections(sections...)
}

// Titled puts a heading above lines, if there are any.
func Titled(title string, lines []Line) []Line {
	if len(lines) == 0 {
		return nil
	}
	return slices.Concat([]Line{Join(Heading.Of(title))}, lines)
}

// List is a titled list, or nothing if it has no items.
func (t Theme) List(title string, role Role, items []string) []Line {
	var lines []Line
	for _, item := range items {
		first, rest, _ := strings.Cut(item, "\n")
		lines = append(append(lines, Hanging(Faint.Of("- "), role.Of(first))), Indent(2, Paragraph(role, rest)...)...)
	}
	return Titled(title, lines)
}

// fateOf names the changes that a patch leaves, first those that Puppet will undo.
func fateOf(r *report.Report, left []string) string {
	var reverted, others []string
	for _, id := range left {
		if slices.ContainsFunc(r.Changes, func(c report.Change) bool { return c.ID == id && c.Label == report.Reverted }) {
			reverted = append(reverted, id)
		} else {
			others = append(others, id)
		}
	}
	switch {
	case reverted == nil:
		return reason.Few(others)
	case others == nil:
		return "for Puppet to revert: " + reason.Few(reverted)
	}
	return "for Puppet to revert: " + reason.Few(reverted) + "; besides, " + reason.Few(others)
}
