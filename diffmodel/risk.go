package diffmodel

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// Risk is content that no one has seen, and that a patch would delete, replace or open up.
type Risk struct {
	What reason.Reason
	// Ref is the resource that would do it.
	Ref string
	// SeenHere is set where the recording shows all that this does to the hot-fixed node.
	SeenHere bool
}

// Risks lists what the differences from one node's baseline put at risk. That node need not be the hot-fixed one.
func Risks(assessments []Assessment, baseline *catalog.Catalog, differences []catalog.Difference) (risks []Risk) {
	if len(differences) == 0 {
		return nil
	}
	check := riskCheck{assessments: assessments, base: newIndex(baseline)}
	for _, d := range differences {
		if !Acts(d) || d.New.Flag("noop", false) {
			continue
		}
		old := d.Old
		if d.New.WritesFile() {
			// Another resource may have managed the path.
			old = check.base.files[d.New.Name]
		}
		for _, rule := range []func(old, r *catalog.Resource) Risk{check.forces, check.overwrites, check.recurses, check.purges} {
			if risk := rule(cmp.Or(old, &catalog.Resource{}), d.New); risk.What.Given() {
				risk.What = risk.What.At(d.New.Location)
				risk.Ref = d.New.Ref()
				risks = append(risks, risk)
			}
		}
	}
	return risks
}

type riskCheck struct {
	assessments []Assessment
	base        *index
}

// changeAt returns the recorded change of a path, or nil.
func (k riskCheck) changeAt(name string) *Change {
	for _, a := range k.assessments {
		if c := a.Change; c.Name == name || c.From == name || slices.Contains(c.Aliases, name) {
			return &c
		}
	}
	return nil
}

// before returns what a path was before the hot-fix, or nil if that is not known.
func before(c *Change, name string) *State {
	switch {
	case c == nil:
		return nil
	case c.Kind == Rename && c.From != name:
		return &State{Absent: true}
	}
	return c.Before
}

func displacesDirectory(r *catalog.Resource) bool {
	return r.Type == "File" && r.Flag("force", false) && slices.Contains([]string{"absent", "file", "link"}, r.Ensured())
}

// forces finds a directory that goes with all that it holds.
func (k riskCheck) forces(old, r *catalog.Resource) Risk {
	change := k.changeAt(r.Name)
	was := before(change, r.Name)
	mayBeDirectory := old.Ensured() == "directory" || was == nil && old.Ensured() == "" || was != nil && was.Type == Directory
	if !displacesDirectory(r) || displacesDirectory(old) || !mayBeDirectory {
		return Risk{}
	}
	return Risk{What: reason.DeletesDirectory.With(r.Name), SeenHere: change != nil}
}

// decidesContent reports whether a resource leaves nothing of what a file holds.
func decidesContent(r *catalog.Resource) bool {
	writes := conffile.ActionOf(r) == conffile.Writes && r.Ensured() != "directory"
	return writes || r.WritesFile() && (r.Ensured() == "absent" || r.Ensured() == "link" && r.Flag("replace", true))
}

// overwrites finds a file that Puppet did not write, of which each node has its own copy.
func (k riskCheck) overwrites(old, r *catalog.Resource) Risk {
	if !decidesContent(r) || decidesContent(old) || old.Ensured() == "directory" {
		return Risk{}
	}
	above, copied := k.base.recursion(r.Name)
	if old.Type == "" && above != nil && (copied != nil || sweeps(above)) {
		return Risk{}
	}
	change := k.changeAt(r.Name)
	was := before(change, r.Name)
	switch {
	case change == nil && old.Type == "", was != nil && was.Type != File:
		return Risk{}
	case change != nil && k.comesWithNewPackage(*change):
		return Risk{}
	case r.Ensured() != "absent":
		return Risk{What: reason.ReplacesOwnCopy.With(r.Name), SeenHere: change != nil}
	case was != nil && was.Shipped:
		// The package has that file, so it can be had again.
		return Risk{}
	}
	return Risk{What: reason.DeletesOwnCopy.With(r.Name), SeenHere: change != nil}
}

