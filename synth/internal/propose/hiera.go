package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/hiera"
)

// lookup lists the ways to change what Hiera answers: where the value is written, or at any level above that.
func (p *Proposer) lookup(o *catalog.Origin, w want) []Option {
	if w.adding {
		return p.interpolated(o, w)
	}
	if len(o.Hits) == 0 {
		return p.newKey(o, nil, w)
	}
	if nested := p.nestedKey(o, w); nested != nil {
		return append(nested, p.nestedOverrides(o, w)...)
	}
	key, old, changed := rooted(o.Name, o.Value, w.value)
	if holdsSecret(key, fresh(old, changed)) {
		return nil
	}
	indirect := p.interpolated(o, w)
	// Spelling out what the data interpolates would cut it off from that source.
	cost := costValue
	if len(indirect) > 0 {
		cost = costFreeze
	}
	options := p.inPlace(o, key, old, changed, cost)
	written := len(options)+len(indirect) > 0
	for i, level := range o.Levels {
		overrides := p.override(o, level, key, old, changed, cost+min(i, 3))
		options = append(options, each(overrides, func(o *Option) { o.Fresh = !written })...)
	}
	return append(indirect, meaning(options, o, w)...)
}

// futureLookup is the lookup that a new class parameter would make.
func (p *Proposer) futureLookup(key string) *catalog.Origin {
	lookup := &catalog.Origin{Kind: catalog.Lookup, Name: key}
	for i := range p.trace.Levels {
		lookup.Levels = append(lookup.Levels, &p.trace.Levels[i])
	}
	return lookup
}

var standardBackends = []string{"yaml_data", "json_data", "eyaml_lookup_key"}

// meaning marks the options as one decision, unless a merge makes the result depend on the level.
func meaning(options []Option, lookup *catalog.Origin, w want) []Option {
	if merges(lookup) {
		return options
	}
	return each(options, func(o *Option) {
		// What a site's own back end makes of an edit says nothing of the other levels.
		if o.Level == nil || slices.Contains(standardBackends, o.Level.Backend) {
			o.Means = fmt.Sprintf("%s %#v", lookup.Name, w.value)
		}
	})
}

func merges(o *catalog.Origin) bool { return o.Merge != "" && o.Merge != "first" }

// rooted turns a lookup of "key.inner" into one of "key".
func rooted(name string, old, changed any) (string, any, any) {
	parts := strings.Split(name, ".")
	var path value.Path
	for _, part := range parts[1:] {
		path = append(path, strings.Trim(part, `"'`))
	}
	return parts[0], value.Set(nil, path, old), value.Set(nil, path, changed)
}

// interpolated follows a change into the keys that the data interpolates.
func (p *Proposer) interpolated(o *catalog.Origin, w want) []Option {
	var options []Option
	for path, leaf := range value.Walk(o.Value) {
		changed, kept := value.At(w.value, path)
		if !kept || !value.Equal(value.Set(o.Value, path, changed), w.value) {
			continue
		}
		inner := &catalog.Origin{Value: leaf}
		for _, input := range o.Inputs {
			if p.interpolates(o, path, input.Name) && (value.IsScalar(leaf) || value.Equal(leaf, input.Value)) {
				inner.Inputs = append(inner.Inputs, input)
			}
		}
		options = append(options, p.throughInputs(inner, w.of(changed))...)
	}
	return via(options, source.Location{}, "Hiera key "+o.Name)
}

// interpolates reports whether the data of a lookup names another key at about this path.
func (p *Proposer) interpolates(o *catalog.Origin, path value.Path, other string) bool {
	for _, file := range o.Hits {
		written, _ := p.written(file, strings.Split(o.Name, ".")[0])
		for at, leaf := range value.Walk(written) {
			text, _ := leaf.(string)
			if strings.Contains(text, "%{") && strings.Contains(text, other) && (slices.Equal(keysOf(at), keysOf(path)) || strings.Contains(o.Name, ".")) {
				return true
			}
		}
	}
	return false
}

// keysOf drops the indexes from a path, since merging shifts them.
func keysOf(path value.Path) value.Path {
	return slices.DeleteFunc(slices.Clone(path), func(step any) bool { _, isIndex := step.(int); return isIndex })
}

