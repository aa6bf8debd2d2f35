package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
)

// want is what an origin should give.
type want struct {
	value any
	// adding asks for the value beside the old one: as one more element, key or instance.
	adding bool
	// name is the nearest variable or parameter on the way, for titles.
	name string
	// owner is the resource that has the parameter.
	owner string
}

func (w want) of(v any) want {
	w.value = v
	return w
}

func (w want) String() string {
	if w.owner == "" {
		return w.name
	}
	return w.name + " of " + w.owner
}

// follow goes backwards through the evaluation, and lists the edits that make an origin give another value.
func (p *Proposer) follow(o *catalog.Origin, w want) []Option {
	const mostWishes = 20000
	// A new value for a secret is a secret.
	if o == nil || value.Equal(o.Value, w.value) || isToken(o.Value) {
		return nil
	}
	key := wish{o, fmt.Sprintf("%#v", w.value), w.adding}
	options, known := p.followed[key]
	if !known && len(p.followed) < mostWishes {
		p.followed[key] = nil
		options = cheapestFirst(p.followKind(o, w))
		p.followed[key] = options
	}
	return options
}

func (p *Proposer) followKind(o *catalog.Origin, w want) []Option {
	switch o.Kind {
	case catalog.Literal:
		return p.literal(o, w)
	case catalog.Array, catalog.Hash:
		return p.collection(o, w)
	case catalog.String, catalog.EPP, catalog.ERB:
		return p.text(o, w)
	case catalog.Variable:
		w.name, w.owner = "$"+strings.TrimPrefix(o.Name, "::"), ""
		return via(p.throughInputs(o, w), o.Location, "$"+o.Name)
	case catalog.Parameter:
		if p.arrive != nil && p.arrive(o, w) {
			return nil
		}
		return p.parameter(o, w)
	case catalog.Title:
		return p.title(o, w)
	case catalog.Lookup:
		return p.lookup(o, w)
	case catalog.FileText, catalog.FileData:
		return p.editFile(o, w)
	}
	options := p.throughInputs(o, w)
	if switchable(o.Tests) {
		return dearer(options, costSuspect)
	}
	if other := p.otherBranch(o, w); other != nil {
		return append(other, dearer(options, costBlunt)...)
	}
	return options
}

// switchable reports whether a flag decides these tests. Editing the branch would then make the flag lie.
func switchable(tests []*catalog.Origin) bool {
	for _, slot := range slots(tests) {
		if _, isFlag := slot.origin.Value.(bool); isFlag || slices.ContainsFunc(slot.origin.Accepts, func(s string) bool { return s[0] == '=' }) {
			return true
		}
	}
	return false
}

func (p *Proposer) literal(o *catalog.Origin, w want) []Option {
	_, wasText := o.Value.(string)
	text, isText := w.value.(string)
	if w.adding {
		return nil
	}
	if wasText && isText && (strings.Contains(value.Text(o.Value), "\n") || strings.Contains(text, "\n")) {
		return p.text(o, w)
	}
	return p.replace(o, w, costValue)
}

// replace rewrites the expression itself.
func (p *Proposer) replace(o *catalog.Origin, w want, cost int) []Option {
	switch {
	case w.adding || holdsSecret(w.name, fresh(o.Value, w.value)):
		return nil
	case strings.HasSuffix(o.File, ".epp"):
		return p.literalInEPP(o, w, cost+costDefault-costValue)
	case p.tree.Manifest(o.File) == nil:
		return nil
	}
	edit := func(e *manifest.Editor) { e.SetValue(o.Offset, o.Length, o.Value, spelled(w.name, w.value)) }
	return single(code.OnManifest(o.File, edit, "value", o.Offset, w.value), cost, difference(w.String(), o.Value, w.value), o.Location)
}

// fresh is the part of changed that old does not have.
func fresh(old, changed any) any {
	switch changed := changed.(type) {
	case value.Hash:
		was, _ := old.(value.Hash)
		part := value.Hash{}
		for _, key := range changedKeys(was, changed) {
			if inner, ok := changed.Get(key); ok {
				before, _ := was.Get(key)
				part = part.With(key, fresh(before, inner))
			}
		}
		return part
	case []any:
		was, _ := old.([]any)
		return value.Minus(changed, was)
	}
	return changed
}

// collection edits the elements that change where they come from, and the literal itself where elements come or go.
func (p *Proposer) collection(o *catalog.Origin, w want) []Option {
	var olds, news []any
	var inputs []*catalog.Origin
	switch old := o.Value.(type) {
	case []any:
		olds, inputs = old, o.Inputs
		news, _ = w.value.([]any)
		if len(value.Minus(news, olds)) == 0 || len(value.Minus(news, olds)) < len(changedIndexes(olds, news)) {
			news = nil
		}
	case value.Hash:
		changed, _ := w.value.(value.Hash)
		for i, entry := range old {
			if inner, kept := changed.Get(entry.Key); kept && len(changed) == len(old) && len(o.Inputs) == 2*len(old) {
				olds, news, inputs = append(olds, entry.Value), append(news, inner), append(inputs, o.Inputs[2*i+1])
			}
		}
		if len(olds) != len(old) {
			news = nil
		}
	}
	if len(news) != len(olds) || len(inputs) != len(olds) || len(olds) == 0 {
		return p.replace(o, w, costValue)
	}
	var lists [][]Option
	var replaced []*catalog.Origin
	for _, i := range changedIndexes(olds, news) {
		replaced = append(replaced, inputs[i])
		inner := w.of(news[i])
		if hash, ok := o.Value.(value.Hash); ok {
			inner.name, inner.owner = hash[i].Key, ""
		}
		lists = append(lists, p.follow(inputs[i], inner))
	}
	return append(all(lists), p.hardCoding(p.replace(o, w, costFreeze), replaced...)...)
}

func changedIndexes(olds, news []any) []int {
	var indexes []int
	for i := range min(len(olds), len(news)) {
		if !value.Equal(olds[i], news[i]) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}
