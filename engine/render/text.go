package render

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"repair/engine/report"
	"repair/internal/reason"
)

// Report is a finished report as one text, for a pipe or a terminal that cannot hold the picker.
func (t Theme) Report(r *report.Report) []Line {
	ranked := r.Ranked()
	var best *report.Candidate
	if len(ranked) > 0 {
		best = &ranked[0]
	}
	var sections [][]Line
	if r.Recording != "" {
		sections = append(sections, t.changes(r, best))
	}
	for i := range ranked {
		if r.Review {
			sections = append(sections, t.review(r, &ranked[i]))
		} else {
			sections = append(sections, t.candidate(r, i+1, &ranked[i]))
		}
	}
	return Sections(append(sections, t.Unexplained(r), t.Notes(r))...)
}

func (t Theme) changes(r *report.Report, best *report.Candidate) []Line {
	dot := Faint.Of(t.Glyphs().Dot)
	lines := []Line{Join(Heading.Of(r.Node), dot, Tally(r, best))}
	noise := 0
	for i := range r.Changes {
		change := &r.Changes[i]
		if change.Label == report.Noise {
			noise++
			continue
		}
		sign, label := t.Status(r, change, best)
		sign.Text += " "
		lines = append(lines, Hanging(sign, Plain.Of(change.ID+"  "), label))
		if change.Command != "" {
			lines = append(lines, Hanging(Faint.Of("  $ "), Faint.Of(change.Command)))
		}
	}
	if noise > 0 {
		lines = append(lines, Join(Faint.Of(fmt.Sprintf("%s %s set aside as noise; `repair show` lists them", t.Glyphs().Aside,
			reason.Count(noise, "change")))))
	}
	return lines
}

func (t Theme) candidate(r *report.Report, rank int, c *report.Candidate) []Line {
	dot := Faint.Of(t.Glyphs().Dot)
	about := []Line{Join(slices.Concat([]Span{t.Standing(c), dot, Plain.Of(c.Scope), dot}, Size(c.Size()))...)}
	body := Sections(
		append(about, Paragraph(Faint, c.Why)...),
		t.Patch(c.Diff),
		t.Summary(r, c),
		t.Introduced(c),
		t.elsewhere(c),
		t.Remarks(c),
	)
	return append([]Line{Hanging(Strong.Of(fmt.Sprintf("%d. ", rank)), Strong.Of(c.Title))}, Indent(3, body...)...)
}

// elsewhere shows what a patch does to the other nodes, with little context.
func (t Theme) elsewhere(c *report.Candidate) []Line {
	var sections [][]Line
	for _, effect := range c.Effects {
		if effect.Recorded || effect.Unchanged() {
			continue
		}
		effect.Resources = slices.Clone(effect.Resources)
		for i, resource := range effect.Resources {
			if resource.Content != nil {
				effect.Resources[i].Content = new(resource.Content.Tight())
			}
		}
		sections = append(sections, t.Effect(&effect))
	}
	return Sections(sections...)
}

func (t Theme) review(r *report.Report, c *report.Candidate) []Line {
	dot := Faint.Of(t.Glyphs().Dot)
	title := []Span{t.Standing(c), dot, Strong.Of(c.Title)}
	// Two deployed environments are compared without a patch.
	if len(c.Diff) > 0 {
		title = slices.Concat(title, []Span{dot, Plain.Of(reason.Count(len(c.Diff), "file")), dot}, Size(c.Size()))
	}
	return Sections(append([]Line{Join(title...)}, t.Summary(r, c)...), t.Effects(r, c), t.Introduced(c), t.background(c))
}

// Receipt says what was written to the repo, and what to run next.
func (t Theme) Receipt(r *report.Report) []Line {
	applied := r.Applied
	if applied == nil {
		return nil
	}
	done, next := "Applied: ", "puppet agent --test"
	repo := report.ShellWord(r.Repo)
	switch {
	case applied.Commit != "":
		done = fmt.Sprintf("Committed %.8s on %s: ", applied.Commit, applied.Branch)
		next = fmt.Sprintf("git -C %s push -u origin %s", repo, report.ShellWord(applied.Branch))
	case applied.Git:
		paths := ""
		for _, path := range applied.Paths {
			paths += " " + report.ShellWord(path)
		}
		next = fmt.Sprintf("git -C %s add%s && git -C %[1]s commit", repo, paths)
	}
	lines := []Line{Join(Good.Of(done), Plain.Of(applied.Title))}
	for _, path := range applied.Paths {
		lines = append(lines, Join(Plain.Of("  "+path)))
	}
	if c := r.Candidate(applied.Candidate); c != nil && !c.Verified {
		lines = append(lines, Join(Bad.Of("This patch is NOT verified.")))
	}
	return append(lines, Next("Next", next), Next("Undo", "repair undo --repo "+repo))
}

// Next is a command for the operator to run.
func Next(purpose, command string) Line {
	return Line{Spans: []Span{Faint.Of(purpose + ": "), Accent.Of(command)}, Whole: true}
}

// Saved says that a patch file was written, and how to apply it.
func Saved(r *report.Report, path string) []Line {
	return []Line{Join(Good.Of("Wrote "), Plain.Of(path)), Next("Next", "git -C "+report.ShellWord(r.Repo)+" apply "+report.ShellWord(path))}
}

// Undone says what was taken back.
func Undone(undone *report.Applied) []Line {
	lines := []Line{Join(Good.Of("Undone: "), Plain.Of(undone.Title))}
	for _, path := range undone.Paths {
		lines = append(lines, Join(Plain.Of("  "+path)))
	}
	if undone.Branch != "" {
		lines = append(lines, Join(Plain.Of("Deleted the branch "+undone.Branch+", which was at "+undone.Commit)))
	}
	return lines
}

// Picked is what to know about a patch that was taken without the picker. left lists the changes that only other patches capture.
func (t Theme) Picked(r *report.Report, c *report.Candidate, left []string) []Line {
	var rehearsal []Line
	if c.Rehearsal != nil {
		rehearsal = Paragraph(Plain, "Rehearsal: "+c.Rehearsal.Outcome+": "+c.Rehearsal.Detail)
	}
	return Sections(t.Unexplained(r), t.Notes(r), rehearsal, t.List("Not captured by this patch", Bad, left),
		t.List("At risk", Bad, c.Risks()), t.Remarks(c))
}

// NothingToPick stands in for Picked where there is no patch.
func (t Theme) NothingToPick(r *report.Report) []Line {
	return Sections(t.Unexplained(r), t.Notes(r), Paragraph(Plain, "There is no patch to pick. Nothing was written."))
}

// Progress is one row that shows the work in progress, at the given frame of the spinner.
func (t Theme) Progress(width, frame int, activity string, elapsed time.Duration) string {
	spinner := t.Glyphs().Spinner
	text := fmt.Sprintf("%s %s (%.0f s)", spinner[frame%len(spinner)], activity, elapsed.Seconds())
	return strings.TrimSuffix(t.Paint(Join(t.Cut(max(width, 20)-1, Plain.Of(text))...)), "\n")
}
