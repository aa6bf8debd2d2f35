package propose

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/guess"
)

// throughInputs passes a change on to whichever inputs hold the old value, lie inside it, or show in its text.
func (p *Proposer) throughInputs(o *catalog.Origin, w want) []Option {
	var options []Option
	rendered := slices.ContainsFunc(o.Inputs, func(input *catalog.Origin) bool {
		return (input.Kind == catalog.EPP || input.Kind == catalog.ERB) && value.Equal(input.Value, o.Value)
	})
	for _, input := range slices.Concat(o.Inputs, p.filesRead(o)) {
		if value.Equal(input.Value, o.Value) {
			options = append(options, p.follow(input, w)...)
			continue
		}
		if converted, ok := p.converted(o, input, w); ok {
			options = append(options, p.follow(input, w.of(converted))...)
			continue
		}
		if input.Kind == catalog.FileText {
			continue
		}
		if format, ok := asFormat(input.Value, o.Value, w); ok {
			options = append(options, each(p.follow(input, w.of(format)), func(o *Option) { o.Cost, o.Blunt = o.Cost+costBlunt, true })...)
		}
		// The template's own parts lead to its arguments.
		if rendered && input.Kind != catalog.FileData {
			continue
		}
		for rank, moved := range transfer(o, input, w) {
			options = append(options, dearer(p.follow(input, moved), rank*costGuessedStep)...)
		}
	}
	return options
}

var hole = regexp.MustCompile(`(?s)<%.*?%>\n?|%[-\d.]*[sdf]`)

// asFormat makes a change to a text in the format or inline template that printed it, if it lies outside the holes.
func asFormat(input, old any, w want) (string, bool) {
	format, _ := input.(string)
	if w.adding || !hole.MatchString(format) {
		return "", false
	}
	var tokens []string
	done := 0
	for _, at := range hole.FindAllStringIndex(format, -1) {
		tokens, done = append(append(tokens, diff.Tokens(format[done:at[0]])...), format[at[0]:at[1]]), at[1]
	}
	merged, ok := diff.Merge(diff.Tokens(value.Text(old)), diff.Tokens(value.Text(w.value)), append(tokens, diff.Tokens(format[done:])...))
	return strings.Join(merged, ""), ok
}

// transfer lists what an input could become for an origin to give the wanted value, the likeliest first.
func transfer(o, input *catalog.Origin, w want) []want {
	const most = 3
	var wants []want
	for _, path := range placesOf(o, input.Value) {
		wants = append(wants, put(input.Value, path, w))
	}
	if keys, ok := input.Value.(value.Hash); ok && value.IsScalar(o.Value) {
		if entry, found := keys.Get(value.Text(o.Value)); found {
			copied := keys.With(value.Text(w.value), renamed(entry, value.Text(o.Value), value.Text(w.value)))
			if !w.adding {
				copied = copied.Without(value.Text(o.Value))
			}
			wants = append(wants, want{value: copied, name: w.name})
		}
	}
	switch {
	case value.IsScalar(o.Value) && len(wants) == 0:
		// Among many inputs, one that could merely be computed into the value is no clue.
		ceiling := map[bool]int{true: guess.Derived, false: guess.Blind}[len(o.Inputs) > 3]
		for _, g := range guess.Between(value.Text(o.Value), value.Text(w.value)).Values(input.Value, nil) {
			if g.Doubt < ceiling && (!w.adding || value.IsScalar(input.Value)) {
				wants = append(wants, w.of(g.Value))
			}
		}
	case !value.IsScalar(o.Value) && !w.adding:
		if part, ok := share(input.Value, o.Value, w.value); ok {
			wants = append(wants, w.of(part))
		} else if part, ok := overriding(input.Value, o.Value, w.value); ok {
			wants = append(wants, w.of(part))
		}
		for path, inner := range value.Walk(o.Value) {
			if changed, kept := value.At(w.value, path); kept && len(path) > 0 && value.Equal(inner, input.Value) && value.Equal(value.Set(o.Value, path, changed), w.value) {
				wants = append(wants, w.of(changed))
			}
		}
	}
	return wants[:min(len(wants), most)]
}

