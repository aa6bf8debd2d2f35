package render

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"repair/engine/report"
	"repair/internal/reason"
)

func since(then, now time.Time) string { return humanize.RelTime(then, now, "ago", "from now") }

// Overview lists the open fixes, the held agents and what to do about each.
func (t Theme) Overview(status *report.Status, now time.Time) []Line {
	var open, kept, held []Line
	var toPick []string
	isOpen := map[string]bool{}
	for _, fix := range status.Fixes {
		if !fix.Open {
			kept = append(kept, t.fixLine(fix, now))
			continue
		}
		isOpen[fix.Node] = true
		details := Paragraph(Bad, fix.Fault)
		for _, lack := range fix.Changes {
			details = append(details, Hanging(Plain.Of(lack.Change+"  "), Doubt.Of(string(lack.Label))))
		}
		if fix.Node == "" {
			details = append(details, Next("To stop listing it", "repair status --dismiss "+report.ShellWord(fix.Recording)))
		} else if fix.Fault == "" {
			toPick = append(toPick, fix.Recording)
		}
		open = append(append(open, t.fixLine(fix, now)), Indent(2, details...)...)
	}
	if toPick != nil {
		open = append(open, Next("Pick a patch", "repair "+report.ShellWords(toPick)))
	}
	for _, agent := range status.Held {
		held = append(held, Join(Strong.Of(agent.Node), Plain.Of("  by "+cmp.Or(agent.Person, "someone")+", "+since(agent.Since, now))))
		if !isOpen[agent.Node] {
			held = append(held, Indent(2, Next("Once the code is deployed", agent.Release))...)
		}
	}
	if open == nil {
		open = Paragraph(Good, "No fix is open.")
	} else {
		open = Titled("The code lacks", open)
	}
	return Sections(open, Titled("The code has", kept), Titled("Agents that are held", held))
}

func (t Theme) fixLine(fix report.Fix, now time.Time) Line {
	sign := t.Symbol(report.Proved)
	if fix.Open {
		sign = t.Symbol(report.Failed)
	}
	sign.Text += " "
	if fix.Node == "" {
		return Hanging(sign, Strong.Of(fix.Recording))
	}
	about := slices.DeleteFunc([]string{fix.Person, since(fix.Recorded, now), fix.Ticket}, func(text string) bool { return text == "" })
	line := Hanging(sign, Strong.Of(fix.Node), Plain.Of("  "+strings.Join(about, t.Glyphs().Dot)))
	switch {
	case fix.Expires.IsZero():
	case fix.Expires.Before(now):
		line.Spans = append(line.Spans, Faint.Of(t.Glyphs().Dot), Bad.Of("expired "+since(fix.Expires, now)))
	default:
		line.Spans = append(line.Spans, Plain.Of(t.Glyphs().Dot+"expires "+since(fix.Expires, now)))
	}
	return line
}

// Release says whether an agent is enabled, and else what stands in the way.
func (t Theme) Release(r *report.Release) []Line {
	switch {
	case !r.WasHeld:
		return Paragraph(Plain, "The agent of "+r.Node+" is not disabled.")
	case r.Enabled:
		return []Line{Join(Good.Of("Enabled the agent of "+r.Node+": "),
			Plain.Of("the deployed code keeps the fixes of "+reason.Count(len(r.Checked), "recording")+"."))}
	}
	var reverts []Line
	for _, revert := range r.Reverted {
		reverts = append(reverts, Hanging(Bad.Of(t.Glyphs().Failed+" "), Strong.Of(revert.Change), Plain.Of(": "+revert.What),
			Faint.Of("  "+revert.Resource)))
		reverts = append(reverts, Indent(4, Paragraph(Doubt, strings.Join(revert.Lines, "\n"))...)...)
	}
	if reverts != nil {
		reverts = append(reverts, Line{}, Next("Next", "deploy the patch and try again, or let a change go with --leave-out"))
	}
	return Sections([]Line{Join(Bad.Of("The agent of "+r.Node+" stays disabled: "), Plain.Of(r.Refusal))}, reverts)
}
