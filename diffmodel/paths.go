package diffmodel

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// pathCheck collects the gaps of one path.
type pathCheck struct {
	*Target
	in            *index
	name          string
	before, after *State
	// own names the path. governor is own, or else the directory whose recursion reaches the path.
	own, governor *catalog.Resource
	content       *catalog.Content
	gaps          []Gap
}

func (t *Target) pathGaps(name string, before, after *State, in *index) []Gap {
	p := pathCheck{Target: t, in: in, name: name, before: before, after: after, own: in.files[name]}
	if after.Type != Link && !t.relinked[name] && t.links.has(name) {
		p.checkThroughLink()
	}
	if p.own != nil {
		p.governor = p.own
		p.content = p.own.Content
	} else {
		p.governor, p.content = in.recursion(name)
	}
	if after.Absent {
		p.checkCopies()
		p.checkRemoved()
		return p.gaps
	}
	p.checkType()
	switch {
	case after.Type == File && !t.copiedAlong(name, after, in):
		p.checkContent()
	case after.Type == Link:
		p.checkTarget()
		p.checkBelowLink()
	}
	if in.purging(name) != nil {
		p.governor = nil // What a purge fails to remove, it leaves as it is.
	}
	p.checkOwnership("owner", after.OwnerID, func(s *State) string { return s.Owner })
	p.checkOwnership("group", after.GroupID, func(s *State) string { return s.Group })
	if after.Type != Link {
		p.checkMode()
	}
	if before != nil && before.Attrs["xattrs"] != after.Attrs["xattrs"] {
		p.add(Gap{Attribute: "xattrs", Aside: true, Blocked: reason.XattrsNotManaged.With()})
	}
	return p.gaps
}

// vacatedGaps checks the old path of a rename. A moved directory may stay behind elsewhere, since it can hold data.
func (t *Target) vacatedGaps(c Change, in *index) []Gap {
	if !t.moved[c.From] && ancestorIn(t.moved, c.From) == "" {
		return t.pathGaps(c.From, c.Before, &State{Absent: true}, in)
	}
	if r := in.files[c.From]; r != nil {
		remakes := r.Ensured() != "" || r.Content != nil
		return []Gap{{Type: "File", Name: c.From, Resource: r, Attribute: "path", Want: c.Name, Reverts: remakes}}
	}
	return nil
}

func (p *pathCheck) add(gap Gap) {
	gap.Type = "File"
	gap.Name = p.name
	gap.Resource = cmp.Or(gap.Resource, p.own)
	p.gaps = append(p.gaps, gap)
}

// created reports whether a node without the hot-fix has to make the path anew. With no before-image, all of it has to be stated.
func (p *pathCheck) created() bool {
	return p.before == nil || p.before.Absent || p.before.Type != p.after.Type
}

func (p *pathCheck) purged() bool {
	return p.in.purging(p.name) != nil || tidiesAtOnce(p.tidy())
}

func (p *pathCheck) tidy() *catalog.Resource {
	wasDirectory := p.after.Absent && p.before != nil && p.before.Type == Directory
	return p.in.tidying(p.name, wasDirectory || p.after.Type == Directory)
}

// forced reports whether Puppet may remove a directory at the path. A tidy always may.
func (p *pathCheck) forced() bool {
	return p.governor != nil && p.governor.Flag("force", false) || tidiesAtOnce(p.tidy())
}

// keepsExisting reports whether Puppet leaves alone whatever lies at the path, and only makes it where it is missing.
func (p *pathCheck) keepsExisting() bool {
	return p.governor != nil && !p.governor.Flag("replace", true)
}

func (p *pathCheck) notReplaced(attribute string) Gap {
	return Gap{Attribute: attribute, Blocked: reason.NotReplaced.With(p.governor.Ref()).At(p.governor.Location)}
}

