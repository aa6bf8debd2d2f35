package tui

import (
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/source"
)

// session is the engine as the picker uses it. The first seven return at once; the rest wait, and so run as commands.
type session interface {
	Prefer(candidate string)
	Toggle(change string)
	Choose(change, edit string)
	LeaveLinesOut(leftOut map[string]bool)
	Answer(field, value string)
	Revise(candidate string, files source.Overlay) (string, error)
	Reload()
	Rehearse(candidate string)
	Branch(candidate string) string

	Next(after int) *report.Report
	Apply(candidate string, override bool) error
	Commit(candidate, branch string, override bool) error
	Save(candidate, path string) (string, error)
	Undo() error
	HandOn(description string) error
}

type (
	// reportMsg is the engine's latest snapshot.
	reportMsg struct{ *report.Report }
	// tickMsg moves the spinner.
	tickMsg struct{}
	// wroteMsg ends a write. saved names the patch file, if that was what was written.
	wroteMsg struct {
		done, saved string
		err         error
	}
)

const (
	tickEvery = 100 * time.Millisecond
	// quietTicks pass before the spinner shows, so that quick work does not flicker.
	quietTicks = 2
)

type model struct {
	session session
	theme   render.Theme
	report  *report.Report

	width, height int
	// list is the list whose row the diff pane shows. focus is that list, or the diff pane.
	list, focus pane
	// cursor holds each list's row by ID, so that no report can put another row under it.
	cursor [listCount]string
	// top is the first row that each list shows.
	top [listCount]int
	// order is the candidates as the operator last sorted them. Those not in it follow.
	order []string
	// awaited is an edited candidate, to be selected once it is reported.
	awaited string

	diff    scroller
	details *details
	dialog  dialog
	notice  render.Span

	// writing says what is being written. Leaving waits for it.
	writing string
	leaving bool
	saved   []string
	ticks   int
	ticking bool
}

func newModel(s session, theme render.Theme, first *report.Report) *model {
	m := &model{session: s, theme: theme, report: first, list: patchesPane, focus: patchesPane}
	m.settle()
	return m
}

func (m *model) Init() tea.Cmd {
	return tea.Batch(m.listen(), m.spin(), tea.RequestBackgroundColor)
}

func (m *model) listen() tea.Cmd {
	after := m.report.Serial
	return func() tea.Msg { return reportMsg{m.session.Next(after)} }
}

func (m *model) working() bool { return m.report.Activity != "" || m.writing != "" }

func (m *model) spin() tea.Cmd {
	if !m.working() {
		m.ticks = 0
	}
	if m.ticking || !m.working() {
		return nil
	}
	m.ticking = true
	return func() tea.Msg {
		time.Sleep(tickEvery)
		return tickMsg{}
	}
}

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	cmd := m.handle(msg)
	m.settle()
	if m.leaving && m.writing == "" {
		return m, tea.Quit
	}
	return m, tea.Batch(cmd, m.spin())
}

func (m *model) handle(msg tea.Msg) tea.Cmd {
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width = msg.Width
		m.height = msg.Height
	case tea.BackgroundColorMsg:
		m.theme.Light = !msg.IsDark()
	case tickMsg:
		m.ticking = false
		m.ticks++
	case reportMsg:
		return m.receive(msg.Report)
	case wroteMsg:
		m.wrote(msg)
	case editedMsg:
		m.edited(msg)
	case tea.PasteMsg:
		// Pasted text is never taken for keys, so that it cannot answer a question.
		if field, ok := m.dialog.(*prompt); ok {
			field.input, _ = field.input.Update(msg)
		}
	case tea.KeyPressMsg:
		return m.press(msg)
	}
	return nil
}

func (m *model) receive(r *report.Report) tea.Cmd {
	switch {
	case r == nil:
		m.leaving = true
		return nil
	case r.Serial <= m.report.Serial:
		return m.listen()
	case r.Round != m.report.Round:
		m.order = nil
	}
	m.report = r
	m.leaving = m.leaving || r.Err != nil
	if r.Candidate(m.awaited) != nil {
		m.cursor[patchesPane] = m.awaited
		m.awaited = ""
	}
	return m.listen()
}

