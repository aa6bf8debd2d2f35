package diffmodel

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// useCatalogNames gives each change the name under which the catalog governs it, and keeps its other names as Aliases.
func useCatalogNames(assessments []Assessment, in *index) {
	links := linksAfter(assessments, in)
	back := links.Backlinks()
	renamed := map[string]string{}
	lasting := Links{}
	for _, a := range assessments {
		maps.Copy(lasting, a.Change.Links)
	}
	for _, a := range assessments {
		delete(lasting, a.Change.directName())
	}
	for i := range assessments {
		c := &assessments[i].Change
		recorded := c.String()
		switch {
		case c.isPath():
			c.place = c.directName()
			if c.From != "" {
				c.oldPlace = lasting.locate(c.From)
			}
			c.takeName(back.withAliases(c.Name, c.Aliases), func(name string) int { return in.claim(*c, name, links) })
			// Without this, the change would be taken for one that did away with the catalog's link.
			if leadsOn(*c, c.Name, links) {
				c.Links = maps.Collect(maps.All(c.Links))
				maps.Copy(c.Links, links.Hops(c.Name))
			}
			for _, alias := range c.Aliases {
				renamed[alias] = c.Name
			}
		case c.Kind == Service:
			c.takeName(append([]string{c.Name}, c.Aliases...), in.serviceClaim)
		}
		if c.From != "" {
			vacated := Change{Kind: c.Kind, Before: c.Before, After: &State{Absent: true}}
			vacated.takeName(back.withAliases(c.From, nil), func(name string) int { return in.claim(vacated, name, links) })
			c.From = vacated.Name
			c.oldAliases = vacated.Aliases
		}
		c.recordedAs = recorded
	}
	for i := range assessments {
		c := &assessments[i].Change
		c.In = cmp.Or(renamed[c.In], c.In)
	}
}

// directName is the recorded name of a path that leads through none of its links.
func (c Change) directName() string {
	for _, name := range append([]string{c.Name}, c.Aliases...) {
		if !slices.ContainsFunc(slices.Collect(maps.Keys(c.Links)), func(link string) bool { return within(name, link) }) {
			return name
		}
	}
	return c.Name
}

// withAliases lists all names of a path, the given one first.
func (b Backlinks) withAliases(name string, known []string) []string {
	names := append([]string{name}, known...)
	for _, given := range slices.Clone(names) {
		aliases, _ := b.Aliases(given)
		for _, alias := range aliases {
			if !slices.Contains(names, alias) {
				names = append(names, alias)
			}
		}
	}
	return names
}

// takeName chooses the first of the names with the strongest claim.
func (c *Change) takeName(names []string, claim func(string) int) {
	c.Name = slices.MaxFunc(names, func(a, b string) int { return claim(a) - claim(b) })
	c.Aliases = slices.DeleteFunc(names, func(name string) bool { return name == c.Name })
}

// How strongly a catalog lays claim to one name of a thing.
const (
	unclaimed = iota
	claimedFromAbove
	claimedThroughLink
	claimedByName
)

func (in *index) serviceClaim(name string) int {
	if in.named[[2]string{"Service", name}] == nil {
		return unclaimed
	}
	return claimedByName
}

func (in *index) claim(c Change, name string, links Links) int {
	r := in.reaching(c, name, links)
	onlyEdited := r != nil && !r.WritesFile() && r.Type != "Tidy"
	switch {
	case r == nil:
		return unclaimed
	case leadsOn(c, name, links) && onlyEdited && c.alters("permissions"):
		return unclaimed // A new file resource under this name would replace the link.
	case leadsOn(c, name, links):
		return claimedThroughLink
	case r == in.files[name] || onlyEdited:
		return claimedByName
	}
	return claimedFromAbove
}

// leadsOn reports whether a name of a changed path is not that path, but a link to it.
func leadsOn(c Change, name string, links Links) bool { return c.After.Type != Link && links.has(name) }

func follows(r *catalog.Resource) bool { return r != nil && r.Text("links") == "follow" }

// reaching returns a resource that acts on a changed path under one of its names, or nil.
func (in *index) reaching(c Change, name string, links Links) *catalog.Resource {
	own, throughLink := in.files[name], leadsOn(c, name, links)
	if own != nil && (!throughLink || follows(own) && own.Ensured() != "link") {
		return own
	}
	if editors := in.editors[name]; len(editors) > 0 && (c.alters("content") || c.After.Absent) {
		return editors[0]
	}
	tidy := in.tidying(name, c.After.Type == Directory)
	recursive, _ := in.recursion(name)
	above := cmp.Or(recursive, tidy)
	if own != nil || above == nil {
		return nil
	}
	// Puppet does not recurse through a link, unless it is told to.
	for dir := path.Dir(name); len(dir) > 1 && within(dir, above.Name); dir = path.Dir(dir) {
		throughLink = throughLink || links.has(dir)
	}
	if throughLink && !follows(above) {
		return nil
	}
	return above
}

// underOtherNames finds the resources that act on a changed thing under a name that the models do not compare.
func (t *Target) underOtherNames(c Change, in *index) []Gap {
	var gaps []Gap
	for _, alias := range c.Aliases {
		var r *catalog.Resource
		switch {
		case c.isPath():
			r = in.reaching(c, alias, t.links)
		case c.Kind == Service && (c.alters("running") || c.alters("enabled")):
			r = in.named[[2]string{"Service", alias}]
		case c.Kind == Package:
			r = in.virtualPackage(c, alias)
		}
		if r != nil && (!c.isPath() || r != in.reaching(c, c.Name, t.links)) {
			gaps = append(gaps, unknownGap("name", reason.GovernedUnderOtherName.With(r.Ref(), alias).At(r.Location)))
		}
	}
	return gaps
}
