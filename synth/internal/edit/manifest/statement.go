package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// Declaration is a new resource. Its attributes are written in order, but ensure first; nil is undef.
type Declaration struct {
	Type, Title string
	Attributes  value.Hash
	// If is a condition under which it is declared. Those that follow each other under one condition share it.
	If Code
}

// statement is a new Declaration, or if code is set, that code.
type statement struct {
	Declaration
	code string
}

// addition is the new statements at one place.
type addition struct {
	indent     string
	inline     bool // other code follows on the line
	first      bool // nothing precedes them in their block
	copies     []func() []string
	after, end []statement // those that follow a statement come before those that end the block
}

// DeclareAfter adds a resource after the whole statement or chain that holds the body.
func (e *Editor) DeclareAfter(body *Body, d Declaration) { e.addAfter(body, e.declaration(d)) }

// DeclareIn adds a resource at the end of a definition.
func (e *Editor) DeclareIn(definition *Definition, d Declaration) {
	e.addIn(definition, e.declaration(d))
}

// StatementAfter adds code after the whole statement or chain that holds the body. Its lines are indented to fit,
// so it must hold no string that spans lines.
func (e *Editor) StatementAfter(body *Body, code string) { e.addAfter(body, e.statement(code)) }

// StatementIn is StatementAfter for the end of a definition.
func (e *Editor) StatementIn(definition *Definition, code string) {
	e.addIn(definition, e.statement(code))
}

func (e *Editor) declaration(d Declaration) statement {
	if !typeName.MatchString(d.Type) {
		e.fail(fmt.Errorf("%q is not the name of a resource type", d.Type))
	}
	e.checked(d.Title)
	d.Type = strings.ToLower(d.Type)
	d.Attributes, _ = e.checked(d.Attributes).(value.Hash)
	for _, entry := range d.Attributes {
		e.isAttributeName(entry.Key)
	}
	return statement{Declaration: d}
}

func (e *Editor) statement(code string) statement {
	e.checked(code)
	code = strings.TrimSpace(code)
	if code == "" {
		e.fail(errors.New("the statement to add is empty"))
	}
	return statement{code: code}
}

func (e *Editor) addAfter(body *Body, s statement) {
	if e.hasBody(body) {
		e.do(func(p *pass) {
			at := p.additionAfter(p.statementOf(body.node))
			p.add(at, &at.after, s)
		})
	}
}

func (e *Editor) addIn(definition *Definition, s statement) {
	if e.hasDefinition(definition) {
		e.do(func(p *pass) {
			at := p.additionIn(definition)
			p.add(at, &at.end, s)
		})
	}
}

func (e *Editor) hasDefinition(definition *Definition) bool {
	ok := slices.Contains(e.file.definitions, definition)
	if !ok {
		e.fail(errors.New("the definition to edit is not in this manifest"))
	}
	return ok
}

// add appends a statement to one of an addition's lists. Two declarations of one resource there become one.
func (p *pass) add(at *addition, list *[]statement, s statement) {
	for _, earlier := range [][]statement{at.after, at.end} {
		i := slices.IndexFunc(earlier, func(o statement) bool {
			return o.Type == s.Type && o.Title == s.Title && o.code == s.code && o.If == s.If
		})
		if i < 0 {
			continue
		}
		if !reflect.DeepEqual(earlier[i].Attributes, s.Attributes) {
			merged, err := splice.Merge(splice.Absent{}, earlier[i].Attributes, s.Attributes)
			earlier[i].Attributes, _ = merged.(value.Hash)
			p.fail(err)
		}
		return
	}
	*list = append(*list, s)
}

// additionAt returns the addition that follows the code that ends at offset, on the same line if more code is there.
func (p *pass) additionAt(offset int, indent string, first bool) *addition {
	if next := p.tokenFrom(offset); next.kind == "SEMIC" {
		offset = next.End
	}
	next := p.tokenFrom(offset)
	end := p.endOfLayoutLine(offset)
	inline := next.kind != "" && next.Start < end
	if !inline {
		offset = end
	}
	if at, ok := p.additions[offset]; ok {
		return at
	}
	at := &addition{indent: indent, inline: inline, first: first}
	p.additions[offset] = at
	gap := between(offset, offset)
	if inline {
		gap.End += len(splice.Indentation(p.text[offset:]))
	}
	p.rewrite(gap, func() string { return cmp.Or(p.writeAddition(at, offset), p.Text(gap)) })
	return at
}

