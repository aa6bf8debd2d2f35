package render

import (
	"cmp"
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
		sections = append(sections, t.candidate(r, i+1, &ranked[i]))
	}
	return Sections(append(sections, t.Unexplained(r), t.Notes(r))...)
}

func (t Theme) changes(r *report.Report, best *report.Candidate) []Line {
	dot := Faint.Of(t.Glyphs().Dot)
	lines := []Line{Join(Heading.Of(cmp.Or(strings.Join(r.Nodes, ", "), r.Node)), dot, Tally(r, best))}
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

// Review is a finished review as one text. What the patch does comes first. Without all, what was there before takes one line.
func (t Theme) Review(r *report.Report, all bool) []Line {
	c := &r.Candidates[0]
	dot := Faint.Of(t.Glyphs().Dot)
	title := []Span{t.Standing(c), dot, Strong.Of(c.Title)}
	// Two deployed environments are compared without a patch.
	if len(c.Diff) > 0 {
		title = slices.Concat(title, []Span{dot, Plain.Of(reason.Count(len(c.Diff), "file")), dot}, Size(c.Size()))
	}
	var changes []Line
	if r.Recording != "" {
		changes = t.changes(r, c)
	}
	background := t.background(c)
	if !all {
		shown := *c
		shown.Findings.Existing, shown.Assumptions = nil, nil
		background = Sections(t.background(&shown), Paragraph(Faint, untold(c, "--all")))
	}
	return Sections([]Line{Join(title...)}, t.Effects(r, c), t.Introduced(c), changes, t.Summary(r, c), background,
		t.Unexplained(r), t.Notes(r))
}

// untold counts what only a flag lists, or is "".
func untold(c *report.Candidate, flag string) string {
	var counts []string
	if len(c.Findings.Existing) > 0 {
		counts = append(counts, reason.Count(len(c.Findings.Existing), "finding")+" from before the patch")
	}
	if len(c.Assumptions) > 0 {
		counts = append(counts, reason.Count(len(c.Assumptions), "assumption"))
	}
	if counts == nil {
		return ""
	}
	return "Not shown: " + strings.Join(counts, " and ") + ". " + flag + " lists them."
}

// Receipt says what was written to the repo, and what to run next.
func (t Theme) Receipt(r *report.Report) []Line {
	applied := r.Applied
	if applied == nil {
		return nil
	}
	done, next := "Applied: ", "deploy it"
	repo := report.ShellWord(r.Repo)
	switch {
	case applied.PullRequest != "":
		done, next = "Opened "+applied.PullRequest+": ", "have it merged and deployed"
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
	lines = append(lines, Next("Next", next))
	for _, release := range r.Held {
		lines = append(lines, Next("Once it is deployed", release))
	}
	if applied.PullRequest != "" {
		return lines
	}
	return append(lines, Next("Undo", "repair undo --repo "+repo))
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
func (t Theme) Progress(width, frame int, r *report.Report, elapsed time.Duration) string {
	spinner := t.Glyphs().Spinner
	text := fmt.Sprintf("%s %s (%.0f s)", spinner[frame%len(spinner)], t.Activity(r), elapsed.Seconds())
	return strings.TrimSuffix(t.Paint(Join(t.Cut(max(width, 20)-1, Plain.Of(text))...)), "\n")
}

// Activity is what is going on, behind a bar where nodes are counted.
func (t Theme) Activity(r *report.Report) string {
	const cells = 12
	if r.Compared == 0 || r.Activity == "" {
		return r.Activity
	}
	done := int(r.Compared * cells)
	return strings.Repeat(t.Glyphs().Done, done) + strings.Repeat(t.Glyphs().ToDo, cells-done) + " " + r.Activity
}
