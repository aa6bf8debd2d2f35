package diffmodel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/internal/diff"
)

// Then returns the net change of two recordings of one thing. The later one prevails, and overruled says in what.
// Whatever of the earlier one was reverted in between is put back.
func (c Change) Then(later Change) (net Change, overruled []string) {
	switch {
	case c.Noise != "" || c.Background && !later.Background:
		return later, nil
	case later.Noise != "" || later.Background && !c.Background:
		return c, nil
	}
	net = later
	net.Before = c.Before
	net.DaemonsLines = nil
	net.Refreshed = cmp.Or(later.Refreshed, c.Refreshed)
	if c.After.Absent != later.After.Absent {
		return net, []string{"whether it exists"}
	}
	if c.After.Absent || c.Before == nil || later.Before == nil || later.Before.Absent || c.After.Type != later.After.Type {
		return net, nil
	}
	net.After = new(*later.After)
	net.After.Attrs = maps.Clone(later.After.Attrs)
	net.After.Withheld = cmp.Or(later.After.Withheld, c.After.Withheld)
	was, first, between, last := c.Before, c.After, later.Before, net.After
	join(&overruled, "mode", was.Mode, first.Mode, between.Mode, &last.Mode)
	join(&overruled, "owner", was.Owner, first.Owner, between.Owner, &last.Owner)
	join(&overruled, "group", was.Group, first.Group, between.Group, &last.Group)
	join(&overruled, "target", was.Target, first.Target, between.Target, &last.Target)
	for _, name := range slices.Sorted(maps.Keys(first.Attrs)) {
		attribute := last.Attrs[name]
		if join(&overruled, name, was.Attrs[name], first.Attrs[name], between.Attrs[name], &attribute); attribute != "" && last.Attrs != nil {
			last.Attrs[name] = attribute
		}
	}
	text, lines := c.linesInto(later)
	if text != string(last.Content) {
		last.Content = []byte(text)
		last.Digest += " and an earlier fix"
		net.Validated = nil
	}
	return net, append(overruled, lines...)
}

// join gives last the first recording's value, unless that one left it alone or the later one set it.
func join[T comparable](overruled *[]string, name string, was, first, between T, last *T) {
	switch {
	case was == first || first == *last:
	case between == *last:
		*last = first
	default:
		*overruled = append(*overruled, name)
	}
}

// linesInto makes the change's lines in a later one's text, where that one did not change them itself.
func (c Change) linesInto(later Change) (text string, overruled []string) {
	lines, own, theirs := diff.Lines(string(later.After.Content)), diff.Lines(string(c.After.Content)), later.Parts()
	for _, part := range c.Parts() {
		isOverruled := slices.ContainsFunc(theirs, func(other Part) bool {
			sameLine := part.New != "" && other.Old == part.New || part.Old != "" && (other.Old == part.Old || other.New == part.Old)
			return sameLine && other.New != part.New
		})
		old := slices.Index(lines, part.Old)
		switch {
		case isOverruled:
			overruled = append(overruled, strings.TrimSpace(cmp.Or(part.New, part.Old)))
		case string(later.Before.Content) == string(c.After.Content) || count(lines, part.New) >= count(own, part.New) && part.New != "":
		case old >= 0 && part.New == "" && count(lines, part.Old) > count(own, part.Old):
			lines = slices.Delete(lines, old, old+1)
		case old >= 0 && part.New != "":
			lines[old] = part.New
		case part.New != "":
			lines = slices.Insert(lines, placeAfter(lines, own[:part.NewAt]), part.New)
		}
	}
	return strings.Join(lines, ""), overruled
}

func count(lines []string, line string) (found int) {
	for _, other := range lines {
		if other == line {
			found++
		}
	}
	return found
}

// placeAfter is the index in lines that follows the last of above which is there.
func placeAfter(lines, above []string) int {
	place := 0
	for _, line := range diff.Align(strings.Join(above, ""), strings.Join(lines, "")) {
		if line.Op == diff.Same {
			place = line.New
		}
	}
	return place
}

// ConflictsWith reports whether a change of the same thing on another node gives a line or an attribute of both another value.
func (c Change) ConflictsWith(other Change) bool {
	if c.After.Absent != other.After.Absent {
		return true
	}
	for name, value := range c.After.Attrs {
		if c.Sets(name) && other.Sets(name) && other.After.Attrs[name] != value {
			return true
		}
	}
	theirs := other.Parts()
	return c.Sets("mode") && other.Sets("mode") && c.After.Mode != other.After.Mode || slices.ContainsFunc(c.Parts(), func(part Part) bool {
		return part.Old != "" && slices.ContainsFunc(theirs, func(their Part) bool { return their.Old == part.Old && their.New != part.New })
	})
}
