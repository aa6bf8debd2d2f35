package diffmodel

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/equivalence"
)

// Agreement is how a patched catalog stands to a hot-fix.
type Agreement struct {
	// Outcomes has one entry for each change that needs code.
	Outcomes []Outcome
	// SideEffects are what the patch changes on this node besides.
	SideEffects []string
	Warnings    []string
}

// Outcome is how a patched catalog stands to one change.
type Outcome struct {
	Change string
	// Agrees is whether Puppet leaves the fix alone, and Reaches whether it brings the fix to a twin that lacks it.
	Agrees, Reaches bool
	// Why says what fails.
	Why        string
	Equivalent *Equivalent
}

// Equivalent is a file that Puppet will rewrite once, to other bytes with the same meaning.
type Equivalent struct {
	Path             string
	Fixed, Rewritten []byte
	// Assumed says what has to hold for the meaning to be the same.
	Assumed []string
}

// Check compares a patched catalog with the changes that need code, and with the baseline for all else.
func Check(assessments []Assessment, baseline Baseline, patched *catalog.Catalog) Agreement {
	return NewTarget(assessments, baseline).Check(patched)
}

// Check is the function of that name, for many catalogs.
func (t *Target) Check(patched *catalog.Catalog) Agreement {
	in := newIndex(patched)
	var agreement Agreement
	captured := map[string]bool{}
	for _, a := range t.assessments {
		if !a.NeedsCode() {
			continue
		}
		outcome := t.outcome(a.Change, t.gapsOf(a.Change, in), in)
		agreement.Outcomes = append(agreement.Outcomes, outcome)
		if outcome.Agrees && outcome.Reaches {
			captured[outcome.Change] = true
			agreement.Warnings = append(agreement.Warnings, t.warnings(a.Change)...)
		}
	}
	agreement.SideEffects = t.sideEffects(patched, t.touched(in, func(c Change) bool { return captured[c.String()] }))
	return agreement
}

// touched names the things that a patch may change: those whose state after the fix is known and not fought.
func (t *Target) touched(in *index, captured func(Change) bool) map[string]bool {
	touched := map[string]bool{}
	for _, a := range t.assessments {
		c := a.Change
		if a.NeedsCode() && captured(c) ||
			!a.NeedsCode() && a.Label != LeftOut && !slices.ContainsFunc(t.gapsOf(c, in), func(g Gap) bool { return g.Reverts }) {
			touched[subjectOf(c, in)], touched[subjectOf(c, t.base)], touched[c.From] = true, true, true
		}
	}
	return touched
}

// Strays lists the side effects that remain however many of the changes the catalog goes on to capture.
func (t *Target) Strays(patched *catalog.Catalog) []string {
	return t.sideEffects(patched, t.touched(newIndex(patched), func(c Change) bool { return t.texts[c.Name].blocked == "" }))
}

func (t *Target) outcome(c Change, gaps []Gap, in *index) Outcome {
	outcome := Outcome{Change: c.String(), Agrees: true, Reaches: true}
	want := t.texts[c.Name]
	rewritten, assumed := want.text, []string(nil)
	for _, gap := range gaps {
		if gap.Attribute == "content" && gap.Blocked == "" && (in.writesAllOf(c.Name) || !gap.Reverts) {
			if assumptions, ok := equivalence.Assumptions(c.Name, want.before, want.text, gap.Have); ok {
				rewritten, assumed = gap.Have, assumptions
				continue
			}
		}
		if !gap.Aside {
			outcome.Agrees, outcome.Reaches, outcome.Why = outcome.Agrees && !gap.Reverts, false, cmp.Or(outcome.Why, gap.String())
		}
	}
	if want.text != want.fixed {
		assumed = append(assumed, "where the code and "+c.Name+" differed before the fix, the code is right")
	}
	if outcome.Reaches && assumed != nil {
		outcome.Equivalent = &Equivalent{Path: c.Name, Fixed: []byte(want.fixed), Rewritten: []byte(rewritten), Assumed: assumed}
	}
	return outcome
}

func (t *Target) warnings(c Change) []string {
	switch {
	case c.Kind == Rename && t.moved[c.From] && ancestorIn(t.moved, c.From) == "":
		return []string{fmt.Sprintf("Other nodes keep %s with all that it holds, and get a new %s: move their data by hand.", c.From, c.Name)}
	case c.Kind != Rename && c.Before != nil && c.Before.Type == Directory && c.After.Type != Directory && ancestorIn(t.removed, c.Name) == "":
		return []string{fmt.Sprintf("force => true deletes %s on other nodes even where it is not empty.", c.Name)}
	}
	return nil
}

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
	if writesFile(r) {
		return r.Name
	}
	return cmp.Or(editedPath(r), r.Type+"["+nameOf(r)+"]")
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
