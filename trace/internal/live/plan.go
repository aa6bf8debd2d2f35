// Package live finds the changes to state that is in no file, and runs the validate_cmd of changed files.
package live

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/trace/internal/classify"
)

// notRead are the types that the recorder observes itself, and those that hold no state.
var notRead = strings.Fields(`File Package Service User Group Cron Host Mount Ssh_authorized_key Concat_file Concat_fragment
	Exec Notify Schedule Filebucket Tidy Anchor`)

// Titles lists, by type, the resources of a catalog that their providers have to read. A type that is only purged has no titles.
func Titles(cat *catalog.Catalog) map[string][]string {
	titles := map[string][]string{}
	if cat == nil {
		return titles
	}
	for _, r := range cat.Resources {
		switch {
		case !r.Native || slices.Contains(notRead, r.Type) || namesFile(r):
		case r.Type != "Resources":
			titles[r.Type] = append(titles[r.Type], r.Title)
		case r.Name != "":
			purged := catalog.Capitalise(r.Name)
			if titles[purged] == nil && !slices.Contains(notRead, purged) {
				titles[purged] = []string{}
			}
		}
	}
	return titles
}

// namesFile reports whether a resource keeps its state at a path, which the snapshots then cover.
func namesFile(r *catalog.Resource) bool {
	path := conffile.PathOf(r)
	if _, err := os.Lstat(r.Name); path == "" && err == nil {
		path = r.Name
	}
	return filepath.IsAbs(path) && !classify.WithinAny(path, "/proc", "/sys", "/dev")
}
