package diffmodel

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// index also asks the providers of the resources that have no model.
func (t *Target) index(cat *catalog.Catalog) *index {
	in := newIndex(cat)
	in.position = make(map[*catalog.Resource]int, len(cat.Resources))
	for i, r := range cat.Resources {
		in.position[r] = i
	}
	in.asked = t.findAsked(cat, in)
	return in
}

// uncovered finds what the resources without a model do to a changed path, besides editing its text.
func (t *Target) uncovered(c Change, in *index) []Gap {
	gaps := t.uncoveredAt(c.Name, c.Before, c.After, in)
	if c.Kind == Rename {
		gaps = append(gaps, t.uncoveredAt(c.From, c.Before, &State{Absent: true}, in)...)
	}
	return slices.Concat(gaps, editsInVacated(c, in), t.managedBelowLink(c, in))
}

// editsInVacated finds the resources that edit a file in a directory which was moved or removed. They fail without it.
func editsInVacated(c Change, in *index) (gaps []Gap) {
	wasDirectory := c.isPath() && c.Before != nil && c.Before.Type == Directory
	if !wasDirectory || c.Kind != Rename && (c.After.Type == Directory || c.After.Type == Link) {
		return nil
	}
	vacated := cmp.Or(c.From, c.Name)
	if r := in.files[vacated]; r != nil && r.Ensured() == "link" {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(in.editors)) {
		if editor := in.editors[name][0]; strings.HasPrefix(name, vacated+"/") {
			gaps = append(gaps, Gap{
				Type: "File", Name: vacated, Attribute: "ensure", Blocked: reason.EditsInside.With(editor.Ref()).At(editor.Location),
			})
		}
	}
	return gaps
}

// managedBelowLink finds a resource whose path, or whose source, goes through a link that now leads to a directory which no one has seen.
func (t *Target) managedBelowLink(c Change, in *index) []Gap {
	if c.Kind != Link || c.After.Type != Link || t.moved[c.Name] || c.Before != nil && c.Before.Target == c.After.Target {
		return nil
	}
	if own := t.base.files[c.Name]; own != nil && own.LinkTarget() == c.After.Target {
		return nil
	}
	used := slices.AppendSeq(slices.Collect(maps.Keys(in.files)), maps.Keys(in.editors))
	for _, r := range in.files {
		used = append(used, localSourceOf(r))
	}
	slices.Sort(used)
	for _, name := range used {
		seen := t.paths[name] != nil && !t.paths[name].After.Absent || t.paths[t.links.locate(name)] != nil
		if strings.HasPrefix(name, c.Name+"/") && !seen {
			return []Gap{unknownGap("target", reason.ManagedBelowLink.With(name))}
		}
	}
	return nil
}

func (t *Target) uncoveredAt(name string, before, after *State, in *index) []Gap {
	if found := t.paths[t.links.locate(name)]; after.Absent && found != nil && !found.After.Absent && ancestorIn(t.relinked, name) != "" {
		return nil // The name now leads to another change, which is judged under it.
	}
	if doubt := in.asked.doubts[name]; doubt.Given() {
		return []Gap{unknownGap("ensure", doubt)}
	}
	steps := in.asked.steps[name]
	if len(steps) == 0 {
		return nil
	}
	first := steps[0].Resource
	if after.Withheld != "" {
		return []Gap{unknownGap("content", reason.ProviderNotAsked.With(first.Ref(), "the file's content was not recorded").At(first.Location))}
	}
	fixed := stateOn(after)
	onFixed := t.runEditors(in, name, steps, fixed)
	ownerChanged := before != nil && !before.Absent && !after.Absent && (before.Owner != after.Owner || before.Group != after.Group)
	switch doubt := t.doubtOf(in, name, steps, onFixed); {
	case doubt.Given():
		return []Gap{unknownGap("ensure", doubt)}
	case onFixed.left.Kind != fixed.Kind || fixed.Kind != string(File) && len(onFixed.acting) > 0 ||
		onFixed.left.Mode != fixed.Mode && before != nil && before.Mode != after.Mode:
		r := onFixed.acting[0].Resource
		return []Gap{{Type: "File", Name: name, Attribute: "ensure", Reverts: true, Blocked: reason.ProviderResets.With(r.Ref()).At(r.Location)}}
	case ownerChanged && slices.ContainsFunc(steps, maySetOwner):
		return []Gap{unknownGap("owner", reason.OwnersNotMeasured.With(first.Ref()).At(first.Location))}
	}
	return nil
}

func maySetOwner(step catalog.Step) bool {
	r := step.Resource
	return r.Type == "Exec" || r.Param("owner") != nil || r.Param("group") != nil
}

// askedEditors are the resources without a model that look at a path.
func (in *index) askedEditors(name string) (editors []*catalog.Resource) {
	for _, step := range in.asked.steps[name] {
		editors = append(editors, step.Resource)
	}
	return editors
}

// compares reports whether the gaps account for the effect of a resource's parameter. A provider's answer accounts for all.
func (e effectCheck) compares(r *catalog.Resource, name string) bool {
	return slices.Contains(comparedParams, name) || e.wasRead(r, name) ||
		e.answered[subject(r)] && !slices.Contains(conffile.Metaparameters, name)
}

// touchEditors lets a patch change the resources whose providers were seen to edit a touched file, and no other.
func (e effectCheck) touchEditors(c Change) {
	if c.After.Type != File || !e.contentChanged(c.Name) {
		return
	}
	for _, r := range slices.Concat(e.in.askedEditors(c.Name), e.base.askedEditors(c.Name)) {
		// A command may do more than a scratch machine shows.
		if r.Type != "Exec" {
			e.touched[subject(r)] = true
			e.answered[subject(r)] = true
		}
	}
}

// rebuiltBy finds the command that makes a binary file from a changed text beside it, as aliases.db is made from aliases.
// It is one that names that text, and that Puppet runs whenever it writes it.
func (t *Target) rebuiltBy(c Change) reason.Reason {
	source := strings.TrimSuffix(c.Name, path.Ext(c.Name))
	if c.After.Type != File || source == c.Name || !bytes.Contains(c.After.Content, []byte{0}) || !t.contentChanged(source) {
		return reason.Reason{}
	}
	writers := slices.Concat(t.base.editors[source], t.base.askedEditors(source))
	if t.base.writesAllOf(source) {
		writers = append(writers, t.base.files[source])
	}
	cat := t.baseline.Catalog
	for _, writer := range writers {
		for _, ref := range cat.RefreshGraph().Targets(writer.Ref()) {
			command := cat.Resource(ref)
			if command != nil && command.Type == "Exec" && strings.Contains(command.Title+" "+command.Text("command"), path.Base(source)) {
				return reason.RebuiltBy.With(ref, source).At(command.Location)
			}
		}
	}
	return reason.Reason{}
}
