package diffmodel

import (
	"slices"

	"repair/internal/catalog"
	"repair/internal/diff"
)

// WithoutVolatile drops the differences that two compiles of the same code show too.
// In a file's text only the lines that differ each time are dropped, so that a time stamp hides no real change.
func WithoutVolatile(differences, volatile []catalog.Difference) []catalog.Difference {
	var kept []catalog.Difference
	for _, d := range differences {
		i := slices.IndexFunc(volatile, func(v catalog.Difference) bool { return v.Ref == d.Ref })
		switch {
		case d.Old == nil:
			// A title that differs each time shows as one resource dropped and another added, from the same line.
			if slices.ContainsFunc(volatile, func(v catalog.Difference) bool {
				return v.Old == nil && v.New.Type == d.New.Type && v.New.File == d.New.File && v.New.Container == d.New.Container
			}) && !hasMore(differences, volatile, d.New.Type) {
				continue
			}
		case i >= 0 && volatile[i].New == nil:
			continue
		case i >= 0 && d.New != nil:
			d.Params = slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool {
				return slices.Contains(volatile[i].Params, name) && (name != "content" || onlyVolatileLines(d.Old, d.New, volatile[i].New))
			})
			if len(d.Params) == 0 {
				continue
			}
		}
		kept = append(kept, d)
	}
	return kept
}

// hasMore is whether a patch adds more resources of a type than any compile does.
func hasMore(differences, volatile []catalog.Difference, kind string) bool {
	added := func(all []catalog.Difference) (n int) {
		for _, d := range all {
			if d.Old == nil && d.New.Type == kind {
				n++
			}
		}
		return n
	}
	return added(differences) > added(volatile)
}

func onlyVolatileLines(base, patched, repeat *catalog.Resource) bool {
	if base.Content == nil || patched.Content == nil || repeat.Content == nil {
		return false
	}
	volatile := map[int]bool{}
	for _, line := range diff.Align(string(base.Content.Bytes), string(repeat.Content.Bytes)) {
		volatile[line.Old] = line.Op == diff.Removed
	}
	grown := 0
	for _, line := range diff.Align(string(base.Content.Bytes), string(patched.Content.Bytes)) {
		switch {
		case line.Op == diff.Added:
			grown++
		case line.Op == diff.Removed && !volatile[line.Old]:
			return false
		case line.Op == diff.Removed:
			grown--
		}
	}
	return grown == 0
}

// volatile reports whether a parameter differs on every compile, or with no parameter, whether the resource comes and goes.
func (t *Target) volatile(ref, param string) bool {
	return slices.ContainsFunc(t.baseline.Volatile, func(d catalog.Difference) bool {
		return d.Ref == ref && (len(d.Params) == 0 || slices.Contains(d.Params, param))
	})
}
