package classify

import (
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/trace/internal/snapshot"
)

// Managed is what a catalog governs. Paths have the links among their directories resolved.
type Managed struct {
	// Paths has the resources that name each path, and Spelling the catalog's name for it where that differs.
	Paths    map[string][]*catalog.Resource
	Spelling map[string]string
	// Trees are the directories whose whole contents are managed or purged.
	Trees map[string]bool
	// names holds "Package[nginx]" and the like, by the resource's name.
	names map[string]*catalog.Resource
}

// Manages reads a catalog, which may be nil.
func Manages(cat *catalog.Catalog) Managed {
	m := Managed{
		Paths: map[string][]*catalog.Resource{}, Spelling: map[string]string{}, Trees: map[string]bool{}, names: map[string]*catalog.Resource{},
	}
	if cat == nil {
		return m
	}
	for _, r := range cat.Resources {
		if !r.Native {
			continue
		}
		m.names[r.Type+"["+strings.TrimSuffix(r.Name, ".service")+"]"] = r
		for _, path := range pathsOf(r) {
			resolved := snapshot.Resolve(path)
			m.Paths[resolved] = append(m.Paths[resolved], r)
			if resolved != path {
				m.Spelling[resolved] = path
			}
			if r.Type == "File" && (r.Flag("recurse", false) || r.Text("recurse") == "remote") {
				m.Trees[resolved] = true
			}
		}
	}
	return m
}

func pathsOf(r *catalog.Resource) []string {
	var paths []string
	switch r.Type {
	case "File", "Concat_file":
		paths = []string{r.Name}
	case "Exec":
		paths = r.Texts("creates")
	case "Augeas":
		paths = []string{r.Text("incl"), strings.TrimPrefix(r.Text("context"), "/files")}
	case "Service", "Package", "Tidy":
	default:
		paths = []string{r.Text("path"), r.Text("target")}
	}
	paths = slices.DeleteFunc(paths, func(path string) bool { return !filepath.IsAbs(path) || strings.Contains(path, "\x00") })
	for i := range paths {
		paths[i] = filepath.Clean(paths[i])
	}
	return paths
}

func (m Managed) has(kind, name string) bool { return m.names[kind+"["+name+"]"] != nil }

// file returns the resource that manages a path as a whole, or nil.
func (m Managed) file(path string) *catalog.Resource {
	for _, r := range m.Paths[path] {
		if r.Type == "File" || r.Type == "Concat_file" {
			return r
		}
	}
	return nil
}

func (m Managed) inTree(path string) bool {
	return slices.ContainsFunc(Ancestors(path), func(dir string) bool { return m.Trees[dir] })
}

// covers reports whether a resource names the path, or manages a tree that holds it.
func (m Managed) covers(path string) bool { return m.Paths[path] != nil || m.inTree(path) }
