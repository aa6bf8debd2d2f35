package model

import (
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// OpenEnd is the property of a file whose last line lacks its newline.
const OpenEnd = "no newline at its end"

// openEnd holds such a line. It is tracked only where a pattern would miss a line that is appended to it, or a resource may end it first.
var openEnd = entryKey{key: "open", format: &format{name: "end", parse: func(text string) map[string]string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return nil
	}
	return map[string]string{"open": text[strings.LastIndexByte(text, '\n')+1:]}
}}}

// someOtherText stands for a last line that no resource names.
const someOtherText = "some-other-text"

// setOpenEnd has a file end as a text does.
func (b *builder) setOpenEnd(n *node, text string) *lang.Stmt {
	e := n.family.byKey[openEnd]
	if e == nil {
		return nil
	}
	return lang.Set(b.entryCell(n, e), b.valueIn(openEnd.format.parse(text), e))
}

// endLastLine is what a provider does that writes each line again.
func (b *builder) endLastLine(n *node) *lang.Stmt {
	b.learn(&n.family.getsLastLineEnded)
	return b.setOpenEnd(n, "")
}

// endsOpenIn is whether a line is a file's last, and lacks its newline.
func (b *builder) endsOpenIn(n *node, line *entry) *lang.Expr {
	e := n.family.byKey[openEnd]
	if e == nil || line.key == "" {
		return lang.False
	}
	return lang.And(lang.Has(b.entryCell(n, line)), lang.Eq(b.entryCell(n, e), b.valueIn(openEnd.format.parse(line.key), e)))
}

// appendFirstLine is ordinary, which adds a line, unless the file's last line is open. Then the two become one.
func (b *builder) appendFirstLine(n *node, text string, ordinary *lang.Stmt) *lang.Stmt {
	misses := func(q *pattern) bool { return q.matches(text) && !q.matches(someOtherText+text) }
	if n.family.getsLastLineEnded || slices.ContainsFunc(n.family.patterns, misses) {
		b.track(n, &entry{entryKey: openEnd, label: OpenEnd})
	}
	e := n.family.byKey[openEnd]
	if e == nil {
		return ordinary
	}
	joining := b.addLine(n, b.trackJoined(n, someOtherText, text))
	for _, last := range n.family.entries {
		if last.format == lineFormat && !last.isJoined && text != "" {
			count := b.entryCell(n, last)
			spoiled := lang.IfElse(lang.Is(count, lang.Several), lang.Set(count, present), b.dropLines(n, []*entry{last}))
			joining = lang.IfElse(b.endsOpenIn(n, last), lang.Do(spoiled, b.addLine(n, b.trackJoined(n, last.key, text))), joining)
		}
	}
	return lang.IfElse(lang.Has(b.entryCell(n, e)), joining, ordinary)
}

// trackJoined returns the line that comes of appending to an open one. Those that no pattern tells apart share an entry.
func (b *builder) trackJoined(n *node, last, text string) *entry {
	tellsApart := func(q *pattern) bool { return q.matches(last+text) != q.matches(someOtherText+text) }
	if !slices.ContainsFunc(n.family.patterns, tellsApart) {
		last = someOtherText
	}
	label := "the text of " + b.current.Ref() + " on the end of another line"
	key := entryKey{lineFormat, last + text}
	return b.track(n, &entry{entryKey: key, label: label, resource: b.current.Ref(), likely: present, isJoined: true})
}
