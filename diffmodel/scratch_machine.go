package diffmodel

import (
	"maps"
	"path"
	"slices"

	"repair/internal/catalog"
	"repair/internal/diff"
)

// machine is as much of a server as a scratch run needs, by paths that lead through no link.
type machine map[string]catalog.Path

var plainDirectory = catalog.Path{Kind: string(Directory), Mode: 0o755}

func (m machine) links() Links {
	links := Links{}
	for name, entry := range m {
		if entry.Kind == string(Link) {
			links[name] = string(entry.Bytes)
		}
	}
	return links
}

// set puts an entry at a path, with the directories above it. The zero entry removes the path.
func (m machine) set(name string, entry catalog.Path) {
	if m[name].Kind == string(Directory) && entry.Kind != string(Directory) {
		maps.DeleteFunc(m, func(other string, _ catalog.Path) bool { return within(other, name) })
	}
	if entry.Kind == "" {
		delete(m, name)
		return
	}
	m[name] = entry
	for dir := path.Dir(name); len(dir) > 1 && m[dir].Kind != string(Directory); dir = path.Dir(dir) {
		m[dir] = plainDirectory
	}
}

// with returns a copy that has these entries too.
func (m machine) with(entries map[string]catalog.Path) machine {
	changed := machine{}
	maps.Copy(changed, m)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		changed.set(name, entries[name])
	}
	return changed
}

// differences lists the paths at which two machines differ.
func (m machine) differences(other machine) []string {
	both := maps.Clone(m)
	maps.Copy(both, other)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(name string) bool { return samePath(m[name], other[name]) })
}

// samePath passes over the numbers in comments, since some providers write the time into one.
func samePath(a, b catalog.Path) bool {
	return a.Kind == b.Kind && (a.Kind == string(Link) || a.Mode == b.Mode) && sameBytes(a, b)
}

func sameBytes(a, b catalog.Path) bool {
	sameLine := func(one, other string) bool {
		return one == other || isRemark(one) && numbers.ReplaceAllString(one, "0") == numbers.ReplaceAllString(other, "0")
	}
	return slices.EqualFunc(diff.Lines(string(a.Bytes)), diff.Lines(string(b.Bytes)), sameLine)
}

// standInFile is a file whose content is not known. Equal digests give equal files.
func standInFile(digest string) catalog.Path {
	return catalog.Path{Kind: string(File), Mode: 0o644, Bytes: []byte("unknown " + digest + "\n")}
}

func entryOf(s *State) catalog.Path {
	entry := stateOn(s)
	if entry.Kind == string(File) && s.Withheld != "" {
		entry.Bytes = standInFile(s.Digest).Bytes
	}
	return entry
}

// recordedStates are the changed paths before and after the hot-fix, with the links that lead to them.
func recordedStates(changes []Change) (before, after machine) {
	before, after = machine{}, machine{}
	for _, c := range changes {
		for link, end := range c.Links {
			before[link] = catalog.Path{Kind: string(Link), Bytes: []byte(end)}
		}
	}
	for _, c := range changes {
		if c.Kind == Rename {
			before[c.place] = catalog.Path{}
			after[c.oldPlace] = catalog.Path{}
		}
	}
	for _, c := range changes {
		before[c.placeBefore()] = entryOf(c.Before)
		after[c.place] = entryOf(c.After)
	}
	return before, after
}

// withSurroundings adds what the recording does not show, and what a server must have had for its runs to succeed:
// the directories of the resources, the files that they edit or copy, and whatever the links lead to.
func withSurroundings(before, after machine, resources []*catalog.Resource) machine {
	m := machine{}.with(before)
	assume := func(name string, entry catalog.Path) {
		for above := name; len(above) > 1; above = path.Dir(above) {
			recorded, isRecorded := before[above]
			if isRecorded && recorded.Kind != string(Directory) || m[above].Kind != "" && m[above].Kind != string(Directory) {
				return
			}
		}
		if len(name) > 1 && m[name].Kind == "" {
			m.set(name, entry)
		}
	}
	for name := range after {
		assume(path.Dir(name), plainDirectory)
	}
	states := []Links{m.links(), m.with(after).links()}
	for _, links := range states {
		for _, r := range resources {
			if at := links.locate(r.Name); r.Ensured() == "link" && links[at] == "" && before[at].Kind == "" {
				links[at] = r.LinkTarget()
			}
		}
		for _, r := range resources {
			names := []string{scratchPathOf(r)}
			if names[0] == "" {
				names = namedPaths(r)
			}
			for _, name := range names {
				assume(links.resolve(path.Dir(name)), plainDirectory)
			}
		}
	}
	for _, links := range states {
		for _, r := range resources {
			assume(neededBy(r, links, m))
		}
		for _, link := range slices.Sorted(maps.Keys(links)) {
			assume(links.resolve(link), standInFile(""))
		}
	}
	return m
}

// neededBy returns the path that a resource reads and does not make, if there is one, and what may stand for it.
func neededBy(r *catalog.Resource, links Links, m machine) (string, catalog.Path) {
	source := localSourceOf(r)
	switch copied := m[links.locate(r.Name)]; {
	case r.Type == "Tidy":
		return links.resolve(scratchPathOf(r)), plainDirectory
	case scratchPathOf(r) == "":
		return "", catalog.Path{}
	case !r.WritesFile():
		return links.resolve(scratchPathOf(r)), catalog.Path{Kind: string(File), Mode: 0o644}
	case source == "":
		return "", catalog.Path{}
	case r.Param("recurse") != nil || r.Ensured() == "directory":
		return links.resolve(source), plainDirectory
	case copied.Kind == string(File):
		return links.resolve(source), copied
	}
	return links.resolve(source), standInFile("")
}
