package tui

import (
	"fmt"
	"slices"
	"strings"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/reason"
)

// noiseRow stands for all the changes that were set aside. No change has this ID.
const noiseRow = "noise"

// maxNames is the room for a group's host names in the narrowest list of nodes.
const maxNames = 22

func (m *model) rowIDs(list pane) []string {
	var ids []string
	switch list {
	case changesPane:
		var restarts []string
		for _, change := range m.report.Changes {
			switch {
			case change.Label == report.Noise:
			case change.Verb == "restarted" || change.Verb == "reloaded":
				restarts = append(restarts, change.ID)
			default:
				ids = append(ids, change.ID)
			}
		}
		ids = append(ids, restarts...)
		if len(ids) < len(m.report.Changes) {
			ids = append(ids, noiseRow)
		}
	case patchesPane:
		ids = slices.DeleteFunc(slices.Clone(m.order), func(id string) bool { return m.report.Candidate(id) == nil })
		for _, candidate := range m.report.Candidates {
			if !slices.Contains(ids, candidate.ID) {
				ids = append(ids, candidate.ID)
			}
		}
	default:
		if c := m.candidate(); c != nil {
			for _, effect := range c.Effects {
				ids = append(ids, effect.Nodes[0])
			}
		}
	}
	return ids
}

// row is one entry of a list. With two lines, facts and aside go under the name; with one, beside it.
type row struct {
	lead  render.Span
	name  string
	facts []render.Span
	aside string
}

func (m *model) row(list pane, index int, id string) row {
	switch list {
	case changesPane:
		return m.changeRow(id)
	case patchesPane:
		return m.patchRow(index, m.report.Candidate(id))
	default:
		effect := &m.candidate().Effects[index]
		entry := row{name: strings.Join(effect.Nodes, ", "), facts: []render.Span{render.Outcome(effect)}}
		switch {
		case effect.Recorded:
			entry.name = "this node"
		case len(effect.Nodes) > 1:
			var hosts []string
			for _, certname := range effect.Nodes {
				host, _, _ := strings.Cut(certname, ".")
				hosts = append(hosts, host)
			}
			entry.name = strings.Join(hosts, ", ")
			if len(entry.name) > maxNames {
				entry.name = fmt.Sprintf("%s and %d more", hosts[0], len(hosts)-1)
			}
		}
		return entry
	}
}

func (m *model) changeRow(id string) row {
	change := m.changeNamed(id)
	if change == nil {
		count := len(m.report.Changes) - len(m.rowIDs(changesPane)) + 1
		return row{
			lead: render.Faint.Of(m.theme.Glyphs().Aside + " "), name: reason.Count(count, "change") + " set aside",
			facts: []render.Span{render.Faint.Of(string(report.Noise))},
		}
	}
	sign, label := m.theme.Status(m.report, change, m.candidate())
	entry := row{lead: sign.Role.Of(sign.Text + " "), name: change.Short, facts: []render.Span{label}}
	if change.Command != "" {
		entry.aside = "$ " + change.Command
	}
	return entry
}

func (m *model) patchRow(index int, c *report.Candidate) row {
	standing, gap := m.theme.Standing(c), render.Plain.Of("  ")
	if applied := m.report.Applied; applied != nil && applied.Candidate == c.ID {
		standing = render.Heading.Of(m.theme.Glyphs().Chosen + " applied")
	}
	standing.Text += strings.Repeat(" ", max(len("+ verified")-m.theme.Width(standing), 0))
	facts := slices.Concat([]render.Span{standing, gap}, render.Size(c.Size()))
	if c.Scope != "" {
		facts = append(facts, gap, render.Plain.Of(c.Scope))
	}
	return row{lead: render.Faint.Of(fmt.Sprintf("%d ", index+1)), name: m.report.Headline(c), facts: facts}
}

func (m *model) drawList(canvas *render.Canvas, s screen, list pane) {
	area, ids := s.inside(s.panes[list]), m.rowIDs(list)
	height := s.rowHeight(list, len(ids))
	if len(ids) == 0 && area.height > 0 {
		canvas.Put(area.x, area.y, m.theme.Cut(area.width, render.Faint.Of(m.emptyList(list)))...)
	}
	shown := ids[m.top[list]:min(m.top[list]+area.height/height, len(ids))]
	rows, factsWidth := make([]row, len(shown)), 0
	for i, id := range shown {
		rows[i] = m.row(list, m.top[list]+i, id)
		factsWidth = max(factsWidth, m.theme.Width(rows[i].facts...))
	}
	for i, entry := range rows {
		y, name := area.y+i*height, render.Plain.Of(entry.name)
		if shown[i] == m.cursor[list] && (list == m.list || list == patchesPane) {
			name.Role = render.Strong
			m.drawCursor(canvas, list, area.x-1, y, height)
		}
		if height == 1 {
			m.drawOneLine(canvas, rect{area.x, y, area.width, 1}, entry, name, min(factsWidth, area.width/2))
			continue
		}
		indent := m.theme.Width(entry.lead)
		canvas.Put(area.x, y, entry.lead)
		lines := m.theme.Fit(area.width-indent, height-1, name)
		for n, line := range append(lines, render.Join(m.theme.Cut(area.width-indent, append(entry.facts, aside(entry))...)...)) {
			canvas.Put(area.x+indent, y+n, line.Spans...)
		}
	}
	if c := m.candidate(); list == nodesPane && c != nil && c.AffectedNodes == nil && len(shown) > 0 && len(shown) < area.height {
		canvas.Put(area.x, area.y+len(shown), m.theme.Cut(area.width, render.Reach(m.report, c))...)
	}
}

