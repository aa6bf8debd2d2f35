package value

import (
	"iter"
	"slices"
)

// Path leads into a value by hash keys (string) and array indexes (int).
type Path []any

// Walk yields v and every value inside it, outer ones first.
func Walk(v any) iter.Seq2[Path, any] {
	return func(yield func(Path, any) bool) { walk(nil, v, yield) }
}

func walk(path Path, v any, yield func(Path, any) bool) bool {
	if !yield(path, v) {
		return false
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			if !walk(append(slices.Clip(path), i), item, yield) {
				return false
			}
		}
	case Hash:
		for _, entry := range v {
			if !walk(append(slices.Clip(path), entry.Key), entry.Value, yield) {
				return false
			}
		}
	}
	return true
}

// At returns what lies at the path.
func At(v any, path Path) (any, bool) {
	for _, step := range path {
		found := false
		switch container := v.(type) {
		case Hash:
			if key, ok := step.(string); ok {
				v, found = container.Get(key)
			}
		case []any:
			if i, ok := step.(int); ok && i >= 0 && i < len(container) {
				v = container[i]
				found = true
			}
		}
		if !found {
			return nil, false
		}
	}
	return v, true
}

// Set returns a copy of v with item at the path. It makes the hashes that the path needs; an index must exist.
func Set(v any, path Path, item any) any {
	if len(path) == 0 {
		return item
	}
	if i, ok := path[0].(int); ok {
		items := slices.Clone(v.([]any))
		items[i] = Set(items[i], path[1:], item)
		return items
	}
	hash, _ := v.(Hash)
	inner, _ := hash.Get(path[0].(string))
	return hash.With(path[0].(string), Set(inner, path[1:], item))
}

// InsertKey adds a key of whole to part, before the next key that both have.
func InsertKey(part, whole Hash, key string) Hash {
	at := slices.IndexFunc(whole, func(e Entry) bool { return e.Key == key })
	for _, next := range whole[at+1:] {
		if i := slices.IndexFunc(part, func(e Entry) bool { return e.Key == next.Key }); i >= 0 {
			return slices.Insert(slices.Clone(part), i, whole[at])
		}
	}
	return part.With(key, whole[at].Value)
}

// IsScalar reports whether v is neither an array nor a hash.
func IsScalar(v any) bool {
	switch v.(type) {
	case []any, Hash:
		return false
	}
	return true
}

// Index finds an equal element of an array, or returns -1.
func Index(items []any, v any) int {
	return slices.IndexFunc(items, func(item any) bool { return Equal(item, v) })
}

// Minus returns the elements of a that b lacks.
func Minus(a, b []any) []any {
	return slices.DeleteFunc(slices.Clone(a), func(item any) bool { return Index(b, item) >= 0 })
}

// Delete returns a copy of v without what lies at the path, which must exist.
func Delete(v any, path Path) any {
	outer, last := path[:len(path)-1], path[len(path)-1]
	holder, _ := At(v, outer)
	if index, isIndex := last.(int); isIndex {
		return Set(v, outer, slices.Delete(slices.Clone(holder.([]any)), index, index+1))
	}
	return Set(v, outer, holder.(Hash).Without(last.(string)))
}

// With returns a longer copy of the path.
func (p Path) With(steps ...any) Path { return slices.Concat(p, steps) }

// Members yields the index or key of each value that lies directly in v, with that value.
func Members(v any) iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		switch v := v.(type) {
		case []any:
			for i := 0; i < len(v) && yield(i, v[i]); i++ {
				continue
			}
		case Hash:
			for i := 0; i < len(v) && yield(v[i].Key, v[i].Value); i++ {
				continue
			}
		}
	}
}

// Len counts the members of an array or a hash.
func Len(v any) int {
	items, _ := v.([]any)
	entries, _ := v.(Hash)
	return len(items) + len(entries)
}
