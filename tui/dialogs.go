package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/reason"
)

// dialog takes all keys until it is answered. Esc always cancels it.
type dialog interface {
	view(m *model) dialogView
	press(m *model, key tea.KeyPressMsg) tea.Cmd
	// valid is whether what it asks about is still there.
	valid(m *model) bool
}

type dialogView struct {
	title string
	role  render.Role
	lines []render.Line
	// keep is the line that has to stay in sight where not all fit.
	keep  int
	hints []hint
}

var cancel = hint{"esc", "cancel"}

func (m *model) drawDialog(canvas *render.Canvas) {
	const widest = 78
	width := widest
	if m.width < sideBySideWidth {
		width = m.width
	}
	inner := max(width-4, 1)
	view := m.dialog.view(m)
	rows := m.theme.Wrap(inner, view.lines...)
	hints := m.theme.Wrap(inner, render.Join(hintSpans(view.hints)...))
	if room := max(m.height-2-len(hints), 0); len(rows) >= room {
		end := len(m.theme.Wrap(inner, view.lines[:min(view.keep+1, len(view.lines))]...))
		rows = rows[max(end-room, 0):][:room]
	} else {
		rows = append(rows, render.Line{})
	}
	rows = append(rows, hints...)
	area := rect{(m.width - width) / 2, max((m.height-len(rows)-2)/2, 0), width, len(rows) + 2}
	m.drawFrame(canvas, frame{area: area, boxed: true, role: view.role}, []render.Span{render.Strong.Of(view.title)}, "")
	for i, row := range rows {
		canvas.Put(area.x+2, area.y+1+i, row.Spans...)
	}
}

// stakes names the files that a candidate changes, and what the operator should weigh before writing them.
func (m *model) stakes(c *report.Candidate) []render.Line {
	lines := []render.Line{render.Join(render.Strong.Of(c.Title))}
	for _, file := range c.Diff {
		line := render.Hanging(render.Plain.Of("  "), render.Accent.Of(file.Path+"  "))
		line.Spans = append(line.Spans, render.Size(file.Size())...)
		lines = append(lines, line)
	}
	var weigh []render.Line
	if risks := c.Risks(); risks != nil {
		weigh = m.theme.List("At risk", render.Bad, risks)
	}
	if obstacle := c.Obstacle(); obstacle != nil && (obstacle.Name != report.NothingAtRisk || weigh == nil) {
		text := obstacle.Name.Title() + ": " + strings.ReplaceAll(obstacle.Summary, "\n", " ")
		if obstacle.Verdict == report.Checking {
			text = "the checks have not finished"
		}
		weigh = append(weigh, render.Join(render.Bad.Of("Not verified: "), render.Plain.Of(text)))
	}
	if len(c.AffectedNodes) > 0 {
		weigh = append(weigh, render.Join(render.Doubt.Of("It "), render.Reach(m.report, c)))
	}
	if len(c.Restarts) > 0 {
		weigh = append(weigh, render.Join(render.Doubt.Of("It restarts "+strings.Join(c.Restarts, ", "))))
	}
	for _, equivalent := range c.Equivalents {
		weigh = append(weigh, render.Join(render.Doubt.Of("Puppet will rewrite "+equivalent.Path+" once, to an equivalent")))
	}
	if left := m.report.Left(c); left != nil {
		weigh = append(weigh, render.Join(render.Bad.Of("It does not capture "+reason.Few(left))))
	}
	for _, warning := range c.Warnings {
		weigh = append(weigh, render.Paragraph(render.Doubt, warning)...)
	}
	return render.Sections(lines, weigh)
}

// applyQuestion stands before every apply, and before the commit of a patch that is not verified.
type applyQuestion struct {
	candidate string
	commit    bool
}

func (q *applyQuestion) valid(m *model) bool { return m.report.Candidate(q.candidate) != nil }

