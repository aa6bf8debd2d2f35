package diffmodel

import (
	"maps"
	"slices"
	"strings"

	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/secret"
)

// Edits are the lines that some hot-fixes put into one file and took out of it, as far as later ones let that stand.
type Edits struct {
	added, removed []string
	// hidesAdded and hidesRemoved are set where the recording does not tell such lines.
	hidesAdded, hidesRemoved bool
}

// With adds a later change's lines, except those that are left out.
func (e Edits) With(c Change, leftOut []Part) Edits {
	parts := c.Parts()
	if parts == nil && c.alters("content") {
		e.hidesAdded = true
		e.hidesRemoved = c.Before == nil || !c.Before.Absent
	}
	e = e.OverruledBy(c)
	isHidden := func(line string) bool { return secret.CountMarks(line) > 0 || secret.AnyPlaceholder.MatchString(line) }
	for _, part := range parts {
		if !slices.Contains(leftOut, part) {
			e.added = append(e.added, trimmed(part.New))
			e.removed = append(e.removed, trimmed(part.Old))
			e.hidesAdded = e.hidesAdded || isHidden(part.New)
			e.hidesRemoved = e.hidesRemoved || isHidden(part.Old) && part.New == ""
		}
	}
	return e
}

// OverruledBy drops the lines that a later change has changed again.
func (e Edits) OverruledBy(later Change) Edits {
	for _, part := range later.Parts() {
		e.added = slices.DeleteFunc(slices.Clone(e.added), func(line string) bool { return line == trimmed(part.Old) })
		e.removed = slices.DeleteFunc(slices.Clone(e.removed), func(line string) bool { return line == trimmed(part.New) })
	}
	return e
}

func trimmed(line string) string { return strings.TrimRight(line, "\r\n") }

// Undone lists the edits that are lost if a file that holds fixed is given the text wanted, each after a + or a -.
// A hidden line is not spelled out. lenses may be nil.
func (e Edits) Undone(lenses conffile.Lenses, name, fixed, wanted string) (undone []string) {
	var before strings.Builder
	onlyRemarks := !slices.ContainsFunc(slices.Concat(e.added, e.removed), func(line string) bool { return !isRemark(line) })
	for _, line := range diff.Align(fixed, wanted) {
		text := trimmed(line.Text)
		isOwn := text != "" && slices.Contains(e.added, text)
		if line.Old > 0 && !isOwn && (!e.hidesAdded || e.hidesRemoved || e.added != nil) {
			before.WriteString(line.Text + "\n")
		}
		goes, comes := line.New == 0, line.Old == 0
		switch {
		case isRemark(text) && !conffile.IsDirective(text) && (!onlyRemarks || e.hidesAdded):
		case goes && isOwn:
			undone = append(undone, "-"+text)
		case comes && text != "" && slices.Contains(e.removed, text):
			undone = append(undone, "+"+text)
		case (goes && e.hidesAdded || comes && e.hidesRemoved) && !slices.Contains(undone, hiddenLines):
			undone = append(undone, hiddenLines)
		}
	}
	if _, isEquivalent := conffile.Equivalent(lenses, name, before.String(), fixed, wanted); undone != nil && isEquivalent {
		return nil
	}
	return undone
}

const hiddenLines = "lines that the recording does not show"

// Sets reports whether the change gives a property of its resource another value.
func (c Change) Sets(property string) bool {
	if c.Before == nil || c.Before.Absent || c.After.Absent || c.Kind == Rename {
		return !c.After.Absent
	}
	was, is := c.Before, c.After
	if !c.isPath() {
		return !maps.Equal(was.Attrs, is.Attrs) && (was.Attrs[property] != is.Attrs[property] || property == "ensure" || property == "enable")
	}
	return map[string]bool{
		"content": c.alters("content"), "mode": was.Mode != is.Mode, "owner": was.Owner != is.Owner, "group": was.Group != is.Group,
		"target": was.Target != is.Target,
	}[property]
}

// ResourceType is the type of the resource that governs such a change, or "" for a path or a reading.
func (c Change) ResourceType() string { return typeOfKind[c.Kind] }
