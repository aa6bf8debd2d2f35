package manifest

import (
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// layout reads the gaps between the items that lie in the inside of a pair of brackets.
func (p *pass) layout(inside source.Span, items []*node) *splice.List {
	var gaps []string
	at := inside.Start
	for _, item := range items {
		gaps = append(gaps, p.render(between(at, item.span.Start)))
		at = item.span.End
	}
	return splice.ParseList(append(gaps, p.render(between(at, inside.End))), p.style.eol)
}

// cutRow renders span as a row whose later cells start at the offsets. An offset at its start leaves the first cell empty.
func (p *pass) cutRow(span source.Span, starts ...int) row {
	r := row{pads: []string{""}}
	at := span.Start
	for _, start := range starts {
		end := at + len(strings.TrimRight(p.text[at:start], " \t"))
		r.cells = append(r.cells, p.render(between(at, end)))
		r.pads = append(r.pads, p.text[end:start])
		at = start
	}
	r.cells = append(r.cells, p.render(between(at, span.End)))
	return r
}

// listWriter lays out the rows of a list whose members have changed.
type listWriter struct {
	*pass
	list    *splice.List
	inside  source.Span
	old     []row // as they were, to learn their alignment
	origins []int
	rows    func(at place) []row
}

// write keeps a list on one line while it fits, and otherwise calls spread first.
func (w listWriter) write(oneLine bool, spread func(), aligned bool) string {
	if w.list.OneLine() || w.list.Empty() {
		flat := w.list.Join(w.origins, rowTexts(w.rows(place{indent: w.indentAt(w.inside.Start), oneLine: true})))
		was := w.lineAround(w.inside) + width(w.Text(w.inside))
		limit := comfortableWidth
		if was > limit {
			limit = max(was, lintWidth)
		}
		if oneLine || len(w.origins) == 0 || !w.list.Empty() && w.lineAround(w.inside)+width(flat) <= limit && w.breaksNoMore(flat) {
			return flat
		}
		spread()
		w.old = nil
	}
	indent, ownLines := w.list.Indent()
	if !ownLines {
		indent = w.indentAt(w.inside.End)
	}
	rows := w.rows(place{indent: indent, endsLine: ownLines, oneLine: oneLine})
	if ownLines {
		align(w.old, rows, aligned)
	}
	return w.list.Join(w.origins, rowTexts(rows))
}

// breaksNoMore reports whether a list laid out on one line has no line breaks but those inside its old items.
func (w listWriter) breaksNoMore(flat string) bool {
	return strings.Count(flat, "\n") <= strings.Count(w.Text(w.inside), "\n")
}

// spreadInBrackets puts the items on their own lines, one level inside the line of the opening bracket.
func (w listWriter) spreadInBrackets() {
	indent := w.indentAt(w.inside.Start)
	w.list.Spread(indent+w.style.indent, w.style.eol+indent, w.style.trailingComma)
}

func (p *pass) writeList(n *node, edit *listEdit) string {
	inside := between(n.span.Start+1, n.span.End-1)
	w := listWriter{pass: p, list: p.layout(inside, n.children), inside: inside, origins: edit.origins}
	if edit.unwrap && len(edit.origins) == 1 && edit.origins[0] != splice.Fresh && w.list.OneLine() {
		return p.render(n.children[edit.origins[0]].span)
	}
	itemRow := func(p *pass, item *node) row {
		if n.Kind == kindHash {
			return p.cutRow(item.span, item.Offset)
		}
		return p.cutRow(item.span)
	}
	unedited := p.newPass()
	for _, item := range n.children {
		w.old = append(w.old, itemRow(unedited, item))
	}
	w.rows = func(at place) []row {
		rows := make([]row, len(edit.origins))
		at.endsLine = false
		for j, i := range edit.origins {
			if i == splice.Fresh {
				rows[j] = p.freshItem(n, edit.fresh[j], at)
			} else {
				rows[j] = itemRow(p, n.children[i])
			}
		}
		return rows
	}
	if w.list.Empty() && w.list.OneLine() && len(edit.origins) > 0 && strings.TrimSpace(p.Text(inside)) == "" {
		return p.format(edit.whole(n), p.placeOf(n))
	}
	written := w.write(n.inString(), w.spreadInBrackets, p.style.aligned)
	if strings.TrimSpace(written) == "" {
		written = ""
	}
	return p.text[n.span.Start:inside.Start] + written + p.text[inside.End:n.span.End]
}

// whole is the value of a list that has only new items.
func (edit *listEdit) whole(n *node) any {
	if n.Kind == kindHash {
		return value.Hash(edit.fresh)
	}
	list := make([]any, len(edit.fresh))
	for i, entry := range edit.fresh {
		list[i] = entry.Value
	}
	return list
}

// freshItem writes a new element or entry, as a bare word where all its neighbours have one.
func (p *pass) freshItem(n *node, entry value.Entry, at place) row {
	allWords := func(part func(*node) *node) bool {
		return len(n.children) > 0 && !slices.ContainsFunc(n.children, func(item *node) bool { return part(item).Kind != kindWord })
	}
	if n.Kind == kindHash {
		key := quote(entry.Key)
		if allWords(func(item *node) *node { return item.child("key") }) {
			key = wordOrQuoted(entry.Key)
		}
		return p.entryRow(key, entry.Value, at)
	}
	if text, ok := entry.Value.(string); ok && n.Role != "title" && allWords(func(item *node) *node { return item }) {
		return freshRow(wordOrQuoted(text))
	}
	at.taken = width(at.indent)
	return freshRow(p.format(entry.Value, at))
}
