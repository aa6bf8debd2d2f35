package propose

import (
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
)

func isDataFile(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".eyaml", ".json"}, path.Ext(file))
}

// filesRead gives a function the files that it read as further inputs: each one's text, and the data in it.
func (p *Proposer) filesRead(o *catalog.Origin) []*catalog.Origin {
	var inputs []*catalog.Origin
	for _, file := range o.Files {
		if _, known := p.files[file]; !known && p.tree.Writable(file) {
			at, text := source.Location{File: file}, string(p.tree.Read(file))
			p.files[file] = []*catalog.Origin{{Kind: catalog.FileText, Location: at, Value: text}}
			if data := p.dataIn(text); data != nil {
				p.files[file] = append(p.files[file], &catalog.Origin{Kind: catalog.FileData, Location: at, Value: data})
			}
		}
		for _, input := range p.files[file] {
			if input.Kind == catalog.FileData && (isDataFile(file) || !value.IsScalar(o.Value)) || value.Equal(input.Value, o.Value) {
				inputs = append(inputs, input)
			}
		}
	}
	return inputs
}

// dataIn reads a text as a hash or a list in YAML or JSON, or returns nil.
func (p *Proposer) dataIn(text string) any {
	if document := p.tree.Parse(text); document != nil && !value.IsScalar(document.Whole()) {
		return document.Whole()
	}
	return nil
}

func (p *Proposer) editFile(o *catalog.Origin, d Delta) []Option {
	var options []Option
	changed := d.Apply(o.Value)
	switch text, isText := changed.(string); {
	case o.Kind == catalog.FileText:
		if isText && !addsSecret(value.Text(o.Value), text) {
			options = p.copiedFile(o.File)(text)
		}
	case !value.IsScalar(changed) && !d.holdsSecret(""):
		name, old, part := changedPart(o.Value, changed)
		at := source.Location{File: o.File, Line: p.tree.Data(o.File).Line(strings.Split(name, ".")[0])}
		options = single(code.SetDocument(o.File, o.Value, changed), Value, difference(name, old, part), at)
	}
	return each(options, func(o *Option) { o.EditsData = true })
}

// changedPart goes down to the innermost hash or value that holds the whole change.
func changedPart(old, changed any) (name string, was, is any) {
	var keys []string
	for {
		before, wasHash := old.(value.Hash)
		after, isHash := changed.(value.Hash)
		differing := changedKeys(before, after)
		if !wasHash || !isHash || len(differing) != 1 {
			break
		}
		inner, existed := before.Get(differing[0])
		next, exists := after.Get(differing[0])
		if !exists || !existed && !value.IsScalar(next) {
			break
		}
		keys, old, changed = append(keys, differing[0]), inner, next
	}
	if keys == nil {
		return "the data", old, changed
	}
	return strings.Join(keys, "."), old, changed
}

// converted carries a change through a function that reads or prints YAML or JSON. It is false if the function does neither.
func (p *Proposer) converted(o, input *catalog.Origin, d Delta) ([]Option, bool) {
	if text, isText := input.Value.(string); isText && spells(text, o.Value) && value.Equal(p.dataIn(text), o.Value) {
		editor := p.tree.Parse(text).Edit()
		editor.Replace(d.Apply(o.Value))
		edited, err := editor.Bytes()
		if err != nil {
			return nil, false
		}
		return p.change(input, string(edited), d), true
	}
	printed, isText := o.Value.(string)
	if !isText || !spells(printed, input.Value) {
		return nil, false
	}
	old, changed := p.dataIn(printed), p.dataIn(value.Text(d.Value))
	if old == nil || changed == nil || !sameKind(old, input.Value) {
		return nil, false
	}
	// The function may sort the keys, or leave some out.
	var lists [][]Option
	for _, inner := range Deltas(old, changed) {
		inner.name = d.name
		inner.owner = d.owner
		carried, ok := inner.carried(old, input.Value)
		if !ok {
			return nil, true
		}
		lists = append(lists, p.invert(input, carried))
	}
	return all(lists), true
}

// spells is a quick test of whether a text could be some data written out, which spares parsing most texts.
func spells(text string, data any) bool {
	switch data := data.(type) {
	case value.Hash:
		return strings.Contains(text, "{}") || slices.ContainsFunc(data, func(entry value.Entry) bool {
			return strings.Contains(text, entry.Key+":") || strings.Contains(text, entry.Key+`":`) || strings.Contains(text, entry.Key+`':`)
		})
	case []any:
		return strings.HasPrefix(strings.TrimSpace(text), "[") || strings.HasPrefix(text, "-") || strings.Contains(text, "\n- ")
	}
	return false
}

// sameKind is whether two values are lists, or hashes of which the first has no key that the second lacks.
func sameKind(printed, data any) bool {
	_, printsList := printed.([]any)
	_, isList := data.([]any)
	keys, _ := printed.(value.Hash)
	hash, _ := data.(value.Hash)
	return printsList == isList && !slices.ContainsFunc(keys, func(entry value.Entry) bool { _, has := hash.Get(entry.Key); return !has })
}
