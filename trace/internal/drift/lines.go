package drift

import (
	"maps"
	"path/filepath"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// editLines lets a resource that manages part of a file change that file's expected text.
func (f *finder) editLines(r *catalog.Resource) {
	path := filepath.Clean(r.Text("path"))
	text, seen := f.edited[path]
	if !seen {
		state := read(path)
		if state == nil || state.Type != diffmodel.File || state.Withheld != "" || !filepath.IsAbs(path) {
			f.skip(r, reason.CaptureUnreadable)
			return
		}
		text = string(state.Content)
	}
	edited, known := conffile.Edit(r, text)
	switch {
	case !known || isOpaque(r.Text("line")) || isOpaque(r.Text("value")):
		f.skip(r, reason.CaptureEditNeedsRuby)
	case edited != text:
		f.edited[path] = edited
	}
}

func (f *finder) listEdited() {
	for _, path := range slices.Sorted(maps.Keys(f.edited)) {
		actual := read(path)
		if actual == nil {
			continue
		}
		expected := *actual
		expected.Content = []byte(f.edited[path])
		// A file resource may have found its mode or owner changed, and a path has one change.
		if at := slices.IndexFunc(f.Changes, func(c diffmodel.Change) bool {
			return c.Kind == diffmodel.File && c.Name == path && c.Before.Digest == c.After.Digest
		}); at >= 0 {
			listed := f.Changes[at].Before
			expected.Mode = listed.Mode
			expected.Owner = listed.Owner
			expected.Group = listed.Group
			f.Changes = slices.Delete(f.Changes, at, at+1)
		}
		f.addPath(path, &expected, actual)
	}
}
