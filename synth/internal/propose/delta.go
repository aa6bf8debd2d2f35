package propose

import (
	"slices"

	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// Op is what a Delta does.
type Op int

// The operations.
const (
	Set Op = iota
	Insert
	Delete
	// Rename gives a member of a hash the key Value.
	Rename
)

// Delta is one change inside a value.
type Delta struct {
	Op Op
	// Path leads to the member that changes, comes or goes. A new element of a list gets that index.
	Path  value.Path
	Value any
	// At is the place of a new key among the old ones.
	At int
	// name is the nearest variable or parameter on the way, and owner the resource that has that parameter. Titles use them.
	name, owner string
}

func setTo(v any, name string) Delta { return Delta{Op: Set, Value: v, name: name} }

func (d Delta) label() string {
	if d.owner == "" {
		return d.name
	}
	return d.name + " of " + d.owner
}

func (d Delta) isWhole() bool { return len(d.Path) == 0 }

// holder leads to the collection that has the member, and last is the member's key or index there.
func (d Delta) holder() value.Path { return d.Path[:len(d.Path)-1] }

func (d Delta) last() any { return d.Path[len(d.Path)-1] }

// Apply returns old with the change made.
func (d Delta) Apply(old any) any {
	switch d.Op {
	case Set:
		return value.Set(old, d.Path, d.Value)
	case Delete:
		return value.Delete(old, d.Path)
	default:
	}
	collection, _ := value.At(old, d.holder())
	if index, isIndex := d.last().(int); isIndex {
		items, _ := collection.([]any)
		return value.Set(old, d.holder(), slices.Insert(slices.Clone(items), index, d.Value))
	}
	hash, _ := collection.(value.Hash)
	hash = slices.Clone(hash)
	if d.Op == Rename {
		hash[indexOfKey(hash, d.last())].Key = value.Text(d.Value)
	} else {
		hash = slices.Insert(hash, d.At, value.Entry{Key: value.Text(d.last()), Value: d.Value})
	}
	return value.Set(old, d.holder(), hash)
}

func indexOfKey(hash value.Hash, key any) int {
	return slices.IndexFunc(hash, func(e value.Entry) bool { return e.Key == key })
}

// Deltas lists the changes that turn old into changed. Each applies to old by itself.
func Deltas(old, changed any) []Delta {
	var deltas []Delta
	inside := func(step, was, is any) {
		for _, d := range Deltas(was, is) {
			d.Path = value.Path{step}.With(d.Path...)
			deltas = append(deltas, d)
		}
	}
	var olds, news, steps, newSteps []any
	for step, member := range value.Members(old) {
		steps = append(steps, step)
		olds = append(olds, member)
	}
	for step, member := range value.Members(changed) {
		newSteps = append(newSteps, step)
		news = append(news, member)
	}
	origins, comparable := originsOf(old, changed)
	switch {
	case value.Equal(old, changed):
		return nil
	case !comparable:
		return []Delta{{Op: Set, Value: changed}}
	}
	at := 0
	for j, i := range origins {
		if i != splice.Fresh {
			inside(steps[i], olds[i], news[j])
			at = i + 1
		} else if _, isIndex := newSteps[j].(int); isIndex {
			deltas = append(deltas, Delta{Op: Insert, Path: value.Path{at}, Value: news[j]})
		} else {
			deltas = append(deltas, Delta{Op: Insert, Path: value.Path{newSteps[j]}, Value: news[j], At: at})
		}
	}
	for i, step := range steps {
		if !slices.Contains(origins, i) {
			deltas = append(deltas, Delta{Op: Delete, Path: value.Path{step}})
		}
	}
	return deltas
}

// originsOf gives each member of changed its index in old. It is false unless they are collections of one kind and order.
func originsOf(old, changed any) (origins []int, ok bool) {
	switch old := old.(type) {
	case []any:
		if items, isList := changed.([]any); isList {
			origins, ok = splice.Match(old, items), true
		}
	case value.Hash:
		if hash, isHash := changed.(value.Hash); isHash {
			origins, ok = splice.MatchKeys(old, hash), true
		}
	}
	return origins, ok && !splice.Reorders(origins)
}

// under is the same change to outer, which has the changed value at path. What outer lacks there is added.
func (d Delta) under(outer any, path value.Path) (Delta, bool) {
	if _, exists := value.At(outer, path); exists {
		d.Path = path.With(d.Path...)
		return d, true
	}
	if !d.isWhole() {
		return d, false
	}
	return d.grafted(outer, path, d.Value)
}

// grafted puts a value at a path of which outer has only the beginning.
func (d Delta) grafted(outer any, path value.Path, v any) (Delta, bool) {
	for ; len(path) > 0; path = path[:len(path)-1] {
		key, isKey := path[len(path)-1].(string)
		holder, exists := value.At(outer, path[:len(path)-1])
		hash, isHash := holder.(value.Hash)
		if !isKey || exists && !isHash {
			break
		}
		if exists {
			return Delta{Op: Insert, Path: path, Value: v, At: len(hash), name: d.name, owner: d.owner}, indexOfKey(hash, key) < 0
		}
		v = value.Hash{{Key: key, Value: v}}
	}
	return d, false
}

// inside is the same change to what lies at the first steps of its path.
func (d Delta) inside(steps int) Delta {
	d.Path = d.Path[steps:]
	return d
}

// carried is the same change to another value, which has the member too: a part of a merge, or the list before it was sorted.
func (d Delta) carried(from, to any) (Delta, bool) {
	var path value.Path
	for i, step := range d.Path {
		if d.Op == Insert && i == len(d.Path)-1 {
			return d.carriedInsert(from, to, path)
		}
		own, exists := counterpart(from, to, step)
		if !exists {
			return d, false
		}
		path = append(path, own)
		from, _ = value.At(from, value.Path{step})
		to, _ = value.At(to, value.Path{own})
	}
	d.Path = path
	return d, true
}

// counterpart finds in to the member that from has at step.
func counterpart(from, to, step any) (any, bool) {
	index, isIndex := step.(int)
	if !isIndex {
		_, exists := value.At(to, value.Path{step})
		return step, exists
	}
	olds, _ := from.([]any)
	items, _ := to.([]any)
	if index < len(items) && value.Equal(items[index], olds[index]) {
		return index, true
	}
	if at := value.Index(items, olds[index]); at >= 0 {
		return at, true
	}
	// An element that interpolates something, or that gets defaults on its way, is known by its place.
	return index, len(items) == len(olds) && value.Index(olds, items[index]) < 0
}

// carriedInsert puts the new member after the nearest one before it that both have, or else before the nearest after it.
func (d Delta) carriedInsert(from, to any, path value.Path) (Delta, bool) {
	var steps []any
	for step := range value.Members(from) {
		steps = append(steps, step)
	}
	hash, isHash := to.(value.Hash)
	_, isList := to.([]any)
	at, isIndex := d.last().(int)
	if !isIndex {
		at = d.At
	}
	if isIndex && !isList || !isIndex && (!isHash || indexOfKey(hash, d.last()) >= 0) {
		return d, false
	}
	indexIn := func(step any) int {
		own, exists := counterpart(from, to, step)
		if index, isIndex := own.(int); exists && isIndex {
			return index
		}
		return indexOfKey(hash, own)
	}
	d.At = value.Len(to)
	for _, step := range slices.Backward(steps[at:]) {
		if i := indexIn(step); i >= 0 {
			d.At = i
		}
	}
	for _, step := range steps[:at] {
		if i := indexIn(step); i >= 0 {
			d.At = i + 1
		}
	}
	if isIndex {
		d.Path = path.With(d.At)
	} else {
		d.Path = path.With(d.last())
	}
	return d, true
}

// holdsSecret reports whether making the change would put a secret into a patch.
func (d Delta) holdsSecret(name string) bool {
	for _, step := range d.Path {
		if key, isKey := step.(string); isKey {
			name = key
		}
	}
	return holdsSecret(name, d.Value)
}
