package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/value"
)

// secondLook goes through the catalog diff for what the comparison with the hot-fix takes on trust.
// That comparison asks whether each change is captured; this asks whether each difference is needed.
type secondLook struct {
	assessments []diffmodel.Assessment
	baseline    diffmodel.Baseline
	patched     *catalog.Catalog
}

// strays lists side effects, given the differences that are steady.
func (l secondLook) strays(differences []catalog.Difference) []string {
	var found []string
	for _, d := range differences {
		if d.New == nil {
			continue
		}
		for _, look := range []func(catalog.Difference) string{l.hiddenByTimeStamp, l.editsUnchangedFile, l.retargeted, l.unobserved} {
			if stray := look(d); stray != "" {
				found = append(found, stray)
			}
		}
	}
	return slices.Concat(found, l.lostAgreements(), l.rewired())
}

// change returns the recorded change of something, or nil.
func (l secondLook) change(matches func(diffmodel.Change) bool) *diffmodel.Change {
	if i := slices.IndexFunc(l.assessments, func(a diffmodel.Assessment) bool { return a.Label != diffmodel.LeftOut && matches(a.Change) }); i >= 0 {
		return &l.assessments[i].Change
	}
	return nil
}

func (l secondLook) contentChanged(path string) bool {
	return l.change(func(c diffmodel.Change) bool {
		return c.Name == path && (c.Before == nil || c.Before.Digest != c.After.Digest || c.Before.Type != c.After.Type || c.Kind == diffmodel.Rename) || c.From == path
	}) != nil
}

func (l secondLook) hiddenByTimeStamp(d catalog.Difference) string {
	unsteady := slices.ContainsFunc(l.baseline.Volatile, func(v catalog.Difference) bool { return v.Ref == d.Ref && slices.Contains(v.Params, "content") })
	if unsteady && d.New.WritesFile() && slices.Contains(d.Params, "content") && !l.contentChanged(d.New.Name) {
		return "changes content of " + d.Ref
	}
	return ""
}

// editsUnchangedFile finds a resource such as file_line on a file of which the hot-fix changed only the mode, or that Puppet writes whole.
func (l secondLook) editsUnchangedFile(d catalog.Difference) string {
	path := cmp.Or(d.New.Text("incl"), strings.TrimPrefix(d.New.Text("context"), "/files"), d.New.Text("path"))
	if d.New.WritesFile() || !acts(d) || l.change(func(c diffmodel.Change) bool { return c.Name == path }) == nil {
		return ""
	}
	if file := l.patched.Resource("File[" + path + "]"); !l.contentChanged(path) || file != nil && file.Content != nil && file.Flag("replace", true) {
		return fmt.Sprintf("has %s edit %s", d.Ref, path)
	}
	return ""
}

// retargeted finds a resource that is turned from one thing to another, or to a source that cannot be read here.
func (l secondLook) retargeted(d catalog.Difference) string {
	if d.Old == nil {
		return ""
	}
	was, is := cmp.Or(d.Old.Text("path"), d.Old.Name), cmp.Or(d.New.Text("path"), d.New.Name)
	if was != is && d.New.Type != "Exec" && l.change(func(c diffmodel.Change) bool {
		return slices.Contains([]string{c.Name, c.From}, d.Old.Name) || c.Name == was
	}) == nil {
		return fmt.Sprintf("turns %s away from %s", d.Ref, was)
	}
	if slices.Contains(d.Params, "source") && d.New.Param("source") != nil && (d.New.Content == nil || d.New.Content.Digest == "") {
		return "changes source of " + d.Ref
	}
	return ""
}

// unobservedParams decide whether or where a resource acts, and no recording holds them.
var unobservedParams = map[string][]string{
	"":                   {"schedule"},
	"Package":            {"provider", "source"},
	"Service":            {"start", "stop", "status", "restart"},
	"User":               {"expiry", "password_max_age", "password_min_age"},
	"Group":              {"members"},
	"Cron":               {"target"},
	"Host":               {"target"},
	"Mount":              {"target"},
	"Ssh_authorized_key": {"target"},
}

