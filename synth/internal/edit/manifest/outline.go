package manifest

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
)

// Parser is Puppet's own.
type Parser interface {
	Outline(ctx context.Context, text []byte) (source.Outline, error)
}

// Parse opens a manifest for editing.
func Parse(ctx context.Context, parser Parser, text []byte) (*File, error) {
	outline, err := parser.Outline(ctx, text)
	if err != nil {
		return nil, err
	}
	return Open(text, outline)
}

// The kinds of node that the editor tells apart.
const (
	kindString       = "LiteralString"
	kindInterpolated = "ConcatenatedString"
	kindHeredoc      = "HeredocExpression"
	kindWord         = "QualifiedName"
	kindList         = "LiteralList"
	kindHash         = "LiteralHash"
	kindVariable     = "VariableExpression"
	kindText         = "TextExpression"
	kindMinus        = "UnaryMinusExpression"
	kindUndef        = "LiteralUndef"
	kindIf           = "IfExpression"
	kindUnless       = "UnlessExpression"
)

type node struct {
	source.SyntaxNode
	span     source.Span // the true extent; of a heredoc, its tag
	parent   *node
	children []*node
}

type token struct {
	kind string
	source.Span
}

// bracket is a pair of brackets, both included.
type bracket struct {
	source.Span
	outer *bracket
}

func (n *node) name() string { return value.Text(n.Value.Value) }

func (n *node) all(role string) (held []*node) {
	for _, child := range n.children {
		if child.Role == role {
			held = append(held, child)
		}
	}
	return held
}

func (n *node) child(role string) *node {
	if held := n.all(role); len(held) > 0 {
		return held[0]
	}
	return nil
}

func (n *node) inside(kinds ...string) bool {
	for up := n.parent; up != nil; up = up.parent {
		if slices.Contains(kinds, up.Kind) {
			return true
		}
	}
	return false
}

func (n *node) inString() bool { return n.inside(kindInterpolated) }

// isPart reports a node that is only a piece of a string, a variable or a call.
func (n *node) isPart() bool {
	return n.Role == "segments" || n.Role == "text_expr" || n.Role == "functor_expr" || n.Kind == "Parameter" ||
		n.parent != nil && n.parent.Kind == kindVariable
}

func (n *node) isString() bool {
	return !n.isPart() && n.span.Len() > 0 &&
		(n.Kind == kindString || n.Kind == kindInterpolated || n.Kind == kindHeredoc || n.Kind == kindWord)
}

// plant builds the tree. Blocks are left out: their statements take their role.
func (f *File) plant(nodes []source.SyntaxNode) {
	f.root = &node{span: source.Span{End: len(f.text)}}
	built := make([]*node, len(nodes))
	for i, described := range nodes {
		n := &node{SyntaxNode: described, parent: f.root}
		built[i] = n
		if n.Parent >= 0 {
			n.parent = built[n.Parent]
		}
		if n.parent.Kind == "BlockExpression" {
			n.Role = n.parent.Role
			n.parent = n.parent.parent
		}
		if n.Kind != "BlockExpression" && n.Kind != "Nop" {
			n.parent.children = append(n.parent.children, n)
			f.nodes = append(f.nodes, n)
		}
	}
}

// pairBrackets lists the pairs by where they open.
func pairBrackets(tokens []source.Token) (pairs []*bracket) {
	var open *bracket
	for _, t := range tokens {
		switch t.Kind {
		case "LBRACE", "SELBRACE", "LBRACK", "LISTSTART", "LPAREN", "WSLPAREN", "LCOLLECT", "LLCOLLECT":
			open = &bracket{source.Span{Start: t.Offset}, open}
			pairs = append(pairs, open)
		case "RBRACE", "RBRACK", "RPAREN", "RCOLLECT", "RRCOLLECT":
			if open != nil {
				open.End = t.Offset + t.Length
				open = open.outer
			}
		}
	}
	slices.SortFunc(pairs, func(a, b *bracket) int { return a.Start - b.Start })
	return pairs
}

// groupParts lists the literal parts of each interpolated string, by the offset of its first.
func groupParts(tokens []source.Token) map[int][]source.Token {
	parts := map[int][]source.Token{}
	var open []int
	for _, t := range tokens {
		if t.Kind == "DQPRE" {
			open = append(open, t.Offset)
		}
		if last := len(open) - 1; last >= 0 && strings.HasPrefix(t.Kind, "DQ") {
			parts[open[last]] = append(parts[open[last]], t)
			if t.Kind == "DQPOST" {
				open = open[:last]
			}
		}
	}
	return parts
}

