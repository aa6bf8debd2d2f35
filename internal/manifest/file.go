// Package manifest edits Puppet manifests by splicing bytes, in the style of the file.
// It decides how a change is written, never what is changed. Offsets count bytes from 0, and lines count from 1.
package manifest

import (
	"errors"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/splice"
)

// File is a parsed manifest. It never changes, and is safe for concurrent use.
type File struct {
	text     string
	root     *node
	nodes    []*node // parents first
	tokens   []token
	brackets []*bracket
	parts    map[int][]Token
	heredocs []*heredoc
	unbroken []source.Span // strings and block comments, whose line breaks are not layout
	style    style

	bodies       []*Body
	definitions  []*Definition
	conditionals []Conditional
}

// Conditional is an if, elsif, unless, case or selector.
type Conditional struct {
	Kind       string // "if", "unless", "case" or "selector"
	TestOffset int    // of the test's AST node
	TestLength int
	Test       source.Span
	Span       source.Span
}

var conditionalKinds = map[string]string{
	kindIf: "if", kindUnless: "unless", "CaseExpression": "case", "SelectorExpression": "selector",
}

// Open pairs the text of a manifest with its outline.
func Open(text []byte, outline Outline) (*File, error) {
	f := &File{text: string(text)}
	if err := CheckEncoding(text); err != nil {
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
	f.brackets, f.parts = pairBrackets(outline.Tokens), groupParts(outline.Tokens)
	f.listTokens(outline.Tokens)
	f.measure()
	f.definitions = []*Definition{{Kind: TopScope, Span: f.root.span, node: f.root}}
	for _, n := range f.nodes {
		f.noteDefinition(n)
		f.noteBody(n)
		if kind, ok := conditionalKinds[n.Kind]; ok {
			test := n.child("test")
			if test == nil {
				test = n.child("left_expr")
			}
			f.conditionals = append(f.conditionals, Conditional{kind, test.Offset, test.Length, test.span, n.span})
		}
	}
	f.style = f.observeStyle()
	return f, nil
}

// CheckEncoding refuses a manifest that is not plain UTF-8.
func CheckEncoding(text []byte) error {
	const remedy = "Save the file as UTF-8 without a byte order mark."
	if strings.HasPrefix(string(text), "\ufeff") {
		return &source.Diagnostic{Summary: "the manifest starts with a byte order mark (BOM), which Puppet refuses", Remedy: remedy}
	}
	if splice.CheckText(string(text)) != nil {
		return &source.Diagnostic{Summary: "the manifest is not UTF-8 text", Remedy: remedy}
	}
	return nil
}

// Conditionals lists the conditionals, outer ones first.
func (f *File) Conditionals() []Conditional { return f.conditionals }

// Expression gives the true extent of the expression whose AST node has this offset and length; of a heredoc, its tag.
// Puppet gives a selector the position of its test, and that position means the test.
// A true extent names its expression too, so a selector can be named by Conditional.Span.
func (f *File) Expression(offset, length int) (source.Span, bool) {
	if n := f.expression(offset, length); n != nil {
		return n.span, true
	}
	return source.Span{}, false
}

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
