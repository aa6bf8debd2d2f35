package measure

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Slot is a value that a compile can be given in place of the code's own.
type Slot struct {
	catalog.Address
	// Origin is nil for the further instances of a define.
	Origin *catalog.Origin
	Value  any
	// Label is what the code calls it.
	Label string
}

// Setting is another value for a slot.
type Setting struct {
	*Slot
	New any
}

// Probes try some settings with no edit.
func Probes(settings []Setting) []catalog.Probe {
	probes := make([]catalog.Probe, len(settings))
	for i, s := range settings {
		probes[i] = catalog.Probe{Address: s.Address, Value: s.New}
	}
	return probes
}

// With returns the settings with further ones, which take the place of those for the same slot.
func With(settings []Setting, more ...Setting) []Setting {
	settings = slices.Clone(settings)
	for _, s := range more {
		if i := slices.IndexFunc(settings, func(other Setting) bool { return other.Address == s.Address }); i >= 0 {
			settings[i].New = s.New
		} else {
			settings = append(settings, s)
		}
	}
	return settings
}

func (s *Slot) String() string {
	switch {
	case s.Beside != "":
		return "an instance beside " + s.Beside
	case s.Name != "":
		return s.Name + " of " + s.Resource
	case s.Key != "":
		return s.Key
	}
	return cmp.Or(s.Label, "the value") + " at " + s.Origin.String()
}

// SlotAt returns the slot that an origin is, or nil.
func SlotAt(o *catalog.Origin) *Slot {
	slot := &Slot{Origin: o, Value: o.Value, Label: o.Name}
	switch {
	case o.Kind == catalog.Parameter && o.Settable && o.Given == catalog.ByHiera:
		slot.Key = o.Inputs[len(o.Inputs)-1].Name
	case o.Kind == catalog.Parameter && o.Settable:
		slot.Resource = o.Resource
		slot.Name = o.Name
	case o.Kind == catalog.Lookup:
		slot.Key = o.Name
	case o.Length > 0 && (spellsOut(o) || len(o.Files) > 0 && !value.IsScalar(o.Value)):
		slot.Address = catalog.Address{File: o.File, Offset: o.Offset, Length: o.Length}
	default:
		return nil
	}
	return slot
}

// spellsOut is false for a collection that only gathers variables, as the arguments of a template do.
func spellsOut(o *catalog.Origin) bool {
	if o.Kind != catalog.Array && o.Kind != catalog.Hash {
		return o.Kind == catalog.Literal && o.Value != nil
	}
	for i, input := range o.Inputs {
		if (o.Kind == catalog.Array || i%2 == 1) && (input.Kind == catalog.String || spellsOut(input)) {
			return true
		}
	}
	return len(o.Inputs) == 0
}

// Place is a slot's value or a part of it, which may be missing.
type Place struct {
	*Slot
	Path value.Path
	// Distance counts the slots between it and where the search for it began.
	Distance int
	// instead is what the code took for a missing part.
	instead any
}

func (p Place) at(steps ...any) Place {
	return Place{Slot: p.Slot, Path: p.Path.With(steps...), Distance: p.Distance}
}

func (p Place) id() string { return fmt.Sprintf("%v %#v", p.Address, p.Path) }

// Held is the value at the place, or what stands in for it.
func (p Place) Held() any {
	if v, _ := value.At(p.Value, p.Path); v != nil {
		return v
	}
	return p.instead
}

func (p Place) isMissing() bool {
	v, _ := value.At(p.Value, p.Path)
	return v == nil
}

func (p Place) set(v any) Setting { return Setting{p.Slot, value.Set(p.Value, p.Path, v)} }

// name is the last key on the way to the place, or else the slot's own name.
func (p Place) name() string {
	for _, step := range slices.Backward(p.Path) {
		if key, isKey := step.(string); isKey {
			return key
		}
	}
	return p.Label[strings.LastIndexAny(p.Label, ":$")+1:]
}

// Type is what the place takes.
func (p Place) Type() *catalog.Type {
	if p.Origin == nil {
		return nil
	}
	t := p.Origin.Type
	for _, step := range p.Path {
		t = typeWithin(t, step)
	}
	return t
}

// Reach lists the places that some values are made from, the nearest first.
func Reach(roots []*catalog.Origin) []Place {
	const most = 3000
	type visit struct {
		origin, from *catalog.Origin
		distance     int
	}
	var places []Place
	var queue []visit
	seen := map[*catalog.Origin]bool{nil: true}
	push := func(origins []*catalog.Origin, from *catalog.Origin, distance int) {
		for _, o := range origins {
			if !seen[o] {
				seen[o] = true
				queue = append(queue, visit{o, from, distance})
			}
		}
	}
	for push(roots, nil, 0); len(queue) > 0 && len(places) < most; queue = queue[1:] {
		o, from, distance := queue[0].origin, queue[0].from, queue[0].distance
		if place, ok := placeOf(o, from); ok {
			place.Distance = distance
			places = append(places, place)
			distance++
		}
		push(o.Inputs, o, distance)
		push(o.Tests, nil, distance)
		for _, part := range o.Parts {
			push([]*catalog.Origin{part.Origin}, nil, distance)
		}
	}
	slices.SortStableFunc(places, func(a, b Place) int { return a.Distance - b.Distance })
	return places
}

// placeOf leaves out what is only another name for the step from which it was reached, or a part of that.
func placeOf(o, from *catalog.Origin) (Place, bool) {
	if o.Kind == catalog.Select {
		place, ok := located(o)
		if from != nil && o.Value == nil && from.Kind == catalog.Computed {
			place.instead = from.Value
		}
		return place, ok
	}
	slot := SlotAt(o)
	if slot != nil && slot.File != "" {
		slot.Label = "the list"
		if from != nil && isAssignment(from) {
			slot.Label = "$" + from.Name
		}
	}
	switch {
	case slot == nil:
		return Place{}, false
	case o.Kind == catalog.Literal:
		return Place{Slot: slot}, from != nil && isAssignment(from)
	case from == nil || o.Kind == catalog.Parameter:
		return Place{Slot: slot}, true
	case from.Kind == catalog.Parameter && from.Settable:
		return Place{Slot: slot}, from.Given == catalog.BySpread
	}
	return Place{Slot: slot}, o.Kind == catalog.Lookup || from.Kind != catalog.Array && from.Kind != catalog.Hash || !spellsOut(from)
}

func isAssignment(o *catalog.Origin) bool {
	return o.Kind == catalog.Computed && o.Name != "" && o.File == "" && len(o.Inputs) == 1
}

// located follows a member back to the slot that holds it.
func located(o *catalog.Origin) (Place, bool) {
	const farthest = 64
	var path value.Path
	for range farthest {
		if slot := SlotAt(o); slot != nil {
			holder, _ := value.At(slot.Value, path[:max(len(path)-1, 0)])
			_, exists := value.At(slot.Value, path)
			_, inHash := holder.(value.Hash)
			return Place{Slot: slot, Path: path}, exists || inHash && isKey(path[len(path)-1])
		}
		next := slices.IndexFunc(o.Inputs, func(input *catalog.Origin) bool { return value.Equal(input.Value, o.Value) })
		if o.Kind == catalog.Select && len(o.Inputs) > 0 {
			path = o.Path.With(path...)
			next = 0
		}
		if next < 0 {
			break
		}
		o = o.Inputs[next]
	}
	return Place{}, false
}

func isKey(step any) bool {
	_, isText := step.(string)
	return isText
}