func (q *applyQuestion) view(m *model) dialogView {
	c := m.report.Candidate(q.candidate)
	verb := "apply"
	title := "Apply to " + m.report.RepoName + "?"
	if q.commit {
		verb = "commit"
		title = "Commit in " + m.report.RepoName + "?"
	}
	if c.Risks() != nil {
		return dialogView{title: title, role: render.Bad, lines: m.stakes(c), hints: []hint{{"!", verb + " it at that risk"}, cancel}}
	}
	if !c.Verified {
		return dialogView{title: title, role: render.Bad, lines: m.stakes(c), hints: []hint{{"!", verb + " it unverified"}, cancel}}
	}
	return dialogView{title: title, role: render.Accent, lines: m.stakes(c), hints: []hint{{"y", verb}, cancel}}
}

func (q *applyQuestion) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	c, key := m.report.Candidate(q.candidate), msg.String()
	override := key == "!"
	switch {
	case key == "n" || key == "q":
		m.dialog = nil
	case !override && (key != "y" || !c.Verified):
	case q.commit:
		m.askBranch(c, override)
	default:
		done := "Applied to " + reason.Count(len(c.Diff), "file") + ". u undoes it, q leaves."
		return m.write("applying", done, func() error { return m.session.Apply(c.ID, override) })
	}
	return nil
}

type undoQuestion struct{}

func (undoQuestion) valid(m *model) bool { return m.report.Applied != nil }

func (undoQuestion) view(m *model) dialogView {
	done := m.report.Applied
	lines := []render.Line{render.Join(render.Strong.Of(done.Title))}
	for _, path := range done.Paths {
		lines = append(lines, render.Hanging(render.Plain.Of("  "), render.Accent.Of(path)))
	}
	if done.Branch != "" {
		lines = append(lines, render.Line{}, render.Join(render.Doubt.Of("The branch "+done.Branch+" is deleted.")))
	}
	if done.PullRequest != "" {
		lines = append(lines, render.Join(render.Doubt.Of("What was pushed stays: close "+done.PullRequest+" yourself.")))
	}
	return dialogView{title: "Undo in " + m.report.RepoName + "?", role: render.Accent, lines: lines, hints: []hint{{"y", "undo"}, cancel}}
}

func (undoQuestion) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	switch msg.String() {
	case "y":
		return m.write("undoing", "Undone. The repo is as it was.", m.session.Undo)
	case "n", "q":
		m.dialog = nil
	}
	return nil
}

type pushQuestion struct{}

func (pushQuestion) valid(m *model) bool { return unpushed(m) == "" }

func (pushQuestion) view(m *model) dialogView {
	done := m.report.Applied
	text := "It pushes " + done.Branch + ". The description has your commands, the diff on each node, and the checks."
	lines := render.Sections([]render.Line{render.Join(render.Strong.Of(done.Title))}, render.Paragraph(render.Plain, text))
	title := "Open a pull request for " + m.report.RepoName + "?"
	return dialogView{title: title, role: render.Accent, lines: lines, hints: []hint{{"y", "push and open"}, cancel}}
}

func (pushQuestion) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	switch msg.String() {
	case "y":
		description := render.Description(m.report, m.report.Candidate(m.report.Applied.Candidate))
		return m.write("pushing", "The pull request is open. q leaves, and prints its address.",
			func() error { return m.session.HandOn(description) })
	case "n", "q":
		m.dialog = nil
	}
	return nil
}

// prompt asks for the name of a branch or a file.
type prompt struct {
	candidate          string
	title, label, verb string
	input              textinput.Model
	submit             func(answer string) tea.Cmd
}

func newInput(suggestion string) textinput.Model {
	input := textinput.New()
	input.CharLimit = 1024
	input.SetValue(suggestion)
	input.Focus()
	return input
}

func (m *model) askCommit() {
	if c := m.candidate(); c.Verified {
		m.askBranch(c, false)
	} else {
		m.dialog = &applyQuestion{candidate: c.ID, commit: true}
	}
}

func (m *model) askBranch(c *report.Candidate, override bool) {
	m.dialog = &prompt{
		candidate: c.ID, title: "Commit in " + m.report.RepoName + "?", label: "New branch: ", verb: "commit",
		input: newInput(m.session.Branch(c.ID)),
		submit: func(branch string) tea.Cmd {
			done := "Committed. p opens a pull request, u undoes it, q leaves."
			return m.write("committing", done, func() error { return m.session.Commit(c.ID, branch, override) })
		},
	}
}

