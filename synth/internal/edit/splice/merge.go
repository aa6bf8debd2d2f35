package splice

import (
	"slices"
	"strings"

	"repair/internal/diff"

	"repair/internal/source"
	"repair/internal/value"
)

// Absent is the base of a Merge where there was no value.
type Absent struct{}

// Merge makes both changes, base to a and base to b, in one value: hashes by key, lists by element,
// text by word. Where both insert at one place, a goes first. Changes that contradict each other give source.ErrOverlap.
func Merge(base, a, b any) (any, error) {
	switch {
	case value.Equal(a, b), value.Equal(base, b):
		return a, nil
	case value.Equal(base, a):
		return b, nil
	}
	if x, y, ok := both[value.Hash](a, b); ok {
		hash, _ := base.(value.Hash)
		return mergeHashes(hash, x, y)
	}
	if x, y, ok := both[[]any](a, b); ok {
		list, _ := base.([]any)
		return mergeLists(list, x, y)
	}
	if x, y, ok := both[string](a, b); ok {
		if text, wasText := base.(string); wasText {
			return mergeTexts(text, x, y)
		}
	}
	return nil, source.ErrOverlap
}

func both[T any](a, b any) (x, y T, ok bool) {
	x, first := a.(T)
	y, second := b.(T)
	return x, y, first && second
}

func mergeHashes(base, a, b value.Hash) (any, error) {
	if reordered(base, b) && !reordered(base, a) {
		a, b = b, a
	}
	inBase, inA, inB := base.Map(), a.Map(), b.Map()
	get := func(hash map[string]any, key string) any {
		if v, ok := hash[key]; ok {
			return v
		}
		return Absent{}
	}
	order, at := slices.Clone(a), 0
	for _, entry := range b {
		if at < len(order) && order[at].Key == entry.Key {
			at++
			continue
		}
		if i := slices.IndexFunc(order, func(e value.Entry) bool { return e.Key == entry.Key }); i >= 0 {
			at = i + 1
			continue
		}
		for at < len(order) && get(inBase, order[at].Key) == (Absent{}) {
			at++
		}
		order = slices.Insert(order, at, entry)
		at++
	}
	merged := value.Hash{}
	for _, entry := range order {
		v, err := Merge(get(inBase, entry.Key), get(inA, entry.Key), get(inB, entry.Key))
		if err != nil {
			return nil, err
		}
		if v != (Absent{}) {
			merged = append(merged, value.Entry{Key: entry.Key, Value: v})
		}
	}
	return merged, nil
}

func reordered(base, changed value.Hash) bool { return Reorders(MatchKeys(base, changed)) }

// Reorders reports whether the origins put old elements in another order.
func Reorders(origins []int) bool {
	return !slices.IsSorted(slices.DeleteFunc(slices.Clone(origins), func(i int) bool { return i == Fresh }))
}

// listChange is a change of a list, by the index of the old element.
type listChange struct {
	became   []any   // Absent where the element left its place
	inserted [][]any // before the element; the last are appended
	moved    []bool
}

func changeOf(base, changed []any) listChange {
	change := listChange{slices.Repeat([]any{Absent{}}, len(base)), make([][]any, len(base)+1), make([]bool, len(base))}
	origins, moved := match(base, changed)
	at := 0
	for j, i := range origins {
		if i != Fresh && !moved[j] {
			change.became[i] = changed[j]
			at = i + 1
			continue
		}
		change.inserted[at] = append(change.inserted[at], changed[j])
		if moved[j] {
			change.moved[i] = true
		}
	}
	return change
}

func mergeLists(base, a, b []any) ([]any, error) {
	x, y := changeOf(base, a), changeOf(base, b)
	merged := []any{}
	for i := range len(base) + 1 {
		merged = append(merged, x.inserted[i]...)
		shared := diff.Origins(fingerprints(x.inserted[i]), fingerprints(y.inserted[i]))
		for k, v := range y.inserted[i] {
			if shared[k] == Fresh {
				merged = append(merged, v)
			}
		}
		if i == len(base) {
			break
		}
		v, err := Merge(base[i], x.became[i], y.became[i])
		movedAndRemoved := x.moved[i] && y.became[i] == (Absent{}) || y.moved[i] && x.became[i] == (Absent{})
		if err != nil || movedAndRemoved {
			return nil, source.ErrOverlap
		}
		if v != (Absent{}) {
			merged = append(merged, v)
		}
	}
	return merged, nil
}

func mergeTexts(base, a, b string) (any, error) {
	merged, ok := diff.Merge(diff.Tokens(base), diff.Tokens(b), diff.Tokens(a))
	if !ok || joinsLines(base, a, b) || joinsLines(base, b, a) {
		return nil, source.ErrOverlap
	}
	return strings.Join(merged, ""), nil
}

// joinsLines is whether one change drops the final newline, and the other adds a line that would then continue the last.
func joinsLines(base, dropping, adding string) bool {
	if !strings.HasSuffix(base, "\n") || strings.HasSuffix(dropping, "\n") {
		return false
	}
	tokens := diff.Tokens(base)
	return slices.ContainsFunc(diff.Between(tokens, diff.Tokens(adding)), func(r diff.Replacement) bool { return r.From >= len(tokens)-1 })
}
