package model

import (
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

// formatOf returns a format that depends on a resource's parameters, the same one for each name.
func (b *builder) formatOf(name string, parse func(string) map[string]string) *format {
	if b.formats[name] == nil {
		b.formats[name] = &format{name: name, parse: parse}
	}
	return b.formats[name]
}

// records is a format with one entry per line. key picks its name from its fields, or "" to skip the line.
func records(name string, key func(fields []string) string) *format {
	return &format{name: name, parse: func(text string) map[string]string {
		found := map[string]string{}
		for line := range strings.Lines(text) {
			fields := strings.Fields(line)
			if comment := slices.IndexFunc(fields, func(field string) bool { return field[0] == '#' }); comment >= 0 {
				fields = fields[:comment]
			}
			if len(fields) > 1 && key(fields) != "" {
				found[key(fields)] = strings.Join(fields, " ")
			}
		}
		return found
	}}
}

// privately marks a format whose provider sets no mode, so that a new file keeps that of the temporary one.
func (f *format) privately() *format {
	f.private = true
	return f
}

func recordEntry(f *format, key string) *entry {
	return &entry{entryKey: entryKey{f, key}, label: "the " + f.name + " " + key}
}

// recordLine joins fields, or is empty for a resource that removes its entry.
func recordLine(r *Resource, fields ...string) string {
	if absent(r) {
		return ""
	}
	return strings.Join(fields, " ")
}

// purgeEntries removes from a file the entries that no resource of the type declares.
func (b *builder) purgeEntries(resourceType, file string, f *format) *lang.Stmt {
	const key = "undeclared"
	undeclared := b.formatOf(key+" "+f.name, func(text string) map[string]string {
		for name := range f.parse(text) {
			if b.byName[[2]string{resourceType, name}] == nil {
				return map[string]string{key: ""}
			}
		}
		return nil
	})
	return b.keepEntryIn(file, &entry{entryKey: entryKey{undeclared, key}, label: "an undeclared " + f.name}, "")
}
