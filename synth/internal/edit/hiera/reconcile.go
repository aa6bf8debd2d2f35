package hiera

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// step is one item of an edited collection.
type step struct {
	origin int // the old item, or splice.Fresh
	value.Entry
	keep bool // the old item stays, whatever it reads as
}

// writeItem makes an item of the collection n read as v.
func (p *pass) writeItem(n *node, it *item, v any) string {
	old := it.value
	if value.Equal(p.current(old), v) && !old.Symbol {
		return p.keep(it)
	}
	defer func() { p.now[old] = v }()
	at := p.placeIn(n)
	if text, ok := p.inPlace(old, v, at, n.flow); ok {
		return p.withKey(it, p.text[it.start:old.content]+text+p.text[old.End:it.end])
	}
	anchor := ""
	if old.Anchor != "" && old.Kind != kindAlias {
		anchor = " &" + old.Anchor
	}
	for _, child := range old.children {
		p.drop(child)
	}
	written := p.inheriting(old, v)
	switch {
	case !n.flow:
		return p.withKey(it, p.replaceInBlock(it, written, at, anchor))
	case it.key == nil:
		return strings.TrimLeft(anchor+" ", " ") + p.inline(written, at, true)
	case old.Start < old.End:
		return p.withKey(it, p.text[it.start:old.Start]+strings.TrimLeft(anchor+" ", " ")+p.inline(written, at, true))
	}
	return p.withKey(it, p.text[it.start:it.key.End]+": "+p.inline(written, at, true))
}

// placeIn describes the place of a value in a collection.
func (p *pass) placeIn(n *node) place {
	at := place{dash: n.Kind == kindSequence, quote: p.habitualQuote()}
	if quote, known := p.quoteAmong(n, func(it *item) *node { return it.value }); known && (at.dash || quote != 0) {
		at.quote = quote
	}
	switch {
	case !n.flow:
		at.column = p.column(n.content)
	case len(n.items) > 0:
		last := n.items[len(n.items)-1].start
		at.indent = splice.IndentAt(p.text, last)
		at.spread = p.json && len(at.indent) == p.column(last)
	case p.json:
		at.indent = splice.IndentAt(p.text, n.content)
		at.spread = n == p.root || strings.Contains(strings.TrimSpace(p.text), "\n")
	}
	return at
}

// inPlace rewrites the content of a node, if v can be written in the same form.
func (p *pass) inPlace(n *node, v any, at place, inFlow bool) (string, bool) {
	list, isList := v.([]any)
	hash, isHash := v.(value.Hash)
	text, isText := v.(string)
	switch {
	case n.odd, n.content == n.End, strings.Contains(p.text[n.Start:n.content], "!") && n.Kind == kindScalar:
	case n.block != nil:
		if isText && fitsBlock(text) {
			return n.block.write(text, p.style.eol), true
		}
	case n.Kind == kindSequence && isList && n.canHold(len(list), inFlow || p.json):
		return p.writeCollection(n, p.planSequence(n, list)), true
	case n.Kind == kindMapping && isHash && n.canHold(len(hash), inFlow || p.json):
		return p.writeMapping(n, hash), true
	case n.Kind == kindScalar && !isList && !isHash:
		if _, wasText := n.value.(string); wasText {
			at.quote = p.quoteOf(n)
		}
		if inFlow || !hasLines(v) || at.quote == '"' && strings.Contains(value.Text(n.value), "\n") {
			return p.scalarText(v, at.quote, inFlow), true
		}
	}
	return "", false
}

// canHold reports whether a collection keeps its style with so many items. A block cannot be empty, and [] says nothing of style.
func (n *node) canHold(items int, inFlow bool) bool {
	if n.flow {
		return inFlow || len(n.items) > 0
	}
	return items > 0
}

// inheriting returns v as a merge of the hash that an alias names, with keys of its own, if that gives v and saves anything.
func (p *pass) inheriting(alias *node, v any) any {
	hash, isHash := v.(value.Hash)
	base, wasHash := p.current(alias).(value.Hash)
	if alias.Kind != kindAlias || p.dangles(alias) || !isHash || !wasHash {
		return v
	}
	own := slices.DeleteFunc(slices.Clone(hash), func(entry value.Entry) bool {
		inherited, ok := base.Get(entry.Key)
		return ok && value.Equal(inherited, entry.Value)
	})
	if len(own) == len(hash) || !value.Equal(collapse(slices.Concat(base, own)), hash) {
		return v
	}
	return slices.Concat(value.Hash{{Key: "<<", Value: verbatim("*" + alias.Anchor)}}, own)
}

// replaceInBlock writes an item with a value of another form, and keeps the comments around the old one.
func (p *pass) replaceInBlock(it *item, v any, at place, anchor string) string {
	old := it.value
	comment, below := commentsIn(p.text[it.indicator:old.content])
	lineEnd := splice.LineEnd(p.text, old.End)
	trailing := p.text[old.End:lineEnd]
	if old.block != nil {
		trailing = old.block.comment
	}
	if strings.Contains(trailing, "#") && comment != "" {
		below = append(below, spaces(at.column)+strings.TrimSpace(trailing))
	} else if strings.Contains(trailing, "#") {
		comment = " " + strings.TrimPrefix(trailing, " ")
	}
	text := p.text[it.start:it.indicator] + p.afterIndicator(v, at, anchor, comment)
	for _, line := range below {
		text += p.style.eol + line
	}
	return text + p.text[lineEnd:it.end]
}

