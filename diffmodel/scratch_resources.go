package diffmodel

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/value"
)

// scratchPathOf is the path that a modelled resource acts on, or "".
func scratchPathOf(r *catalog.Resource) string {
	if r.Type == "Tidy" {
		return path.Clean(r.Name)
	}
	return conffile.PathOf(r)
}

// placed is a resource with the names of its path, and of the path that it copies, before and after the hot-fix.
type placed struct {
	*catalog.Resource
	names, sources []string
}

// surroundings finds the resources of one catalog that have to do with a changed path.
type surroundings struct {
	// in indexes catalog, and base the unpatched one.
	catalog  *catalog.Catalog
	in, base *index
	states   []Links
	all      []placed
	// unmodelled have their targets for names.
	unmodelled []placed
}

func (t *Target) newSurroundings(cat *catalog.Catalog, in *index, states ...Links) surroundings {
	s := surroundings{catalog: cat, in: in, base: t.base, states: states}
	for _, r := range cat.Resources {
		if name := scratchPathOf(r); r.Native && name != "" && t.baseline.Providers.CanHold(name) {
			s.all = append(s.all, placed{Resource: r, names: s.namesOf(name), sources: s.namesOf(localSourceOf(r))})
		}
		if names := s.targetsOf(r); names != nil {
			s.unmodelled = append(s.unmodelled, placed{Resource: r, names: names})
		}
	}
	return s
}

// targetsOf lists the paths that a resource names or looks for, if only its provider knows what it does there.
func (s surroundings) targetsOf(r *catalog.Resource) (names []string) {
	_, isAsked := stepFor(r, s.in, map[string]catalog.Path{r.Text("target"): {}})
	if !isAsked || !r.Native || r.Type == "Exec" || r.Flag("noop", false) {
		return nil
	}
	paths := append(namedPaths(r), s.in.asked.looked[r.Ref()]...)
	if slices.Contains(modelledTypes, r.Type) {
		paths = pathsIn(r.Text("target"))
	}
	for _, name := range paths {
		names = append(names, s.namesOf(name)...)
	}
	return names
}

func (s surroundings) namesOf(name string) []string {
	if name == "" {
		return nil
	}
	names := []string{name}
	for _, links := range s.states {
		names = append(names, links.locate(name), links.resolve(name))
	}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !path.IsAbs(name) })
}

// restructures reports whether a change bears on all that lies below its path.
func (c Change) restructures() bool {
	return c.Kind == Rename || c.Before == nil || c.Before.Type != c.After.Type || c.Before.Target != c.After.Target
}

func (c Change) involvesLink() bool {
	return c.After.Type == Link || c.Before != nil && c.Before.Type == Link
}

