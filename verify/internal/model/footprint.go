package model

import (
	"strings"

	"repair/verify/internal/lang"
)

// Footprint is what a real provider did with one resource on a scratch machine.
type Footprint struct {
	// Files are those that it edits. NeedsFiles is set where it fails without them.
	Files      []string
	NeedsFiles bool
	// Restless is set where it acted again when it was applied a second time.
	Restless bool
}

// HasModel is whether a type has one.
func HasModel(resourceType string) bool {
	_, has := registry[resourceType]
	return has
}

// asSeen takes a resource for one entry in each of its files.
func (b *builder) asSeen(r *Resource, footprint Footprint) *lang.Stmt {
	kind := strings.ToLower(r.Type)
	b.assume("A resource of type " + kind + " keeps an entry of its own in the files that its provider was seen to edit, and does no more.")
	f := b.formatOf(kind, augeasFormat.parse)
	f.unreadable = true
	var steps []*lang.Stmt
	for _, file := range footprint.Files {
		if footprint.NeedsFiles {
			steps = append(steps, b.through(b.at(file), b.needFile))
		}
		steps = append(steps, b.keepEntryIn(file, recordEntry(f, r.Title), recordLine(r, r.Title+"\x00"+r.Ref())))
	}
	if footprint.Restless {
		steps = append(steps, lang.Changed)
	}
	return lang.Do(steps...)
}
