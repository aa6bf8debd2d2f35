package manifest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// split is a title that leaves its array.
type split struct {
	body       *Body
	title      *node
	attributes value.Hash
}

// SplitTitle takes one title out of a literal array of titles into a declaration of its own. That has the body's
// attributes, with the other changes to them, overridden by attributes; nil removes one. In a chain, or beside
// other bodies, it becomes another body of the same declaration, so that it keeps its relationships and defaults.
func (e *Editor) SplitTitle(body *Body, title string, attributes value.Hash) {
	attributes, _ = e.checked(attributes).(value.Hash)
	if !e.hasBody(body) {
		return
	}
	for _, entry := range attributes {
		e.accepts(body, entry.Key)
	}
	found, _ := e.file.findTitle(body, title)
	if !body.TitleIsArray || len(found) != 1 {
		e.fail(fmt.Errorf("cannot tell which element of the title on line %d is %q", e.file.Line(body.Title.Start), title))
		return
	}
	e.do(func(p *pass) { p.split(split{body, found[0], attributes}) })
}

func (p *pass) split(s split) {
	declaration := s.body.node.parent
	splits := p.splits[declaration]
	if i := slices.IndexFunc(splits, func(other split) bool { return other.title == s.title }); i >= 0 {
		merged, err := splice.Merge(splice.Absent{}, splits[i].attributes, s.attributes)
		splits[i].attributes, _ = merged.(value.Hash)
		p.fail(err)
		return
	}
	p.splits[declaration] = append(splits, s)
	edit := p.listEdit(s.title.parent)
	at := slices.Index(edit.origins, slices.Index(s.title.parent.children, s.title))
	if at < 0 {
		p.fail(source.ErrOverlap)
		return
	}
	edit.origins = slices.Delete(slices.Clone(edit.origins), at, at+1)
	edit.fresh = slices.Delete(slices.Clone(edit.fresh), at, at+1)
	edit.unwrap = true
	if len(splits) > 0 {
		return
	}
	if p.isStatement(declaration) && len(declaration.all("bodies")) == 1 {
		p.writeSplitStatements(declaration, s.body)
	} else {
		p.rewrite(declaration.span, func() string { return p.writeSplitBodies(declaration) })
	}
}

// emptied reports whether all titles have left a body. Its copies then take its place.
func (p *pass) emptied(body *Body) bool {
	edit := p.lists[body.node.child("title")]
	return edit != nil && len(edit.origins) == 0
}

// writeCopy writes the title and attributes of a split.
func (p *pass) writeCopy(s split) string {
	edit := newBodyEdit()
	if shared := p.bodyEdits[s.body]; shared != nil {
		edit.added = shared.added
		edit.removed = maps.Clone(shared.removed)
		edit.extended = maps.Clone(shared.extended)
	}
	for _, entry := range s.attributes {
		delete(edit.extended, entry.Key)
		edit.added = edit.added.Without(entry.Key)
		edit.removed[entry.Key] = entry.Value == nil
		a, exists := s.body.Attribute(entry.Key)
		switch {
		case entry.Value == nil:
		case exists:
			alone := p.newPass()
			alone.attached = p.attached
			alone.setValue(a.value, p.literal(a.value), entry.Value)
			edit.values[entry.Key] = alone.render(a.Value)
			p.fail(alone.err)
		default:
			edit.added = edit.added.With(entry.Key, entry.Value)
		}
	}
	return p.render(s.title.span) + ":" + p.writeAttributes(s.body, edit)
}

func (p *pass) writeSplitStatements(declaration *node, body *Body) {
	copyOf := func(s split) string {
		return p.copy(declaration.span.Start, body.Title.Start, nil) + p.writeCopy(s) + p.copy(body.list.End, declaration.span.End, nil)
	}
	p.rewrite(declaration.span, func() string {
		written := p.render(declaration.span)
		if p.emptied(body) {
			return copyOf(p.splits[declaration][0])
		}
		return written
	})
	after := p.additionAfter(declaration)
	after.copies = append(after.copies, func() (copies []string) {
		for i, s := range p.splits[declaration] {
			if i > 0 || !p.emptied(body) {
				copies = append(copies, copyOf(s))
			}
		}
		return copies
	})
}

func (p *pass) writeSplitBodies(declaration *node) string {
	var out strings.Builder
	at := declaration.span.Start
	for _, body := range p.bodies {
		if body.node.parent != declaration {
			continue
		}
		before := p.render(between(at, body.Title.Start))
		texts := []string{p.render(between(body.Title.Start, body.list.End))}
		at = body.list.End
		if p.emptied(body) {
			texts = nil
		}
		for _, s := range p.splits[declaration] {
			if s.body == body {
				texts = append(texts, p.writeCopy(s))
			}
		}
		out.WriteString(p.joinBodies(body, before, texts))
	}
	return out.String() + p.render(between(at, declaration.span.End))
}

// joinBodies writes bodies where one was, after the text that preceded it.
func (p *pass) joinBodies(body *Body, before string, texts []string) string {
	if len(texts) == 1 {
		return before + texts[0]
	}
	eol, indent := p.style.eol, p.indentAt(body.Title.Start)
	separator := eol + indent
	switch {
	case p.startsLine(body.Title.Start):
	case !strings.Contains(strings.Join(texts, ""), "\n"):
		separator = " "
	default:
		separator += p.style.indent
		before = strings.TrimRight(before, " \t") + separator
		for i, text := range texts {
			code := strings.TrimRight(text, " \t\r\n")
			texts[i] = indentCode(code, p.style.indent) + text[len(code):]
		}
	}
	for i, text := range texts[:len(texts)-1] {
		code := strings.TrimRight(text, " \t\r\n")
		if strings.Contains(code[splice.LineStart(code, len(code)):], "#") && strings.Contains(text[len(code):], "\n") {
			texts[i] = code + separator + ";"
		} else {
			texts[i] = strings.TrimSuffix(code, ",") + ";"
		}
	}
	return before + strings.Join(texts, separator)
}

// indentCode indents the lines of marked code after the first.
func indentCode(code, indent string) string {
	lines := diff.Lines(code)
	for i := 1; i < len(lines); i++ {
		if strings.TrimSpace(lines[i]) != "" {
			lines[i] = indent + lines[i]
		}
	}
	return strings.Join(lines, "")
}