func (c Change) allNames() []string {
	names := slices.Concat([]string{c.Name, c.From, c.place, c.oldPlace}, c.Aliases, c.oldAliases)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// near lists the resources that manage or copy one of some paths, or a directory above it. With below, also what lies inside.
func (s surroundings) near(paths []string, below bool) (found []*catalog.Resource) {
	meets := func(name string) bool {
		return slices.ContainsFunc(paths, func(given string) bool { return within(given, name) || below && within(name, given) })
	}
	for _, r := range s.all {
		if slices.ContainsFunc(r.names, meets) || slices.ContainsFunc(r.sources, meets) {
			found = append(found, r.Resource)
		}
	}
	return found
}

func (s surroundings) of(c Change) []*catalog.Resource {
	found := s.near(c.allNames(), c.restructures())
	if c.restructures() && c.involvesLink() {
		found = append(found, s.through(c.place)...)
	}
	for _, name := range c.allNames() {
		if c.restructures() && c.involvesLink() {
			found = append(found, s.behind(name)...)
		}
		found = slices.Concat(found, s.in.askedEditors(name), s.in.asked.failing[name])
		// No provider is asked about a file that the patch has Puppet write whole, and yet its editors stay.
		for _, editor := range s.base.askedEditors(name) {
			if r := s.catalog.Resource(editor.Ref()); r != nil {
				found = append(found, r)
			}
		}
	}
	return found
}

// through lists the resources whose directory is reached by way of a link, though they may name neither it nor where it ends.
func (s surroundings) through(link string) (found []*catalog.Resource) {
	for _, r := range s.all {
		dir := path.Dir(scratchPathOf(r.Resource))
		if slices.ContainsFunc(s.states, func(links Links) bool { return links.Hops(dir)[link] != "" }) {
			found = append(found, r.Resource)
		}
	}
	return found
}

// behind lists the unmodelled resources that act behind a link. That is no change of its own, so no provider was asked about it.
func (s surroundings) behind(link string) (found []*catalog.Resource) {
	ends := s.namesOf(link)
	liesBehind := func(named string) bool {
		return named != link && slices.ContainsFunc(ends, func(end string) bool { return within(named, end) })
	}
	for _, r := range s.unmodelled {
		if slices.ContainsFunc(r.names, liesBehind) {
			found = append(found, r.Resource)
		}
	}
	return found
}

// isPlain reports whether a change concerns one path and the resources that name it. The models are enough for that.
func (s surroundings) isPlain(c Change) bool {
	existed := c.Before != nil && !c.Before.Absent
	onlyRemovesFile := existed && c.Before.Type == File && c.After.Absent && len(c.Links) == 0
	if c.Kind == Rename || existed && c.restructures() && !onlyRemovesFile {
		return false
	}
	around := s.of(c)
	return !mixesWriters(around) && !slices.ContainsFunc(around, func(r *catalog.Resource) bool {
		name := scratchPathOf(r)
		replacesLink := r.WritesFile() && c.Links[c.Links.locate(name)] != "" && c.Links[c.Links.locate(name)] != r.LinkTarget()
		return follows(r) || localSourceOf(r) != "" || replacesLink ||
			mayRecurse(r) && (r.Param("source") != nil || c.Kind != File) ||
			c.restructures() && !r.WritesFile() ||
			c.restructures() && !slices.Contains(c.allNames(), name) && slices.ContainsFunc(c.allNames(), func(dir string) bool {
				return within(name, dir)
			})
	})
}

// mixesWriters reports whether resources of several types write a text. They may undo each other in every run.
func mixesWriters(resources []*catalog.Resource) bool {
	types := map[string]bool{}
	for _, r := range resources {
		if r.Type != "Tidy" && (!r.WritesFile() || conffile.ActionOf(r) == conffile.Writes && r.Ensured() == "file") {
			types[r.Type] = true
		}
	}
	return len(types) > 1
}

// toRun lists the resources around some changes, and those that make what these read, in the order of a run.
func (s surroundings) toRun(changes []Change) []*catalog.Resource {
	chosen := map[*catalog.Resource]bool{}
	var read []string
	for _, c := range changes {
		read = append(read, s.namesOf(c.place)...)
		for _, r := range s.of(c) {
			chosen[r] = true
			read = slices.Concat(read, s.namesOf(scratchPathOf(r)), s.namesOf(localSourceOf(r)))
		}
	}
	for _, r := range s.near(slices.Compact(slices.Sorted(slices.Values(read))), false) {
		chosen[r] = true
	}
	return slices.DeleteFunc(s.catalog.RunOrder(), func(r *catalog.Resource) bool { return !chosen[r] })
}

// scratchParams are those of a file that a scratch machine can honour. It has one account, and none of the server's programs.
var scratchParams = strings.Fields(`path ensure content source target mode force replace links recurse recurselimit ignore purge noop
	source_permissions`)

// forScratch returns a resource as a scratch machine can apply it.
func forScratch(r *catalog.Resource) *catalog.Resource {
	if !r.WritesFile() {
		return r
	}
	file := &catalog.Resource{Type: "File", Title: r.Name, Name: r.Name, Native: true, Content: r.Content}
	file.Params = slices.DeleteFunc(slices.Clone(r.Params), func(e value.Entry) bool { return !slices.Contains(scratchParams, e.Key) })
	if r.Type == "Concat_file" {
		file.Params = file.Params.With("ensure", r.Ensured())
	}
	switch c := r.Content; {
	case c == nil || c.Tree != nil || localSourceOf(r) != "":
	case r.Ensured() == "directory" || c.Unknown == catalog.DirectorySource || c.Unknown != "" && r.Flag("recurse", false):
		file.Params = file.Params.Without("source").With("ensure", cmp.Or(r.Text("ensure"), "directory"))
		file.Content = nil
	case c.Unknown != "":
		file.Content = &catalog.Content{Bytes: standInFile(c.Digest).Bytes}
	}
	return file
}
