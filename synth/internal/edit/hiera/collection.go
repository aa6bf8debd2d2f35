package hiera

import (
	"slices"
	"strconv"
	"strings"

	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

func (p *pass) writeCollection(n *node, plan []step) string {
	if n.flow {
		return p.writeFlow(n, plan)
	}
	return p.writeBlock(n, plan)
}

func (p *pass) freshItem(n *node, entry value.Entry) string {
	at := p.placeIn(n)
	switch {
	case n.Kind == kindSequence && n.flow:
		return p.inline(entry.Value, at, true)
	case n.Kind == kindSequence:
		return "-" + p.afterIndicator(entry.Value, at, "", "")
	case n.flow:
		return p.freshKey(n, entry) + p.flowColon(n) + p.inline(entry.Value, at, true)
	}
	return p.freshKey(n, entry) + ":" + p.afterIndicator(entry.Value, at, "", "")
}

// freshKey writes a key as its neighbours are written: in quotes, as a symbol or as an integer.
func (p *pass) freshKey(n *node, entry value.Entry) string {
	all := func(is func(key *node) bool) bool {
		return len(n.items) > 0 && !slices.ContainsFunc(n.items, func(it *item) bool { return !is(it.key) })
	}
	if number, err := strconv.ParseInt(entry.Key, 10, 64); err == nil && value.Text(number) == entry.Key &&
		all(func(key *node) bool { _, ok := key.value.(int64); return ok }) {
		return entry.Key
	}
	if canBePlain(entry.Key, true) && !n.flow && all(func(key *node) bool { return key.Symbol }) {
		return ":" + p.keyText(entry, 0, false)
	}
	quote, known := p.quoteAmong(n, func(it *item) *node { return it.key })
	if !known {
		quote = 0
	}
	return p.keyText(entry, quote, n.flow)
}

// flowColon is what stands between a key and its value in a JSON object.
func (p *pass) flowColon(n *node) string {
	if p.json && len(n.items) > 0 {
		if colon := p.text[n.items[0].key.End:n.items[0].value.Start]; !strings.Contains(colon, "\n") {
			return colon
		}
	}
	return ": "
}

func (p *pass) writeFlow(n *node, plan []step) string {
	gaps, at := []string{}, n.content+1
	for _, it := range n.items {
		gaps = append(gaps, p.text[at:it.start])
		at = it.end
	}
	list := splice.ParseList(append(gaps, p.text[at:n.End-1]), p.style.eol)
	if place := p.placeIn(n); len(n.items) == 0 && place.spread {
		var whole any = p.reads(n, plan)
		if n.Kind == kindSequence {
			whole = valuesOf(plan)
		}
		return p.inline(whole, place, true)
	}
	inside := list.Join(originsOf(plan), p.writeItems(n, plan))
	if strings.TrimSpace(inside) == "" {
		inside = ""
	}
	return p.text[n.content:n.content+1] + inside + p.text[n.End-1:n.End]
}

func valuesOf(plan []step) []any {
	values := make([]any, len(plan))
	for j, s := range plan {
		values[j] = s.Value
	}
	return values
}

// writeBlock lays out the items of a block. Each takes along the comment lines above it, and a removed one leaves them.
func (p *pass) writeBlock(n *node, plan []step) string {
	origins, texts := originsOf(plan), p.writeItems(n, plan)
	plain := p.style.eol + spaces(p.column(n.content))
	leads := make([]string, len(n.items)+1)
	spaced := len(n.items) > 1
	for i := 1; i < len(n.items); i++ {
		leads[i] = p.text[n.items[i-1].end:n.items[i].start]
		spaced = spaced && splice.HasBlankLine(leads[i])
	}
	separator, last := plain, len(n.items)
	if spaced {
		separator = p.style.eol + plain
	}
	leads[0] = separator
	leads[last] = plain
	stays := map[int]bool{}
	for _, i := range origins {
		stays[i] = true
	}
	for i := range last {
		if !stays[i] {
			leads[i+1] = splice.InheritLead(leads[i], leads[i+1], i+1 == last)
		}
	}
	var out strings.Builder
	for j, i := range origins {
		lead := separator
		if i != splice.Fresh {
			lead = leads[i]
		}
		if j == 0 {
			lead = strings.TrimLeft(lead, " \t\r\n")
		}
		out.WriteString(lead + texts[j])
	}
	return out.String() + strings.TrimRight(leads[last], " \t\r\n")
}
