package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"repair/internal/printable"
	"repair/internal/reason"
	"repair/internal/value"
)

// ShellWord quotes text so that a shell reads it as one word.
func ShellWord(text string) string {
	word, err := syntax.Quote(text, syntax.LangBash)
	if err != nil {
		return strconv.Quote(text)
	}
	return word
}

// ShellWords quotes each of some texts.
func ShellWords(texts []string) string {
	var words []string
	for _, text := range texts {
		words = append(words, ShellWord(text))
	}
	return strings.Join(words, " ")
}

// Moment is a time as people say it.
func Moment(at time.Time) string { return at.Format("Mon 2 Jan 2006, 15:04 MST") }

// Incident says in a sentence who fixed what by hand, and when.
func (r *Report) Incident() string {
	text := "a hot-fix made by hand on " + cmp.Or(strings.Join(r.Nodes, ", "), r.Node)
	if r.Person != "" {
		text += " by " + r.Person
	}
	if !r.Recorded.IsZero() {
		text += "\non " + Moment(r.Recorded.UTC())
	}
	return "Captures " + text + "."
}

// CommitMessage tells where a patch came from and what was proved of it.
func (r *Report) CommitMessage(subject string, c *Candidate) string {
	var out strings.Builder
	list := func(title, bullet string, items []string) {
		if len(items) > 0 {
			out.WriteString("\n" + title + "\n")
		}
		for _, item := range items {
			out.WriteString("  " + bullet + printable.Line(item) + "\n")
		}
	}
	fmt.Fprintf(&out, "%s\n\n%s\n", printable.Line(subject), printable.Text(r.Incident()))
	list("Commands:", "$ ", r.Commands)
	list("The operator's comments:", "", c.Comments)
	list("Captured:", "", c.Captures)
	list("Not captured:", "", r.leftBehind(c))
	var verdicts []string
	for _, check := range c.Checks {
		line := fmt.Sprintf("%-8s %s", check.Verdict, check.Name.Title())
		switch {
		case check.Verdict == Checking:
			line = "not run  " + check.Name.Title()
		case check.Inherited:
			line += " (already so without the patch)"
		case check.Blocks():
			line += ": " + check.Summary
		}
		verdicts = append(verdicts, line)
	}
	if c.Verified {
		list("Verified:", "", verdicts)
	} else {
		list("NOT verified; applied by override:", "", verdicts)
	}
	var rewritten []string
	for _, equivalent := range c.Equivalents {
		rewritten = append(rewritten, equivalent.Path)
	}
	list("Puppet rewrites once, to an equivalent:", "", rewritten)
	list("At risk:", "", c.Risks())
	list("Warnings:", "", c.Warnings)
	list("Restarts:", "", c.Restarts)
	switch {
	case c.AffectedNodes == nil:
		out.WriteString("\nOther nodes were not checked.\n")
	case len(c.AffectedNodes) == 0:
		fmt.Fprintf(&out, "\nChanges none of %s.\n", reason.Count(c.FleetSize, "other node"))
	}
	list("Also changes:", "", c.AffectedNodes)
	if r.Ticket != "" || !r.Expires.IsZero() {
		out.WriteString("\n")
	}
	if r.Ticket != "" {
		out.WriteString("Ticket: " + printable.Line(r.Ticket) + "\n")
	}
	if !r.Expires.IsZero() {
		out.WriteString("Expires: " + r.Expires.Format(time.DateOnly) + "\n")
	}
	return out.String()
}

// leftBehind lists the changes that the operator left out or that the candidate misses.
func (r *Report) leftBehind(c *Candidate) []string {
	var changes []string
	for _, change := range r.Changes {
		if change.Label == LeftOut || change.Label.NeedsCode() && !c.Captured(change.ID) {
			changes = append(changes, fmt.Sprintf("%s (%s)", change.ID, change.Label))
		} else if missed := r.Uncaptured(change.ID); missed != nil {
			changes = append(changes, fmt.Sprintf("part of %s: %s", change.ID, missed.Reason))
		}
	}
	return changes
}

// Literal shows a value much as Puppet code would. It is for reading, and never for a patch.
func Literal(v any) string {
	var parts []string
	switch v := v.(type) {
	case nil:
		return "undef"
	case string:
		return "'" + v + "'"
	case []any:
		for _, item := range v {
			parts = append(parts, Literal(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case value.Hash:
		for _, entry := range v {
			parts = append(parts, Literal(entry.Key)+" => "+Literal(entry.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return value.Text(v)
}
