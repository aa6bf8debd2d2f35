package tui

import (
	"fmt"

	"repair/engine/render"
	"repair/engine/report"
)

// subject is all that a scroller's rows depend on.
type subject struct {
	// name differs between two things that the operator would not take for the same. Each starts at its top.
	name      string
	candidate string
	report    *report.Report
	area      rect
}

// scroller keeps wrapped rows between frames, since a large diff takes time to wrap.
type scroller struct {
	subject
	rows   []render.Line
	offset int
}

func (s *scroller) show(next subject, theme render.Theme, lines func(area rect) []render.Line) {
	if next.name != s.name {
		s.offset = 0
	}
	if next != s.subject {
		s.subject = next
		s.rows = nil
		if next.area.width > 0 && next.area.height > 0 {
			s.rows = theme.Wrap(next.area.width, lines(next.area)...)
		}
	}
	s.scroll(0)
}

func (s *scroller) scroll(by int) { s.offset = clamp(s.offset+by, 0, len(s.rows)-s.area.height) }

func (s *scroller) page(by int) { s.scroll(by * max(s.area.height-1, 1)) }

func (s *scroller) overflows() bool { return len(s.rows) > s.area.height }

// position says which rows show, unless all do.
func (s *scroller) position() string {
	if !s.overflows() {
		return ""
	}
	return fmt.Sprintf("%d-%d of %d", s.offset+1, s.offset+s.area.height, len(s.rows))
}

func (s *scroller) draw(canvas *render.Canvas, theme render.Theme, barColumn int) {
	for i, row := range s.rows[s.offset:min(s.offset+s.area.height, len(s.rows))] {
		canvas.Put(s.area.x, s.area.y+i, row.Spans...)
	}
	if !s.overflows() {
		return
	}
	length := max(s.area.height*s.area.height/len(s.rows), 1)
	start := s.offset * (s.area.height - length) / (len(s.rows) - s.area.height)
	for y := range length {
		canvas.Put(barColumn, s.area.y+start+y, render.Accent.Of(theme.Glyphs().Thumb))
	}
}
