package tui

import (
	"slices"
	"strings"

	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/engine/report"
)

// lineChooser marks the lines of a changed file that the patches are to keep.
type lineChooser struct {
	change string
	lines  []report.ChangedLine
	// leftOut holds the lines that the operator has turned, by their ID.
	leftOut map[string]bool
	at      int
}

func newLineChooser(change *report.Change) *lineChooser {
	return &lineChooser{change: change.ID, lines: slices.Clone(change.Lines), leftOut: map[string]bool{}}
}

func (c *lineChooser) valid(m *model) bool { return m.changeNamed(c.change) != nil }

func (c *lineChooser) view(m *model) dialogView {
	var lines []render.Line
	for i, line := range c.lines {
		text := "+ " + line.New
		if line.New == "" {
			text = "- " + line.Old
		}
		lines = append(lines, m.choiceLine(strings.TrimRight(text, "\r\n"), !line.LeftOut, i == c.at))
	}
	return dialogView{
		title: "Keep these lines of " + m.changeNamed(c.change).Short, role: render.Accent, lines: lines, keep: c.at,
		hints: []hint{{"j k", "move"}, {"space", "keep / leave out"}, {"enter", "search again"}, cancel},
	}
}

func (c *lineChooser) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	switch msg.String() {
	case "j", "down":
		c.at = min(c.at+1, len(c.lines)-1)
	case "k", "up":
		c.at = max(c.at-1, 0)
	case "space":
		line := &c.lines[c.at]
		line.LeftOut = !line.LeftOut
		c.leftOut[line.ID] = line.LeftOut
	case "enter":
		m.session.LeaveLinesOut(c.leftOut)
		m.dialog = nil
	case "q":
		m.dialog = nil
	}
	return nil
}

// fieldQuestion asks for a field of a new entry.
type fieldQuestion struct {
	report.Question
	input textinput.Model
}

func (m *model) askField() { m.dialog = &fieldQuestion{m.report.Questions[0], newInput("")} }

func (q *fieldQuestion) valid(m *model) bool { return slices.Contains(m.report.Questions, q.Question) }

func (q *fieldQuestion) view(*model) dialogView {
	why := "One more entry in " + q.Collection + " would capture " + q.Change + ". It needs a value that the hot-fix does not show."
	lines := render.Sections(render.Paragraph(render.Plain, why), []render.Line{inputLine(q.Field+": ", q.input)})
	hints := []hint{{"enter", "search again"}, cancel}
	return dialogView{title: "Give a field", role: render.Accent, lines: lines, keep: len(lines) - 1, hints: hints}
}

func (q *fieldQuestion) press(m *model, msg tea.KeyPressMsg) tea.Cmd {
	if answer := strings.TrimSpace(q.input.Value()); msg.String() == "enter" && answer != "" {
		m.session.Answer(q.Field, answer)
		m.dialog = nil
		return nil
	}
	q.input, _ = q.input.Update(msg)
	return nil
}
