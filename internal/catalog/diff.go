package catalog

import (
	"slices"

	"repair/internal/value"
)

// Difference is a native resource that two catalogs disagree on. Old is nil if it was added, and New if it was dropped.
type Difference struct {
	Ref      string
	Old, New *Resource
	// Params names what differs in a resource that both have. Text from a source or from fragments counts as "content".
	Params []string
}

// Diff lists the differences in the order of b, then the resources that only a has.
func Diff(a, b *Catalog) []Difference {
	before := map[string]*Resource{}
	for _, r := range a.Resources {
		before[r.Ref()] = r
	}
	var differences []Difference
	for _, r := range b.Resources {
		old := before[r.Ref()]
		delete(before, r.Ref())
		if !r.Native {
			continue
		}
		if old == nil {
			differences = append(differences, Difference{Ref: r.Ref(), New: r})
		} else if params := changedParams(old, r); len(params) > 0 {
			differences = append(differences, Difference{Ref: r.Ref(), Old: old, New: r, Params: params})
		}
	}
	for _, r := range a.Resources {
		if r.Native && before[r.Ref()] != nil {
			differences = append(differences, Difference{Ref: r.Ref(), Old: r})
		}
	}
	return differences
}

func changedParams(a, b *Resource) []string {
	var names []string
	for _, entry := range slices.Concat(a.Params, b.Params) {
		if !value.Equal(a.Param(entry.Key), b.Param(entry.Key)) {
			names = append(names, entry.Key)
		}
	}
	if a.Content != nil && b.Content != nil && a.Content.Digest != b.Content.Digest {
		names = append(names, "content")
	}
	slices.Sort(names)
	return slices.Compact(names)
}
