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

// keyChange is a change to what Hiera answers for a top-level key.
type keyChange struct {
	lookup *catalog.Origin
	key    string
	old    any
	Delta
}

func (c keyChange) title() string { return difference(c.key, c.old, c.Apply(c.old)) }

// lookup lists the ways to change what Hiera answers: where the value is written, or at any level above that.
func (p *Proposer) lookup(o *catalog.Origin, d Delta) []Option {
	if len(o.Hits) == 0 {
		return p.newKey(o, o.Value, d)
	}
	if nested := p.nestedKey(o, d); nested != nil {
		return append(nested, p.nestedOverrides(o, d)...)
	}
	c := rooted(o, o.Value, d)
	if c.holdsSecret(c.key) {
		return nil
	}
	indirect := p.interpolated(o, d)
	options := p.inPlace(c)
	isWritten := len(options)+len(indirect) > 0
	for i, level := range o.Levels {
		options = append(options, each(detoured(1+min(i, farLevel), p.override(c, level)), func(o *Option) { o.Fresh = !isWritten })...)
	}
	// Spelling out what the data interpolates would cut it off from that source.
	if len(indirect) > 0 {
		options = atLeast(Freeze, options)
	}
	return append(indirect, meaning(options, o, d.Apply(o.Value))...)
}

// farLevel is the level from which on all count as equally wide.
const farLevel = 3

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
func meaning(options []Option, lookup *catalog.Origin, changed any) []Option {
	if merges(lookup) {
		return options
	}
	means := fmt.Sprintf("%s %#v", lookup.Name, changed)
	return each(options, func(o *Option) {
		// What a site's own back end makes of an edit says nothing of the other levels.
		if o.Level == nil || slices.Contains(standardBackends, o.Level.Backend) {
			o.Means = means
		}
	})
}

func merges(o *catalog.Origin) bool { return o.Merge != "" && o.Merge != "first" }

// rooted turns a change to "key.inner" into one to "key".
func rooted(o *catalog.Origin, old any, d Delta) keyChange {
	parts := strings.Split(o.Name, ".")
	var path value.Path
	for _, part := range parts[1:] {
		path = append(path, strings.Trim(part, `"'`))
	}
	d.Path = path.With(d.Path...)
	return keyChange{o, parts[0], value.Set(nil, path, old), d}
}

// interpolated follows a change into the keys that the data interpolates on its path.
func (p *Proposer) interpolated(o *catalog.Origin, d Delta) []Option {
	var options []Option
	for steps := 0; steps < len(d.Path) || steps == len(d.Path) && d.Op == Set; steps++ {
		held, _ := value.At(o.Value, d.Path[:steps])
		inner := &catalog.Origin{Value: held}
		for _, input := range o.Inputs {
			if p.interpolates(o, d.Path[:steps], input.Name) && (value.IsScalar(held) || value.Equal(held, input.Value)) {
				inner.Inputs = append(inner.Inputs, input)
			}
		}
		options = append(options, p.throughInputs(inner, d.inside(steps))...)
	}
	return via(options, source.Location{}, "Hiera key "+o.Name)
}

// interpolates reports whether the data of a lookup names another key at about this path. Merging shifts indexes.
func (p *Proposer) interpolates(o *catalog.Origin, path value.Path, other string) bool {
	for _, file := range o.Hits {
		written, _ := p.written(file, strings.Split(o.Name, ".")[0])
		for at, leaf := range value.Walk(written) {
			text, _ := leaf.(string)
			isThere := slices.Equal(keep(at, isText), keep(path, isText)) || strings.Contains(o.Name, ".")
			if strings.Contains(text, "%{") && strings.Contains(text, other) && isThere {
				return true
			}
		}
	}
	return false
}

func (p *Proposer) written(file, key string) (any, bool) {
	if document := p.tree.Data(file); document != nil {
		return document.Value(key)
	}
	return nil, false
}

func (p *Proposer) setKey(level *catalog.Level, key string, from, to any, title string) []Option {
	file := level.File
	if !p.tree.Writable(file) || !slices.Contains(standardBackends, level.Backend) && !isDataFile(file) {
		return nil
	}
	document := p.tree.Data(file)
	if document == nil {
		return nil
	}
	options := single(code.SetKey(file, key, from, to), Value, title, source.Location{File: file, Line: document.Line(key)})
	options[0].Level = level
	options[0].EditsData = true
	if p.tree.Read(file) == nil {
		options = detoured(1, options)
	}
	if level.Backend == "eyaml_lookup_key" && !strings.HasSuffix(file, ".yaml") {
		options = detoured(farLevel, options)
	}
	return options
}

// inPlace edits the files that hold the value. What is new may go to any of them; what goes has to go from all.
func (p *Proposer) inPlace(c keyChange) []Option {
	var edits [][]Option
	for _, level := range c.lookup.Levels {
		if !slices.Contains(c.lookup.Hits, level.File) {
			continue
		}
		if written, ok := p.written(level.File, c.key); ok {
			if rewritten, ok := c.madeIn(written); ok {
				edits = append(edits, p.setKey(level, c.key, written, rewritten, c.title()))
			}
		}
	}
	if c.Op == Delete || c.Op == Rename {
		return all(edits)
	}
	options := slices.Concat(edits...)
	if len(edits) > 1 && c.Op == Set {
		options = append(options, all(edits)...)
	}
	return options
}