// placesOf finds an origin's value inside a larger one, first where it stands under a key that the origin names.
func placesOf(o *catalog.Origin, within any) []value.Path {
	var named, others []value.Path
	for path, inner := range value.Walk(within) {
		if len(path) == 0 || !value.Equal(inner, o.Value) && (inner == nil || !value.IsScalar(inner) || !value.Equal(value.Text(inner), o.Value)) {
			continue
		}
		last := value.Text(path[len(path)-1])
		if guess.Mentions(o.Name, last) || slices.ContainsFunc(o.Inputs, func(key *catalog.Origin) bool { return value.Equal(key.Value, last) }) {
			named = append(named, path)
		} else {
			others = append(others, path)
		}
	}
	return append(named, others...)
}

// put places the wanted value at a path. An element of an array is the end of the way for a value that is being added.
func put(within any, path value.Path, w want) want {
	old, _ := value.At(within, path)
	if text, ok := w.value.(string); ok {
		w.value = guess.Like(old, text)
	}
	outer := path[:len(path)-1]
	parent, _ := value.At(within, outer)
	if items, ok := parent.([]any); ok && w.adding {
		return want{value: value.Set(within, outer, inserted(items, w.value)), name: w.name}
	}
	return w.of(value.Set(within, path, w.value))
}

// inserted keeps a sorted list sorted, and appends to any other.
func inserted(items []any, item any) []any {
	at := len(items)
	if texts := value.Texts(items); len(texts) == len(items) && len(items) > 1 && slices.IsSorted(texts) {
		at, _ = slices.BinarySearch(texts, value.Text(item))
	}
	return slices.Insert(slices.Clone(items), at, item)
}

// renamed copies a value for a new title.
func renamed(v any, old, title string) any {
	for path, leaf := range value.Walk(v) {
		if text, ok := leaf.(string); ok && strings.Contains(text, old) {
			v = value.Set(v, path, strings.ReplaceAll(text, old, title))
		}
	}
	return v
}

// share makes in one part of a merged value those of the changes that concern it. New keys and elements concern any part.
func share(part, old, changed any) (any, bool) {
	var result any
	original := part
	switch part := part.(type) {
	case value.Hash:
		was, wasHash := old.(value.Hash)
		is, isHash := changed.(value.Hash)
		if !wasHash || !isHash {
			return changed, value.Equal(part, old)
		}
		for _, key := range changedKeys(was, is) {
			before, existed := was.Get(key)
			after, exists := is.Get(key)
			mine, has := part.Get(key)
			switch {
			case !existed:
				part = value.InsertKey(part, is, key)
			case has && !exists:
				part = part.Without(key)
			case has:
				if inner, ok := share(mine, before, after); ok {
					part = part.With(key, inner)
				}
			}
		}
		result = part
	case []any:
		was, wasList := old.([]any)
		is, isList := changed.([]any)
		if !wasList || !isList {
			return changed, value.Equal(part, old)
		}
		result = shareList(part, was, is)
	default:
		return changed, value.Equal(part, old) && !value.Equal(old, changed)
	}
	return result, !value.Equal(result, original)
}

// overriding gives one of several merged hashes the changed keys that it left to another.
func overriding(part, old, changed any) (any, bool) {
	hash, isHash := part.(value.Hash)
	was, _ := old.(value.Hash)
	is, _ := changed.(value.Hash)
	for _, entry := range hash {
		if _, merged := was.Get(entry.Key); !merged {
			return nil, false
		}
	}
	for _, key := range changedKeys(was, is) {
		before, _ := was.Get(key)
		after, kept := is.Get(key)
		if !kept {
			return nil, false
		}
		if inner, nested := after.(value.Hash); nested && len(fresh(before, inner).(value.Hash)) > 0 {
			after = fresh(before, inner)
		}
		hash = hash.With(key, after)
	}
	return hash, isHash && is != nil
}

func shareList(part, old, changed []any) []any {
	if len(old) == len(changed) && len(value.Minus(changed, old)) == len(changedIndexes(old, changed)) {
		part = slices.Clone(part)
		for _, i := range changedIndexes(old, changed) {
			if at := value.Index(part, old[i]); at >= 0 {
				part[at] = changed[i]
			}
		}
		return part
	}
	// What the part holds besides, such as a knockout or an interpolation, stays where it is.
	list := value.Minus(changed, value.Minus(old, part))
	for at, item := range part {
		if value.Index(old, item) < 0 {
			list = slices.Insert(list, min(at, len(list)), item)
		}
	}
	return append([]any{}, list...)
}
