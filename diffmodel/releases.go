package diffmodel

import (
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
)

// successorOf finds the new directory that took the place of a removed one which Puppet manages: a link was moved from the one
// to the other, as from one release to the next. It returns "" if there is none.
func (t *Target) successorOf(removed Change) string {
	if !removed.After.Absent || t.base.files[removed.Name] == nil {
		return ""
	}
	leadsInto := func(link Change, state *State, dir string) bool {
		target := state.Target
		if !path.IsAbs(target) {
			target = path.Join(path.Dir(link.Name), target)
		}
		return state.Type == Link && within(path.Clean(target), dir)
	}
	for _, a := range t.assessments {
		if link := a.Change; link.Before != nil && a.Label != LeftOut && leadsInto(link, link.Before, removed.Name) {
			for _, b := range t.assessments {
				made := b.Change
				isNew := made.After.Type == Directory && made.Before != nil && made.Before.Absent && b.Label != LeftOut
				if isNew && path.Dir(made.Name) == path.Dir(removed.Name) && leadsInto(link, link.After, made.Name) {
					return made.Name
				}
			}
		}
	}
	return ""
}

// replacedAround returns the directory with a successor that a removed path is, or lies in, or "".
func (t *Target) replacedAround(c Change) string {
	for dir := c.Name; c.isPath() && c.After.Absent && len(dir) > 1; dir = path.Dir(dir) {
		if t.successors[dir] != "" {
			return dir
		}
	}
	return ""
}

// staysBehind reports whether a catalog leaves such a path on other nodes, where it can hold data.
func (t *Target) staysBehind(c Change, in *index) bool {
	return t.replacedAround(c) != "" && in.files[c.Name] == nil
}

// replacedGaps asks that the resource of such a path move on to the successor, unless it removes the path.
func (t *Target) replacedGaps(c Change, in *index) []Gap {
	r, dir := in.files[c.Name], t.replacedAround(c)
	moved := t.successors[dir] + strings.TrimPrefix(c.Name, dir)
	switch {
	case r == nil:
		return nil
	case r.Ensured() == "absent" || t.paths[moved] == nil:
		return t.pathGaps(c.Name, c.Before, c.After, in)
	}
	return []Gap{{Type: "File", Name: c.Name, Resource: r, Attribute: "path", Want: moved, Reverts: true}}
}

// followsRelease reports whether a resource without a model, such as one that unpacks an archive, goes along from a directory to
// its successor. What it does there is for its provider to show.
func (e effectCheck) followsRelease(d catalog.Difference) bool {
	acts := func(r *catalog.Resource, dir string) bool {
		return r != nil && r.Type != "Exec" && !slices.Contains(modelledTypes, r.Type) &&
			slices.ContainsFunc(namedPaths(r), func(name string) bool { return within(name, dir) })
	}
	for old, successor := range e.successors {
		for _, other := range e.differences {
			for _, pair := range [][2]*catalog.Resource{{d.Old, other.New}, {other.Old, d.New}} {
				if acts(pair[0], old) && acts(pair[1], successor) && pair[0].Location == pair[1].Location {
					return true
				}
			}
		}
	}
	return false
}
