package render

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/printable"
	"repair/internal/reason"
)

// maxEffectsLength keeps a comment under the 65,536 characters that GitHub takes.
const maxEffectsLength = 45_000

var markdownSigns = map[report.Verdict]string{report.Proved: "✅ ", report.Failed: "❌ ", report.Unknown: "❔ "}

var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#@!]")

// prose keeps users' text from being read as Markdown, HTML or a mention.
func prose(text string) string {
	return markup.ReplaceAllStringFunc(printable.Line(text), func(sign string) string {
		if sign == "@" || sign == "#" {
			return sign + "<!-- -->"
		}
		return `\` + sign
	})
}

func block(language, text string) string {
	marks := fence(text, 3)
	return marks + language + "\n" + strings.TrimSuffix(printable.Text(text), "\n") + "\n" + marks + "\n"
}

// Markdown prints a finished review as a comment for a pull request. Without all, what was there before takes one line.
func Markdown(w io.Writer, r *report.Report, all bool) error {
	c := &r.Candidates[0]
	var out strings.Builder
	verdict := "✅ Verified"
	if !c.Verified {
		verdict = "❌ Not verified"
	}
	fmt.Fprintf(&out, "## %s: %s\n", verdict, prose(c.Title))
	markdownAnalysis(&out, r, c, all)
	_, err := io.WriteString(w, out.String())
	return err
}

// Description is the text of a pull request for a patch that captures a recording.
func Description(r *report.Report, c *report.Candidate) string {
	var out strings.Builder
	out.WriteString(prose(strings.ReplaceAll(r.Incident(), "\n", " ")) + "\n")
	if r.Ticket != "" {
		fmt.Fprintf(&out, "\nTicket: %s\n", prose(r.Ticket))
	}
	if !r.Expires.IsZero() {
		fmt.Fprintf(&out, "\nIt should be gone again by %s.\n", report.Moment(r.Expires))
	}
	if len(r.Commands) > 0 {
		fmt.Fprintf(&out, "\n%s", block("console", fmt.Sprintf("$ %.8000s", strings.Join(r.Commands, "\n$ "))))
	}
	if !c.Verified {
		out.WriteString("\n**❌ This patch is not verified.**\n")
	}
	markdownAnalysis(&out, r, c, false)
	return out.String()
}

func markdownAnalysis(out *strings.Builder, r *report.Report, c *report.Candidate, all bool) {
	markdownEffects(out, c.Effects)
	markdownFindings(out, "Introduced", c.Findings.Introduced, true)
	var notes []string
	for _, note := range c.Notes {
		notes = append(notes, note.Location.String()+": "+note.Summary)
	}
	markdownList(out, "Probably not meant", notes)
	if r.Recording != "" {
		markdownChanges(out, r, c)
	}
	out.WriteString("\n### Checks\n\n| Check | Verdict | |\n| --- | --- | --- |\n")
	for _, check := range c.Checks {
		word := markdownSigns[check.Verdict] + string(check.Verdict)
		if check.Inherited {
			word = fmt.Sprintf("⚠️ %s, as without the patch", check.Verdict)
		}
		fmt.Fprintf(out, "| %s | %s | %s |\n", check.Name.Title(), word, prose(strings.ReplaceAll(check.Summary, "\n", " ")))
	}
	markdownFindings(out, "Fixed", c.Findings.Fixed, false)
	markdownList(out, "Warnings", slices.Concat(r.Warnings, c.Warnings))
	if rehearsal := c.Rehearsal; rehearsal != nil {
		markdownList(out, "Rehearsal", append([]string{rehearsal.Outcome + ": " + rehearsal.Detail}, rehearsal.LeftOut...))
	}
	if all {
		markdownFindings(out, "Already there", c.Findings.Existing, false)
		markdownList(out, "Assumed", c.Assumptions)
	} else if rest := untold(c, "`repair review --all`"); rest != "" {
		out.WriteString("\n" + rest + "\n")
	}
}

func markdownChanges(out *strings.Builder, r *report.Report, c *report.Candidate) {
	captured, needed := r.Captured(c)
	nodes := prose(cmp.Or(strings.Join(r.Nodes, ", "), r.Node))
	fmt.Fprintf(out, "\n### Hot-fix on %s: %d of %s captured\n\n", nodes, captured, reason.Count(needed, "change"))
	for _, change := range r.Changes {
		switch missed := r.Uncaptured(change.ID); {
		case missed != nil:
			fmt.Fprintf(out, "- ❌ %s: %s\n", prose(change.ID), prose(missed.Reason))
		case c.Captured(change.ID):
			fmt.Fprintf(out, "- ✅ %s\n", prose(change.ID))
		case change.Label.NeedsCode():
			fmt.Fprintf(out, "- ❌ %s\n", prose(change.ID))
		case change.Label == report.LeftOut:
			fmt.Fprintf(out, "- %s is left out\n", prose(change.ID))
		}
	}
}

func markdownFindings(out *strings.Builder, title string, findings []report.Finding, witnesses bool) {
	if len(findings) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n", title)
	}
	for _, finding := range findings {
		fmt.Fprintf(out, "- **%s**: %s", finding.Kind, prose(finding.Summary))
		if len(finding.Nodes) > 0 {
			fmt.Fprintf(out, " (%s)", prose(reason.Few(finding.Nodes)))
		}
		out.WriteString("\n")
		story := finding.Witness
		if finding.Picture != nil {
			story = nil
			for _, line := range (Theme{}).witness(nil, finding.Picture) {
				var text strings.Builder
				for _, span := range line.Spans {
					text.WriteString(span.Text)
				}
				story = append(story, text.String())
			}
		}
		if text := strings.TrimSpace(strings.Join(story, "\n") + "\n" + finding.Remedy); witnesses && text != "" {
			for line := range strings.Lines(block("text", text)) {
				out.WriteString("  " + line)
			}
		}
	}
}

func markdownEffects(out *strings.Builder, effects []report.Effect) {
	room := maxEffectsLength
	for _, effect := range effects {
		nodes := prose(reason.Few(effect.Nodes))
		if effect.Unchanged() {
			fmt.Fprintf(out, "\nNo change on %s.\n", nodes)
			continue
		}
		fmt.Fprintf(out, "\n### %s\n\n", nodes)
		if problem := cmp.Or(effect.Error, effect.Note); problem != "" {
			out.WriteString(block("text", problem))
			continue
		}
		if len(effect.Restarts) > 0 {
			fmt.Fprintf(out, "Restarts %s.\n\n", prose(strings.Join(effect.Restarts, ", ")))
		}
		diff := block("diff", effectDiff(effect))
		if len(diff) > room {
			fmt.Fprintf(out, "The diff of %s is too long for a comment; `repair review` prints it.\n",
				reason.Count(len(effect.Resources), "resource"))
			continue
		}
		room -= len(diff)
		out.WriteString(diff)
	}
}

func effectDiff(e report.Effect) string {
	var out strings.Builder
	for _, resource := range e.Resources {
		fmt.Fprintf(&out, "# %s %s\n", printable.Line(resource.Ref), resource.Action)
		for _, v := range resource.Parameters {
			if v.Old != "" {
				fmt.Fprintf(&out, "-%s => %s\n", v.Name, printable.Line(v.Old))
			}
			if v.New != "" {
				fmt.Fprintf(&out, "+%s => %s\n", v.Name, printable.Line(v.New))
			}
		}
		if resource.Content != nil {
			out.WriteString(resource.Content.String())
		}
	}
	return out.String()
}

func markdownList(out *strings.Builder, title string, items []string) {
	if len(items) > 0 {
		fmt.Fprintf(out, "\n### %s\n\n", title)
	}
	for _, item := range items {
		fmt.Fprintf(out, "- %s\n", prose(strings.ReplaceAll(item, "\n", " ")))
	}
}

var backticks = regexp.MustCompile("`+")

// fence returns a run of backticks that is longer than any in text.
func fence(text string, least int) string {
	for _, run := range backticks.FindAllString(text, -1) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
