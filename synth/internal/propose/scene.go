package propose

import (
	"cmp"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/measure"
)

// Scene says where to measure for some gaps. It is best asked for after the trace has been followed for them.
func (p *Proposer) Scene(gaps []diffmodel.Gap) measure.Scene {
	scene := measure.Scene{Catalog: p.catalog, Models: p.models(gaps), CanWrite: p.canWrite}
	seen := map[*catalog.Resource]bool{}
	for _, gap := range gaps {
		resources := p.resourcesOf(gap)
		if gap.Resource == nil && !gap.Change.After.Absent && gap.Attribute == "ensure" {
			resources = p.Neighbours(gap)
		}
		for _, r := range resources {
			scene.Roots = append(scene.Roots, p.around(r, gap)...)
			for outer := p.container(r); outer != nil && !seen[outer]; outer = p.container(outer) {
				seen[outer] = true
				scene.Around = append(scene.Around, outer.Ref())
				scene.Roots = append(scene.Roots, p.declaration(outer).Parameters...)
			}
		}
	}
	behind := originsBehind(scene.Roots)
	scene.Stuck = keep(p.stuck, func(o *catalog.Origin) bool { return behind[o] })
	return scene
}

func originsBehind(roots []*catalog.Origin) map[*catalog.Origin]bool {
	seen := map[*catalog.Origin]bool{nil: true}
	for queue := slices.Clone(roots); len(queue) > 0; queue = queue[1:] {
		if o := queue[0]; !seen[o] {
			seen[o] = true
			queue = append(append(queue, o.Inputs...), o.Tests...)
			for _, part := range o.Parts {
				queue = append(queue, part.Origin)
			}
		}
	}
	return seen
}

// resourcesOf lists those that decide what a gap is about: its own, their fragments, and those that edit its file.
func (p *Proposer) resourcesOf(gap diffmodel.Gap) []*catalog.Resource {
	return resourcesOf(p.catalog, gap)
}

func resourcesOf(cat *catalog.Catalog, gap diffmodel.Gap) []*catalog.Resource {
	resources := editorsOf(cat, gap)
	if gap.Resource == nil {
		return resources
	}
	resources = append(resources, gap.Resource)
	if gap.Attribute == "content" && gap.Resource.Content != nil {
		for _, ref := range gap.Resource.Content.Fragments {
			resources = append(resources, cat.Resource(ref))
		}
	}
	return resources
}

// around returns what a resource is made from, as far as a gap can be about that.
func (p *Proposer) around(r *catalog.Resource, gap diffmodel.Gap) []*catalog.Origin {
	d := p.declaration(r)
	if r == gap.Resource && gap.Attribute != "ensure" && d.Title != nil {
		return append([]*catalog.Origin{d.Parameter(gap.Attribute)}, d.Title.Tests...)
	}
	return append(keep(d.Parameters, func(o *catalog.Origin) bool { return !slices.Contains(relationships, o.Name) }), d.Title)
}

// reach lists the values that go into a gap's resource, or into its fragments.
func (p *Proposer) reach(gap diffmodel.Gap) []measure.Place {
	if gap.Resource == nil {
		return nil
	}
	return keep(measure.Reach(p.Scene([]diffmodel.Gap{gap}).Roots), func(place measure.Place) bool { return len(place.Path) == 0 })
}

// canWrite tries a change of the kind that a slot would get. A secret is never written.
func (p *Proposer) canWrite(slot *measure.Slot) bool {
	if isSecret(slot.Origin) {
		return false
	}
	stuck := p.stuck
	defer func() { p.stuck = stuck }()
	return slices.ContainsFunc(before(Freeze, p.invert(slot.Origin, someChange(slot.Origin))), func(o Option) bool { return !o.Tailored })
}

func someChange(o *catalog.Origin) Delta {
	const some = "another"
	switch held := o.Value.(type) {
	case []any:
		return Delta{Op: Insert, Path: value.Path{len(held)}, Value: some}
	case value.Hash:
		return Delta{Op: Insert, Path: value.Path{some}, Value: some, At: len(held)}
	}
	return setTo(some, o.Name)
}

