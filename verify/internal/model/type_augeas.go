package model

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Augeas", rankEntry, augeasModel) }

// augeasFormat has one entry per path of the tree. Only the lens could tell what a text holds there.
var augeasFormat = &format{name: "node", unreadable: true, parse: func(text string) map[string]string {
	if key, set, ok := strings.Cut(text, "\x00"); ok {
		return map[string]string{key: set}
	}
	return nil
}}

func augeasModel(b *builder, r *Resource) *lang.Stmt {
	edit := b.augeas()[r]
	var files []string
	isInFiles := true
	for _, c := range edit.changes {
		file := b.augeasFile(r, c)
		files = append(files, file)
		isInFiles = isInFiles && strings.HasPrefix(c.text, "/files/") && !strings.Contains(c.text, "$") && !strings.ContainsAny(file, "*[")
		// This brings in the packages that ship it.
		b.at(file)
	}
	unclear, entries := edit.unclear, edit.changes
	if edit.goal != nil {
		entries = []treeChange{*edit.goal}
		files = append(files, b.augeasFile(r, *edit.goal))
	}
	if !isInFiles || edit.goal != nil && len(slices.Compact(slices.Clone(files))) > 1 {
		unclear = cmp.Or(unclear, "it may act on several files")
	}
	if unclear != "" {
		r.Confined = isInFiles
		return b.opaque(unclear, files...)
	}
	b.assume("An Augeas lens reads back what was set, and takes new nodes of one depth in any order.")
	var steps []*lang.Stmt
	for i, c := range entries {
		steps = append(steps, b.keepNode(files[i], c))
	}
	return lang.Do(steps...)
}

func (b *builder) keepNode(file string, c treeChange) *lang.Stmt {
	key := strings.TrimPrefix(c.path.String(), file)
	if c.verb == "touch" {
		key += " as such"
	}
	if c.verb == "rm" {
		return b.keepEntryIn(file, recordEntry(augeasFormat, key), "")
	}
	return b.keepEntryIn(file, recordEntry(augeasFormat, key), key+"\x00"+c.value)
}

// augeasFile is the part of a tree path that names the file: the first that is no directory known here.
func (b *builder) augeasFile(r *Resource, c treeChange) string {
	if incl := r.Text("incl"); incl != "" {
		return path.Clean(incl)
	}
	context := strings.TrimSuffix(strings.TrimPrefix(r.Text("context"), "/files"), "/")
	file, found := "", ""
	for segment := range strings.SplitSeq(strings.TrimPrefix(c.text, "/files/"), "/") {
		file += "/" + segment
		switch {
		case b.isKnownDirectory(file) || strings.HasSuffix(file, ".d"):
		case b.layout.managed[file] || b.layout.base["files"][file] || strings.Contains(segment, ".") || file == context:
			return file
		case found == "" && !isWithin(context, file):
			found = file
		}
	}
	return cmp.Or(found, file)
}
