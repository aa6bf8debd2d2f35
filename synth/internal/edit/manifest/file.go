// Package manifest edits Puppet manifests by splicing bytes, in the style of the file.
// It decides how a change is written, never what is changed. Offsets count bytes from 0, and lines count from 1.
package manifest

import (
	"errors"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// File is a parsed manifest. It never changes, and is safe for concurrent use.
type File struct {
	text     string
	root     *node
	nodes    []*node // parents first
	tokens   []token
	brackets []*bracket
	parts    map[int][]source.Token
	heredocs []*heredoc
	unbroken []source.Span // strings and block comments, whose line breaks are not layout
	style    style

	bodies       []*Body
	definitions  []*Definition
	conditionals []Conditional
}

// Conditional is an if, elsif, unless, case or selector.
type Conditional struct {
	TestOffset int // of the test's AST node
	Test       source.Span
	Span       source.Span
}

var conditionalKinds = []string{kindIf, kindUnless, "CaseExpression", "SelectorExpression"}

// Open pairs the text of a manifest with its outline.
func Open(text []byte, outline source.Outline) (*File, error) {
	f := &File{text: string(text)}
	if err := source.CheckManifest(text); err != nil {
		return nil, err
	}
	for i, n := range outline.Nodes {
		if n.Parent >= i || n.Offset < 0 || n.Offset > len(text) {
			return nil, errors.New("the outline is not of this manifest")
		}
	}
	f.plant(outline.Nodes)
	if err := f.findHeredocs(); err != nil {
		return nil, err
	}
	f.brackets = pairBrackets(outline.Tokens)
	f.parts = groupParts(outline.Tokens)
	f.listTokens(outline.Tokens)
	f.measure()
	f.definitions = []*Definition{{Kind: TopScope, Span: f.root.span, node: f.root}}
	for _, n := range f.nodes {
		f.noteDefinition(n)
		f.noteBody(n)
		if slices.Contains(conditionalKinds, n.Kind) {
			test := n.child("test")
			if test == nil {
				test = n.child("left_expr")
			}
			f.conditionals = append(f.conditionals, Conditional{test.Offset, test.span, n.span})
		}
	}
	f.style = f.observeStyle()
	return f, nil
}

// Conditionals lists the conditionals, outer ones first.
func (f *File) Conditionals() []Conditional { return f.conditionals }

// expression finds the expression whose AST node has this offset and length, or else this true extent.
// Puppet gives a selector the position of its test, and that position means the test.
func (f *File) expression(offset, length int) (found *node) {
	for _, n := range slices.Backward(f.nodes) {
		matches := n.Offset == offset && n.Length == length
		switch {
		case matches && n.Role == "text_expr":
			return n.parent
		case n.isPart() || n.Kind == kindText || n.Role == "operations" || n.Role == "entries" || n.span.Len() == 0:
		case matches:
			return n
		case found == nil && n.span == between(offset, offset+length):
			found = n
		}
	}
	return found
}

// innermost returns the last of the items, outer ones first, that holds this byte, or nil. A heredoc's body lies where its tag does.
func innermost[T any](f *File, items []*T, offset int, span func(*T) source.Span) *T {
	if h := f.heredocAt(offset); h != nil {
		offset = h.tag.Start
	}
	for _, item := range slices.Backward(items) {
		if holds(span(item), offset) {
			return item
		}
	}
	return nil
}

// Text returns the source of a span.
func (f *File) Text(span source.Span) string { return f.text[span.Start:span.End] }

// Line is the line that holds offset.
func (f *File) Line(offset int) int {
	return 1 + strings.Count(f.text[:min(offset, len(f.text))], "\n")
}

func (f *File) lineStart(offset int) int   { return splice.LineStart(f.text, offset) }
func (f *File) lineEnd(offset int) int     { return splice.LineEnd(f.text, offset) }
func (f *File) indentAt(offset int) string { return splice.IndentAt(f.text, offset) }

func (f *File) startsLine(offset int) bool {
	return offset == f.lineStart(offset)+len(f.indentAt(offset))
}

func (f *File) sameLine(from, to int) bool { return !strings.Contains(f.text[from:to], "\n") }

// lineAround is the width of the lines of span without the span itself.
func (f *File) lineAround(span source.Span) int {
	return width(f.text[f.lineStart(span.Start):span.Start]) + width(f.text[span.End:f.lineEnd(span.End)])
}
