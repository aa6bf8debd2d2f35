package manifest

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// bodyEdit is the changes to which attributes a body has. Changes to their values are rewrites of their own.
type bodyEdit struct {
	added    value.Hash
	removed  map[string]bool
	extended map[string][]any
	values   map[string]string // code in place of a value, in a copy of the body
}

var (
	// usualOrders are attributes that authors write together, in this order.
	usualOrders = [][]string{
		{"ensure", "path", "target", "owner", "group", "mode", "source", "content"},
		{"ensure", "enable"},
		{"uid", "gid", "groups", "home", "managehome", "shell"},
		{"hour", "minute", "monthday", "month", "weekday"},
	}
	relationships = []string{"require", "before", "subscribe", "notify"}
)

// SetAttribute gives an attribute a value, adding it in a conventional place if the body lacks it. nil is undef.
func (e *Editor) SetAttribute(body *Body, name string, v any) {
	v = e.checked(v)
	if !e.accepts(body, name) {
		return
	}
	if a, ok := body.Attribute(name); ok {
		e.setValue(a.value, e.file.literal(a.value), v)
	}
	e.do(func(p *pass) {
		if body.index(name) >= 0 {
			p.keep(body, name)
			return
		}
		edit, merged := p.bodyEdit(body), v
		if earlier, ok := edit.added.Get(name); ok && !same(earlier, v) {
			var err error
			merged, err = splice.Merge(splice.Absent{}, earlier, v)
			p.fail(err)
		}
		edit.added = edit.added.With(name, merged)
	})
}

// keep makes the removal of an attribute that has been set a conflict, even if its value stays the same.
func (p *pass) keep(body *Body, name string) {
	a, _ := body.Attribute(name)
	p.rewrite(between(a.Span.Start, a.Span.Start+1), func() string { return p.text[a.Span.Start : a.Span.Start+1] })
}

// ExtendAttribute adds v, or each element of v, to an attribute that takes one value or an array, unless it is there.
func (e *Editor) ExtendAttribute(body *Body, name string, v any) {
	v = e.checked(v)
	if !e.accepts(body, name) {
		return
	}
	e.do(func(p *pass) {
		a, exists := body.Attribute(name)
		edit := p.bodyEdit(body)
		present := edit.extended[name]
		if exists {
			present = slices.Concat(present, elements(p.literal(a.value)), p.lists[a.value].added())
		}
		for _, element := range without(elements(v), present) {
			if exists && a.value.Kind == kindList {
				list := p.listEdit(a.value)
				list.origins = append(slices.Clip(list.origins), splice.Fresh)
				list.fresh = append(slices.Clip(list.fresh), value.Entry{Value: element})
			} else {
				edit.extended[name] = append(edit.extended[name], element)
			}
		}
		if !exists && len(edit.extended[name]) == 0 {
			delete(edit.extended, name)
		}
	})
}

func (edit *listEdit) added() (values []any) {
	if edit != nil {
		for _, entry := range edit.fresh {
			values = append(values, entry.Value)
		}
	}
	return values
}

