package tui

import (
	"fmt"
	"strings"

	"repair/internal/page"
	"repair/internal/report"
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
	lines func(*model) []page.Line
}

const (
	checksTab = iota
	nodesTab
	diffTab
)

func patchDetails(at int, review bool) *details {
	about := func(title string, lines func(*model, *report.Candidate) []page.Line) tab {
		return tab{title, func(m *model) []page.Line {
			c := m.candidate()
			if c == nil {
				return m.noPatchLines()
			}
			heading := page.Join(m.theme.Standing(c), page.Strong.Of("  "+c.Title))
			return page.Sections([]page.Line{heading}, lines(m, c))
		}}
	}
	tabs := []tab{
		checksTab: about("Checks", func(m *model, c *report.Candidate) []page.Line { return m.theme.Checks(c) }),
		nodesTab:  about("Nodes", func(m *model, c *report.Candidate) []page.Line { return m.theme.Effects(m.report, c) }),
		diffTab: about("Diff", func(m *model, c *report.Candidate) []page.Line {
			return page.Sections(page.Paragraph(page.Faint, c.Why), m.theme.Patch(c.Diff))
		}),
	}
	if !review {
		tabs = append(tabs, about("Origin", func(m *model, c *report.Candidate) []page.Line { return m.theme.Origin(c) }))
	}
	return &details{tabs: tabs, at: at, ofPatch: true}
}

func onePage(title string, lines func(*model) []page.Line) *details {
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
	d.show(next, m.theme, func(rect) []page.Line { return d.tabs[d.at].lines(m) })
}

func (d *details) draw(m *model, canvas *page.Canvas) {
	if m.height < 3 {
		return
	}
	var title []page.Span
	for i, t := range d.tabs {
		if i > 0 {
			title = append(title, page.Plain.Of(" "))
		}
		switch {
		case len(d.tabs) == 1:
			title = append(title, page.Heading.Of(t.title))
		case i == d.at:
			title = append(title, page.Heading.Of("["+t.title+"]"))
		default:
			title = append(title, page.Plain.Of(" "+t.title+" "))
		}
	}
	position := d.position()
	if m.width < stackedWidth && len(d.tabs) > 1 {
		position = ""
	}
	m.drawFrame(canvas, frame{area: rect{0, 1, m.width, 1}, role: page.Accent}, title, position)
	d.scroller.draw(canvas, m.theme, m.width-1)
}

const helpTitle = "Help"

func helpLines(m *model) []page.Line {
	var keys []page.Line
	for _, b := range bindings() {
		if b.help == "" {
			continue
		}
		line := page.Hanging(page.Heading.Of(fmt.Sprintf("%-13s", b.label)), page.Plain.Of(b.help))
		if why := b.refusal(m); why != "" {
			line.Spans = []page.Span{page.Faint.Of(line.Spans[0].Text + b.help + " (" + why + ")")}
		}
		keys = append(keys, line)
	}
	meaning := func(term page.Span, text string) page.Line {
		term.Text += strings.Repeat(" ", max(13-m.theme.Width(term), 1))
		return page.Hanging(term, page.Plain.Of(text))
	}
	return page.Sections(keys, page.Titled("Verdicts", []page.Line{
		meaning(m.theme.Verdict(report.Proved), "holds, under the assumptions listed with the checks"),
		meaning(m.theme.Verdict(report.Failed), "does not hold; the details show a witness"),
		meaning(m.theme.Verdict(report.Unknown), "could not be decided, as with an exec or a timeout"),
		meaning(m.theme.Verdict(report.Checking), "not finished yet"),
		meaning(m.theme.Standing(&report.Candidate{Analysis: report.Analysis{Verified: true, Verdict: report.Proved}}),
			"every check is proved, or is no worse than without the patch"),
	}), page.Titled("Changes", []page.Line{
		page.Join(page.Doubt.Of("will be reverted  "), page.Plain.Of("Puppet's next run undoes it")),
		page.Join(page.Doubt.Of("unmanaged         "), page.Plain.Of("lost when the server is rebuilt")),
		page.Join(page.Bad.Of("not captured      "), page.Plain.Of("the selected patch does not cover it")),
		page.Join(page.Faint.Of("left out          "), page.Plain.Of("temporary, or made in the background")),
		page.Join(page.Faint.Of("noise, evidence   "), page.Plain.Of("needs no code")),
	}))
}

func messageLines(m *model) []page.Line {
	lines := page.Sections(m.theme.Notes(m.report), m.theme.Unexplained(m.report),
		page.Titled("Puppet's output", page.Paragraph(page.Plain, m.report.Log)))
	if len(lines) == 0 {
		return page.Paragraph(page.Faint, "There are no messages.")
	}
	return lines
}
