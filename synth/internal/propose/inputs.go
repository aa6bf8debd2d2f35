package propose

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// throughInputs is for a step whose workings are not known. It passes a change on to whichever inputs hold the changed value,
// lie inside it, or show in its text.
func (p *Proposer) throughInputs(o *catalog.Origin, d Delta) []Option {
	var options []Option
	rendered := slices.ContainsFunc(o.Inputs, func(input *catalog.Origin) bool {
		return (input.Kind == catalog.EPP || input.Kind == catalog.ERB) && value.Equal(input.Value, o.Value)
	})
	for _, input := range slices.Concat(o.Inputs, p.filesRead(o)) {
		if value.Equal(input.Value, o.Value) {
			options = append(options, p.invert(input, d)...)
			continue
		}
		if converted, ok := p.converted(o, input, d); ok {
			options = append(options, converted...)
			continue
		}
		if input.Kind == catalog.FileText {
			continue
		}
		if format, ok := asFormat(input.Value, o.Value, d); ok {
			options = append(options, atLeast(Lines, p.change(input, format, d))...)
		}
		// The template's own parts lead to its arguments.
		if rendered && input.Kind != catalog.FileData {
			continue
		}
		options = append(options, p.splitting(o, input, d)...)
		for detours, moved := range transfer(o, input, d) {
			options = append(options, detoured(detours, p.invert(input, moved))...)
		}
	}
	if len(o.Inputs) < 2 {
		return options
	}
	// Of a default and the data that overrules it, the data goes first.
	return each(options, func(o *Option) {
		if !o.EditsData {
			o.Detours++
		}
	})
}

var hole = regexp.MustCompile(`(?s)<%.*?%>\n?|%[-\d.]*[sdf]`)

// asFormat makes a change to a text in the format or inline template that printed it, if it lies outside the holes.
func asFormat(input, old any, d Delta) (string, bool) {
	format, _ := input.(string)
	if !d.isWhole() || !hole.MatchString(format) {
		return "", false
	}
	var tokens []string
	done := 0
	for _, at := range hole.FindAllStringIndex(format, -1) {
		tokens = append(append(tokens, diff.Tokens(format[done:at[0]])...), format[at[0]:at[1]])
		done = at[1]
	}
	tokens = append(tokens, diff.Tokens(format[done:])...)
	merged, ok := diff.Merge(diff.Tokens(value.Text(old)), diff.Tokens(value.Text(d.Value)), tokens)
	return strings.Join(merged, ""), ok
}

// splitting takes a changed text apart again, where another input joined this one's elements into it.
func (p *Proposer) splitting(o, input *catalog.Origin, d Delta) []Option {
	items, _ := input.Value.([]any)
	text, isText := d.Value.(string)
	for _, other := range o.Inputs {
		separator, _ := other.Value.(string)
		if !isText || separator == "" || len(items) == 0 || o.Value != strings.Join(value.Texts(items), separator) {
			continue
		}
		list := []any{}
		for element := range strings.SplitSeq(text, separator) {
			list = append(list, value.Like(items[0], element))
		}
		if !slices.Contains(list, "") && !slices.ContainsFunc(items, func(item any) bool { return !value.IsScalar(item) }) {
			return p.change(input, list, d)
		}
	}
	return nil
}

// transfer lists the changes to an input that could make one to an origin, the likeliest first.
func transfer(o, input *catalog.Origin, d Delta) []Delta {
	const most = 3
	var deltas []Delta
	add := func(moved Delta, ok bool) {
		if ok {
			deltas = append(deltas, moved)
		}
	}
	// The code asked a hash for a key in vain, and took something else.
	if input.Kind == catalog.Select && input.Value == nil {
		return []Delta{{Op: Set, Value: d.Apply(o.Value), name: d.name, owner: d.owner}}
	}
	for _, path := range placesOf(o, input.Value) {
		moved, ok := d.under(input.Value, path)
		if old, _ := value.At(input.Value, path); d.isWhole() && isText(d.Value) {
			moved.Value = value.Like(old, value.Text(d.Value))
		}
		add(moved, ok)
	}
	if value.IsScalar(o.Value) {
		if _, isKey := value.At(input.Value, value.Path{value.Text(o.Value)}); isKey && value.IsScalar(d.Value) {
			add(Delta{Op: Rename, Path: value.Path{value.Text(o.Value)}, Value: d.Value, name: d.name}, true)
		}
		if deltas == nil && value.IsScalar(d.Value) {
			deltas = shownIn(o, input, d)
		}
		return deltas[:min(len(deltas), most)]
	}
	for steps := 1; steps < len(d.Path) || steps == len(d.Path) && d.Op == Set; steps++ {
		inner, _ := value.At(o.Value, d.Path[:steps])
		add(d.inside(steps), value.Equal(inner, input.Value))
	}
	if !d.isWhole() {
		deltas = append(deltas, asPartOf(o.Value, input.Value, d)...)
	}
	return deltas[:min(len(deltas), most)]
}