// listTokens orders the tokens that lie outside strings, with one token for each string.
func (f *File) listTokens(tokens []source.Token) {
	var all []token
	for _, t := range tokens {
		if !strings.HasPrefix(t.Kind, "DQ") {
			all = append(all, token{t.Kind, between(t.Offset, t.Offset+t.Length)})
		}
	}
	for _, n := range f.nodes {
		if !n.isPart() && n.Length > 0 && (n.Kind == kindString || n.Kind == kindInterpolated || n.Kind == kindHeredoc) {
			all = append(all, token{"STRING", source.Span{Start: n.Offset, End: n.Offset + n.Length}})
		}
	}
	slices.SortStableFunc(all, func(a, b token) int { return cmp.Or(a.Start-b.Start, b.End-a.End) })
	done := 0
	for _, t := range all {
		if t.Start >= done && t.End <= len(f.text) && f.heredocAt(t.Start) == nil {
			f.noteBlockComments(done, t.Start)
			f.tokens = append(f.tokens, t)
			done = t.End
			if strings.Contains(f.Text(t.Span), "\n") {
				f.unbroken = append(f.unbroken, t.Span)
			}
		}
	}
	f.noteBlockComments(done, len(f.text))
}

func (f *File) noteBlockComments(from, to int) {
	for i := from; i < to; i++ {
		switch h := f.heredocAt(i); {
		case h != nil:
			i = h.body.End - 1
		case f.text[i] == '#':
			i = f.lineEnd(i) - 1
		case strings.HasPrefix(f.text[i:], "/*"):
			end := i + 4 + strings.Index(f.text[i+2:], "*/")
			f.unbroken = append(f.unbroken, source.Span{Start: i, End: end})
			i = end - 1
		}
	}
}

// measure finds true extents: a node covers its own position, its children, and both brackets of a pair or neither.
func (f *File) measure() {
	for _, n := range slices.Backward(f.nodes) {
		if n.Length > 0 && n.Offset+n.Length <= len(f.text) {
			n.span = source.Span{Start: n.Offset, End: n.Offset + n.Length}
		}
		if n.Kind == kindHeredoc || n.Kind == kindInterpolated || n.Kind == kindVariable || n.Kind == kindString {
			continue
		}
		for _, child := range n.children {
			if n.span.Len() == 0 {
				n.span = child.span
			} else if child.span.Len() > 0 {
				n.span = source.Span{Start: min(n.span.Start, child.span.Start), End: max(n.span.End, child.span.End)}
			}
		}
		n.span = f.balance(n.span)
		if (n.Kind == kindIf || n.Kind == kindUnless) && !n.inString() {
			n.span.End = f.endOfBranches(n)
		}
	}
}

func (f *File) balance(span source.Span) source.Span {
	i, _ := slices.BinarySearchFunc(f.brackets, span.End, func(b *bracket, end int) int { return b.Start - end })
	for i > 0 && f.heredocAt(f.brackets[i-1].Start) != f.heredocAt(span.Start) {
		i--
	}
	if i > 0 {
		for b := f.brackets[i-1]; b != nil && b.Start >= span.Start; b = b.outer {
			span.End = max(span.End, b.End)
		}
	}
	return span
}

// endOfBranches follows the tokens, since an empty branch leaves no node.
func (f *File) endOfBranches(n *node) int {
	end := f.balance(f.tokenFrom(n.child("test").span.End).Span).End
	if next := f.tokenFrom(end); next.kind == "ELSE" {
		end = f.balance(f.tokenFrom(next.End).Span).End
	}
	return max(end, n.span.End)
}

func (f *File) tokenIndex(offset int) int {
	i, _ := slices.BinarySearchFunc(f.tokens, offset, func(t token, offset int) int { return t.Start - offset })
	return i
}

// tokenFrom is the first token that starts at or after offset; past the last, an empty one at the end.
func (f *File) tokenFrom(offset int) token {
	if i := f.tokenIndex(offset); i < len(f.tokens) {
		return f.tokens[i]
	}
	return token{Span: source.Span{Start: len(f.text), End: len(f.text)}}
}

// tokenBefore is the last token that starts before offset; before the first, an empty one.
func (f *File) tokenBefore(offset int) token {
	if i := f.tokenIndex(offset); i > 0 {
		return f.tokens[i-1]
	}
	return token{}
}

func (f *File) isStatement(n *node) bool {
	if n.Role == "else_expr" {
		return f.tokenFrom(n.span.Start).kind != "ELSIF"
	}
	return n.Role == "body" || n.Role == "then_expr"
}

func (f *File) statementOf(n *node) *node {
	for n.parent != nil && (!f.isStatement(n) || n.inString()) {
		n = n.parent
	}
	return n
}

func holds(span source.Span, offset int) bool { return span.Start <= offset && offset < span.End }

func between(start, end int) source.Span { return source.Span{Start: start, End: end} }