// write runs one of the session's writes.
func (m *model) write(doing, done string, do func() error) tea.Cmd {
	m.dialog = nil
	m.writing = doing
	return func() tea.Msg { return wroteMsg{done: done, err: do()} }
}

func (m *model) wrote(msg wroteMsg) {
	m.writing = ""
	if msg.err != nil {
		m.dialog = &alert{title: "Not done", text: msg.err.Error()}
		m.leaving = false
		return
	}
	m.notice = render.Good.Of(msg.done)
	if msg.saved != "" {
		m.saved = append(m.saved, msg.saved)
	}
}

// settle makes the cursors, the focus and the scroll positions fit the report and the screen.
func (m *model) settle() {
	if m.dialog != nil && !m.dialog.valid(m) {
		m.dialog = nil
	}
	if !slices.Contains(m.lists(), m.list) {
		m.list = patchesPane
	}
	if m.focus != diffPane {
		m.focus = m.list
	}
	for list := range listCount {
		if ids := m.rowIDs(list); len(ids) > 0 && !slices.Contains(ids, m.cursor[list]) {
			m.cursor[list] = ids[0]
		}
	}
	s := m.screen()
	for list := range listCount {
		ids := m.rowIDs(list)
		at := slices.Index(ids, m.cursor[list])
		shown := max(s.inside(s.panes[list]).height/s.rowHeight(list, len(ids)), 1)
		m.top[list] = clamp(clamp(m.top[list], at-shown+1, at), 0, len(ids)-shown)
	}
	m.diff.show(m.subject(s.inside(s.panes[diffPane])), m.theme, m.subjectLines)
	if m.details != nil {
		m.details.settle(m)
	}
}

func (m *model) contents() contents {
	c := contents{recording: m.report.Recording != "", review: m.report.Review, checks: m.list != changesPane && m.candidate() != nil}
	for list := range listCount {
		c.rows[list] = len(m.rowIDs(list))
	}
	if candidate := m.candidate(); candidate != nil {
		_, c.urgent = m.theme.Standings(m.report, candidate)
	}
	return c
}

func (m *model) screen() screen { return layout(m.width, m.height, m.focus, m.contents()) }

// lists returns the lists that can take the focus, in the order of the tab key.
func (m *model) lists() []pane {
	var lists []pane
	for list := range listCount {
		visible := layout(m.width, m.height, list, m.contents()).panes[list].height > 0
		if visible && (list != changesPane || m.report.Recording != "") || list == patchesPane {
			lists = append(lists, list)
		}
	}
	return lists
}

// candidate is the patch under the cursor, or nil.
func (m *model) candidate() *report.Candidate { return m.report.Candidate(m.cursor[patchesPane]) }

// change is the change under the cursor, or nil.
func (m *model) change() *report.Change { return m.changeNamed(m.cursor[changesPane]) }

func (m *model) changeNamed(id string) *report.Change {
	if i := slices.IndexFunc(m.report.Changes, func(c report.Change) bool { return c.ID == id }); i >= 0 {
		return &m.report.Changes[i]
	}
	return nil
}

// effect is the group of nodes under the cursor, or nil.
func (m *model) effect() *report.Effect {
	if i := slices.Index(m.rowIDs(nodesPane), m.cursor[nodesPane]); i >= 0 {
		return &m.candidate().Effects[i]
	}
	return nil
}

// move takes the cursor of a list some rows further.
func (m *model) move(list pane, by int) {
	ids := m.rowIDs(list)
	if len(ids) == 0 {
		return
	}
	m.cursor[list] = ids[clamp(slices.Index(ids, m.cursor[list])+by, 0, len(ids)-1)]
	if list == patchesPane {
		m.awaited = ""
		m.session.Prefer(m.cursor[list])
	}
}

// cycle moves the focus through the lists and then to the patch's diff.
func (m *model) cycle(by int) {
	stops := append(m.lists(), diffPane)
	if m.screen().arrangement == onePane {
		// Only one pane shows, so the diff comes right after its list.
		stops = slices.Insert(m.lists(), slices.Index(stops, patchesPane)+1, diffPane)
	}
	m.focus = stops[(slices.Index(stops, m.focus)+by+len(stops))%len(stops)]
	m.list = m.focus
	if m.focus == diffPane {
		m.list = patchesPane
	}
}
