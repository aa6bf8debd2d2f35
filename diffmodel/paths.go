package diffmodel

import (
	"cmp"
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
	if p.own != nil {
		p.governor = p.own
		p.content = p.own.Content
	} else {
		p.governor, p.content = in.recursion(name)
	}
	if after.Absent {
		p.checkRemoved()
		return p.gaps
	}
	p.checkType()
	switch after.Type {
	case File:
		p.checkContent()
	case Link:
		p.checkTarget()
	}
	p.checkOwnership("owner", func(s *State) string { return s.Owner })
	p.checkOwnership("group", func(s *State) string { return s.Group })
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
		return []Gap{{Type: "File", Name: c.From, Resource: r, Attribute: "path", Want: c.Name, Reverts: true}}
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
	return p.own == nil && p.governor != nil && p.content == nil && p.governor.Flag("purge", false)
}

func (p *pathCheck) checkRemoved() {
	wasDirectory := p.before != nil && p.before.Type == Directory
	above, _ := p.in.above(p.name)
	switch {
	case p.own != nil && p.own.Ensured() != "absent":
		p.add(Gap{Attribute: "ensure", Want: "absent", Reverts: p.own.Ensured() != ""})
	case p.own == nil && above != nil && above.Ensured() == "absent" && above.Flag("force", false):
		return
	case p.own == nil && p.in.deletesHome(p.name):
		return
	case p.purged() && (!wasDirectory || p.governor.Flag("force", false)):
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

func (p *pathCheck) checkType() {
	have := ""
	switch {
	case p.own != nil:
		have = p.own.Ensured()
	case p.content != nil:
		have = "present"
	case p.purged():
		have = "absent"
	}
	want := string(p.after.Type)
	lenient := have == "" || have == "present"
	makes := have == want || have == "present" && (p.after.Type == File || p.content != nil)
	if !lenient && !makes || p.created() && !makes {
		p.add(Gap{Attribute: "ensure", Want: want, Reverts: !lenient})
	}
	replacesDirectory := p.before != nil && p.before.Type == Directory && p.after.Type != Directory
	if p.moved[p.name] && p.after.Type != Directory {
		p.add(Gap{Attribute: "ensure", Reverts: !lenient && !makes, Blocked: reason.ReplacesMovedDirectory.With()})
	} else if replacesDirectory && (p.own == nil || !p.own.Flag("force", false)) {
		p.add(Gap{Attribute: "force", Want: true})
	}
}

func (p *pathCheck) checkTarget() {
	have := ""
	if p.own != nil && p.own.Ensured() == "link" {
		have = p.own.Text("ensure")
		if !strings.Contains(have, "/") {
			have = p.own.Text("target")
		}
	}
	untouched := !p.created() && p.before.Target == p.after.Target
	if have == p.after.Target || untouched && (have == "" || drifted(p.base.files[p.name], p.own, "target")) {
		return
	}
	attribute := "target"
	if p.own != nil && strings.Contains(p.own.Text("ensure"), "/") {
		attribute = "ensure"
	}
	p.add(Gap{Attribute: attribute, Want: p.after.Target, Reverts: have != ""})
}

// setting returns what the catalog sets an attribute to, and whether the unpatched code sets the same.
func (p *pathCheck) setting(attribute string) (have string, asBefore bool) {
	if p.governor == nil {
		return "", false
	}
	return p.governor.Text(attribute), drifted(p.base.files[p.governor.Name], p.governor, attribute)
}

func (p *pathCheck) checkOwnership(attribute string, of func(*State) string) {
	have, asBefore := p.setting(attribute)
	if have == "0" {
		have = "root"
	}
	want, unfixed := of(p.after), "root"
	if !p.created() {
		unfixed = of(p.before)
	}
	if cmp.Or(have, unfixed) != want && (p.created() || unfixed != want || !asBefore) {
		p.add(Gap{Attribute: attribute, Want: want, Reverts: have != ""})
	}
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
