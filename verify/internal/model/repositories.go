package model

import (
	"path"
	"slices"

	"repair/verify/internal/lang"
)

// packageIndex is what the models have taught about apt's lists of packages.
type packageIndex struct {
	// updates are the commands that fetch them.
	updates []*Resource
	// awaited are the sources that some package needs in them, and does not wait for.
	awaited []string
}

func updateIndex(c *call) action {
	words := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return slices.Contains([]string{"-q", "-qq", "-y"}, arg) })
	isApt := c.name != "yum" && c.name != "dnf"
	if isApt && !slices.Equal(words, []string{"update"}) ||
		!isApt && !slices.Equal(words, []string{"makecache"}) && (len(words) != 2 || words[0] != "clean") {
		c.refuse("only the update of the package index by " + c.name + " is modelled")
		return action{}
	}
	c.assume("An update of the package index succeeds. A package that the distribution has is the same with and without it.")
	if !slices.Contains(c.index.updates, c.current) {
		c.index.updates = append(c.index.updates, c.current)
		c.dirty = true
	}
	var steps []*lang.Stmt
	for _, source := range c.index.awaited {
		steps = append(steps, lang.Set(c.indexed(source), lang.Flag(c.exists(c.at(source)))))
	}
	return action{steps: []step{{effect: lang.Do(steps...)}}}
}

// indexed is whether apt has fetched the lists of a source. It is taken to have those of all that a run begins with.
func (b *builder) indexed(source string) *lang.Expr {
	return b.runCell("is in the package index", source, lang.Flag(b.exists(b.at(source))))
}

// repositories lists the resources that add a source of packages.
func (b *builder) repositories() []*Resource {
	return slices.DeleteFunc(slices.Clone(b.writers), func(r *Resource) bool {
		dir := path.Dir(r.Writes)
		return absent(r) || dir != "/etc/apt/sources.list.d" && dir != "/etc/yum.repos.d" && r.Writes != "/etc/apt/sources.list"
	})
}

// needRepository fails where a package that the distribution lacks comes before any of the catalog's sources can offer it.
func (b *builder) needRepository(r *Resource, system string) *lang.Stmt {
	if !slices.Contains(b.Lacked, system) || r.Param("source") != nil {
		return nil
	}
	sources := b.repositories()
	if earlier := slices.DeleteFunc(slices.Clone(sources), func(s *Resource) bool { return !b.before(s, r) }); len(earlier) > 0 {
		sources = earlier
	}
	// A system's own list is there already, whatever the catalog writes into it.
	sources = slices.DeleteFunc(sources, func(s *Resource) bool { return s.Writes == "/etc/apt/sources.list" })
	offered := lang.Truth(len(sources) == 0)
	for _, source := range sources {
		isBetween := func(update *Resource) bool { return b.before(source, update) && b.before(update, r) }
		switch {
		case b.RedHat:
			offered = lang.Or(offered, b.exists(b.at(source.Writes)))
		case slices.ContainsFunc(b.index.updates, isBetween):
			return nil
		default:
			if !slices.Contains(b.index.awaited, source.Writes) {
				b.index.awaited = append(b.index.awaited, source.Writes)
				b.dirty = true
			}
			offered = lang.Or(offered, lang.Has(b.indexed(source.Writes)))
		}
	}
	return lang.Need(offered, "the package "+system, "is not in the package index yet")
}
