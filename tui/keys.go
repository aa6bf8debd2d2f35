package tui

import (
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"repair/engine/render"
	"repair/engine/report"
)

// binding is one row of the table that drives dispatch, the footer, the help and docs/workflow.md.
type binding struct {
	keys []string
	// label and help are for the help; short is for the footer, which shows it while offered holds.
	label, help, short string
	offered            func(*model) bool
	// needs return why the key does nothing now, or "".
	needs []func(*model) string
	do    func(m *model, key string) tea.Cmd
}

func (b binding) refusal(m *model) string {
	for _, need := range b.needs {
		if why := need(m); why != "" {
			return why
		}
	}
	return ""
}

func need(conditions ...func(*model) string) []func(*model) string { return conditions }

// plain adapts an action that needs neither the key nor a command.
func plain(do func(*model)) func(*model, string) tea.Cmd {
	return func(m *model, _ string) tea.Cmd { do(m); return nil }
}

// stepping adapts an action that goes backwards on some of its keys.
func stepping(do func(m *model, by int), backwards ...string) func(*model, string) tea.Cmd {
	return func(m *model, key string) tea.Cmd {
		if slices.Contains(backwards, key) {
			do(m, -1)
		} else {
			do(m, 1)
		}
		return nil
	}
}

func bindings() []binding {
	onPanes := func(m *model) bool { return m.details == nil }
	onChanges := func(m *model) bool { return m.details == nil && m.list == changesPane }
	onPatch := func(m *model) bool {
		return m.details == nil && m.list != changesPane || m.details != nil && m.details.ofPatch
	}
	cramped := func(m *model) bool { return m.details == nil && m.screen().arrangement == onePane }
	writable := need(searching, idle, unapplied, aPatch)
	return slices.Concat([]binding{
		{keys: []string{"tab", "shift+tab"}, label: "tab", help: "go to the next pane, or the next tab of the details", short: "next",
			offered: func(m *model) bool { return cramped(m) || m.details != nil && len(m.details.tabs) > 1 },
			do:      stepping((*model).next, "shift+tab")},
		{keys: []string{"p"}, label: "p", help: "push the commit, and open a pull request with gh or glab", short: "pull request",
			offered: onPanes, needs: need(searching, idle, unpushed), do: plain(func(m *model) { m.dialog = pushQuestion{} })},
		{keys: []string{"u"}, label: "u", help: "undo the apply or the commit", short: "undo", offered: onPanes,
			needs: need(searching, idle, applied), do: plain(func(m *model) { m.dialog = undoQuestion{} })},
		{keys: []string{"space"}, label: "space", help: "leave a change out as temporary, or include it again", short: "leave out / include",
			offered: onChanges,
			needs:   need(idle, unapplied, aChange), do: plain(func(m *model) { m.session.Toggle(m.change().ID) })},
		{keys: []string{"o"}, label: "o", help: "choose among the edits that could capture a change", short: "other edits", offered: onChanges,
			needs: need(searching, idle, unapplied, aChange, choices), do: plain(func(m *model) { m.dialog = newChooser(m.change()) })},
		{keys: []string{"x"}, label: "x", help: "leave some lines of a changed file out", short: "lines", offered: onChanges,
			needs: need(idle, unapplied, aChange, severalLines), do: plain(func(m *model) { m.dialog = newLineChooser(m.change()) })},
		{keys: []string{"f"}, label: "f", help: "give a new entry a field that the hot-fix does not show", short: "give a field",
			offered: onPanes, needs: need(searching, idle, unapplied, aQuestion), do: plain((*model).askField)},
		{keys: []string{"enter"}, label: "enter", help: "show details: checks, nodes, diff and origin", short: "details", offered: onPanes,
			do: plain((*model).open)},
		{keys: []string{"a"}, label: "a", help: "apply the patch to the repo", short: "apply", offered: onPatch,
			needs: writable, do: plain(func(m *model) { m.dialog = &applyQuestion{candidate: m.candidate().ID} })},
		{keys: []string{"c"}, label: "c", help: "commit the patch on a new branch", short: "commit", offered: onPatch, needs: writable,
			do: plain((*model).askCommit)},
		{keys: []string{"w"}, label: "w", help: "write the patch to a file", needs: need(searching, idle, aPatch), do: plain((*model).askSave)},
		{keys: []string{"e"}, label: "e", help: "edit the patched files in $EDITOR, then verify again", needs: writable, do: (*model).edit},
		{keys: []string{"s"}, label: "s", help: "sort the verified patches first", short: "sort", offered: onPanes, needs: need(unsorted),
			do: plain((*model).sort)},
		{keys: []string{"tab"}, short: "next pane", offered: func(m *model) bool { return onPanes(m) && !cramped(m) }},
		{keys: []string{"r"}, label: "r", help: "search again, on the code as it is now", needs: need(searching, idle, unapplied),
			do: plain(func(m *model) { m.session.Reload() })},
		{keys: []string{"R"}, label: "R", help: "rehearse the patch with real Puppet, in a sandbox", needs: need(idle, unapplied, aPatch),
			do: plain(func(m *model) { m.session.Rehearse(m.candidate().ID) })},
		{keys: []string{"m"}, label: "m", help: "show warnings, what was not tried, and Puppet's output",
			do: plain(func(m *model) { m.details = onePage("Messages", messageLines) })},
	}, movements())
}