func elements(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

// without returns each value once, unless it is present.
func without(values, present []any) (rest []any) {
	for _, v := range values {
		if !slices.ContainsFunc(slices.Concat(present, rest), func(other any) bool { return same(other, v) }) {
			rest = append(rest, v)
		}
	}
	return rest
}

// RemoveAttribute removes an attribute, if the body has it.
func (e *Editor) RemoveAttribute(body *Body, name string) {
	if e.accepts(body, name) {
		e.do(func(p *pass) { p.bodyEdit(body).removed[name] = true })
	}
}

func (e *Editor) hasBody(body *Body) bool {
	ok := slices.Contains(e.file.bodies, body)
	if !ok {
		e.fail(errors.New("the resource to edit is not in this manifest"))
	}
	return ok
}

func (e *Editor) accepts(body *Body, name string) bool {
	if !e.hasBody(body) {
		return false
	}
	return body.index(name) >= 0 || e.isAttributeName(name)
}

func (e *Editor) isAttributeName(name string) bool {
	ok := attributeName.MatchString(name) && name != "true" && name != "false"
	if !ok {
		e.fail(fmt.Errorf("%q is not the name of an attribute", name))
	}
	return ok
}

func newBodyEdit() *bodyEdit {
	return &bodyEdit{removed: map[string]bool{}, extended: map[string][]any{}, values: map[string]string{}}
}

func (p *pass) bodyEdit(body *Body) *bodyEdit {
	edit, ok := p.bodyEdits[body]
	if !ok {
		edit = newBodyEdit()
		p.bodyEdits[body] = edit
		// The colon is included so that the span is never empty.
		p.rewrite(between(body.list.Start-1, body.list.End), func() string { return ":" + p.writeAttributes(body, edit) })
	}
	return edit
}

// newAttributes lists what an edit adds to a body, extensions included.
func (edit *bodyEdit) newAttributes(body *Body) value.Hash {
	added := edit.added
	for _, name := range slices.Sorted(maps.Keys(edit.extended)) {
		if body.index(name) >= 0 {
			continue
		}
		set, _ := added.Get(name)
		all := slices.Concat(elements(set), without(edit.extended[name], elements(set)))
		if _, wasList := set.([]any); len(all) == 1 && !wasList {
			added = added.With(name, all[0])
		} else {
			added = added.With(name, all)
		}
	}
	return added
}

// position is where a new attribute goes among these.
func position(names []string, name string) int {
	if name == "ensure" {
		return 0
	}
	end := len(names)
	if slices.Contains(relationships, name) {
		return end
	}
	for _, order := range usualOrders {
		rank := slices.Index(order, name)
		if rank < 0 {
			continue
		}
		for _, earlier := range slices.Backward(order[:rank]) {
			if i := slices.Index(names, earlier); i >= 0 {
				return i + 1
			}
		}
		for _, later := range order[rank+1:] {
			if i := slices.Index(names, later); i >= 0 {
				return i
			}
		}
	}
	for end > 0 && slices.Contains(relationships, names[end-1]) {
		end--
	}
	return end
}

func (p *pass) arrowOf(a Attribute) int { return p.tokenFrom(a.Span.Start + 1).Start }

func (p *pass) attributeRows(body *Body) []row {
	rows := make([]row, len(body.Attributes))
	for i, a := range body.Attributes {
		rows[i] = p.cutRow(a.Span, p.arrowOf(a))
	}
	return rows
}

// keptRow writes an attribute that the body has.
func (p *pass) keptRow(a Attribute, edit *bodyEdit) row {
	code, replaced := edit.values[a.Name]
	if more := edit.extended[a.Name]; len(more) > 0 && !replaced {
		if was := p.render(a.Value); was != "undef" {
			more = slices.Concat([]any{Code(was)}, more)
		}
		code = p.format(more, p.placeOf(a.value))
		replaced = true
		if len(more) == 1 {
			code = p.format(more[0], p.placeOf(a.value))
		}
	}
	if !replaced {
		return p.cutRow(a.Span, p.arrowOf(a))
	}
	r := p.cutRow(between(a.Span.Start, a.Value.Start), p.arrowOf(a))
	r.cells[1] += code
	return r
}

// attributeRow writes a new attribute. The words of ensure are bare or quoted as elsewhere in the file.
func (p *pass) attributeRow(name string, v any, at place) row {
	if text, ok := meaning(v).(string); ok && name == "ensure" {
		v = Word(text)
		if p.style.quotedEnsure {
			v = text
		}
	}
	return p.entryRow(name, v, at)
}

// writeAttributes writes what lies between a body's colon and its closing brace or semicolon.
func (p *pass) writeAttributes(body *Body, edit *bodyEdit) string {
	var names []string
	for _, a := range body.Attributes {
		if !edit.removed[a.Name] {
			names = append(names, a.Name)
		} else if len(edit.extended[a.Name]) > 0 {
			p.fail(source.ErrOverlap)
		}
	}
	added := edit.newAttributes(body)
	for _, entry := range added {
		if edit.removed[entry.Key] {
			p.fail(source.ErrOverlap)
		}
		names = slices.Insert(names, position(names, entry.Key), entry.Key)
	}
	w := listWriter{pass: p, list: p.layout(body.list, body.node.all("operations")), inside: body.list, old: p.newPass().attributeRows(body)}
	for _, name := range names {
		w.origins = append(w.origins, body.index(name))
	}
	w.rows = func(at place) []row {
		rows := make([]row, len(names))
		for j, name := range names {
			if v, ok := added.Get(name); ok {
				rows[j] = p.attributeRow(name, v, at)
			} else {
				rows[j] = p.keptRow(body.Attributes[w.origins[j]], edit)
			}
		}
		return rows
	}
	if slices.Equal(w.origins, sequence(len(body.Attributes))) {
		return w.list.Join(w.origins, rowTexts(w.rows(place{})))
	}
	written := w.write(false, func() { p.spreadAttributes(body, w.list) }, p.style.aligned)
	if strings.TrimSpace(written) == "" && p.text[body.list.End] == '}' {
		return " "
	}
	return written
}

func (p *pass) spreadAttributes(body *Body, list *splice.List) {
	indent := p.indentAt(body.Title.Start)
	if p.text[body.list.End] == ';' {
		list.Spread(indent+p.style.indent, "", false)
		return
	}
	list.Spread(indent+p.style.indent, p.style.eol+p.indentAt(body.node.parent.span.Start), p.style.trailingComma)
}
