package propose

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// nestedKey edits a value that a site's own back end found below the top of its file.
func (p *Proposer) nestedKey(o *catalog.Origin, d Delta) []Option {
	var files []string
	for _, file := range o.Hits {
		if _, atTop := p.written(file, strings.Split(o.Name, ".")[0]); atTop {
			return nil
		}
		files = append(files, file)
	}
	return p.throughInputs(&catalog.Origin{Name: o.Name, Value: o.Value, Files: files}, d)
}

// nestedOverrides sets such a key at each level above its own: nested alike where the same back end reads it, and else plainly.
func (p *Proposer) nestedOverrides(o *catalog.Origin, d Delta) (options []Option) {
	changed := d.Apply(o.Value)
	hit := slices.IndexFunc(o.Levels, func(level *catalog.Level) bool { return level.File == o.Hits[0] })
	if hit < 0 || merges(o) || holdsSecret(o.Name, changed) {
		return nil
	}
	path := pathOfKey(p.dataIn(string(p.tree.Read(o.Hits[0]))), o.Name)
	for i, level := range o.Levels[:hit] {
		detours := 1 + min(i, farLevel)
		if level.Backend != o.Levels[hit].Backend || path == nil {
			options = append(options, detoured(detours, p.override(keyChange{o, o.Name, o.Value, d}, level))...)
			continue
		}
		nested := changed
		for _, key := range slices.Backward(path[1:]) {
			nested = value.Hash{{Key: key, Value: nested}}
		}
		existing, _ := p.written(level.File, path[0])
		set := detoured(detours, p.setKey(level, path[0], existing, overlaid(existing, nested), difference(o.Name, o.Value, changed)))
		options = append(options, each(set, func(o *Option) { o.Override = true })...)
	}
	return options
}

// pathOfKey finds the nested keys that spell the end of a Hiera key.
func pathOfKey(data any, key string) []string {
	for path := range value.Walk(data) {
		if keys := value.Texts([]any(path)); len(keys) > 0 && strings.HasSuffix("::"+key, "::"+strings.Join(keys, "::")) {
			return keys
		}
	}
	return nil
}

// overlaid merges hashes at any depth. Any other value takes the place of the old.
func overlaid(old, added any) any {
	merged, wasHash := old.(value.Hash)
	entries, isHash := added.(value.Hash)
	if !wasHash || !isHash {
		return added
	}
	for _, entry := range entries {
		inner, _ := merged.Get(entry.Key)
		merged = merged.With(entry.Key, overlaid(inner, entry.Value))
	}
	return merged
}
