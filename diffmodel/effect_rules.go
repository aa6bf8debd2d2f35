package diffmodel

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// recorded reports whether the hot-fix has such a change.
func (t *Target) recorded(matches func(Change) bool) bool {
	return slices.ContainsFunc(t.assessments, func(a Assessment) bool { return a.Label != LeftOut && matches(a.Change) })
}

func (t *Target) contentChanged(file string) bool {
	return t.recorded(func(c Change) bool {
		differs := c.Before == nil || c.Before.Type != c.After.Type || c.Kind == Rename || !sameContent(c.Before, c.After)
		return c.Name == file && differs || c.From == file
	})
}

// besideVolatileLines finds a change to the other lines of a text that holds a time stamp or the like.
func (e effectCheck) besideVolatileLines(d catalog.Difference) reason.Reason {
	if d.New.WritesFile() && slices.Contains(d.Params, "content") && e.volatile(d.Ref, "content") && !e.contentChanged(d.New.Name) {
		return reason.ChangesParameters.With("content", d.Ref)
	}
	return reason.Reason{}
}

// editsUnchangedFile finds a resource such as file_line on a file of which the hot-fix changed only the mode, or that Puppet writes whole.
func (e effectCheck) editsUnchangedFile(d catalog.Difference) reason.Reason {
	file := conffile.PathOf(d.New)
	edits := conffile.ActionOf(d.New) == conffile.Edits && Acts(d)
	if edits && e.recorded(func(c Change) bool { return c.Name == file }) && (!e.contentChanged(file) || e.in.writesAllOf(file)) {
		return reason.AddsFileEdit.With(d.Ref, file)
	}
	return reason.Reason{}
}

// editsBetweenEntries finds a new edit of a file that a later host or mount would write over.
// Their providers read the file for the first entry, and write it whole for any later one.
func (e effectCheck) editsBetweenEntries(d catalog.Difference) reason.Reason {
	file := conffile.PathOf(d.New)
	isEntry := func(r *catalog.Resource) bool {
		return defaultTargets[r.Type] != "" && cmp.Or(r.Text("target"), defaultTargets[r.Type]) == file
	}
	if d.Old != nil || conffile.ActionOf(d.New) != conffile.Edits || !slices.ContainsFunc(e.patched.Resources, isEntry) {
		return reason.Reason{}
	}
	order := e.patched.RunOrder()
	at := max(slices.Index(order, d.New), 0)
	if later := slices.IndexFunc(order[at:], isEntry); later >= 0 && slices.ContainsFunc(order[:at], isEntry) {
		return reason.EditsBetweenEntries.With(d.Ref, order[at+later].Ref())
	}
	return reason.Reason{}
}

// retargeted finds a resource that now manages another thing, or has a source that cannot be read here.
func (e effectCheck) retargeted(d catalog.Difference) reason.Reason {
	if d.Old == nil {
		return reason.Reason{}
	}
	was := cmp.Or(d.Old.Text("path"), d.Old.Name)
	is := cmp.Or(d.New.Text("path"), d.New.Name)
	ofOldThing := func(c Change) bool { return c.Name == d.Old.Name || c.From == d.Old.Name || c.Name == was }
	if was != is && d.New.Type != "Exec" && !e.recorded(ofOldThing) {
		return reason.RetargetsResource.With(d.Ref, was)
	}
	if slices.Contains(d.Params, "source") && d.New.Param("source") != nil && (d.New.Content == nil || d.New.Content.Digest == "") {
		return reason.ChangesParameters.With("source", d.Ref)
	}
	return reason.Reason{}
}

// adoptsDirectory finds a directory of the server that a copied tree now holds too, and so gives its owner or mode.
func (e effectCheck) adoptsDirectory(d catalog.Difference) reason.Reason {
	r := d.New
	if r.Content == nil || r.Param("owner") == nil && r.Param("group") == nil && r.Param("mode") == nil {
		return reason.Reason{}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Content.Tree)) {
		for dir := path.Dir(path.Join(r.Name, name)); len(dir) > len(r.Name); dir = path.Dir(dir) {
			if !e.base.setsAttributesOf(dir) && e.paths[dir] == nil && e.in.governorOf(dir) == r {
				return reason.AdoptsDirectory.With(d.Ref, dir)
			}
		}
	}
	return reason.Reason{}
}