func isText(v any) bool {
	_, ok := v.(string)
	return ok
}

// placesOf finds an origin's value inside a larger one, first where it stands under a key that the origin names.
func placesOf(o *catalog.Origin, within any) []value.Path {
	var named, others []value.Path
	for path, inner := range value.Walk(within) {
		isSame := value.Equal(inner, o.Value) || inner != nil && value.IsScalar(inner) && o.Value == value.Text(inner)
		switch {
		case len(path) == 0 || !isSame:
		case words.Mentions(o.Name, value.Text(path[len(path)-1])):
			named = append(named, path)
		default:
			others = append(others, path)
		}
	}
	return append(named, others...)
}

// shownIn changes the leaves of an input that show in a text where that changed, or that a changed number is computed from.
func shownIn(o, input *catalog.Origin, d Delta) (deltas []Delta) {
	// Among many inputs, one that could merely be computed into the value is no clue.
	const fewInputs = 3
	var computed []Delta
	old, changed := value.Text(o.Value), value.Text(d.Value)
	for path, leaf := range value.Walk(input.Value) {
		to := func(v any) Delta { return Delta{Op: Set, Path: path, Value: v, name: d.name, owner: d.owner} }
		if !value.IsScalar(leaf) {
			continue
		}
		v, shows := words.Substituted(leaf, old, changed)
		if shows && !words.Stretches(value.Text(leaf), value.Text(v)) && strings.Contains(value.Text(leaf), "\n") == strings.Contains(value.Text(v), "\n") {
			deltas = append(deltas, to(v))
		} else if number, isNumber := leaf.(int64); isNumber && len(o.Inputs) <= fewInputs {
			multiples, _ := words.Computed(number, old, changed)
			for _, multiple := range multiples {
				computed = append(computed, to(multiple))
			}
		}
	}
	return append(deltas, computed...)
}

// asPartOf makes a change to a merged, sorted or filtered collection in one that went into it.
func asPartOf(whole, part any, d Delta) (deltas []Delta) {
	if carried, ok := d.carried(whole, part); ok {
		mine, _ := value.At(part, carried.Path)
		old, _ := value.At(whole, d.Path)
		// What another part overrules stays overruled.
		if d.Op != Set || value.Equal(mine, old) {
			deltas = append(deltas, carried)
		}
		return deltas
	}
	hash, isHash := part.(value.Hash)
	isMerged := func(entry value.Entry) bool { _, has := value.At(whole, value.Path{entry.Key}); return has }
	if !isHash || d.Op == Delete && len(d.Path) == 1 || d.Op == Rename || len(keep(hash, isMerged)) < len(hash) {
		return nil
	}
	// A hash can overrule what it left to another: by the changed member if they are merged deeply, and else by its top key.
	changed := d.Apply(whole)
	keys := keysOf(d.Path)
	for _, path := range slices.CompactFunc([]value.Path{keys, keys[:min(len(keys), 1)]}, slices.Equal) {
		v, exists := value.At(changed, path)
		if grafted, ok := d.grafted(part, path, v); ok && exists && len(path) > 0 {
			deltas = append(deltas, grafted)
		}
	}
	return deltas
}

// keysOf is the beginning of a path, up to its first index.
func keysOf(path value.Path) value.Path {
	if i := slices.IndexFunc(path, func(step any) bool { return !isText(step) }); i >= 0 {
		return path[:i]
	}
	return path
}