// checkThroughLink is for a name that is not the changed path itself, but a link to it.
func (p *pathCheck) checkThroughLink() {
	own, base := p.own, p.base.files[p.name]
	if own == nil {
		return
	}
	if follows(own) {
		if own.Content != nil && (p.after.Absent || p.created() || !sameContent(p.before, p.after)) {
			p.add(unknownGap("content", reason.WriteReplacesLink.With(own.Ref())))
		}
		return
	}
	if base == nil || base.Ensured() != own.Ensured() || base.LinkTarget() != own.LinkTarget() {
		p.add(Gap{Attribute: "ensure", Blocked: reason.ManagesLinkItself.With(own.Ref())})
	}
	p.own = nil
}

// checkBelowLink finds the resources below a directory that became a link. They now act on what the link leads to, which no one has seen.
func (p *pathCheck) checkBelowLink() {
	if !p.relinked[p.name] {
		return
	}
	base := p.base.files[p.name]
	wasMeant := base != nil && base.Ensured() == "link"
	for _, r := range p.in.byType["File"] {
		if r.Name != p.name && within(r.Name, p.name) && (!wasMeant || p.base.files[r.Name] == nil) {
			p.add(Gap{Attribute: "ensure", Blocked: reason.ActsThroughLink.With(r.Ref(), p.name).At(r.Location)})
		}
	}
	// What an editor or a file that follows links does depends on whether its file is there too, which only the recording can show.
	readers := maps.Clone(p.in.editors)
	for name, r := range p.in.files {
		if follows(r) && name != p.name {
			readers[name] = append(slices.Clip(readers[name]), r)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(readers)) {
		isBelow := p.links.Hops(name)[p.links.locate(p.name)] != ""
		isRecorded := slices.ContainsFunc(p.assessments, func(a Assessment) bool {
			return a.Change.After.Type == File && a.Change.place == p.links.resolve(name)
		})
		if r := readers[name][0]; isBelow && !isRecorded {
			p.add(unknownGap("ensure", reason.ActsThroughLink.With(r.Ref(), p.name).At(r.Location)))
		}
	}
}

func (p *pathCheck) checkRemoved() {
	// The old name now leads elsewhere, and ensure => absent would delete what lies there.
	if link := ancestorIn(p.relinked, p.name); link != "" {
		if p.own != nil && p.own.Ensured() != "absent" {
			p.add(Gap{Attribute: "ensure", Unknown: true, Blocked: reason.ActsThroughLink.With(p.own.Ref(), link)})
		}
		return
	}
	wasDirectory := p.before != nil && p.before.Type == Directory
	switch {
	case p.own != nil && p.own.Ensured() != "absent":
		p.add(Gap{Attribute: "ensure", Want: "absent", Reverts: p.own.Ensured() != "" || p.content != nil})
	case p.own != nil && p.keepsExisting():
		p.add(p.notReplaced("ensure"))
	case p.own == nil && (p.in.removesAbove(p.name) || p.in.deletesHome(p.name)):
		return
	case p.purged() && (!wasDirectory || p.forced()):
		return
	case p.own == nil:
		p.add(Gap{Attribute: "ensure", Want: "absent", Reverts: p.content != nil})
	}
	if wasDirectory && (p.own == nil || !p.own.Flag("force", false)) {
		p.add(Gap{Attribute: "force", Want: true})
	}
	for _, editor := range p.in.editors[p.name] {
		p.add(Gap{Attribute: "ensure", Reverts: true, Blocked: reason.EditsRemovedFile.With(editor.Ref()).At(editor.Location)})
	}
}

// ensured is the type that Puppet gives the path, as Resource.Ensured spells it.
func (p *pathCheck) ensured() string {
	switch {
	case p.own != nil && p.own.Text("ensure") == "present" && p.own.Type == "File" && p.own.Param("source") == nil:
		return "present" // Its content is only for a path that is missing, or a file.
	case p.own != nil && p.own.Ensured() != "absent" && p.copiesDirectory():
		return "directory"
	case p.own != nil:
		return p.own.Ensured()
	case p.content != nil && p.content.Unknown == catalog.DirectorySource:
		return "directory"
	case p.content != nil && p.content.Unknown == catalog.LinkSource:
		return "link"
	case p.content != nil, p.copiedAlong(p.name, p.after, p.in):
		return "file"
	case p.purged(), p.in.removesAbove(p.name):
		return "absent"
	}
	return ""
}

// copiesDirectory reports whether the source is a directory, which overrules ensure. One that cannot be read here is taken
// for a directory if the path was one before.
func (p *pathCheck) copiesDirectory() bool {
	wasDirectory := p.before != nil && p.before.Type == Directory
	return p.content != nil && (p.content.Tree != nil || copiesUnseenTree(p.own) && p.content.Digest == "" && wasDirectory)
}

func (p *pathCheck) checkType() {
	have, want := p.ensured(), string(p.after.Type)
	retyped := p.before != nil && !p.before.Absent && p.created()
	makes := have == want || have == "present" && p.after.Type == File && !retyped
	objects := !makes && have != "" && have != "present" && !p.keepsExisting()
	stuck := p.after.Type == Directory && !p.forced() && !p.in.removesAbove(p.name)
	switch {
	case retyped && p.keepsExisting() && p.own != nil:
		p.add(p.notReplaced("ensure"))
	case objects, p.created() && !makes:
		p.add(Gap{Attribute: "ensure", Want: want, Reverts: objects && !stuck})
	}
	if tidy := p.tidy(); tidy != nil && !tidiesAtOnce(tidy) {
		p.add(unknownGap("ensure", reason.TidiedLater.With(tidy.Ref()).At(tidy.Location)))
	}
	replacesDirectory := retyped && p.before.Type == Directory
	if p.moved[p.name] && p.after.Type != Directory {
		p.add(Gap{Attribute: "ensure", Reverts: objects, Blocked: reason.ReplacesMovedDirectory.With()})
	} else if replacesDirectory && (p.own == nil || !p.own.Flag("force", false)) {
		p.add(Gap{Attribute: "force", Want: true})
	}
}

// checkTarget compares targets as texts, since Puppet rewrites a link that spells the same place in another way.
func (p *pathCheck) checkTarget() {
	have := ""
	if p.own != nil {
		have = p.own.LinkTarget()
	}
	base := p.base.files[p.name]
	untouched := !p.created() && p.before.Target == p.after.Target
	switch {
	case untouched && (have == "" || base != nil && base.LinkTarget() == have):
	case !untouched && !p.created() && p.own != nil && p.keepsExisting():
		p.add(p.notReplaced("target"))
	case have == p.after.Target:
	case have != "" && have == p.own.Text("ensure"):
		p.add(Gap{Attribute: "ensure", Want: p.after.Target, Reverts: !p.keepsExisting()})
	default:
		p.add(Gap{Attribute: "target", Want: p.after.Target, Reverts: have != "" && !p.keepsExisting()})
	}
}

// setting returns what the catalog sets an attribute to, and whether the unpatched code sets the same.
func (p *pathCheck) setting(attribute string) (have string, asBefore bool) {
	if p.governor == nil {
		return "", false
	}
	// A move stands for all of a path's attributes, even where a link keeps its old name alive.
	if c := p.paths[p.name]; c != nil && c.Kind == Rename {
		return p.governor.Text(attribute), false
	}
	return p.governor.Text(attribute), p.base.setsAttributesOf(p.name) && drifted(p.base.files[p.governor.Name], p.governor, attribute)
}

// checkOwnership allows for numbers, and for a list: Puppet accepts any of that, and sets the first.
func (p *pathCheck) checkOwnership(attribute, number string, of func(*State) string) {
	_, asBefore := p.setting(attribute)
	var accepted []string
	if p.governor != nil {
		accepted = p.governor.Texts(attribute)
	}
	want, unfixed := of(p.after), "root"
	isMade := p.created() || p.retargeted() && len(accepted) == 0
	if !isMade {
		unfixed = of(p.before)
	}
	if attribute == "group" && (isMade && p.inheritsGroup() || p.linksAsOwner()) {
		unfixed = ""
	}
	isWanted := func(given string) bool { return namesAccount(given, want, number) }
	gets := len(accepted) == 0 && unfixed == want
	if len(accepted) > 0 {
		gets = isWanted(accepted[0]) && (p.created() || !slices.Contains(accepted[1:], unfixed))
	}
	if gets || !p.created() && unfixed == want && asBefore {
		return
	}
	reverts := len(accepted) > 0 && !slices.ContainsFunc(accepted, isWanted)
	if len(accepted) == 0 && want != "root" && p.remakesLink() {
		p.add(Gap{Attribute: attribute, Want: want, Reverts: true})
		return
	}
	if reverts && number == "" && want != "root" && accepted[0] != "0" && strings.Trim(accepted[0], "0123456789") == "" {
		p.add(unknownGap(attribute, reason.NumberNotRecorded.With(p.governor.Ref(), attribute).At(p.governor.Location)))
		reverts = false
	}
	p.add(Gap{Attribute: attribute, Want: want, Reverts: reverts})
}

// retargeted reports whether a link has another target than before. Puppet makes such a link anew on a machine without the fix.
func (p *pathCheck) retargeted() bool {
	return p.after.Type == Link && !p.created() && p.before.Target != p.after.Target
}

// remakesLink reports whether Puppet puts a link of its own in the place of this one, which then belongs to root.
func (p *pathCheck) remakesLink() bool {
	return p.after.Type == Link && p.own != nil && p.own.Ensured() == "link" && p.own.LinkTarget() != p.after.Target && !p.keepsExisting()
}

// linksAsOwner reports whether a machine without the fix may get the link with its owner's group, unlike before.
// Puppet makes a link as its owner wherever that account can write.
func (p *pathCheck) linksAsOwner() bool {
	owner, asBefore := p.setting("owner")
	isMade := p.created() || p.retargeted() && !asBefore
	return p.after.Type == Link && isMade && !slices.Contains([]string{"", "root", "0"}, owner)
}

// inheritsGroup reports whether a directory above is known to give its group to what is made in it.
func (p *pathCheck) inheritsGroup() bool {
	const setGroupID = 0o2000
	names := []string{p.name}
	if c := p.paths[p.name]; c != nil {
		if c.InSetGID {
			return true
		}
		names = c.allNames()
	}
	for _, name := range names {
		for dir := path.Dir(name); len(dir) > 1; dir = path.Dir(dir) {
			var bits uint32
			if r := p.in.governorOf(dir); r != nil {
				mode, _ := conffile.ParseMode(r.Text("mode"))
				bits, _ = mode.ByPuppet(0, true)
			}
			if c := p.paths[dir]; bits&setGroupID != 0 || c != nil && c.After.Mode&setGroupID != 0 {
				return true
			}
		}
	}
	return false
}

func (p *pathCheck) checkMode() {
	have, asBefore := p.setting("mode")
	isDirectory := p.after.Type == Directory
	unfixed := uint32(0o644)
	if !p.created() {
		unfixed = p.before.Mode
	} else if isDirectory {
		unfixed = 0o755
	}
	want := p.after.Mode
	reverts := !givesMode(have, want, want, isDirectory)
	if !reverts && givesMode(have, unfixed, want, isDirectory) || !p.created() && unfixed == want && asBefore {
		return
	}
	p.add(Gap{Attribute: "mode", Want: conffile.SpellMode(want, unfixed, isDirectory), Reverts: reverts})
}

// givesMode reports whether `mode => spelled` takes a path from current to want. A mode that is not understood never does.
func givesMode(spelled string, current, want uint32, isDirectory bool) bool {
	if spelled == "" {
		return current == want
	}
	mode, understood := conffile.ParseMode(spelled)
	result, applies := mode.ByPuppet(current, isDirectory)
	return understood && applies && result == want
}