func (m *model) askSave() {
	c := m.candidate()
	m.dialog = &prompt{
		candidate: c.ID, title: "Write a patch file?", label: "File: ", verb: "write", input: newInput(m.session.Branch(c.ID) + ".patch"),
		submit: func(path string) tea.Cmd {
			m.dialog = nil
			m.writing = "writing"
			return func() tea.Msg {
				saved, err := m.session.Save(c.ID, path)
				return wroteMsg{done: "Wrote " + path, saved: saved, err: err}
			}
		},
	}
}

func (p *prompt) valid(m *model) bool { return m.report.Candidate(p.candidate) != nil }

func inputLine(label string, input textinput.Model) render.Line {
	text, at := []rune(input.Value()+" "), input.Position()
	line := render.Hanging(render.Strong.Of(label), render.Plain.Of(string(text[:at])), render.Cursor.Of(string(text[at])),
		render.Plain.Of(strings.TrimSuffix(string(text[at+1:]), " ")))
	line.Exact = true
	return line
}

func (p *prompt) view(m *model) dialogView {
	lines := render.Sections(m.stakes(m.report.Candidate(p.candidate)), []render.Line{inputLine(p.label, p.input)})
	return dialogView{
		title: p.title, role: render.Accent, lines: lines, keep: len(lines) - 1, hints: []hint{{"enter", p.verb}, {"ctrl+u", "clear"}, cancel},
	}
}

func (p *prompt) press(_ *model, msg tea.KeyPressMsg) tea.Cmd {
	if answer := strings.TrimSpace(p.input.Value()); msg.String() == "enter" && answer != "" {
		return p.submit(answer)
	}
	// The field's own commands blink its cursor and read the clipboard. Neither is wanted.
	p.input, _ = p.input.Update(msg)
	return nil
}

// chooser picks the edit that every patch is to use for one change.
type chooser struct {
	change  string
	choices []report.Choice
	at      int
}

func newChooser(change *report.Change) *chooser {
	c := &chooser{change: change.ID, choices: append([]report.Choice{{Title: "Let the search choose"}}, change.Choices...)}
	c.at = max(slices.IndexFunc(c.choices, func(choice report.Choice) bool { return choice.Chosen }), 0)
	c.choices[c.at].Chosen = true
	return c
}

func (c *chooser) valid(m *model) bool { return m.changeNamed(c.change) != nil }

func (m *model) choiceLine(title string, chosen, underCursor bool) render.Line {
	glyphs := m.theme.Glyphs()
	pointer := " "
	mark := " "
	role := render.Plain
	if chosen {
		mark = glyphs.Chosen
	}
	if underCursor {
		pointer = glyphs.Pointer
		role = render.Heading
	}
	return render.Hanging(role.Of(pointer+" ("+mark+") "), role.Of(title))
}

func (c *chooser) view(m *model) dialogView {
	var lines []render.Line
	for i, choice := range c.choices {
		lines = append(lines, m.choiceLine(choice.Title, choice.Chosen, i == c.at))
	}
	return dialogView{title: "Capture " + m.changeNamed(c.change).Short + " with", role: render.Accent, lines: lines, keep: c.at,
		hints: []hint{{"j k", "move"}, {"enter", "choose and verify"}, cancel}}
}

func (c *chooser) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	switch msg.String() {
	case "j", "down":
		c.at = min(c.at+1, len(c.choices)-1)
	case "k", "up":
		c.at = max(c.at-1, 0)
	case "enter", "space":
		m.session.Choose(c.change, c.choices[c.at].ID)
		m.dialog = nil
		m.list = patchesPane
		m.cursor[patchesPane] = ""
	case "q":
		m.dialog = nil
	}
	return nil
}

// alert shows why something was not done.
type alert struct{ title, text string }

func (*alert) valid(*model) bool { return true }

func (a *alert) view(*model) dialogView {
	return dialogView{title: a.title, role: render.Bad, lines: render.Paragraph(render.Plain, a.text), hints: []hint{{"esc", "close"}}}
}

func (*alert) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	if key := msg.String(); key == "enter" || key == "q" {
		m.dialog = nil
	}
	return nil
}