// madeIn makes the change in the value as a file has it, which may be only a part, and may interpolate.
func (c keyChange) madeIn(written any) (any, bool) {
	isPart := merges(c.lookup) || c.key != c.lookup.Name
	d, ok := c.carried(c.old, written)
	if !ok {
		return hiera.Escape(c.Apply(c.old)), !isPart
	}
	d.Value = hiera.Escape(d.Value)
	if d.Op != Set {
		return d.Apply(written), true
	}
	mine, _ := value.At(written, d.Path)
	old, _ := value.At(c.old, c.Path)
	if text, _ := mine.(string); strings.Contains(text, "%{") {
		d.Value = keepInterpolations(text, value.Text(old), c.Value)
		return d.Apply(written), true
	}
	return d.Apply(written), !isPart || value.Equal(mine, old)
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
func (p *Proposer) override(c keyChange, level *catalog.Level) []Option {
	if !p.tree.Writable(level.File) {
		return nil
	}
	existing, exists := p.written(level.File, c.key)
	from := existing
	var to any
	if merges(c.lookup) {
		needed, ok := c.addition()
		if _, isInPlace := c.madeIn(existing); !ok || exists && isInPlace {
			return nil
		}
		to = laidOver(existing, hiera.Escape(needed))
		// Several changes to one member of a hash start from the same copy of it.
		if member, copied := value.At(c.old, c.Path[:min(len(c.Path), 1)]); c.lookup.Merge == "hash" && !c.isWhole() && copied {
			from = laidOver(existing, hiera.Escape(value.Hash{{Key: value.Text(c.Path[0]), Value: member}}))
			if len(c.Path) == 1 {
				from = existing
			}
		}
	} else {
		// A first-found value hides all below it, so the override repeats what stays.
		var ok bool
		if from, ok = p.written(c.lookup.Hits[0], c.key); !ok {
			from = hiera.Escape(c.old)
		}
		if to, ok = c.madeIn(from); !ok || exists {
			return nil
		}
	}
	if holdsSecret(c.key, newIn(existing, to)) || value.Equal(existing, to) {
		return nil
	}
	return each(p.setKey(level, c.key, from, to, c.title()), func(o *Option) {
		o.Override = true
		if !merges(c.lookup) && !c.isWhole() && value.Len(from) > 0 {
			o.Copies.Key, o.Copies.From = c.key, c.lookup.Hits[0]
		}
	})
}

// newIn lists the values that changed has and old lacks, each under its key.
func newIn(old, changed any) (values []any) {
	for _, d := range Deltas(old, changed) {
		if keys := keep(d.Path, isText); len(keys) > 0 {
			values = append(values, value.Hash{{Key: value.Text(keys[len(keys)-1]), Value: d.Value}})
		} else {
			values = append(values, d.Value)
		}
	}
	return values
}

// addition is what a level has to add to a merged value to change it. Without a knockout nothing can be taken away.
func (c keyChange) addition() (any, bool) {
	keys := keysOf(c.Path)
	if c.lookup.Merge == "hash" {
		member, exists := value.At(c.Apply(c.old), keys[:min(len(keys), 1)])
		return value.Set(nil, keys[:min(len(keys), 1)], member), exists && len(keys) > 0
	}
	if len(keys) == len(c.Path) {
		return value.Set(nil, keys, c.Value), c.Op == Set || c.Op == Insert
	}
	var elements []any
	if c.Op != Delete {
		elements = append(elements, c.Value)
	}
	if gone, _ := value.At(c.old, c.Path); c.Op != Insert {
		if c.lookup.Knockout == "" || !value.IsScalar(gone) {
			return nil, false
		}
		elements = append(elements, c.lookup.Knockout+value.Text(gone))
	}
	return value.Set(nil, keys, elements), len(c.Path) == len(keys)+1
}

func laidOver(existing, added any) any {
	switch added := added.(type) {
	case value.Hash:
		hash, _ := existing.(value.Hash)
		hash = append(value.Hash{}, hash...)
		for _, entry := range added {
			inner, _ := hash.Get(entry.Key)
			hash = hash.With(entry.Key, laidOver(inner, entry.Value))
		}
		return hash
	case []any:
		items, _ := existing.([]any)
		return append(append([]any{}, items...), value.Minus(added, items)...)
	}
	return added
}

// newKey writes a key that Puppet asked for and did not find. old is what it used instead.
func (p *Proposer) newKey(o *catalog.Origin, old any, d Delta) []Option {
	if len(o.Hits) > 0 && o.Value != nil {
		return p.change(o, d.Apply(old), d)
	}
	c := rooted(o, old, d)
	from, to := hiera.Escape(c.old), hiera.Escape(c.Apply(c.old))
	// The server's own value may lie above any level here. Hiera's undef leaves a class its default.
	if d.isWhole() && d.Value == nil || holdsSecret(c.key, to) || p.catalog.StoodInFor(catalog.ForKey, o.Name) {
		return nil
	}
	var options []Option
	for i, level := range o.Levels {
		// A new key is at home beside the others of its class, and at a narrow level sooner than a wide one.
		detours := min(i, farLevel)
		if namespace := c.key[:strings.LastIndex(c.key, "::")+1]; namespace == "" || !strings.Contains(string(p.tree.Read(level.File)), namespace) {
			detours += farLevel
		}
		added := detoured(detours, atLeast(Argument, p.setKey(level, c.key, from, to, c.title())))
		if level.Module != "" {
			added = atLeast(Words, added)
		}
		options = append(options, added...)
	}
	return meaning(each(options, func(o *Option) { o.Override = true }), o, d.Apply(old))
}