func (p *Proposer) written(file, key string) (any, bool) {
	if document := p.tree.Data(file); document != nil {
		return document.Value(key)
	}
	return nil, false
}

func (p *Proposer) setKey(level *catalog.Level, key string, from, to any, cost int, title string) []Option {
	file := level.File
	if !p.tree.Writable(file) || !slices.Contains(standardBackends, level.Backend) && !isDataFile(file) {
		return nil
	}
	document := p.tree.Data(file)
	if document == nil {
		return nil
	}
	if p.tree.Read(file) == nil {
		cost++
	}
	if level.Backend == "eyaml_lookup_key" && !strings.HasSuffix(file, ".yaml") {
		cost += 3
	}
	options := single(code.SetKey(file, key, from, to), cost, title, source.Location{File: file, Line: document.Line(key)})
	options[0].Level = level
	options[0].EditsData = true
	return options
}

// inPlace edits the files that hold the value. What is new may go to any of them; what goes has to go from all.
func (p *Proposer) inPlace(o *catalog.Origin, key string, old, changed any, cost int) []Option {
	var edits [][]Option
	for _, level := range o.Levels {
		if !slices.Contains(o.Hits, level.File) {
			continue
		}
		written, ok := p.written(level.File, key)
		if !ok {
			continue
		}
		if rewritten, ok := rewrite(written, old, changed, merges(o) || key != o.Name); ok {
			edits = append(edits, p.setKey(level, key, written, rewritten, cost, difference(key, old, changed)))
		}
	}
	options := slices.Concat(edits...)
	if len(edits) > 1 && !value.Equal(fresh(changed, old), fresh(old, old)) {
		options = append(options, dearer(all(edits), costGuessedStep)...)
	}
	return options
}

// rewrite makes a change to a looked-up value in the value as a file has it, which may be only a part, and may interpolate.
func rewrite(written, old, changed any, partial bool) (any, bool) {
	escaped := hiera.Escape(changed)
	if value.Equal(written, old) {
		return escaped, true
	}
	switch written := written.(type) {
	case string:
		if strings.Contains(written, "%{") && (!partial || value.IsScalar(old)) {
			return keepInterpolations(written, value.Text(old), changed), true
		}
	case value.Hash:
		was, wasHash := old.(value.Hash)
		is, isHash := escaped.(value.Hash)
		if wasHash && isHash {
			result, _ := share(written, was, is)
			edited, _ := result.(value.Hash)
			for _, key := range changedKeys(was, is) {
				mine, has := written.Get(key)
				before, _ := was.Get(key)
				after, exists := changed.(value.Hash).Get(key)
				if inner, ok := rewrite(mine, before, after, partial); has && exists && ok {
					edited = edited.With(key, inner)
				}
			}
			return edited, !value.Equal(edited, written)
		}
	case []any:
		was, _ := old.([]any)
		is, _ := changed.([]any)
		if len(was) == len(written) && !partial {
			return rewriteList(written, was, is), true
		}
	}
	return share(written, old, escaped)
}

// rewriteList keeps each element that stays in the form in which it is written.
func rewriteList(written, old, changed []any) []any {
	list := make([]any, len(changed))
	for i, item := range changed {
		list[i] = hiera.Escape(item)
		if at := value.Index(old, item); at >= 0 {
			list[i] = written[at]
		} else if len(old) == len(changed) {
			list[i], _ = rewrite(written[i], old[i], item, false)
		}
	}
	return list
}

// keepInterpolations makes a change in the literal text around %{...}, where it lies there.
func keepInterpolations(written, old string, changed any) any {
	text, isText := changed.(string)
	head, _, _ := strings.Cut(written, "%{")
	tail := written[strings.LastIndex(written, "}")+1:]
	if isText && len(head)+len(tail) < min(len(old), len(written)) && strings.HasPrefix(old, head) && strings.HasSuffix(old, tail) {
		if before, after, found := strings.Cut(text, old[len(head):len(old)-len(tail)]); found {
			return value.Text(hiera.Escape(before)) + written[len(head):len(written)-len(tail)] + value.Text(hiera.Escape(after))
		}
	}
	return hiera.Escape(changed)
}

