// Package generate draws hostile text, values and changes for property tests and for the seeds of fuzz targets.
package generate

import (
	"flag"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/value"
)

var scale = flag.Int("splice.scale", 1, "multiplies the number of cases of the property tests")

// Examples draws cases from fixed seeds. They are drawn ahead so that Puppet can evaluate them all at once.
func Examples[T any](count int, draw func(*rapid.T) T) []T {
	generator := rapid.Custom(draw)
	examples := make([]T, count**scale)
	for seed := range examples {
		examples[seed] = generator.Example(seed)
	}
	return examples
}

// Seed gives a fuzz target texts that are chained from fragments. A plain `go test` runs each.
func Seed(f *testing.F, count, maxFragments int, fragments ...string) {
	for _, text := range Examples(count, func(t *rapid.T) string { return Chain(t, maxFragments, fragments...) }) {
		f.Add(text)
	}
}

// Below draws a number under n, each as likely as another.
func Below(t *rapid.T, n int) int {
	return int(rapid.Uint64().Draw(t, "bits")*0x9e3779b97f4a7c15>>33+uint64(rapid.Byte().Draw(t, "salt"))) % n
}

// Pick draws one of the choices.
func Pick[T any](t *rapid.T, choices ...T) T { return choices[Below(t, len(choices))] }

// Chain joins at most so many of the fragments.
func Chain(t *rapid.T, maxFragments int, fragments ...string) string {
	var text strings.Builder
	for range Below(t, maxFragments+1) {
		text.WriteString(Pick(t, fragments...))
	}
	return text.String()
}

var hostile = []string{
	"a", "word", "n", "u", "u{41}", "0041", " ", " ", "  ", "\t", "\n", "\n", "\n", "\r", "\r\n", `\`, `\`, `\\`, `'`, `"`, "$", "$a",
	"${a}", "{", "}",
	"::", "END", "| END\n", "#", " #", "/*", "<", "%", ">", "<%", "%>", "%%>", "-", "%{a}", ": ", ":", ",", "[", "]", "- ", "---", "&a",
	"*a", "!", "?", "|",
	"é", "😀", "\x1b", "\u0085", "\u00a0", "\u2028", "\ufeff", "@(END)", "0", "7", ".", "e3", "_", "no", "~", "<<", "0x", "2024-01-02", "oﬀ",
}

// Text draws text that is full of what Puppet, YAML and templates give a meaning.
func Text(t *rapid.T) string {
	if Below(t, 8) == 0 {
		return Chain(t, 24, "line\n", "two words ", "\n", " ", "$x ", `\`, "END", "# ", "\t")
	}
	return Chain(t, 5, hostile...)
}

// Value draws a value that is nested at most so deep.
func Value(t *rapid.T, depth int) any {
	switch kind := Below(t, 7); {
	case kind < 3:
		return Text(t)
	case kind == 3 || depth == 0:
		return Pick[any](t, nil, true, false, int64(0), int64(-7), int64(1)<<62, 1.5, -1e21, 2.0, "plain")
	case kind < 6:
		list := []any{}
		for range Below(t, 4) {
			list = append(list, Value(t, depth-1))
		}
		return list
	}
	hash := value.Hash{}
	for range Below(t, 4) {
		hash = hash.With(Text(t), Value(t, depth-1))
	}
	return hash
}

// Change draws a value that is mostly like v.
func Change(t *rapid.T, v any) any {
	if Below(t, 8) == 0 {
		return Value(t, 2)
	}
	switch v := v.(type) {
	case string:
		letters := []rune(v)
		from := Below(t, len(letters)+1)
		return string(letters[:from]) + Text(t) + string(letters[min(len(letters), from+Below(t, 4)):])
	case []any:
		return shake(t, v, func() any { return Value(t, 1) }, func(old any) any { return Change(t, old) })
	case value.Hash:
		changed := value.Hash{}
		for _, entry := range shake(t, v,
			func() value.Entry { return value.Entry{Key: Pick(t, "new", "a", Text(t)), Value: Value(t, 1)} },
			func(old value.Entry) value.Entry { return value.Entry{Key: old.Key, Value: Change(t, old.Value)} }) {
			changed = changed.With(entry.Key, entry.Value)
		}
		return changed
	}
	return Value(t, 1)
}

func shake[T any](t *rapid.T, old []T, fresh func() T, change func(T) T) []T {
	items := append([]T{}, old...)
	for range 1 + Below(t, 3) {
		kind := Below(t, 5)
		if kind == 0 || len(items) == 0 {
			items = slices.Insert(items, Below(t, len(items)+1), fresh())
			continue
		}
		i := Below(t, len(items))
		switch item := items[i]; kind {
		case 1:
			items = slices.Delete(items, i, i+1)
		case 2:
			items = slices.Delete(items, i, i+1)
			items = slices.Insert(items, Below(t, len(items)+1), item)
		default:
			items[i] = change(item)
		}
	}
	return items
}

// Cut draws a range of whole characters in text.
func Cut(t *rapid.T, text string) (from, to int) {
	letters := []rune(text)
	first := Pick(t, 0, len(letters), Below(t, len(letters)+1), Below(t, len(letters)+1))
	last := min(len(letters), first+Pick(t, 0, 1, 2, 99))
	return len(string(letters[:first])), len(string(letters[:last]))
}
