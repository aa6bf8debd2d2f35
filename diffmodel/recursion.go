package diffmodel

import (
	"slices"
	"strings"

	"repair/internal/catalog"
)

// inheritedParams are what a recursive directory gives to the paths below it.
var inheritedParams = []string{"owner", "group", "mode"}

// spillsBelow reports whether a recursive directory gets an owner, group or mode that the hot-fix did not give to its contents.
// A recording need not show all of those, so it also has to show one that changed alike.
func (t *Target) spillsBelow(d catalog.Difference) bool {
	r := d.New
	params := slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool { return !slices.Contains(inheritedParams, name) })
	if r == nil || r.Type != "File" || !mayRecurse(r) || r.Ensured() == "absent" || len(params) == 0 {
		return false
	}
	isChangedByIt := func(p Permissions) bool { return !p.satisfy(r, params...) }
	if dir := t.paths[r.Name]; dir != nil && slices.ContainsFunc(dir.Unchanged, isChangedByIt) {
		return true
	}
	alike := map[string]bool{}
	for _, a := range t.assessments {
		c := a.Change
		rest, isInside := strings.CutPrefix(c.Name, r.Name+"/")
		if isInside && c.altersAll(params) && c.After.Permissions().satisfy(r, params...) {
			alike[rest] = true
		}
	}
	if r.Content != nil {
		for name := range r.Content.Tree {
			if !alike[name] {
				return true
			}
		}
	}
	return len(alike) == 0
}

// altersAll reports whether a path that stays got a new value for each of some inheritedParams.
func (c Change) altersAll(params []string) bool {
	if c.Before == nil {
		return true
	}
	was, is := c.Before, c.After
	same := map[string]bool{"owner": was.Owner == is.Owner, "group": was.Group == is.Group, "mode": was.Mode == is.Mode}
	return !was.Absent && !is.Absent && !slices.ContainsFunc(params, func(name string) bool { return same[name] })
}

// satisfy reports whether a resource has nothing to change of a path, as far as some inheritedParams go.
func (p Permissions) satisfy(r *catalog.Resource, params ...string) bool {
	accepts := func(param, name, number string) bool {
		accepted := r.Texts(param)
		return len(accepted) == 0 || slices.ContainsFunc(accepted, func(given string) bool { return namesAccount(given, name, number) })
	}
	holds := map[string]bool{
		"owner": accepts("owner", p.Owner, p.OwnerID),
		"group": accepts("group", p.Group, p.GroupID),
		"mode":  p.Type == Link || givesMode(r.Text("mode"), p.Mode, p.Mode, p.Type == Directory),
	}
	return !slices.ContainsFunc(params, func(name string) bool { return !holds[name] })
}

// namesAccount reports whether a resource's owner or group is the one with this name and number. The number may not be recorded.
func namesAccount(given, name, number string) bool {
	return given == name || given == number || given == "0" && name == "root"
}
