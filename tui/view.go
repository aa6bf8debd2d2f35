package tui

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/internal/reason"
)

func (m *model) View() tea.View {
	view := tea.NewView(m.frame())
	view.AltScreen = true
	return view
}

func (m *model) frame() string {
	canvas := m.theme.NewCanvas(m.width, m.height)
	m.drawHeader(canvas)
	if m.details != nil {
		m.details.draw(m, canvas)
	} else {
		m.drawPanes(canvas)
	}
	if m.dialog != nil {
		canvas.Dim()
		m.drawDialog(canvas)
	} else {
		m.drawFooter(canvas)
	}
	return canvas.String()
}

func (m *model) drawHeader(canvas *render.Canvas) {
	r, dot := m.report, render.Faint.Of(m.theme.Glyphs().Dot)
	left := []render.Span{render.Heading.Of("repair "), render.Strong.Of(r.Node)}
	if r.Review {
		left = []render.Span{render.Heading.Of("repair review"), render.Strong.Of(strings.TrimRight(" "+r.Node, " "))}
	}
	right := m.theme.Cut(m.width*2/3, m.status()...)
	room := m.width - m.theme.Width(right...) - 4
	if len(r.Nodes) > 1 {
		left[1].Text += fmt.Sprintf(" and %d more", len(r.Nodes)-1)
	}
	recording := filepath.Base(r.Recording)
	if len(r.Recordings) > 1 {
		recording = reason.Count(len(r.Recordings), "recording")
	}
	for _, extra := range []string{r.RepoName, cmp.Or(r.Ticket, recording)} {
		if longer := append(slices.Clone(left), dot, render.Faint.Of(extra)); extra != "." && m.theme.Width(longer...) <= room {
			left = longer
		}
	}
	if m.theme.Width(left...) > room && r.Node != "" {
		left = left[1:]
	}
	canvas.Put(1, 0, m.theme.Cut(room, left...)...)
	canvas.Put(m.width-1-m.theme.Width(right...), 0, right...)
}

// status is the right end of the header: the work in progress, and how much of the hot-fix is captured.
func (m *model) status() []render.Span {
	r, glyphs := m.report, m.theme.Glyphs()
	var parts [][]render.Span
	tallied := r.Recording != "" && (len(r.Candidates) > 0 || r.Activity == "")
	if m.working() && m.ticks >= quietTicks {
		spinner := []render.Span{render.Accent.Of(glyphs.Spinner[m.ticks/2%len(glyphs.Spinner)])}
		if !tallied || m.width >= sideBySideWidth {
			spinner = append(spinner, render.Faint.Of(" "+cmp.Or(m.writing, m.theme.Activity(r))))
		}
		parts = append(parts, spinner)
	}
	if len(r.Warnings) > 0 {
		warnings := "! " + reason.Count(len(r.Warnings), "warning") + " (m)"
		if m.width < stackedWidth {
			warnings = "! m"
		}
		parts = append(parts, []render.Span{render.Doubt.Of(warnings)})
	}
	if tallied {
		parts = append(parts, []render.Span{render.Tally(r, m.candidate())})
	}
	var spans []render.Span
	for i, part := range parts {
		if i > 0 {
			spans = append(spans, render.Plain.Of("  "))
		}
		spans = append(spans, part...)
	}
	return spans
}

func (m *model) drawPanes(canvas *render.Canvas) {
	s := m.screen()
	for p, area := range s.panes {
		if area.height == 0 {
			continue
		}
		border := frame{area: area, boxed: s.arrangement == sideBySide, role: render.Faint}
		look := render.Strong
		if pane(p) == m.focus {
			border.role = render.Accent
			look = render.Heading
		}
		switch p := pane(p); p {
		case diffPane:
			m.drawFrame(canvas, border, []render.Span{look.Of(m.subjectTitle())}, m.diff.position())
			m.diff.draw(canvas, m.theme, area.x+area.width-1)
		case checksPane:
			m.drawChecks(canvas, border, s.inside(area))
		default:
			title, position := m.listTitle(p)
			m.drawFrame(canvas, border, []render.Span{look.Of(title)}, position)
			m.drawList(canvas, s, p)
		}
	}
}

