package diffmodel

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// subjectOf names the thing on the machine that a change is about. subject gives the same name for a resource.
func subjectOf(c Change, in *index) string {
	if r := in.resourceOf(c); r != nil && (typeOfKind[c.Kind] != "" || c.Kind == Reading) {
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
		line match after match_for_absence encoding section setting value key_val_separator
		mark enable uid gid system comment home shell expiry groups membership managehome
		password password_min_age password_max_age password_warn_days
		ip host_aliases user type key options command special minute hour monthday month weekday environment
		device fstype dump pass`)
	// sweepingParams make a resource reach beyond the thing that it names.
	sweepingParams = []string{"recurse", "purge", "purge_ssh_keys"}
)

// LastingSideEffects lists the side effects that remain however many of the changes the catalog goes on to capture.
// The search asks this of a single edit. Check applies the same rules to a whole patch.
func (t *Target) LastingSideEffects(patched *catalog.Catalog) []reason.Reason {
	return t.newEffectCheck(patched, t.index(patched), func(c Change) bool { return !t.texts[c.Name].blocked.Given() }).find()
}

// effectCheck finds a patch's side effects: the differences from the baseline that the hot-fix does not call for.
type effectCheck struct {
	*Target
	patched *catalog.Catalog
	in      *index
	// steady is differences without the volatile ones.
	differences, steady []catalog.Difference
	// touched names the things that the patch may change: those whose state after the fix is known, and not reverted.
	touched map[string]bool
	// answered are those of them whose providers were asked.
	answered map[string]bool
	// gaps has the patched catalog's gaps for each change that needs no code.
	gaps map[string][]Gap
}

func (t *Target) newEffectCheck(patched *catalog.Catalog, in *index, captured func(Change) bool) effectCheck {
	e := effectCheck{Target: t, patched: patched, in: in, differences: catalog.Diff(t.baseline.Catalog, patched), touched: map[string]bool{}}
	e.answered = map[string]bool{}
	e.gaps = map[string][]Gap{}
	e.steady = WithoutVolatile(e.differences, t.baseline.Volatile)
	for _, a := range t.assessments {
		c := a.Change
		needsNoCode := !a.NeedsCode() && a.Label != LeftOut
		if needsNoCode {
			e.gaps[c.String()] = t.gapsOf(c, in)
		}
		if a.NeedsCode() && captured(c) || needsNoCode && !slices.ContainsFunc(e.gaps[c.String()], reverting) {
			e.touched[subjectOf(c, in)] = true
			e.touched[subjectOf(c, t.base)] = true
			e.touched[c.From] = true
			e.touchEditors(c)
			for _, r := range t.belongings(c, t.base) {
				e.touched[subject(r)] = true
			}
		}
	}
	return e
}

// find is the one definition of a side effect.
func (e effectCheck) find() []reason.Reason {
	var effects []reason.Reason
	add := func(found ...reason.Reason) {
		for _, effect := range found {
			if effect.Given() && !slices.Contains(effects, effect) {
				effects = append(effects, effect)
			}
		}
	}
	for _, d := range e.differences {
		r := cmp.Or(d.New, d.Old)
		if r.Type == "Anchor" || e.volatile(d.Ref, "") || r.Type == "Concat_fragment" && e.assembles(e.patched, r) || e.followsRelease(d) {
			continue
		}
		add(e.orphans(d)...)
		add(e.uncalledFor(d).At(r.Location))
	}
	// These rules cover what uncalledFor lets through: a touched thing, and a text that is partly volatile.
	for _, d := range e.steady {
		if d.New == nil {
			continue
		}
		for _, rule := range []func(catalog.Difference) reason.Reason{
			e.besideVolatileLines, e.editsUnchangedFile, e.retargeted, e.unrecorded, e.adoptsDirectory, e.editsBetweenEntries,
		} {
			add(rule(d).At(d.New.Location))
		}
	}
	add(e.lostAgreements()...)
	add(e.changedRefreshes()...)
	return effects
}

// uncalledFor finds a difference in a thing that the hot-fix did not touch, or in a parameter that no gap accounts for.
func (e effectCheck) uncalledFor(d catalog.Difference) reason.Reason {
	r := cmp.Or(d.New, d.Old)
	touched := e.touched[subject(r)]
	params := slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool {
		droppedOnRemoval := r.Text("ensure") == "absent" && r.Param(name) == nil
		return slices.Contains(orderParams, name) || e.volatile(d.Ref, name) ||
			touched && (e.compares(r, name) || droppedOnRemoval) ||
			name == "ensure" && statesDefault(d) ||
			name == "content" && onlyTouchedFiles(d, e.touched)
	})
	switch {
	case d.Old == nil && (!touched || e.sweeps(r)):
		return reason.AddsResource.With(d.Ref)
	case d.New == nil && !touched:
		return reason.DropsResource.With(d.Ref)
	case len(params) > 0:
		return reason.ChangesParameters.With(strings.Join(params, ", "), d.Ref)
	case e.spillsBelow(d):
		return reason.ChangesRecursively.With(d.Ref)
	}
	return reason.Reason{}
}

// orphans are the keys and jobs that a patch keeps for a user that it removes. Puppet fails on them.
func (e effectCheck) orphans(d catalog.Difference) (effects []reason.Reason) {
	if d.New == nil || d.New.Type != "User" || d.New.Text("ensure") != "absent" || d.Old != nil && d.Old.Text("ensure") == "absent" {
		return nil
	}
	for _, r := range e.patched.Resources {
		handled := e.touched[subject(r)] || r.Text("ensure") == "absent" && precedes(r, d.New)
		if (r.Type == "Ssh_authorized_key" || r.Type == "Cron") && r.Text("user") == d.New.Name && !handled {
			effects = append(effects, reason.OrphansEntry.With(r.Ref()).At(r.Location))
		}
	}
	return effects
}

// statesDefault reports whether a resource now says that it is present, which it was by default.
func statesDefault(d catalog.Difference) bool {
	presentByDefault := slices.Contains([]string{"Ssh_authorized_key", "Cron", "Host"}, d.New.Type)
	return presentByDefault && d.Old.Param("ensure") == nil && d.New.Text("ensure") == "present"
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

// passiveParams change nothing on a machine by themselves, so a change to them refreshes nothing.
var passiveParams = strings.Fields("alias audit backup before loglevel notify require schedule show_diff stage subscribe tag")

// Acts reports whether a difference can make Puppet do something on a machine.
func Acts(d catalog.Difference) bool {
	active := func(name string) bool { return !slices.Contains(passiveParams, name) }
	return d.New != nil && (d.Old == nil || slices.ContainsFunc(d.Params, active))
}