// comesWithNewPackage reports whether a file belongs to a package that the hot-fix installed.
func (k riskCheck) comesWithNewPackage(file Change) bool {
	return slices.ContainsFunc(k.assessments, func(a Assessment) bool {
		c := a.Change
		return c.Kind == Package && c.Name == file.After.Package && c.Before != nil && c.Before.Absent
	})
}

func recursesLocally(r *catalog.Resource) bool {
	return r.Type == "File" && r.Flag("recurse", false) && r.Ensured() != "absent"
}

// sweeps reports whether a directory is rid of the files that no resource names.
func sweeps(r *catalog.Resource) bool {
	return recursesLocally(r) && r.Flag("purge", false) && r.Flag("replace", true) && !r.Flag("noop", false)
}

// recurses finds a directory that now purges, or gives another owner or more rights to, the files that no resource names.
func (k riskCheck) recurses(old, r *catalog.Resource) Risk {
	change := k.changeAt(r.Name)
	was := before(change, r.Name)
	isNew := was != nil && was.Absent || change == nil && old.Type == ""
	sameReach := old.Text("ignore") == r.Text("ignore") && old.Text("recurselimit") == r.Text("recurselimit")
	if !recursesLocally(r) || isNew || sweeps(old) && sweeps(r) && sameReach {
		return Risk{}
	}
	if sweeps(r) {
		return Risk{What: reason.PurgesDirectory.With(r.Name)}
	}
	if !recursesLocally(old) {
		old = &catalog.Resource{}
	}
	var spread []string
	for _, name := range inheritedParams {
		tightens := name == "mode" && grantsNothingNew(old.Text(name), r.Text(name))
		if r.Text(name) != "" && r.Text(name) != old.Text(name) && !tightens {
			spread = append(spread, name+" "+r.Text(name))
		}
	}
	if spread == nil {
		return Risk{}
	}
	return Risk{What: reason.OpensFilesBelow.With(r.Name, strings.Join(spread, ", ")), SeenHere: change != nil && isRecursive(change.Command)}
}

// grantsNothingNew reports whether no file that has the old mode gains a right from the new one.
func grantsNothingNew(old, changed string) bool {
	was, wasUnderstood := conffile.ParseMode(old)
	is, isUnderstood := conffile.ParseMode(changed)
	for _, isDirectory := range []bool{false, true} {
		had, _ := was.ByPuppet(0, isDirectory)
		has, applies := is.ByPuppet(had, isDirectory)
		if !applies || has&^had != 0 {
			return false
		}
	}
	return wasUnderstood && isUnderstood
}

// isRecursive reports whether a command line changes owners or modes, and only with -R.
func isRecursive(line string) bool {
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	if err != nil {
		return false
	}
	var recursive []bool
	syntax.Walk(file, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		has := func(words ...string) bool {
			return slices.ContainsFunc(call.Args, func(word *syntax.Word) bool { return slices.Contains(words, path.Base(word.Lit())) })
		}
		if isCall && has("chmod", "chown", "chgrp") {
			recursive = append(recursive, has("-R", "--recursive"))
		}
		return true
	})
	return len(recursive) > 0 && !slices.Contains(recursive, false)
}

// purges finds the other resources that delete what they do not name.
func (k riskCheck) purges(old, r *catalog.Resource) Risk {
	deletesHome := func(user *catalog.Resource) bool {
		return user.Text("ensure") == "absent" && user.Flag("managehome", false)
	}
	createsUser := func(a Assessment) bool {
		return a.Change.Kind == User && a.Change.Name == r.Name && a.Change.Before != nil && a.Change.Before.Absent
	}
	turnsOn := func(name string) bool {
		isOn := func(r *catalog.Resource) bool { return r.Param(name) != nil && r.Text(name) != "false" }
		return isOn(r) && !isOn(old)
	}
	switch {
	case r.Type == "User" && deletesHome(r) && !deletesHome(old):
		return Risk{What: reason.DeletesDirectory.With(r.Home()), SeenHere: true}
	case r.Type == "User" && slices.ContainsFunc(k.assessments, createsUser):
		// A new account has no keys to lose.
	case r.Type == "Tidy", r.Type != "File" && (turnsOn("purge") || turnsOn("purge_ssh_keys")):
		return Risk{What: reason.PurgesUnnamed.With(r.Ref())}
	}
	return Risk{}
}