func aside(entry row) render.Span {
	if entry.aside == "" {
		return render.Span{}
	}
	return render.Faint.Of("  " + entry.aside)
}

func (m *model) drawCursor(canvas *render.Canvas, list pane, x, y, height int) {
	bar := render.Faint.Of(m.theme.Glyphs().Bar)
	if list == m.focus {
		bar.Role = render.Accent
	}
	if m.theme.ASCII {
		height = 1
	}
	for line := range height {
		canvas.Put(x, y+line, bar)
	}
}

func (m *model) drawOneLine(canvas *render.Canvas, area rect, entry row, name render.Span, factsWidth int) {
	const leastAside = 10
	room := area.width - factsWidth - 2 - m.theme.Width(entry.lead)
	spans := append([]render.Span{entry.lead}, m.theme.Shorten(room, name)...)
	room -= m.theme.Width(name)
	if room >= leastAside {
		spans = append(spans, m.theme.Cut(room, aside(entry))...)
	}
	canvas.Put(area.x, area.y, spans...)
	canvas.Put(area.x+area.width-factsWidth, area.y, m.theme.Cut(factsWidth, entry.facts...)...)
}

func (m *model) emptyList(list pane) string {
	switch {
	case list == changesPane:
		return "nothing changed"
	case m.report.Activity == "":
		return "none"
	case list == patchesPane:
		return "searching" + m.theme.Glyphs().Ellipsis
	}
	return ""
}

// subject is what the diff pane shows: the row under the cursor of the list that was last in focus.
func (m *model) subject(area rect) subject {
	return subject{name: fmt.Sprint(m.list, m.cursor[m.list]), candidate: m.cursor[patchesPane], report: m.report, area: area}
}

func (m *model) subjectTitle() string {
	switch c := m.candidate(); {
	case m.list == changesPane:
		return "On the server"
	case m.list == nodesPane:
		return "Catalog diff"
	case c != nil && m.screen().arrangement == stacked:
		return "Diff"
	case c != nil:
		return c.Title
	}
	return "Patch"
}

func (m *model) subjectLines(area rect) []render.Line {
	c := m.candidate()
	switch {
	case m.list == changesPane:
		return m.changeLines()
	case m.list == nodesPane && m.effect() != nil:
		return m.theme.Effect(m.effect())
	case c == nil:
		return m.noPatchLines()
	case m.list == nodesPane:
		return nil
	}
	why := render.Paragraph(render.Faint, c.Why)
	remarks := render.Sections(m.theme.Introduced(c), m.theme.Remarks(c))
	if m.report.Review {
		remarks = render.Sections(remarks, m.theme.Effects(m.report, c))
	}
	if roomy := render.Sections(why, m.theme.Patch(c.Diff)); len(roomy) <= area.height {
		return render.Sections(roomy, remarks)
	}
	// Where room is short, the changed lines come before their context and the rank's reason.
	diff := slices.Clone(c.Diff)
	for i := range diff {
		if area.height < 16 {
			diff[i] = diff[i].Tight()
		}
	}
	return render.Sections(m.theme.Patch(diff), why, remarks)
}

func (m *model) changeLines() []render.Line {
	change := m.change()
	if change == nil {
		return m.theme.Noise(m.report)
	}
	var choices []render.Line
	if len(change.Choices) > 1 {
		for _, choice := range change.Choices {
			choices = append(choices, m.choiceLine(choice.Title, choice.Chosen, false))
		}
	}
	return render.Sections(m.theme.Change(m.report, change, m.candidate()), render.Titled("Edits that could capture it (o chooses)", choices))
}

func (m *model) noPatchLines() []render.Line {
	if m.report.Activity != "" {
		return nil
	}
	text := "No patch captures the changes."
	if _, needed := m.report.Captured(nil); needed == 0 {
		text = "Nothing that was recorded needs a change to the code."
	}
	return render.Sections(render.Paragraph(render.Strong, text), m.theme.Unexplained(m.report), m.theme.Notes(m.report))
}

func (m *model) listTitle(list pane) (title, position string) {
	title = [...]string{"Changes", "Patches", "Nodes"}[list]
	if list == patchesPane && m.report.Review {
		title = "Patch"
	}
	if ids := m.rowIDs(list); len(ids) > 1 {
		position = fmt.Sprintf("%d of %d", slices.Index(ids, m.cursor[list])+1, len(ids))
	}
	return title, position
}
