// Package tui is the picker: it draws the engine's reports, and passes the operator's decisions back.
package tui

import (
	"context"
	"errors"
	"io"
	"os"

	tea "charm.land/bubbletea/v2"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
)

// Run shows a session on the terminal until the operator leaves. It then prints, on the normal screen,
// what was written and what to run next, and returns the last report.
func Run(ctx context.Context, s *engine.Session, terminal io.Reader, out *os.File) (*report.Report, error) {
	m := newModel(s, render.Detect(os.Getenv), s.Report())
	_, err := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(terminal), tea.WithOutput(out), tea.WithoutSignalHandler()).Run()
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	s.Close()
	m.report = s.Report()
	if err = errors.Join(err, m.report.Err); err == nil || m.report.Applied != nil || m.saved != nil {
		err = errors.Join(err, m.theme.Print(out, m.farewell()))
	}
	return m.report, err
}

func (m *model) farewell() []render.Line {
	r := m.report
	if r.Review {
		if len(r.Candidates) == 0 {
			return render.Paragraph(render.Plain, "The review was left before it had a result.")
		}
		c := &r.Candidates[0]
		return append([]render.Line{render.Join(m.theme.Standing(c), render.Strong.Of("  "+c.Title))}, m.theme.Summary(r, c)...)
	}
	lines := m.theme.Receipt(r)
	for _, path := range m.saved {
		lines = append(lines, render.Saved(r, path)...)
	}
	if _, needed := r.Captured(nil); lines == nil && needed == 0 && r.Activity == "" {
		return render.Paragraph(render.Plain, "Nothing that was recorded needs a change to the code.")
	}
	if lines == nil {
		recordings := r.Recordings
		if recordings == nil {
			recordings = []string{r.Recording}
		}
		lines = []render.Line{render.Join(render.Plain.Of("Nothing was written.")),
			render.Next("To come back", "repair "+report.ShellWords(recordings)+" --repo "+report.ShellWord(r.Repo))}
	}
	return render.Sections(m.theme.Unexplained(r), lines)
}
