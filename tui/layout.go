package tui

// pane is one part of the main screen. The first three are lists, and the diff pane shows what their cursor is on.
type pane int

const (
	changesPane pane = iota
	patchesPane
	nodesPane
	diffPane
	checksPane
	paneCount
)

const listCount = diffPane

// arrangement is how the panes share the screen.
type arrangement int

const (
	onePane arrangement = iota
	stacked
	sideBySide
)

const (
	sideBySideWidth = 100
	stackedWidth    = 60
	stackedHeight   = 16
	// tallRow is the height of a patch's row where its title can have two lines.
	tallRow = 3
)

type rect struct{ x, y, width, height int }

// screen places each pane, its frame included. A pane that is not shown has no height.
type screen struct {
	arrangement
	panes [paneCount]rect
}

// rowHeight gives each of a list's rows the lines that there is room for. A patch's does not depend on how many there are.
func (s screen) rowHeight(list pane, rows int) int {
	area := s.inside(s.panes[list])
	switch {
	case list == nodesPane, s.arrangement == stacked, s.arrangement == onePane && s.panes[list].width >= stackedWidth:
		return 1
	case list == changesPane && s.arrangement == sideBySide && 2*rows > area.height:
		return 1
	case list == patchesPane && area.height >= 3*tallRow:
		return tallRow
	}
	return 2
}

// contents is what the layout has to know of a report.
type contents struct {
	rows [listCount]int
	// recording is whether there are changes to list at all.
	recording bool
	review    bool
	// checks is whether the diff pane shows a patch or its effect, under which the verdicts belong.
	checks bool
	// urgent counts the lines of those that have to be seen.
	urgent int
}

// layout arranges the panes between the header and the footer. No list's place depends on a verdict or on the cursor.
func layout(width, height int, focus pane, c contents) screen {
	body := rect{0, 1, width, max(height-2, 0)}
	switch {
	case width < stackedWidth || height < stackedHeight:
		s := screen{arrangement: onePane}
		s.panes[focus] = body
		if focus == diffPane && c.checks && body.height >= 8 {
			s.panes[checksPane] = s.panes[focus].cutBottom(clamp(c.urgent+1, max(3, body.height/4), body.height-2))
		}
		return s
	case width < sideBySideWidth:
		return stack(body, c)
	}
	return split(body, c)
}

func stack(body rect, c contents) screen {
	s := screen{arrangement: stacked}
	most := body.height / 7
	if c.checks {
		s.panes[checksPane] = body.cutBottom(clamp(c.urgent+1, min(body.height/4+1, 8), body.height/2))
	}
	if c.recording {
		s.panes[changesPane] = body.cutTop(1 + clamp(c.rows[changesPane], 1, most))
	}
	s.panes[patchesPane] = body.cutTop(1 + clamp(c.rows[patchesPane], 1, most))
	if c.review {
		s.panes[nodesPane] = body.cutTop(1 + clamp(c.rows[nodesPane], 1, most-1))
	}
	s.panes[diffPane] = body
	return s
}

func split(body rect, c contents) screen {
	s := screen{arrangement: sideBySide}
	left, right := body, body
	left.width = clamp(body.width/3, 40, 66)
	right.x = left.width
	right.width = body.width - left.width
	bottom := clamp(body.height/4, 4, 9)
	s.panes[checksPane] = right.cutBottom(clamp(c.urgent+2, max(bottom, 6), body.height/2))
	s.panes[diffPane] = right
	if c.recording {
		// The changes take what three patches leave, and at least two fifths.
		room := body.height - bottom - 4
		s.panes[changesPane] = left.cutTop(2 + clamp(2*c.rows[changesPane], 2, max(room-3*tallRow, room/5*2)))
	}
	if c.review {
		s.panes[patchesPane] = left.cutTop(4)
		s.panes[nodesPane] = left
		return s
	}
	s.panes[nodesPane] = left.cutBottom(max(bottom, min(6, left.height-6)))
	s.panes[patchesPane] = left
	return s
}

// inside is the part of a pane that its frame leaves.
func (a arrangement) inside(r rect) rect {
	if a == sideBySide {
		return rect{r.x + 2, r.y + 1, max(r.width-4, 0), max(r.height-2, 0)}
	}
	return rect{r.x + 1, r.y + 1, max(r.width-2, 0), max(r.height-1, 0)}
}

func (r *rect) cutTop(rows int) rect {
	top := *r
	top.height = clamp(rows, 0, r.height)
	r.y += top.height
	r.height -= top.height
	return top
}

func (r *rect) cutBottom(rows int) rect {
	rows = clamp(rows, 0, r.height)
	r.height -= rows
	return rect{r.x, r.y + r.height, r.width, rows}
}

// clamp prefers low where the bounds cross.
func clamp(n, low, high int) int { return max(low, min(n, high)) }
