package manifest

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/source"
)

// Run is a stretch of literal text in a string, before, between or after its interpolations. It may be empty.
type Run struct {
	Text          string      // as Puppet reads it
	Span          source.Span // its source, without quotes
	Interpolation source.Span // the one that follows, with its "${" and "}"; empty after the last run

	node   *node
	index  int
	pieces []piece
}

// Runs returns the literal text of the string, heredoc or bare word whose AST node starts at offset,
// or failing that, of the innermost one that holds offset.
func (f *File) Runs(offset int) ([]Run, error) {
	h := f.heredocAt(offset)
	for _, n := range slices.Backward(f.nodes) {
		if n.isString() && (holds(n.span, offset) || h != nil && h.tag == n.span) {
			return f.runsOf(n)
		}
	}
	return nil, fmt.Errorf("there is no string at byte %d", offset)
}

// delimit returns the rules of a string, the source of its text, and its margin.
func (f *File) delimit(n *node) (quoting, source.Span, string) {
	if h := f.heredocOf(n); h != nil {
		return h.quoting, h.text, h.margin
	}
	for _, q := range []quoting{singleQuotes, doubleQuotes} {
		if strings.HasPrefix(f.Text(n.span), q.quote) {
			return q, between(n.span.Start+1, n.span.End-1), ""
		}
	}
	return quoting{}, n.span, ""
}

// textParts lists the literal text of a string as Puppet's lexer read it.
func (f *File) textParts(n *node) []source.Token {
	if n.Kind == kindHeredoc {
		n = n.children[0]
	}
	if n.Kind != kindInterpolated {
		return []source.Token{{Text: n.name()}}
	}
	return f.parts[n.Offset]
}

func (f *File) runsOf(n *node) ([]Run, error) {
	q, text, margin := f.delimit(n)
	parts := f.textParts(n)
	runs := make([]Run, len(parts))
	at := text.Start
	for i, part := range parts {
		run := Run{node: n, index: i}
		run.pieces, run.Span = f.decode(q, between(at, text.End), margin)
		run.Text = joinPieces(run.pieces, textOf)
		at = text.End
		if i+1 < len(parts) {
			at = parts[i+1].Offset
		}
		run.Interpolation = between(run.Span.End, at)
		// Puppet's own reading is the judge, so that an odd corner of its lexer is refused and not misread.
		if run.Text != part.Text || at > text.End || (run.Interpolation.Len() > 0) != (i+1 < len(parts)) {
			return nil, fmt.Errorf("cannot map the string on line %d back to its source", f.Line(n.span.Start))
		}
		runs[i] = run
	}
	return runs, nil
}

// decode reads literal text up to the next interpolation. A margin before that belongs to the run.
func (f *File) decode(q quoting, span source.Span, margin string) (pieces []piece, read source.Span) {
	at := span.Start
	for at < span.End {
		p := piece{startsLine: margin != "" && f.text[at-1] == '\n'}
		p.margin = p.startsLine && strings.HasPrefix(f.text[at:span.End], margin)
		if p.margin {
			at += len(margin)
		}
		size := 0
		if at < span.End {
			p.text, size = q.read(f.text[at:span.End])
		}
		p.Span = between(at, at+size)
		p.raw = f.text[at : at+size]
		if size > 0 || p.startsLine {
			pieces = append(pieces, p)
		}
		at += size
		if size == 0 {
			break
		}
	}
	return pieces, between(span.Start, at)
}