// unrecordedParams decide whether or where a resource acts, and no recording holds them. So does schedule, for every type.
var unrecordedParams = map[string][]string{
	"Package":            {"provider", "source"},
	"Service":            {"start", "stop", "status", "restart"},
	"User":               {"password_max_age", "password_min_age"},
	"Group":              {"members"},
	"Cron":               {"target"},
	"Host":               {"target"},
	"Mount":              {"target"},
	"Ssh_authorized_key": {"target"},
}

var systemProviders = []string{"apt", "aptitude", "dpkg", "yum", "dnf", "rpm", "zypper"}

// unrecorded finds such a parameter on a new resource, or a changed target.
func (e effectCheck) unrecorded(d catalog.Difference) reason.Reason {
	r := d.New
	for _, name := range slices.Concat([]string{"schedule"}, unrecordedParams[r.Type]) {
		text := r.Text(name)
		isNew := d.Old == nil || name == "target" && slices.Contains(d.Params, name)
		if isNew && text != "" && text != "absent" && !e.expected(r, name) {
			return reason.SetsUnrecordedValue.With(d.Ref, name, secret.Mask(text))
		}
	}
	return reason.Reason{}
}

// expected reports whether the hot-fix bears a parameter's value out, or the site's other resources have it too.
func (e effectCheck) expected(r *catalog.Resource, name string) bool {
	text := r.Text(name)
	switch name {
	case "password_max_age", "password_min_age":
		if e.recorded(func(c Change) bool { return c.Kind == User && c.Name == r.Name && c.After.Attrs[name] == text }) {
			return true
		}
	case "provider":
		return slices.Contains(systemProviders, text)
	case "target":
		ownCrontab := r.Type == "Cron" && text == cmp.Or(r.Text("user"), "root")
		return ownCrontab || e.recorded(func(c Change) bool { return c.In == text })
	}
	return slices.ContainsFunc(e.baseline.Catalog.Resources, func(other *catalog.Resource) bool {
		return other.Type == r.Type && value.Equal(other.Param(name), r.Param(name))
	})
}

// lostAgreements finds the changes that the code asked for already, and leaves unmanaged with the patch.
func (e effectCheck) lostAgreements() []reason.Reason {
	var lost []reason.Reason
	for _, a := range e.assessments {
		if gaps := e.gaps[a.Change.String()]; a.Label == Agreed && len(gaps) > 0 && !slices.ContainsFunc(gaps, reverting) {
			lost = append(lost, reason.StopsManaging.With(a.Change))
		}
	}
	return lost
}

// newlyReverted finds the changes that needed no code, and that Puppet undoes only with the patch.
// A further edit may make up for that, so it counts against whole patches alone.
func (e effectCheck) newlyReverted() (undone []reason.Reason) {
	for _, a := range e.assessments {
		c := a.Change
		if c.Noise != "" || !c.isPath() {
			continue
		}
		gaps := e.gaps[c.String()]
		if at := slices.IndexFunc(gaps, reverting); at >= 0 && !slices.ContainsFunc(e.gapsOf(c, e.base), reverting) {
			undone = append(undone, reason.StartsReverting.With(gaps[at].Attribute, c.Name))
		}
	}
	return undone
}

// changedRefreshes finds the resources that refresh other services or execs than before.
// A service that the operator changed or restarted may be added.
func (e effectCheck) changedRefreshes() []reason.Reason {
	base := e.baseline.Catalog
	// A probe is compiled without a graph. Each patch is compiled with one before it is offered.
	if base.Edges == nil || e.patched.Edges == nil {
		return nil
	}
	before, after := base.RefreshGraph(), e.patched.RefreshGraph()
	if before.Equal(after) {
		return nil
	}
	var found []reason.Reason
	for _, r := range e.patched.Resources {
		if !r.Native || r.Type == "Anchor" || base.Resource(r.Ref()) == nil {
			continue
		}
		was, is := before.Targets(r.Ref()), after.Targets(r.Ref())
		for _, target := range was {
			if !slices.Contains(is, target) && e.patched.Resource(target) != nil {
				found = append(found, reason.LosesRefresh.With(r.Ref(), target).At(r.Location))
			}
		}
		for _, target := range is {
			if !slices.Contains(was, target) && base.Resource(target) != nil && !e.operated(e.patched.Resource(target)) {
				found = append(found, reason.GainsRefresh.With(r.Ref(), target).At(r.Location))
			}
		}
	}
	return found
}

func (e effectCheck) operated(r *catalog.Resource) bool {
	return r.Type == "Service" && e.recorded(func(c Change) bool { return c.Kind == Service && c.Name == nameOf(r) })
}