func movements() []binding {
	const far = 1 << 30
	return []binding{
		{keys: []string{"j", "k", "down", "up"}, label: "j k", help: "move down or up; so do the arrows", do: stepping((*model).step, "k", "up")},
		{keys: []string{"h", "l", "left", "right"}, label: "h l", help: "go from a list to its diff and back",
			do: stepping((*model).sideways, "h", "left")},
		{keys: []string{"g", "G", "home", "end"}, label: "g G", help: "go to the top or the bottom",
			do: stepping(func(m *model, by int) { m.step(by * far) }, "g", "home")},
		{keys: []string{"pgdown", "pgup", "ctrl+d", "ctrl+u"}, label: "pgup pgdn", help: "scroll the diff from any pane; so do ctrl+u and ctrl+d",
			do: stepping(func(m *model, by int) { m.scroller().page(by) }, "pgup", "ctrl+u")},
		{keys: strings.Split("123456789", ""), label: "1-9", help: "select the patch of that rank", do: (*model).jump},
		{keys: []string{"esc"}, label: "esc", help: "go back", do: plain((*model).back)},
		{keys: []string{"?"}, label: "?", help: "show this help", do: plain((*model).help)},
		{keys: []string{"q"}, label: "q ctrl+c", help: "leave; nothing more is written", do: plain(func(m *model) {
			m.leaving = m.details == nil
			m.details = nil
		})},
	}
}

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	m.notice = render.Span{}
	switch {
	case key == "ctrl+c":
		m.dialog = nil
		m.leaving = true
		return nil
	case key == "ctrl+z":
		return tea.Suspend
	case key == "ctrl+l":
		return tea.ClearScreen
	case m.dialog != nil && key == "esc":
		m.dialog = nil
		return nil
	case m.dialog != nil:
		return m.dialog.press(m, msg)
	}
	for _, b := range bindings() {
		if b.do == nil || !slices.Contains(b.keys, key) {
			continue
		}
		if why := b.refusal(m); why != "" {
			m.notice = render.Doubt.Of(b.label + ": " + why)
			return nil
		}
		return b.do(m, key)
	}
	return nil
}

func unless(holds bool, why string) string {
	if holds {
		return ""
	}
	return why
}

func searching(m *model) string { return unless(!m.report.Review, "a review changes nothing") }
func idle(m *model) string      { return unless(m.writing == "", "wait for the write to end") }
func applied(m *model) string   { return unless(m.report.Applied != nil, "nothing has been applied") }
func unpushed(m *model) string {
	if done := m.report.Applied; done != nil && done.Commit != "" {
		return unless(done.PullRequest == "", "it is open already")
	}
	return "nothing has been committed"
}
func unapplied(m *model) string {
	return unless(m.report.Applied == nil, "a patch is applied; u undoes it")
}
func aPatch(m *model) string { return unless(m.candidate() != nil, "there is no patch") }
func choices(m *model) string {
	return unless(len(m.change().Choices) > 1, "no other edit captures this change")
}

func severalLines(m *model) string {
	return unless(len(m.change().Lines) > 1, "this change has no lines to choose among")
}
func aQuestion(m *model) string { return unless(len(m.report.Questions) > 0, "no entry lacks a field") }

func aChange(m *model) string {
	change := m.change()
	switch {
	case m.list != changesPane:
		return "select a change first"
	case change != nil && change.Label == "":
		return "wait for the code to compile"
	}
	return unless(change != nil && (change.Label.NeedsCode() || change.Label == report.LeftOut), "this needs no code")
}

func unsorted(m *model) string {
	return unless(!slices.Equal(m.ranked(), m.rowIDs(patchesPane)), "they are in order")
}

func (m *model) ranked() []string {
	var ids []string
	for _, c := range m.report.Ranked() {
		ids = append(ids, c.ID)
	}
	return ids
}

func (m *model) sort() { m.order = m.ranked() }

// scroller is the text that the scrolling keys move.
func (m *model) scroller() *scroller {
	if m.details != nil {
		return &m.details.scroller
	}
	return &m.diff
}

func (m *model) step(by int) {
	if m.details != nil || m.focus == diffPane {
		m.scroller().scroll(by)
	} else {
		m.move(m.list, by)
	}
}

func (m *model) next(by int) {
	if m.details != nil {
		m.details.turn(by)
	} else {
		m.cycle(by)
	}
}

func (m *model) sideways(by int) {
	switch {
	case m.details != nil:
		m.details.turn(by)
	case by > 0:
		m.focus = diffPane
	default:
		m.focus = m.list
	}
}

func (m *model) jump(key string) tea.Cmd {
	ids := m.rowIDs(patchesPane)
	if rank := int(key[0] - '1'); rank < len(ids) {
		m.move(patchesPane, rank-slices.Index(ids, m.cursor[patchesPane]))
	}
	return nil
}

func (m *model) open() {
	switch {
	case m.details != nil:
	case m.list == changesPane:
		m.details = onePage("On the server", (*model).changeLines)
	case m.list == nodesPane:
		m.details = patchDetails(nodesTab, m.report.Review)
	case m.focus == patchesPane && m.screen().arrangement == onePane:
		m.details = patchDetails(diffTab, m.report.Review)
	default:
		m.details = patchDetails(checksTab, m.report.Review)
	}
}

func (m *model) back() {
	switch {
	case m.details != nil:
		m.details = nil
	case m.focus == diffPane:
		m.focus = m.list
	default:
		m.list = patchesPane
	}
}

func (m *model) help() {
	if m.details != nil && m.details.tabs[0].title == helpTitle {
		m.details = nil
	} else {
		m.details = onePage(helpTitle, helpLines)
	}
}
