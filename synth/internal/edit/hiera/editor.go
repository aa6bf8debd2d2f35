package hiera

import (
	"cmp"
	"fmt"
	"math"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// Editor collects changes to a Document. Bytes reports the first error.
type Editor struct {
	document *Document
	err      error
	wanted   value.Hash
	// whole, if set, is what all of the file is to read as.
	whole any
}

// Edit starts a set of changes.
func (d *Document) Edit() *Editor { return &Editor{document: d} }

// Set makes a top-level key read back as v, with the smallest edit. Strings are written as given: see Escape.
// A change inside an anchored node is made there, and so reaches the aliases under other keys.
// Several calls for one key are merged; where they contradict each other, Bytes gives source.ErrOverlap.
func (e *Editor) Set(key string, v any) {
	v, err := splice.Normalize(v, checkOther)
	if earlier, ok := e.wanted.Get(key); ok && err == nil {
		base, exists := e.document.Value(key)
		if !exists {
			base = splice.Absent{}
		}
		v, err = splice.Merge(base, earlier, v)
	}
	if depth(v) >= source.MaxDataDepth {
		err = fmt.Errorf("the value is nested deeper than the limit of %d", source.MaxDataDepth)
	}
	e.err = cmp.Or(e.err, err, splice.CheckText(key))
	e.wanted = e.wanted.With(key, v)
}

// Replace makes the whole file read back as v, a hash or a list, with the order of its keys. It overrules Set.
func (e *Editor) Replace(v any) {
	v, err := splice.Normalize(v, checkOther)
	if depth(v) > source.MaxDataDepth {
		err = fmt.Errorf("the value is nested deeper than the limit of %d", source.MaxDataDepth)
	}
	e.err = cmp.Or(e.err, err)
	e.whole = v
}

func checkOther(v any) error {
	if number, ok := v.(float64); ok && !math.IsInf(number, 0) && !math.IsNaN(number) {
		return nil
	}
	return fmt.Errorf("a data file cannot hold the %T %[1]v", v)
}

func depth(v any) (levels int) {
	switch v := v.(type) {
	case []any:
		for _, element := range v {
			levels = max(levels, depth(element))
		}
	case value.Hash:
		for _, entry := range v {
			levels = max(levels, depth(entry.Value))
		}
	default:
		return 0
	}
	return levels + 1
}

// Bytes returns the text with all changes made.
func (e *Editor) Bytes() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	for finish := false; ; finish = true {
		p := &pass{Document: e.document, now: map[*node]any{}, gone: map[*node]bool{}, finish: finish}
		var text string
		if e.whole != nil {
			text = p.writeWhole(e.whole)
		} else {
			text = p.writeFile(e.wanted)
		}
		text, reopened := guardBlockScalars(text, p.style.eol)
		if p.err != nil {
			return nil, p.err
		}
		if !reopened || finish {
			return []byte(text), nil
		}
	}
}

// pass is one writing of a document. It goes in the order of the old text, so that anchors precede their aliases.
type pass struct {
	*Document
	err    error
	now    map[*node]any  // the nodes that have changed
	gone   map[*node]bool // anchors that are removed, and aliases that would come before theirs
	finish bool           // text follows an unfinished block scalar
}

func (p *pass) fail(err error) { p.err = cmp.Or(p.err, err) }

// current is the value that a node reads as, given the changes so far.
func (p *pass) current(n *node) any {
	if v, changed := p.now[n]; changed {
		return v
	}
	switch {
	case len(p.now) == 0, n.Kind == kindScalar:
		return n.value
	case n.Kind == kindAlias:
		return p.current(n.target)
	}
	return evaluate(n, p.current)
}

func (p *pass) drop(n *node) { n.walk(func(n *node) { p.gone[n] = true }) }

func (p *pass) dangles(n *node) bool { return n.Kind == kindAlias && (p.gone[n] || p.gone[n.target]) }

// keep returns an item as it is, but for aliases that have lost their anchor, which are written out.
func (p *pass) keep(it *item) string {
	var edits []source.Edit
	replace := func(start, end int, text string) {
		edits = append(edits, source.Edit{Span: source.Span{Start: start - it.start, End: end - it.start}, Text: text})
	}
	it.value.walk(func(n *node) {
		switch {
		case p.dangles(n):
			replace(n.Start, n.End, p.inline(p.current(n), place{}, true))
		case n.block != nil && n.block.unfinished && p.finish && fitsBlock(value.Text(n.value)):
			replace(n.content, n.End, n.block.write(value.Text(n.value), p.style.eol))
		case n.block != nil && n.block.unfinished && p.finish:
			replace(n.content, n.End, p.inline(n.value, place{}, false))
		case n.block != nil:
			replace(n.End, n.End, n.block.mark())
		}
	})
	text, err := source.Splice([]byte(p.text[it.start:it.end]), edits)
	p.fail(err)
	return p.withKey(it, string(text))
}

// withKey refuses an item whose key is an alias that has lost its anchor, or whose anchor has changed.
func (p *pass) withKey(it *item, text string) string {
	if it.key != nil && (p.dangles(it.key) || !value.Equal(p.current(it.key), it.key.value)) {
		p.fail(fmt.Errorf("the key on line %d is an alias of a value that changes", p.lineOf(it.start)))
	}
	return text
}