func (p *pass) planSequence(n *node, list []any) []step {
	before, _ := p.current(n).([]any)
	plan := make([]step, len(list))
	for j, i := range splice.Match(before, list) {
		plan[j] = step{origin: i, Entry: value.Entry{Value: list[j]}}
	}
	return plan
}

// writeMapping takes the least invasive plan that reads back as hash, the order of its keys included.
func (p *pass) writeMapping(n *node, hash value.Hash) string {
	for _, plan := range [][]step{p.planInPlace(n, hash), p.planInOrder(n, hash, true)} {
		if !value.Equal(p.reads(n, plan), hash) {
			continue
		}
		if !slices.ContainsFunc(n.items, (*item).isMerge) {
			return p.writeCollection(n, plan)
		}
		// A hash may merge a part of itself, which writing it changes.
		trial := *p
		trial.now = maps.Clone(p.now)
		trial.gone = maps.Clone(p.gone)
		if text := trial.writeCollection(n, plan); value.Equal(trial.reads(n, plan), hash) {
			*p = trial
			return text
		}
	}
	return p.writeCollection(n, p.planInOrder(n, hash, false))
}

func (p *pass) provided(n *node, s step) value.Hash {
	if s.keep {
		it := n.items[s.origin]
		return it.provides(p.current(it.value))
	}
	return value.Hash{s.Entry}
}

func (p *pass) reads(n *node, plan []step) value.Hash {
	var entries value.Hash
	for _, s := range plan {
		entries = append(entries, p.provided(n, s)...)
	}
	return collapse(entries)
}

func indexKeys(hash value.Hash) map[string]int {
	index := make(map[string]int, len(hash))
	for i, entry := range hash {
		index[entry.Key] = i
	}
	return index
}

// planInPlace moves nothing. A new key follows the item that gives the key before it; one that overrides a merge goes last.
func (p *pass) planInPlace(n *node, hash value.Hash) []step {
	wanted := indexKeys(hash)
	var kept []step
	first, last := map[string]int{}, map[string]int{}
	for i, it := range n.items {
		if _, ok := wanted[it.name()]; !ok && !it.isMerge() {
			continue
		}
		s := step{origin: i, keep: true}
		for _, entry := range p.provided(n, s) {
			if _, seen := first[entry.Key]; !seen {
				first[entry.Key] = len(kept)
			}
			last[entry.Key] = len(kept)
		}
		kept = append(kept, s)
	}
	before := make([][]step, len(kept)+2)
	at := 0
	for _, entry := range hash {
		fresh := step{origin: splice.Fresh, Entry: entry}
		k, ok := last[entry.Key]
		if !ok {
			before[at] = append(before[at], fresh)
			continue
		}
		at = first[entry.Key] + 1
		if !n.items[kept[k].origin].isMerge() {
			kept[k] = step{origin: kept[k].origin, Entry: entry}
		} else if inherited, _ := p.provided(n, kept[k]).Get(entry.Key); !value.Equal(inherited, entry.Value) {
			before[len(kept)+1] = append(before[len(kept)+1], fresh)
		}
	}
	var plan []step
	for k, fresh := range before {
		plan = append(append(plan, fresh...), kept[min(k, len(kept)):min(k+1, len(kept))]...)
	}
	return plan
}

// planInOrder writes the keys in the order of hash: after the merge keys, or else without any.
func (p *pass) planInOrder(n *node, hash value.Hash, withMerges bool) (plan []step) {
	own := map[string]int{}
	for i, it := range n.items {
		if !it.isMerge() {
			own[it.name()] = i
		} else if withMerges {
			plan = append(plan, step{origin: i, keep: true})
		}
	}
	inherited := p.reads(n, plan)
	for _, entry := range hash {
		if i, ok := own[entry.Key]; ok {
			plan = append(plan, step{origin: i, Entry: entry})
		} else if v, ok := inherited.Get(entry.Key); !ok || !value.Equal(v, entry.Value) {
			plan = append(plan, step{origin: splice.Fresh, Entry: entry})
		}
	}
	return plan
}

func originsOf(plan []step) []int {
	origins := make([]int, len(plan))
	for j, s := range plan {
		origins[j] = s.origin
	}
	return origins
}

// writeItems writes each step of a plan.
func (p *pass) writeItems(n *node, plan []step) []string {
	places := slices.Repeat([]int{-1}, len(n.items))
	texts := make([]string, len(plan))
	for j, s := range plan {
		if s.origin != splice.Fresh {
			places[s.origin] = j
		} else {
			texts[j] = p.freshItem(n, s.Entry)
		}
	}
	if splice.Reorders(originsOf(plan)) {
		p.dropOvertakingAliases(n, places)
	}
	for i, it := range n.items {
		switch j := places[i]; {
		case j < 0:
			p.drop(it.value)
			p.drop(cmp.Or(it.key, it.value))
		case plan[j].keep:
			texts[j] = p.keep(it)
		default:
			texts[j] = p.writeItem(n, it, plan[j].Value)
		}
	}
	return texts
}

func (p *pass) dropOvertakingAliases(n *node, places []int) {
	for i, it := range n.items {
		it.value.walk(func(alias *node) {
			if alias.Kind != kindAlias {
				return
			}
			holdsAnchor := func(other *item) bool { return other.start <= alias.target.Start && alias.target.Start < other.end }
			if anchor := slices.IndexFunc(n.items, holdsAnchor); anchor >= 0 && places[anchor] > places[i] {
				p.gone[alias] = true
			}
		})
	}
}
