package hiera

import (
	"errors"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

const (
	kindScalar   = "Scalar"
	kindAlias    = "Alias"
	kindSequence = "Sequence"
	kindMapping  = "Mapping"
)

// node has End corrected to the end of its last line of content, without the line ending.
type node struct {
	source.DataNode
	content  int // where it starts after its anchor and tag
	children []*node
	target   *node // of an alias
	value    any
	flow     bool // a collection in brackets or inside one
	odd      bool // a collection whose items cannot be edited one by one
	items    []*item
	block    *blockScalar
}

// item is an entry of a mapping or an element of a sequence.
type item struct {
	key, value *node
	start      int // of the key or the dash
	indicator  int // just after the colon or the dash
	end        int // in a block, with the comments on its last line and those indented under it
}

func (it *item) name() string { return value.Text(it.key.value) }

func (d *Document) plant(nodes []source.DataNode) error {
	anchors := map[string]*node{}
	for i, described := range nodes {
		n := &node{DataNode: described}
		if n.Parent >= i || (n.Parent < 0) != (i == 0) || n.Start < 0 || n.End < n.Start || n.End > len(d.text) {
			return errors.New("the nodes are not of this data file")
		}
		d.nodes = append(d.nodes, n)
		if i == 0 {
			d.root = n
		} else {
			parent := d.nodes[n.Parent]
			parent.children = append(parent.children, n)
		}
		if n.Kind != kindAlias {
			anchors[n.Anchor] = n
			continue
		}
		n.target = anchors[n.Anchor]
		if n.target == nil {
			return errors.New("an alias names no anchor")
		}
	}
	return nil
}

// skipSpace passes white space and comments.
func (d *Document) skipSpace(at int) int {
	for at < len(d.text) {
		switch d.text[at] {
		case ' ', '\t', '\r', '\n':
			at++
		case '#':
			at = splice.LineEnd(d.text, at)
		default:
			return at
		}
	}
	return at
}

func (d *Document) byteAt(offset int) byte {
	if offset < len(d.text) {
		return d.text[offset]
	}
	return 0
}

func (d *Document) column(offset int) int { return offset - splice.LineStart(d.text, offset) }

func (d *Document) skipProperties(n *node) int {
	at := n.Start
	for at < n.End && (d.text[at] == '&' || d.text[at] == '!') && (len(n.children) == 0 || at < n.children[0].Start) {
		at += strings.IndexAny(d.text[at:n.End]+" ", " \t\r\n")
		at = min(d.skipSpace(at), n.End)
	}
	return at
}

// measure finds the items, the true end and the value of a node whose block has this column.
func (d *Document) measure(n *node, column int) {
	n.content = d.skipProperties(n)
	first := d.byteAt(n.content)
	switch n.Kind {
	case kindAlias:
		n.value = n.target.value
		return
	case kindScalar:
		n.value = n.Value.Value
		if n.content < n.End && (first == '|' || first == '>') {
			d.measureBlockScalar(n, column)
		}
		return
	}
	bracketed := (first == '[' || first == '{') && (len(n.children) == 0 || n.content < n.children[0].Start)
	n.odd = n.flow && !bracketed
	n.flow = n.flow || bracketed
	for _, child := range n.children {
		child.flow = n.flow
	}
	if !n.flow {
		column = d.column(n.content)
	}
	d.measureItems(n, column)
	n.value = evaluate(n, func(child *node) any { return child.value })
}

func (d *Document) measureItems(n *node, column int) {
	at, stride := n.content, 1
	if n.Kind == kindMapping {
		stride = 2
	}
	for pair := range slices.Chunk(n.children, stride) {
		for _, child := range pair {
			d.measure(child, column)
		}
		it := &item{value: pair[stride-1], start: pair[0].Start}
		if n.Kind == kindMapping {
			it.key = pair[0]
			it.indicator = pair[0].End
			if colon := d.skipSpace(it.key.End); d.byteAt(colon) == ':' {
				it.indicator = colon + 1
			}
			n.odd = n.odd || strings.HasSuffix(strings.TrimRight(d.text[n.content:it.start], " "), "?") || it.key.Start == it.key.End
		} else if !n.flow {
			it.start = d.skipSpace(at)
			it.indicator = it.start + 1
		}
		if it.value.Start == it.value.End && it.indicator > 0 {
			it.value.Start = it.indicator
			it.value.content = it.indicator
			it.value.End = it.indicator
		}
		it.end = it.value.End
		if !n.flow {
			it.end = d.endOfComments(it.end, column)
			n.End = it.end
		}
		n.items = append(n.items, it)
		at = it.end
	}
}

// endOfComments is the end of the line, or of the last comment line that follows it to the right of column.
func (d *Document) endOfComments(offset, column int) int {
	end := splice.LineEnd(d.text, offset)
	for end < len(d.text) {
		next := end + strings.IndexByte(d.text[end:], '\n') + 1
		if indent := len(splice.Indentation(d.text[next:])); indent <= column || d.byteAt(next+indent) != '#' {
			break
		}
		end = splice.LineEnd(d.text, next)
	}
	return end
}

// evaluate gives the value of a collection from those of its children.
func evaluate(n *node, of func(*node) any) any {
	if n.Kind == kindSequence {
		list := make([]any, len(n.items))
		for i, it := range n.items {
			list[i] = of(it.value)
		}
		return list
	}
	var entries value.Hash
	for _, it := range n.items {
		entries = append(entries, it.provides(of(it.value))...)
	}
	return collapse(entries)
}

// collapse treats repeated keys as Ruby does: the first place, the last value.
func collapse(entries value.Hash) value.Hash {
	hash, places := value.Hash{}, make(map[string]int, len(entries))
	for _, entry := range entries {
		if i, ok := places[entry.Key]; ok {
			hash[i] = entry
		} else {
			places[entry.Key] = len(hash)
			hash = append(hash, entry)
		}
	}
	return hash
}

// provides lists the entries that an item with this value gives its mapping.
func (it *item) provides(v any) value.Hash {
	if merged, ok := it.merges(v); ok {
		return merged
	}
	return value.Hash{{Key: it.name(), Value: v}}
}

// merges follows Psych, where a merge key also overrides the keys before it.
func (it *item) merges(v any) (merged value.Hash, ok bool) {
	if !it.key.Merge {
		return nil, false
	}
	hashes, _ := v.([]any)
	if it.value.Kind != kindSequence {
		hashes = []any{v}
	}
	for _, element := range slices.Backward(hashes) {
		hash, ok := element.(value.Hash)
		if !ok {
			return nil, false
		}
		merged = append(merged, hash...)
	}
	return collapse(merged), true
}

func (it *item) isMerge() bool {
	_, ok := it.merges(it.value.value)
	return ok
}

// find returns the item that gives a key its value, through aliases and merge keys.
func (n *node) find(key string) *item {
	switch {
	case n == nil, n.Kind == kindSequence:
		return nil
	case n.Kind == kindAlias:
		return n.target.find(key)
	}
	for _, it := range slices.Backward(n.items) {
		merged := []*node{it.value}
		switch {
		case !it.isMerge() && it.name() == key:
			return it
		case !it.isMerge():
			continue
		case it.value.Kind == kindSequence:
			merged = it.value.children
		}
		for _, hash := range merged {
			if found := hash.find(key); found != nil {
				return found
			}
		}
	}
	return nil
}

func (n *node) walk(visit func(*node)) {
	visit(n)
	for _, child := range n.children {
		child.walk(visit)
	}
}
