package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Ini_subsetting", rankEntry, iniSubsettingModel) }

func iniSubsettingModel(b *builder, r *Resource) *lang.Stmt {
	if r.Text("path") == "" {
		return b.opaque("its provider chooses the file")
	}
	whole := iniEntry(r.Text("section"), r.Text("setting"))
	prefix := r.Text("subsetting") + r.Text("subsetting_key_val_separator")
	separator := cmp.Or(r.Text("subsetting_separator"), " ")
	key := whole.key + " " + r.Text("subsetting")
	parts := b.formatOf("subsetting "+key, func(text string) map[string]string {
		for part := range strings.SplitSeq(strings.Trim(parseINI(text)[whole.key], `"'`), separator) {
			if rest, ok := strings.CutPrefix(part, prefix); ok {
				return map[string]string{key: rest}
			}
		}
		return nil
	})
	line := ""
	if !absent(r) {
		line = iniLine(r, prefix+r.Text("value"))
	}
	part := &entry{entryKey: entryKey{parts, key}, label: r.Text("subsetting") + " in " + whole.label, header: whole.header, whole: whole.key}
	return b.keepEntryIn(r.Text("path"), part, line)
}