// drawChecks gives each line of the summary one row, and wraps as many of the first as there is room for.
func (m *model) drawChecks(canvas *render.Canvas, border frame, area rect) {
	c := m.candidate()
	if c == nil {
		m.drawFrame(canvas, border, []render.Span{render.Strong.Of("Checks")}, "")
		return
	}
	lines, _ := m.theme.Standings(m.report, c)
	spare, hint := area.height-len(lines), ""
	var rows []render.Line
	for _, line := range lines {
		wrapped := m.theme.Wrap(area.width, line)
		if len(wrapped)-1 > max(spare, 0) {
			wrapped = []render.Line{render.Join(m.theme.Cut(area.width, line.Spans...)...)}
			hint = "enter: more"
		}
		rows = append(rows, wrapped...)
		spare = spare - len(wrapped) + 1
	}
	if len(rows) > area.height {
		rows = rows[:area.height]
		hint = "enter: more"
	}
	m.drawFrame(canvas, border, []render.Span{render.Strong.Of("Checks  "), m.theme.Standing(c)}, hint)
	for i, row := range rows {
		canvas.Put(area.x, area.y+i, row.Spans...)
	}
}

// frame is a box, or only the rule that would be its top.
type frame struct {
	area  rect
	boxed bool
	role  render.Role
}

func (m *model) drawFrame(canvas *render.Canvas, f frame, title []render.Span, note string) {
	glyphs, r := m.theme.Glyphs(), f.area
	across := strings.Repeat(glyphs.Across, max(r.width-2, 0))
	if f.boxed {
		canvas.Put(r.x, r.y, f.role.Of(glyphs.Corners[0]+across+glyphs.Corners[1]))
		for y := r.y + 1; y < r.y+r.height-1; y++ {
			canvas.Put(r.x, y, f.role.Of(glyphs.Down), render.Plain.Of(strings.Repeat(" ", max(r.width-2, 0))), f.role.Of(glyphs.Down))
		}
		canvas.Put(r.x, r.y+r.height-1, f.role.Of(glyphs.Corners[2]+across+glyphs.Corners[3]))
	} else {
		canvas.Put(r.x, r.y, f.role.Of(glyphs.Across+across+glyphs.Across))
	}
	room, blank := r.width-6, render.Plain.Of(" ")
	if note != "" && len(note) < room/2 {
		canvas.Put(r.x+r.width-len(note)-4, r.y, blank, render.Faint.Of(note), blank)
		room -= len(note) + 3
	}
	canvas.Put(r.x+2, r.y, slices.Concat([]render.Span{blank}, m.theme.Shorten(room, title...), []render.Span{blank})...)
}

// hint is a key with what it does.
type hint struct{ key, does string }

func hintSpans(hints []hint) []render.Span {
	var spans []render.Span
	for i, h := range hints {
		if i > 0 {
			spans = append(spans, render.Plain.Of("  "))
		}
		spans = append(spans, render.Heading.Of(h.key), render.Plain.Of(" "+h.does))
	}
	return spans
}

// drawFooter offers the keys that are valid now. Help and quit are the last to be dropped.
func (m *model) drawFooter(canvas *render.Canvas) {
	const maxHints = 4
	y := m.height - 1
	if y < 1 {
		return
	}
	pinned := hintSpans([]hint{{"?", "help"}, {"q", "quit"}})
	if m.details != nil {
		pinned = hintSpans([]hint{{"?", "help"}, {"esc", "back"}})
	}
	room := m.width - m.theme.Width(pinned...) - 4
	if m.notice.Text != "" && m.theme.Width(m.notice) > room {
		canvas.Put(1, y, m.theme.Cut(m.width-1, m.notice)...)
		return
	}
	canvas.Put(max(room+3, 0), y, pinned...)
	if m.notice.Text != "" {
		canvas.Put(1, y, m.notice)
		return
	}
	var hints []hint
	for _, b := range bindings() {
		if b.offered != nil && b.offered(m) && b.refusal(m) == "" && len(hints) < maxHints {
			if more := append(slices.Clone(hints), hint{b.keys[0], b.short}); m.theme.Width(hintSpans(more)...) <= room {
				hints = more
			}
		}
	}
	canvas.Put(1, y, hintSpans(hints)...)
}
