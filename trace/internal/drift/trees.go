package drift

import (
	"path/filepath"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
)

// copiedTree compares the files that a directory gets from its sources. Only a static catalog lists those.
func (f *finder) copiedTree(dir *catalog.Resource) {
	sources, _ := dig(f.static, "recursive_metadata", dir.Title).(value.Hash)
	if len(sources) == 0 {
		f.skip(dir, reason.CaptureCopiedTree)
		return
	}
	inherited := dir.Params.Without("source").Without("recurse").Without("purge").Without("path")
	copied := map[string]bool{}
	for _, source := range sources {
		listed, _ := source.Value.([]any)
		for _, metadata := range listed {
			name := value.Text(dig(metadata, "relative_path"))
			path := filepath.Join(dir.Name, name)
			// Of several sources the first wins, and a resource of its own wins over all.
			if name == "." || !filepath.IsLocal(name) || copied[path] || f.hasOwnResource(path, dir.Name) {
				continue
			}
			copied[path] = true
			child := &catalog.Resource{Type: "File", Title: path, Name: path, Params: inherited.With("ensure", dig(metadata, "type"))}
			switch child.Text("ensure") {
			case "link":
				child.Params = child.Params.With("target", dig(metadata, "destination"))
			case "file":
				child.Content = &catalog.Content{Unknown: catalog.MissingSource}
				f.checksums[path] = value.Text(dig(metadata, "checksum", "value"))
			}
			f.file(child)
		}
	}
	if dir.Flag("recurse", false) && dir.Flag("purge", false) {
		f.findPurged(dir, copied)
	}
}

// hasOwnResource reports whether the catalog declares a path, or a directory between it and top.
func (f *finder) hasOwnResource(path, top string) bool {
	for ; len(path) > len(top); path = filepath.Dir(path) {
		if f.catalog.Resource("File["+path+"]") != nil || f.catalog.Resource("Concat_file["+path+"]") != nil {
			return true
		}
	}
	return false
}
