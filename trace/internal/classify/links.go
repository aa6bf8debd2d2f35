package classify

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"repair/diffmodel"
	"repair/trace/internal/host"
	"repair/trace/internal/snapshot"
)

// findLinks reads the links in the snapshot, those on the way to a path that a command or the catalog names, and those that they lead to.
func (a *analysis) findLinks() diffmodel.Links {
	// A dead file server would hang the reading, and the kernel's own links lead to nothing that lasts.
	avoided := []string{"/proc", "/sys", "/dev"}
	for point, mount := range host.ReadMounts() {
		if mount.Remote() {
			avoided = append(avoided, point)
		}
	}
	links := diffmodel.Links{}
	targetOf := func(path string) string {
		if _, read := links[path]; !read && !WithinAny(path, avoided...) {
			links[path], _ = os.Readlink(path) // It fails for all but a link.
		}
		return links[path]
	}
	starts := slices.Collect(maps.Values(a.managed.Spelling))
	for _, line := range a.Lines {
		starts = append(starts, line.Paths...)
	}
	for path, e := range a.Tree.Below("/") {
		if e.Kind == snapshot.Link {
			starts = append(starts, path)
		}
	}
	for _, path := range starts {
		diffmodel.Resolve(path, targetOf)
	}
	maps.DeleteFunc(links, func(_, target string) bool { return target == "" })
	return links
}

// linkIndex finds the links that lead to a path.
type linkIndex struct {
	all  diffmodel.Links
	back diffmodel.Backlinks
	// through has, for each link, the others that are followed by way of it.
	through map[string][]string
}

func indexLinks(all diffmodel.Links) linkIndex {
	index := linkIndex{all: all, back: all.Backlinks(), through: map[string][]string{}}
	for link := range all {
		for hop := range all.Hops(link) {
			index.through[hop] = append(index.through[hop], link)
		}
	}
	return index
}

// noteAliases gives a change the other names of its path, and the links that lead to that or to its old path.
func (index linkIndex) noteAliases(change *diffmodel.Change, path, old string) {
	aliases, toPath := index.back.Aliases(path)
	if change.Name != path {
		aliases = append([]string{path}, slices.DeleteFunc(aliases, func(alias string) bool { return alias == change.Name })...)
	}
	change.Aliases = aliases
	_, toOld := index.back.Aliases(old)
	links := diffmodel.Links{}
	leading := slices.Concat(slices.Collect(maps.Keys(toPath)), slices.Collect(maps.Keys(toOld)))
	for _, link := range slices.Concat(leading, index.through[path], index.aboveEnd(path)) {
		if link != path {
			maps.Copy(links, index.all.Hops(link))
		}
	}
	delete(links, path)
	if len(links) > 0 {
		change.Links = links
	}
}

// aboveEnd lists the links to a directory above the place where a link ends. The code may know that place by way of them.
func (index linkIndex) aboveEnd(link string) (links []string) {
	if index.all[link] == "" {
		return nil
	}
	end := diffmodel.Resolve(link, func(name string) string { return index.all[name] })
	for dir := filepath.Dir(end); len(dir) > 1; dir = filepath.Dir(dir) {
		links = append(links, index.back[dir]...)
	}
	return links
}
