package model

import (
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// A file's text is one cell for each entry that some resource cares about, and the cell "content" for all the rest.

// family is a set of paths whose texts are copied or compared with each other, and so need the same cells.
type family struct {
	members  []*node
	entries  []*entry
	byKey    map[entryKey]*entry
	patterns []*pattern
	hasLines bool
	bitwise  bool
	// setsID is whether some resource gives one of them a set-user-ID or set-group-ID bit.
	setsID bool
	// getsLastLineEnded is set where a resource may add the newline that the last line lacks.
	getsLastLineEnded bool
	// hollow has the "content" of the texts whose lines all have cells. Nothing is left of one once those are removed.
	hollow []*lang.Expr
}

type entryKey struct {
	format *format
	key    string
}

// format is a kind of file made of entries.
type format struct {
	name string
	// parse returns the text of each entry by its key.
	parse func(text string) map[string]string
	// unreadable is whether parse cannot read a real file, so that what one holds is a guess.
	unreadable bool
	// private is whether a file that is made for an entry gets mode 0600.
	private bool
}

// entry is a part of a file that a resource manages by itself.
type entry struct {
	entryKey
	// label names it in a witness. It holds no value, since that may be a secret.
	label string
	// resource is the first to name the entry, if it is a line.
	resource string
	// value reduces the entry's text to what the resource compares. If it is nil, that is all of it.
	value func(text string) string
	// header is what has to precede a line for parse to see this entry in it.
	header string
	// whole is the key of the entry of which this one is a part.
	whole string
	// isJoined marks a line that comes of appending to one without its newline. That is not followed any further.
	isJoined bool
	// likely is the value that a resource wants.
	likely *lang.Expr
}

func (b *builder) relate(x, y *node) {
	into, from := x.family, y.family
	if into == from {
		return
	}
	b.dirty = true
	into.bitwise = into.bitwise || from.bitwise
	into.setsID = into.setsID || from.setsID
	for _, n := range from.members {
		n.family = into
		into.members = append(into.members, n)
	}
	for _, e := range from.entries {
		b.track(x, e)
	}
	for _, p := range from.patterns {
		b.trackPattern(x, p)
	}
}

// track makes an entry part of a file's text, and returns the one that stands for it.
func (b *builder) track(n *node, e *entry) *entry {
	f := n.family
	if known := f.byKey[e.entryKey]; known != nil {
		return known
	}
	if f.byKey == nil {
		f.byKey = map[entryKey]*entry{}
	}
	f.byKey[e.entryKey] = e
	f.entries = append(f.entries, e)
	b.dirty = true
	f.hasLines = f.hasLines || e.format == lineFormat
	return e
}

func (b *builder) entryCell(n *node, e *entry) *lang.Expr {
	cell := b.attributeAs(n, e.format.name+" "+e.key, "entry", e.label, e.domain())
	b.World.Of(cell).Resource = e.resource
	return cell
}

func (e *entry) domain() []lang.Value {
	if e.format == lineFormat {
		return []lang.Value{lang.Nothing, lang.Present, lang.Several}
	}
	return anyValue
}

// valueIn is what an entry holds in a parsed text.
func (b *builder) valueIn(parsed map[string]string, e *entry) *lang.Expr {
	found, ok := parsed[e.key]
	if !ok {
		return nothing
	}
	if e.value != nil {
		found = e.value(found)
	}
	return b.setting("=" + found)
}

// text is a whole file's content.
type text struct {
	rest *lang.Expr
	// entries gives the value of each of a family's entries.
	entries func(f *family) func(*entry) *lang.Expr
	// known is the text itself, where it can be read.
	known string
}

func noEntries(*family) func(*entry) *lang.Expr { return func(*entry) *lang.Expr { return nothing } }

// noText is the content of what is no file.
var noText = text{rest: nothing, entries: noEntries}

func (b *builder) literal(content string) text {
	if content == "" {
		return text{rest: b.World.Constant("empty", lang.Meaning{Label: "empty", Empty: true}), entries: noEntries}
	}
	return text{known: content, rest: b.setting("text " + content), entries: func(f *family) func(*entry) *lang.Expr {
		lines := f.countLines(content)
		parsed := map[*format]map[string]string{}
		return func(e *entry) *lang.Expr {
			if e.format == lineFormat {
				return lang.Const(lines[e.key])
			}
			if e.format.unreadable {
				return b.withheld(content, "as "+b.current.Ref()+" has it", true).entries(f)(e)
			}
			if parsed[e.format] == nil {
				parsed[e.format] = e.format.parse(content)
			}
			return b.valueIn(parsed[e.format], e)
		}
	}}
}

// withheld is a fixed text that cannot be read here. With guess, a fault that hinges on what it holds is not claimed.
func (b *builder) withheld(identity, label string, guess bool) text {
	return text{rest: b.World.Constant("t"+identity, lang.Meaning{Label: label}), entries: func(*family) func(*entry) *lang.Expr {
		return func(e *entry) *lang.Expr {
			held := b.cell("other", identity, e.format.name+" "+e.key, e.domain())
			cell := b.World.Of(held)
			cell.Name = "the content " + label
			cell.Property = e.label
			cell.Guess = guess
			if e.likely != nil {
				cell.Other = e.likely.Value
			}
			return held
		}
	}}
}

func (b *builder) textOf(p place) text {
	return text{rest: b.attribute(p.node, "content"), entries: func(*family) func(*entry) *lang.Expr {
		return func(e *entry) *lang.Expr { return b.entryCell(p.node, e) }
	}}
}

func (b *builder) textCells(p place, t text) [][2]*lang.Expr {
	if !p.kinds[lang.File] && !p.kinds[lang.Link] && t.rest == nothing {
		return nil
	}
	pairs := [][2]*lang.Expr{{b.attribute(p.node, "content"), b.restIn(p.family, t)}}
	if len(p.family.entries) > 0 {
		valueOf := t.entries(p.family)
		for _, e := range p.family.entries {
			pairs = append(pairs, [2]*lang.Expr{b.entryCell(p.node, e), valueOf(e)})
		}
	}
	return pairs
}

// restIn is a text's value for the cell "content". A single line that has a cell is also what comes of adding it to an empty file.
func (b *builder) restIn(f *family, t text) *lang.Expr {
	line, isEnded := strings.CutSuffix(t.known, "\n")
	if isEnded && !strings.ContainsAny(line, "\r\n") && f.byKey[entryKey{lineFormat, line}] != nil {
		return b.literal("").rest
	}
	return t.rest
}

func (b *builder) write(p place, t text) *lang.Stmt {
	if f := p.family; f.hasCellsFor(t.known) && !slices.Contains(f.hollow, t.rest) {
		f.hollow = append(f.hollow, t.rest)
		b.dirty = true
	}
	return setAll(b.textCells(p, t))
}

// hasCellsFor is whether a text has lines, and each of them counts in a cell.
func (f *family) hasCellsFor(content string) bool {
	lines := f.countLines(content)
	for line := range lines {
		if f.byKey[entryKey{lineFormat, line}] == nil {
			return false
		}
	}
	return len(lines) > 0
}

// hasNoText is whether a file has no byte.
func (b *builder) hasNoText(p place) *lang.Expr {
	content := b.attribute(p.node, "content")
	empty := lang.Eq(content, b.literal("").rest)
	for _, rest := range p.family.hollow {
		empty = lang.Or(empty, lang.Eq(content, rest))
	}
	for _, e := range p.family.entries {
		if e.entryKey != openEnd {
			empty = lang.And(empty, lang.Is(b.entryCell(p.node, e), lang.Nothing))
		}
	}
	return empty
}

func (b *builder) holds(p place, t text) *lang.Expr { return allEqual(b.textCells(p, t)) }

// keepEntry gives an entry the value that it has in line; the empty line removes it. prepare runs first if it has to change.
func (b *builder) keepEntry(p place, wanted *entry, line string, prepare *lang.Stmt) *lang.Stmt {
	b.current.Writes = p.name
	b.may(p.node, lang.File)
	e := b.track(p.node, wanted)
	cell := b.entryCell(p.node, e)
	want := b.valueIn(e.format.parse(e.header+line), e)
	if e.likely == nil {
		e.likely = want
	}
	if line == "" {
		prepare = nil
	}
	return lang.Do(
		lang.Need(p.via, p.name, "lies behind a link that does not exist"),
		lang.Correct(lang.Eq(cell, want), prepare, lang.Set(cell, want), b.overlappingLines(p, e, line), b.overlappingParts(p, e, line)),
	)
}

// keepEntryIn is keepEntry for a file that is created as it is needed.
func (b *builder) keepEntryIn(name string, e *entry, line string) *lang.Stmt {
	return b.through(b.at(name), func(p place) *lang.Stmt {
		if line == "" {
			return b.keepEntry(p, e, line, nil)
		}
		action, by := "open", b.root()
		if e.format.private {
			action = "open privately"
			by.umask = 0o077
		}
		return b.keepEntry(p, e, line, lang.Shared(action, p.name, b.open(p, by)))
	})
}

// overlappingParts keeps a setting and its subsettings in step.
func (b *builder) overlappingParts(p place, e *entry, line string) *lang.Stmt {
	if e.format != iniFormat && e.whole == "" {
		return nil
	}
	var steps []*lang.Stmt
	for _, other := range slices.Clone(p.family.entries) {
		if other.whole == e.key {
			steps = append(steps, lang.Set(b.entryCell(p.node, other), b.valueIn(other.format.parse(e.header+line), other)))
		} else if e.whole == other.key {
			steps = append(steps, lang.Set(b.entryCell(p.node, other), b.word("edited in part")))
		}
	}
	return lang.Do(steps...)
}