var systemProviders = []string{"apt", "aptitude", "dpkg", "yum", "dnf", "rpm", "zypper"}

// unobserved objects to such a parameter, unless the hot-fix bears it out or the site's other resources have it too.
func (l secondLook) unobserved(d catalog.Difference) string {
	r := d.New
	for _, name := range slices.Concat(unobservedParams[""], unobservedParams[r.Type]) {
		text := r.Text(name)
		switch {
		case text == "", text == "absent", d.Old != nil && (name != "target" || !slices.Contains(d.Params, name)):
		case name == "provider" && slices.Contains(systemProviders, text):
		case name == "target" && l.change(func(c diffmodel.Change) bool {
			return c.In == text || r.Type == "Cron" && text == cmp.Or(r.Text("user"), "root")
		}) != nil:
		case name != "target" && name != "provider" && slices.ContainsFunc(l.baseline.Catalog.Resources, func(other *catalog.Resource) bool {
			return other.Type == r.Type && value.Equal(other.Param(name), r.Param(name))
		}):
		default:
			return fmt.Sprintf("gives %s %s => %s, which the hot-fix does not show", d.Ref, name, report.Literal(r.Param(name)))
		}
	}
	return ""
}

// lostAgreements finds the changes that the code asked for already, and no longer does with the patch.
func (l secondLook) lostAgreements() []string {
	if !slices.ContainsFunc(l.assessments, func(a diffmodel.Assessment) bool { return a.Label == diffmodel.Agreed }) {
		return nil
	}
	changes := make([]diffmodel.Change, len(l.assessments))
	for i, a := range l.assessments {
		changes[i] = a.Change
	}
	var lost []string
	for i, now := range diffmodel.Compare(changes, l.patched) {
		if l.assessments[i].Label == diffmodel.Agreed && now.Label == diffmodel.Unmanaged {
			lost = append(lost, "stops managing "+now.Change.String())
		}
	}
	return lost
}

// rewired finds the resources that refresh other services or execs than before. A service that the operator restarted may be added.
func (l secondLook) rewired() []string {
	before, after := l.baseline.Catalog.RefreshGraph(), l.patched.RefreshGraph()
	if before.Equal(after) {
		return nil
	}
	var found []string
	for _, r := range l.patched.Resources {
		if !r.Native || r.Type == "Anchor" || l.baseline.Catalog.Resource(r.Ref()) == nil {
			continue
		}
		was, is := before.Targets(r.Ref()), after.Targets(r.Ref())
		for _, target := range was {
			if !slices.Contains(is, target) && l.patched.Resource(target) != nil {
				found = append(found, fmt.Sprintf("%s no longer refreshes %s", r.Ref(), target))
			}
		}
		for _, target := range is {
			if !slices.Contains(was, target) && l.baseline.Catalog.Resource(target) != nil && !l.operated(l.patched.Resource(target)) {
				found = append(found, fmt.Sprintf("%s now refreshes %s", r.Ref(), target))
			}
		}
	}
	return found
}

func (l secondLook) operated(r *catalog.Resource) bool {
	name := strings.TrimSuffix(r.Name, ".service")
	return r.Type == "Service" && l.change(func(c diffmodel.Change) bool { return c.Kind == diffmodel.Service && c.Name == name }) != nil
}

// assumptions says what the comparison could not see.
func (l secondLook) assumptions(differences []catalog.Difference) []string {
	var assumed []string
	for _, d := range differences {
		if d.New != nil && d.New.Param("validate_cmd") != nil && (d.Old == nil || slices.Contains(d.Params, "content")) {
			assumed = append(assumed, "The validate_cmd of "+d.Ref+" accepts the new content.")
		}
	}
	for _, d := range l.baseline.Volatile {
		if len(d.Params) > 0 {
			assumed = append(assumed, fmt.Sprintf("What differs on every compile in %s of %s does not matter.", strings.Join(d.Params, ", "), d.Ref))
		}
	}
	return assumed
}