// endOfLayoutLine is the end of the line that holds offset, or of the line on which a block comment there ends.
func (f *File) endOfLayoutLine(offset int) int {
	end := f.lineEnd(offset)
	for _, span := range f.unbroken {
		if holds(span, end) {
			end = f.lineEnd(span.End)
		}
	}
	return end
}

func (p *pass) additionAfter(statement *node) *addition {
	indent := p.indentAt(statement.span.Start)
	if !p.startsLine(statement.span.Start) && p.tokenBefore(statement.span.Start).kind == "LBRACE" {
		indent += p.style.indent
	}
	return p.additionAt(statement.span.End, indent, false)
}

func (p *pass) additionIn(d *Definition) *addition {
	statements := d.node.all("body")
	if len(statements) > 0 {
		return p.additionAfter(statements[len(statements)-1])
	}
	if d.Kind == TopScope {
		end := len(strings.TrimRight(p.text, " \t\r\n"))
		return p.additionAt(end, "", end == 0)
	}
	closer := d.Span.End - 1
	opener := p.tokenBefore(closer)
	end := max(opener.End, len(strings.TrimRight(p.text[:closer], " \t\r\n")))
	return p.additionAt(end, p.indentAt(d.Span.Start)+p.style.indent, true)
}

func (p *pass) writeAddition(at *addition, offset int) string {
	eol := p.style.eol
	var out strings.Builder
	afterOneLiner := true
	write := func(code string, isCopy bool) {
		afterOneLiner = afterOneLiner && isCopy && !strings.Contains(code, "\n")
		switch {
		case out.Len() == 0 && offset == 0:
		case afterOneLiner, out.Len() == 0 && at.first:
			out.WriteString(eol)
		default:
			out.WriteString(eol + eol)
		}
		out.WriteString(at.indent + code)
	}
	for _, copies := range at.copies {
		for _, code := range copies() {
			write(code, true)
		}
	}
	for left := slices.Concat(at.after, at.end); len(left) > 0; {
		if left[0].If == "" {
			write(p.writeStatement(left[0], at.indent), false)
			left = left[1:]
			continue
		}
		inner, condition := at.indent+p.style.indent, left[0].If
		var block []string
		for ; len(left) > 0 && left[0].If == condition; left = left[1:] {
			block = append(block, inner+p.writeStatement(left[0], inner)+eol)
		}
		write("if "+string(condition)+" {"+eol+strings.Join(block, eol)+at.indent+"}", false)
	}
	switch next := p.tokenFrom(offset); {
	case out.Len() == 0:
	case p.text == "":
		out.WriteString(eol)
	case at.inline:
		indent := at.indent
		if next.kind == "RBRACE" {
			indent = strings.TrimSuffix(indent, p.style.indent)
		}
		out.WriteString(eol + indent)
	}
	return out.String()
}

func (p *pass) writeStatement(s statement, indent string) string {
	eol := p.style.eol
	if s.code != "" {
		return indentCode(strings.ReplaceAll(strings.ReplaceAll(s.code, "\r\n", "\n"), "\n", eol), indent)
	}
	head := s.Type + " {" + p.style.beforeTitle + quote(s.Title) + ":"
	var rows []row
	for _, entry := range s.Attributes {
		r := p.attributeRow(entry.Key, entry.Value, place{indent: indent + p.style.indent, endsLine: true})
		if entry.Key == "ensure" {
			rows = slices.Insert(rows, 0, r)
		} else {
			rows = append(rows, r)
		}
	}
	if len(rows) == 0 {
		return head + " }"
	}
	align(nil, rows, p.style.aligned)
	return head + p.spread(rowTexts(rows), indent) + "}"
}