// SceneOnTrial is Scene for a catalog that was compiled with some settings.
func (p *Proposer) SceneOnTrial(settings []measure.Setting, gaps []diffmodel.Gap) measure.Scene {
	p.arrive = func(o *catalog.Origin, _ Delta) bool {
		slot := measure.SlotAt(o)
		if slot == nil {
			return false
		}
		_, _, isProbed := probeOf(settings, slot)
		return isProbed
	}
	for _, gap := range gaps {
		switch {
		case gap.Resource == nil || gap.Blocked.Given():
		case gap.Attribute != "content":
			p.Attribute(gap)
		case gap.Resource.Content != nil:
			p.Content(gap.Resource, gap.Name, gap.Have, value.Text(gap.Want))
		}
	}
	scene := p.Scene(gaps)
	scene.Models = nil
	addsMember := func(s measure.Setting) bool { return value.Len(s.New) > value.Len(s.Value) }
	isOfNewMember := slices.ContainsFunc(settings, addsMember) && !slices.ContainsFunc(gaps, func(gap diffmodel.Gap) bool {
		return gap.Change.Before == nil || !gap.Change.Before.Absent
	})
	scene.CanWrite = func(slot *measure.Slot) bool {
		// What a new member makes is mended in that member.
		if _, _, isProbed := probeOf(settings, slot); isOfNewMember && !isProbed {
			_, isFed := p.Lift(settings, measure.Setting{Slot: slot, New: someChange(slot.Origin).Apply(slot.Value)})
			return isFed && !isSecret(slot.Origin)
		}
		return !isSecret(slot.Origin)
	}
	return scene
}

func isSecret(o *catalog.Origin) bool {
	_, isFlag := o.Value.(bool)
	return o.Type != nil && o.Type.Sensitive && o.Value != nil || secret.IsName(o.Name) && value.IsScalar(o.Value) && !isFlag
}

// probeOf finds the setting that gives a slot its value, and the path to that value in it.
func probeOf(settings []measure.Setting, slot *measure.Slot) (measure.Setting, value.Path, bool) {
	for _, s := range settings {
		if s.Address == slot.Address {
			return s, nil, true
		}
		for title := range value.Members(s.New) {
			if s.Beside != "" && slot.Resource == typeOfRef(s.Beside)+"["+value.Text(title)+"]" {
				return s, value.Path{title, slot.Name}, true
			}
		}
	}
	return measure.Setting{}, nil, false
}

// Lift says what the settings on trial have to become for a slot that they feed to get a value. It is false if none feeds it.
func (p *Proposer) Lift(settings []measure.Setting, wanted measure.Setting) (lifted []measure.Setting, ok bool) {
	if wanted.Origin == nil {
		return nil, false
	}
	for _, d := range slices.Backward(Deltas(wanted.Value, wanted.New)) {
		ok = false
		asking := *p
		asking.followed = map[wish][]Option{}
		asking.arrive = func(o *catalog.Origin, d Delta) bool {
			slot := measure.SlotAt(o)
			if slot == nil || ok {
				return ok
			}
			s, path, isProbed := probeOf(settings, slot)
			if !isProbed {
				return false
			}
			held, isGiven := value.At(s.New, path)
			if !isGiven {
				held = o.Value
			}
			if d, ok = d.carried(o.Value, held); ok {
				s.New = value.Set(s.New, path, d.Apply(held))
				settings = measure.With(settings, s)
			}
			return true
		}
		if asking.invert(wanted.Origin, d); !ok {
			return nil, false
		}
	}
	return settings, ok
}

// Write lists the edits that give some slots their values.
func (p *Proposer) Write(settings []measure.Setting) []Option {
	var lists [][]Option
	for _, s := range settings {
		switch {
		case s.Beside != "":
			lists = append(lists, p.instances(p.catalog.Resource(s.Beside), s.New.(value.Hash)))
		case !value.Equal(s.Value, s.New):
			lists = append(lists, p.set(s.Origin, s.New, cmp.Or(s.Label, "the value")))
		}
	}
	return via(all(lists), source.Location{}, "found by measuring")
}