// override writes at one level the least that the key's merge needs there.
func (p *Proposer) override(o *catalog.Origin, level *catalog.Level, key string, old, changed any, cost int) []Option {
	if !p.tree.Writable(level.File) {
		return nil
	}
	existing, exists := p.written(level.File, key)
	var to any
	from := existing
	if merges(o) {
		needed, ok := addition(o, old, changed, o.Merge == "deep" || o.Merge == "unique")
		if !ok {
			return nil
		}
		to = laidOver(existing, hiera.Escape(needed))
		if !exists && o.Merge == "hash" {
			from = old
			for _, entry := range old.(value.Hash) {
				if _, touched := needed.(value.Hash).Get(entry.Key); !touched {
					from = from.(value.Hash).Without(entry.Key)
				}
			}
		}
	} else {
		// A first-found value hides all below it, so the override repeats what stays.
		var ok bool
		if from, ok = p.written(o.Hits[0], key); !ok {
			from = hiera.Escape(old)
		}
		if to, ok = rewrite(from, old, changed, key != o.Name); !ok || exists {
			return nil
		}
	}
	if holdsSecret(key, fresh(existing, to)) || value.Equal(existing, to) {
		return nil
	}
	return each(p.setKey(level, key, from, to, cost+1, difference(key, old, changed)), func(o *Option) { o.Override = true })
}

// addition is what a level has to add to a merged value to change it. Without a knockout nothing can be taken away.
func addition(o *catalog.Origin, old, changed any, deep bool) (any, bool) {
	switch changed := changed.(type) {
	case value.Hash:
		was, wasHash := old.(value.Hash)
		if !wasHash {
			return changed, deep
		}
		needed := value.Hash{}
		for _, key := range changedKeys(was, changed) {
			before, _ := was.Get(key)
			after, ok := changed.Get(key)
			if ok && deep {
				after, ok = addition(o, before, after, true)
			}
			if !ok {
				return nil, false
			}
			needed = needed.With(key, after)
		}
		return needed, len(needed) > 0
	case []any:
		was, _ := old.([]any)
		needed := value.Minus(changed, was)
		for _, gone := range value.Minus(was, changed) {
			if o.Knockout == "" || !value.IsScalar(gone) {
				return nil, false
			}
			needed = append(needed, o.Knockout+value.Text(gone))
		}
		return needed, deep && len(needed) > 0
	}
	return changed, deep
}

func laidOver(existing, added any) any {
	switch added := added.(type) {
	case value.Hash:
		hash, _ := existing.(value.Hash)
		for _, entry := range added {
			inner, _ := hash.Get(entry.Key)
			hash = hash.With(entry.Key, laidOver(inner, entry.Value))
		}
		return hash
	case []any:
		items, _ := existing.([]any)
		return slices.Concat(items, value.Minus(added, items))
	}
	return added
}

// newKey writes a key that Puppet asked for and did not find. old is what it used instead.
func (p *Proposer) newKey(o *catalog.Origin, old any, w want) []Option {
	if len(o.Hits) > 0 && o.Value != nil {
		return p.follow(o, w)
	}
	key, from, to := rooted(o.Name, hiera.Escape(old), hiera.Escape(w.value))
	// The server's own value may lie above any level here.
	if w.adding || w.value == nil || holdsSecret(key, to) || p.catalog.StoodInFor(catalog.ForKey, o.Name) {
		return nil
	}
	var options []Option
	for i, level := range o.Levels {
		// A new key is at home beside the others of its class, and at a narrow level sooner than a wide one.
		cost := costValue + 3 + min(i, 3)
		if namespace := key[:strings.LastIndex(key, "::")+1]; namespace != "" && strings.Contains(string(p.tree.Read(level.File)), namespace) {
			cost -= 3
		}
		if level.Module != "" {
			cost += costBlunt
		}
		options = append(options, p.setKey(level, key, from, to, cost, difference(key, old, w.value))...)
	}
	return meaning(each(options, func(o *Option) { o.Override = true }), o, w)
}
