package diffmodel

import (
	"maps"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// owners has, by path, the resources that give it an owner or a group.
// A scratch machine has one account, so that is worked out from where a run has put each resource.
type owners map[string][]*catalog.Resource

func ownersOn(left machine, resources []*catalog.Resource, in *index) owners {
	found, links := owners{}, left.links()
	for _, r := range resources {
		if !r.WritesFile() || r.Param("owner") == nil && r.Param("group") == nil || r.Flag("noop", false) {
			continue
		}
		top := links.locate(r.Name)
		if follows(r) && r.Ensured() != "link" {
			top = links.resolve(r.Name)
		}
		if left[top].Kind == "" {
			continue
		}
		found[top] = append(found[top], r)
		if !mayRecurse(r) {
			continue
		}
		for name := range left {
			rest, isBelow := strings.CutPrefix(name, top+"/")
			declared := path.Join(r.Name, rest)
			if isBelow && in.setsAttributesOf(declared) && in.governorOf(declared).Ref() == r.Ref() {
				found[name] = append(found[name], r)
			}
		}
	}
	return found
}

// given lists the owners and groups that a path is given.
func (o owners) given(name string) (given []string) {
	for _, r := range o[name] {
		for _, param := range []string{"owner", "group"} {
			if accepted := r.Texts(param); len(accepted) > 0 {
				given = append(given, param+" "+accepted[0])
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(given)))
}

// objecting lists the resources that would change the owner or group with which a path was left.
func (o owners) objecting(c Change) (found []*catalog.Resource) {
	for _, r := range o[c.place] {
		if !c.After.Absent && !c.After.Permissions().satisfy(r, "owner", "group") {
			found = append(found, r)
		}
	}
	return found
}

// otherOwner finds a resource that the run brings to a path by way of a link, and that gives it another owner.
func (s *scratch) otherOwner(c Change) reason.Reason {
	for _, r := range s.fixedOwners.objecting(c) {
		if c.alters("permissions") && !slices.ContainsFunc(c.allNames(), func(name string) bool { return within(name, r.Name) }) {
			return reason.GovernedUnderOtherName.With(r.Ref(), r.Name).At(r.Location)
		}
	}
	return reason.Reason{}
}

// withOtherOwner returns a path that a patched run gives an owner or group which neither the hot-fix nor the unpatched code does.
func (p patchRun) withOtherOwner(start machine, run scratchRun, resources []*catalog.Resource) string {
	patched := ownersOn(run.left, resources, p.in)
	unpatched := []owners{p.fixedOwners, p.beforeOwners}
	for _, name := range slices.Sorted(maps.Keys(patched)) {
		isNew := func(given string) bool {
			return !slices.ContainsFunc(unpatched, func(o owners) bool { return slices.Contains(o.given(name), given) })
		}
		if !slices.ContainsFunc(patched.given(name), isNew) {
			continue
		}
		if at := slices.IndexFunc(p.changes, func(c Change) bool { return c.place == name && !c.After.Absent }); at >= 0 {
			if patched.objecting(p.changes[at]) != nil {
				return name
			}
		} else if start[name].Kind == "" || len(patched[name]) > 1 {
			// Any other path is only assumed to be there, so what it had is not known.
			return name
		}
	}
	return ""
}
