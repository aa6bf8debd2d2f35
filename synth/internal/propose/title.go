package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/value"
)

// Title says in one line what some options do, and where.
func Title(options ...Option) string {
	const mostNamed = 2
	var does, files []string
	var hardCoded string
	for _, o := range options {
		does = union(does, o.Does)
		hardCoded = cmp.Or(hardCoded, o.HardCodes)
		for _, op := range o.Ops {
			files = union(files, []string{op.File})
		}
	}
	for i := 1; i < len(does); i++ {
		does[i] = strings.ToLower(does[i][:1]) + does[i][1:]
	}
	what, where := strings.Join(does, " and "), strings.Join(files, " and ")
	if len(does) > mostNamed {
		what = fmt.Sprintf("%s, with %d more edits,", does[0], len(does)-1)
	}
	if len(files) > mostNamed {
		where = fmt.Sprintf("%s and %d more files", files[0], len(files)-1)
	}
	if hardCoded != "" {
		where += ", hard-coding a value from " + hardCoded
	}
	return what + " in " + where
}

func union(a, b []string) []string {
	a = slices.Clone(a)
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(a, item)
		}
	}
	return a
}

// brief is a value as a title shows it.
func brief(v any) string {
	const longest = 40
	text := []rune(secret.Mask(strings.Join(strings.Fields(value.Text(v)), " ")))
	switch {
	case v == nil:
		return "undef"
	case len(text) == 0:
		return "''"
	case len(text) > longest:
		return string(text[:longest-3]) + "..."
	}
	return string(text)
}

// difference says in a few words how a value changes.
func difference(name string, old, changed any) string {
	switch changed := changed.(type) {
	case []any:
		was, _ := old.([]any)
		added, removed := value.Minus(changed, was), value.Minus(was, changed)
		switch {
		case old == nil:
		case len(added)+len(removed) == 0:
			return "Reorder " + name
		case len(removed) == 0:
			return fmt.Sprintf("Add %s to %s", brief(strings.Join(value.Texts(added), ", ")), name)
		case len(added) == 0:
			return fmt.Sprintf("Remove %s from %s", brief(strings.Join(value.Texts(removed), ", ")), name)
		case len(added) == 1 && len(removed) == 1 && !value.IsScalar(added[0]):
			return difference(fmt.Sprintf("%s.%d", name, value.Index(changed, added[0])), removed[0], added[0])
		case len(added) == 1 && len(removed) == 1:
			return fmt.Sprintf("Replace %s by %s in %s", brief(removed[0]), brief(added[0]), name)
		}
	case value.Hash:
		was, _ := old.(value.Hash)
		if keys := changedKeys(was, changed); len(keys) == 1 {
			inner, kept := changed.Get(keys[0])
			before, existed := was.Get(keys[0])
			if entry, nested := inner.(value.Hash); nested && !existed && len(entry) != 1 {
				return fmt.Sprintf("Add %s to %s", brief(keys[0]), name)
			} else if kept {
				return difference(strings.TrimPrefix(name+"."+keys[0], "."), before, inner)
			}
			return fmt.Sprintf("Remove %s from %s", keys[0], name)
		}
		return "Change " + name
	}
	return fmt.Sprintf("Set %s to %s", name, brief(changed))
}

// describeEdit is a title for a change to literal text.
func describeEdit(old, changed string) string {
	removed, added := diff.Changed(old, changed)
	switch {
	case len(removed) == 0 && len(added) == 1:
		return fmt.Sprintf("Add the line %q", brief(added[0]))
	case len(removed) == 0:
		return fmt.Sprintf("Add %d lines", len(added))
	case len(added) == 0 && len(removed) == 1:
		return fmt.Sprintf("Remove %q", brief(removed[0]))
	case len(added) == 1:
		return fmt.Sprintf("Write %q", brief(added[0]))
	}
	return fmt.Sprintf("Change %d lines", max(len(added), len(removed)))
}
