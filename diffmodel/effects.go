package diffmodel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
)

// subjectOf and subject name a thing on the machine alike, from a change and from a resource.
func subjectOf(c Change, in *index) string {
	if r := in.resourceOf(c); r != nil && typeOfKind[c.Kind] != "" {
		return subject(r)
	}
	if typeOfKind[c.Kind] != "" {
		return ""
	}
	return c.Name
}

func subject(r *catalog.Resource) string {
	return cmp.Or(conffile.PathOf(r), r.Type+"["+nameOf(r)+"]")
}

var (
	// orderParams change when a resource runs, not what it does.
	orderParams = []string{"before", "require", "notify", "subscribe", "tag", "alias"}
	// comparedParams are those whose effect the gaps account for.
	comparedParams = strings.Fields(`ensure content source target owner group mode force path name
		line match after match_for_absence section setting value key_val_separator
		mark enable uid gid system comment home shell expiry groups membership managehome
		ip host_aliases user type key options command special minute hour monthday month weekday environment
		device fstype dump pass`)
	// sweepingParams make a resource reach beyond the thing that it names.
	sweepingParams = []string{"recurse", "purge", "purge_ssh_keys"}
)

func (t *Target) sideEffects(patched *catalog.Catalog, touched map[string]bool) []string {
	var effects []string
	for _, d := range catalog.Diff(t.baseline.Catalog, patched) {
		r := cmp.Or(d.New, d.Old)
		if r.Type == "Anchor" || t.volatile(d.Ref, "") || r.Type == "Concat_fragment" && t.assembles(patched, r) {
			continue
		}
		known := touched[subject(r)]
		effects = append(effects, orphans(d, patched, touched)...)
		params := slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool {
			return slices.Contains(orderParams, name) || t.volatile(d.Ref, name) || known && slices.Contains(comparedParams, name) ||
				name == "ensure" && statesDefault(d) ||
				name == "content" && onlyTouchedFiles(d, touched) || known && r.Text("ensure") == "absent" && r.Param(name) == nil
		})
		switch {
		case d.Old == nil && (!known || t.sweeps(r)):
			effects = append(effects, "adds "+d.Ref)
		case d.New == nil && !known:
			effects = append(effects, "drops "+d.Ref)
		case len(params) == 0 && t.spillsBelow(d):
			effects = append(effects, "changes all that lies in "+d.Ref+", which recurses")
		case len(params) > 0:
			effects = append(effects, fmt.Sprintf("changes %s of %s", strings.Join(params, ", "), d.Ref))
		}
	}
	return effects
}

// orphans are the keys and jobs that a patch leaves to a user whom it removes. Puppet fails on them.
func orphans(d catalog.Difference, patched *catalog.Catalog, touched map[string]bool) (effects []string) {
	if d.New == nil || d.New.Type != "User" || d.New.Text("ensure") != "absent" || d.Old != nil && d.Old.Text("ensure") == "absent" {
		return nil
	}
	for _, r := range patched.Resources {
		settled := touched[subject(r)] || r.Text("ensure") == "absent" && precedes(r, d.New)
		if (r.Type == "Ssh_authorized_key" || r.Type == "Cron") && r.Text("user") == d.New.Name && !settled {
			effects = append(effects, "leaves "+r.Ref()+" to a user who is gone")
		}
	}
	return effects
}

// spillsBelow reports whether a recursive directory gets an owner, group or mode that the hot-fix did not give to its contents.
// Of a directory that Puppet does not fill, only the changed paths are known, and one of those is taken to show a recursive fix.
func (t *Target) spillsBelow(d catalog.Difference) bool {
	if d.New == nil || d.New.Type != "File" || d.New.Param("recurse") == nil || d.New.Text("recurse") == "false" || d.New.Ensured() == "absent" ||
		!slices.ContainsFunc(d.Params, func(name string) bool { return name == "owner" || name == "group" || name == "mode" }) {
		return false
	}
	below := map[string]bool{}
	for _, a := range t.assessments {
		if rest, inside := strings.CutPrefix(a.Change.Name, d.New.Name+"/"); inside {
			below[rest] = true
		}
	}
	if d.New.Content != nil {
		for name := range d.New.Content.Tree {
			if !below[name] {
				return true
			}
		}
	}
	return len(below) == 0
}

// statesDefault reports whether a resource now says that it is present, which it was by default.
func statesDefault(d catalog.Difference) bool {
	return slices.Contains([]string{"Ssh_authorized_key", "Cron", "Host"}, d.New.Type) && d.Old.Param("ensure") == nil && d.New.Text("ensure") == "present"
}

// sweeps reports whether a new resource reaches files or keys that the hot-fix says nothing of.
func (t *Target) sweeps(r *catalog.Resource) bool {
	isNew := slices.ContainsFunc(t.assessments, func(a Assessment) bool {
		c := a.Change
		return c.Name == r.Name && (c.Kind == Rename || c.Before != nil && c.Before.Absent)
	})
	return !isNew && slices.ContainsFunc(sweepingParams, func(name string) bool { return r.Param(name) != nil && r.Text(name) != "false" })
}

// assembles reports whether a fragment's target has known content, which then shows the fragment's whole effect.
func (t *Target) assembles(patched *catalog.Catalog, fragment *catalog.Resource) bool {
	target := patched.Resource("Concat_file[" + fragment.Text("target") + "]")
	return target == nil || target.Content != nil && target.Content.Digest != ""
}

// onlyTouchedFiles reports whether a copied directory differs in none but the files of the hot-fix.
func onlyTouchedFiles(d catalog.Difference, touched map[string]bool) bool {
	if d.Old.Content == nil || d.New.Content == nil || d.New.Content.Tree == nil {
		return false
	}
	for _, pair := range [][2]*catalog.Content{{d.Old.Content, d.New.Content}, {d.New.Content, d.Old.Content}} {
		for name, file := range pair[0].Tree {
			if other := pair[1].Tree[name]; (other == nil || other.Digest != file.Digest) && !touched[d.New.Name+"/"+name] {
				return false
			}
		}
	}
	return true
}

// volatile reports whether a parameter differs on every compile, or with no parameter, whether the resource comes and goes.
func (t *Target) volatile(ref, param string) bool {
	return slices.ContainsFunc(t.baseline.Volatile, func(d catalog.Difference) bool {
		return d.Ref == ref && (len(d.Params) == 0 || slices.Contains(d.Params, param))
	})
}
