package manifest

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"repair/internal/source"
)

// Editor collects changes to a File. Changes to one body, literal or place compose, and a repeated one is made once.
// Bytes reports the first error: source.ErrOverlap for changes that contradict each other.
type Editor struct {
	file       *File
	err        error
	values     []valueChange
	operations []func(*pass)
}

// Edit starts a set of changes.
func (f *File) Edit() *Editor { return &Editor{file: f} }

func (e *Editor) do(operation func(*pass)) { e.operations = append(e.operations, operation) }
func (e *Editor) fail(err error)           { e.err = cmp.Or(e.err, err) }

// Bytes returns the text with all changes made.
func (e *Editor) Bytes() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	p := e.file.newPass()
	for _, change := range e.values {
		p.setValue(change.node, change.old, change.changed)
	}
	for _, operation := range e.operations {
		operation(p)
	}
	text := p.render(between(0, len(p.text)+1))
	// What was never written lies in code that another change replaced or removed.
	if slices.ContainsFunc(p.rewrites, func(r *rewrite) bool { return !r.written }) {
		p.fail(source.ErrOverlap)
	}
	if p.err != nil {
		return nil, p.err
	}
	return []byte(p.finish(text)), nil
}

// pass is one run of an editor's operations. They register rewrites, which nest: a rewrite renders the parts that it keeps.
type pass struct {
	*File
	err      error
	rewrites []*rewrite
	attached *[]string // bodies of heredocs, by the number in their mark

	replaced   map[*node]any
	texts      map[*node]*textEdit
	lists      map[*node]*listEdit
	bodyEdits  map[*Body]*bodyEdit
	splits     map[*node][]split // by declaration
	parameters map[*Definition][]newParameter
	additions  map[int]*addition // by offset
}

type rewrite struct {
	source.Span
	write           func() string
	active, written bool
}

func (f *File) newPass() *pass {
	return &pass{
		File: f, attached: new([]string), replaced: map[*node]any{}, texts: map[*node]*textEdit{}, lists: map[*node]*listEdit{},
		bodyEdits: map[*Body]*bodyEdit{}, splits: map[*node][]split{}, parameters: map[*Definition][]newParameter{},
		additions: map[int]*addition{},
	}
}

func (p *pass) fail(err error) { p.err = cmp.Or(p.err, err) }

// owns fails unless the node is of this file.
func (p *pass) owns(n *node) bool {
	for n != nil && n != p.root {
		n = n.parent
	}
	if n == nil {
		p.fail(errors.New("the place to edit is not in this manifest"))
	}
	return n != nil
}

// rewrite registers what to write in place of span. At one offset, insertions come first, then outer rewrites.
func (p *pass) rewrite(span source.Span, write func() string) {
	r := &rewrite{Span: span, write: write}
	at := slices.IndexFunc(p.rewrites, func(other *rewrite) bool {
		return other.Start > r.Start || other.Start == r.Start && other.Len() > 0 && (r.Len() == 0 || other.End < r.End)
	})
	if at < 0 {
		at = len(p.rewrites)
	}
	p.rewrites = slices.Insert(p.rewrites, at, r)
}

func (p *pass) insert(offset int, write func() string) { p.rewrite(between(offset, offset), write) }

// render returns the text of span with the rewrites inside it made.
func (p *pass) render(span source.Span) string {
	var out strings.Builder
	host, at := p.heredocAt(span.Start), span.Start
	for _, r := range p.rewrites {
		if r.Start < at || r.Start >= span.End || r.End > span.End || r.active || p.heredocAt(r.Start) != host {
			continue
		}
		if r.Len() == 0 && r.Start == span.Start && p.activeAt(r.Start) {
			continue // written before the rewrite that is rendering its own start
		}
		out.WriteString(p.copy(at, r.Start, host))
		r.active = true
		out.WriteString(r.write())
		r.active = false
		r.written = true
		at = r.End
	}
	out.WriteString(p.copy(at, min(span.End, len(p.text)), host))
	return out.String()
}

func (p *pass) activeAt(offset int) bool {
	return slices.ContainsFunc(p.rewrites, func(r *rewrite) bool { return r.active && r.Start == offset })
}

// copy returns source text in the marked form that finish undoes.
func (p *pass) copy(from, to int, host *heredoc) string {
	if host != nil || from >= to {
		return p.text[min(from, to):to]
	}
	var marks []source.Edit
	mark := func(span source.Span, text string) {
		marks = append(marks, source.Edit{Span: between(span.Start-from, span.End-from), Text: text})
	}
	for _, h := range p.heredocs {
		if from < h.tag.End && h.tag.End <= to {
			mark(between(h.tag.End, h.tag.End), p.attach(p.render(h.body)))
		}
		if from <= h.body.Start && h.body.End <= to {
			mark(h.body, "")
		}
	}
	for _, span := range p.unbroken {
		span = between(max(span.Start, from), min(span.End, to))
		if span.Len() > 0 {
			mark(span, strings.ReplaceAll(p.Text(span), "\n", innerNewline))
		}
	}
	text, err := source.Splice([]byte(p.text[from:to]), marks)
	p.fail(err)
	return string(text)
}
