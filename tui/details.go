package tui

import (
	"fmt"
	"strings"

	"repair/engine/render"
	"repair/engine/report"
)

// details covers the panes with one page, or with one of several tabs.
type details struct {
	tabs []tab
	at   int
	// ofPatch is set where the tabs are about the selected candidate.
	ofPatch bool
	scroller
}

type tab struct {
	title string
	lines func(*model) []render.Line
}

const (
	checksTab = iota
	nodesTab
	diffTab
)

func patchDetails(at int, review bool) *details {
	about := func(title string, lines func(*model, *report.Candidate) []render.Line) tab {
		return tab{title, func(m *model) []render.Line {
			c := m.candidate()
			if c == nil {
				return m.noPatchLines()
			}
			heading := render.Join(m.theme.Standing(c), render.Strong.Of("  "+c.Title))
			return render.Sections([]render.Line{heading}, lines(m, c))
		}}
	}
	tabs := []tab{
		checksTab: about("Checks", func(m *model, c *report.Candidate) []render.Line { return m.theme.Checks(c) }),
		nodesTab:  about("Nodes", func(m *model, c *report.Candidate) []render.Line { return m.theme.Effects(m.report, c) }),
		diffTab: about("Diff", func(m *model, c *report.Candidate) []render.Line {
			return render.Sections(render.Paragraph(render.Faint, c.Why), m.theme.Patch(c.Diff))
		}),
	}
	if !review {
		tabs = append(tabs, about("Origin", func(m *model, c *report.Candidate) []render.Line { return m.theme.Origin(c) }))
	}
	return &details{tabs: tabs, at: at, ofPatch: true}
}

func onePage(title string, lines func(*model) []render.Line) *details {
	return &details{tabs: []tab{{title, lines}}}
}

func (d *details) turn(by int) { d.at = (d.at + by + len(d.tabs)) % len(d.tabs) }

func (d *details) settle(m *model) {
	next := subject{
		name:      fmt.Sprint(d.at, m.cursor[patchesPane]),
		candidate: m.cursor[patchesPane],
		report:    m.report,
		area:      stacked.inside(rect{0, 1, m.width, m.height - 2}),
	}
	d.show(next, m.theme, func(rect) []render.Line { return d.tabs[d.at].lines(m) })
}

func (d *details) draw(m *model, canvas *render.Canvas) {
	if m.height < 3 {
		return
	}
	var title []render.Span
	for i, t := range d.tabs {
		if i > 0 {
			title = append(title, render.Plain.Of(" "))
		}
		switch {
		case len(d.tabs) == 1:
			title = append(title, render.Heading.Of(t.title))
		case i == d.at:
			title = append(title, render.Heading.Of("["+t.title+"]"))
		default:
			title = append(title, render.Plain.Of(" "+t.title+" "))
		}
	}
	position := d.position()
	if m.width < stackedWidth && len(d.tabs) > 1 {
		position = ""
	}
	m.drawFrame(canvas, frame{area: rect{0, 1, m.width, 1}, role: render.Accent}, title, position)
	d.scroller.draw(canvas, m.theme, m.width-1)
}

const helpTitle = "Help"

func helpLines(m *model) []render.Line {
	var keys []render.Line
	for _, b := range bindings() {
		if b.help == "" {
			continue
		}
		line := render.Hanging(render.Heading.Of(fmt.Sprintf("%-13s", b.label)), render.Plain.Of(b.help))
		if why := b.refusal(m); why != "" {
			line.Spans = []render.Span{render.Faint.Of(line.Spans[0].Text + b.help + " (" + why + ")")}
		}
		keys = append(keys, line)
	}
	meaning := func(term render.Span, text string) render.Line {
		term.Text += strings.Repeat(" ", max(13-m.theme.Width(term), 1))
		return render.Hanging(term, render.Plain.Of(text))
	}
	return render.Sections(keys, render.Titled("Verdicts", []render.Line{
		meaning(m.theme.Verdict(report.Proved), "holds, under the assumptions listed with the checks"),
		meaning(m.theme.Verdict(report.Failed), "does not hold; the details show a witness"),
		meaning(m.theme.Verdict(report.Unknown), "could not be decided, as with an exec or a timeout"),
		meaning(m.theme.Verdict(report.Checking), "not finished yet"),
		meaning(m.theme.Standing(&report.Candidate{Analysis: report.Analysis{Verified: true, Verdict: report.Proved}}),
			"every check is proved, or is no worse than without the patch"),
	}), render.Titled("Changes", []render.Line{
		render.Join(render.Doubt.Of("will be reverted  "), render.Plain.Of("Puppet's next run undoes it")),
		render.Join(render.Doubt.Of("unmanaged         "), render.Plain.Of("lost when the server is rebuilt")),
		render.Join(render.Bad.Of("not captured      "), render.Plain.Of("the selected patch does not cover it")),
		render.Join(render.Faint.Of("left out          "), render.Plain.Of("temporary, or made in the background")),
		render.Join(render.Faint.Of("noise, evidence   "), render.Plain.Of("needs no code")),
	}))
}

func messageLines(m *model) []render.Line {
	lines := render.Sections(m.theme.Notes(m.report), m.theme.Unexplained(m.report),
		render.Titled("Puppet's output", render.Paragraph(render.Plain, m.report.Log)))
	if len(lines) == 0 {
		return render.Paragraph(render.Faint, "There are no messages.")
	}
	return lines
}
