package splice

import (
	"slices"
	"strings"
)

// List is the layout of a comma-separated list: everything between its brackets that is not an item.
type List struct {
	eol           string
	head          string // the rest of the opening bracket's line
	slots         []slot
	tail          string // what leads up to the closing bracket
	trailingComma bool
	separator     string // the lead of an added item
}

// slot is the space around one item.
type slot struct {
	lead        string // spacing within a line; or a line ending, whole lines of comments, and indentation
	beforeComma string
	trail       string // the rest of the line, if the item is the last on it
}

// ParseList reads a layout from the gaps before, between and after the items: one more than there are items.
func ParseList(gaps []string, eol string) *List {
	l := &List{eol: eol, separator: " "}
	l.head, l.tail = cutLine(gaps[0])
	for _, gap := range gaps[1:] {
		s := slot{lead: l.tail}
		comma := indexOutsideComments(gap, ',')
		l.trailingComma = comma >= 0
		if l.trailingComma {
			s.beforeComma = gap[:comma]
			gap = gap[comma+1:]
		}
		s.trail, l.tail = cutLine(gap)
		l.slots = append(l.slots, s)
	}
	if n := len(l.slots); n > 0 {
		switch lead := l.slots[n-1].lead; {
		case breaks(lead):
			l.separator = eol + Indentation(lastLine(lead))
		case n > 1:
			l.separator = Indentation(lead)
		}
	}
	return l
}

// Indent returns the indentation of an added item, and whether it starts a line at all.
func (l *List) Indent() (string, bool) { return lastLine(l.separator), breaks(l.separator) }

// OneLine reports whether nothing between the items breaks the line.
func (l *List) OneLine() bool {
	return !breaks(l.tail) && !slices.ContainsFunc(l.slots, func(s slot) bool { return breaks(s.lead + s.beforeComma) })
}

// Empty reports whether the list has no items.
func (l *List) Empty() bool { return len(l.slots) == 0 }

// Spread puts each item on a line of its own. closer leads up to the closing bracket, unless that starts a line already.
func (l *List) Spread(indent, closer string, trailingComma bool) {
	l.separator = l.eol + indent
	l.trailingComma = trailingComma
	if l.Empty() {
		l.slots = []slot{{lead: l.separator}}
	}
	for i, s := range l.slots {
		if !breaks(s.lead) {
			l.slots[i].lead = l.separator + strings.TrimLeft(s.lead, " \t")
		}
	}
	if !breaks(l.tail) {
		l.tail = strings.TrimRight(l.tail, " \t") + closer
	}
}

// Join lays out items, each in the place of the old item that its origin names, with that one's comments.
func (l *List) Join(origins []int, items []string) string {
	old, tail := l.vacate(origins)
	var out strings.Builder
	out.WriteString(l.head)
	trail := l.head
	for j, i := range origins {
		s := slot{lead: l.separator}
		if i != Fresh {
			s = old[i]
		}
		s.lead = l.leadAt(j, i, s.lead)
		if commented(trail) && !breaks(s.lead) {
			s.lead = l.eol + l.anyIndent() + strings.TrimLeft(s.lead, " \t")
		}
		comma := s.beforeComma + ","
		if j == len(origins)-1 && !l.trailingComma {
			comma = s.beforeComma
			if blank(comma) {
				comma = ""
			}
		}
		out.WriteString(s.lead + items[j] + comma + s.trail)
		trail = s.trail
	}
	if commented(trail) && !breaks(tail) {
		tail = l.eol + l.anyIndent() + strings.TrimLeft(tail, " \t")
	}
	return out.String() + tail
}

// leadAt adapts the lead of old item i to position j: the first position keeps its own spacing.
func (l *List) leadAt(j, i int, lead string) string {
	switch {
	case !blank(lead) || l.Empty() || j == 0 && i == 0:
		return lead
	case j == 0 && blank(l.slots[0].lead):
		return l.slots[0].lead
	case j == 0 && breaks(l.slots[0].lead):
		return l.eol + Indentation(lastLine(l.slots[0].lead))
	case i == 0:
		return l.separator
	}
	return lead
}

// vacate hands the line breaks and the comment lines of removed items to what follows them.
func (l *List) vacate(origins []int) (slots []slot, tail string) {
	slots = append(slices.Clone(l.slots), slot{lead: l.tail})
	kept := make([]bool, len(slots))
	for _, i := range origins {
		if i != Fresh {
			kept[i] = true
		}
	}
	last := len(l.slots)
	for i := range last {
		s, next := slots[i], &slots[i+1]
		switch {
		case kept[i]:
		case !breaks(s.lead):
			if i > 0 && kept[i-1] && breaks(next.lead) {
				slots[i-1].trail = s.trail
			}
		case breaks(next.lead):
			next.lead = InheritLead(s.lead, next.lead, i+1 == last)
		case i+1 < last || !blank(s.lead):
			next.lead = s.lead + strings.TrimLeft(next.lead, " \t")
		}
	}
	return slots, slots[last].lead
}

// InheritLead adds to the lead of an item the lines that stood above a removed one before it: comments,
// and a blank line that sets a group apart, unless the list ends here. Both leads start with a line ending.
func InheritLead(removed, lead string, atEnd bool) string {
	above := strings.TrimSuffix(removed[:strings.LastIndexByte(removed, '\n')], "\r")
	if blank(above) && (atEnd || HasBlankLine(lead)) {
		return lead
	}
	return above + lead
}

// HasBlankLine reports whether a lead holds an empty line.
func HasBlankLine(lead string) bool {
	lines := strings.Split(lead, "\n")
	return len(lines) > 2 && slices.ContainsFunc(lines[1:len(lines)-1], blank)
}

func (l *List) anyIndent() string {
	for _, s := range l.slots {
		if breaks(s.lead) {
			return Indentation(lastLine(s.lead))
		}
	}
	return Indentation(lastLine(l.tail)) + "  "
}

// cutLine splits a gap at its first line ending. A gap without one is all lead.
func cutLine(gap string) (trail, lead string) {
	if !breaks(gap) {
		return "", gap
	}
	end := LineEnd(gap, 0)
	return gap[:end], gap[end:]
}

func indexOutsideComments(gap string, c byte) int {
	for i := 0; i < len(gap); i++ {
		switch {
		case gap[i] == c:
			return i
		case gap[i] == '#':
			i = LineEnd(gap, i) - 1
		case strings.HasPrefix(gap[i:], "/*"):
			i += 3 + strings.Index(gap[i+2:], "*/")
		}
	}
	return -1
}

func commented(trail string) bool { return indexOutsideComments(trail, '#') >= 0 }
func breaks(gap string) bool      { return strings.Contains(gap, "\n") }
func blank(gap string) bool       { return strings.TrimSpace(gap) == "" }
func lastLine(text string) string { return text[LineStart(text, len(text)):] }
