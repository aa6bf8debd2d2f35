package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// sketch is a shape to put at a place, to see what the code makes of it. A collection's shape adds to what is there.
type sketch struct {
	Place
	*shape
	// others are tried in turn where the code refuses the shape, or prints none of its markers.
	others []*shape
	// gates are flags that may have to be on for it to show. They are set once it has shown nothing.
	gates    []Setting
	isOpen   bool
	silences int
	// refusedAt is where the code last refused it.
	refusedAt string
	// selectors are the lists that say which of a hash's keys count.
	selectors []Place
	holes     []*hole
	// order ranks sketches that explain a line equally well.
	order int
	// isRead is set once a step has been made from it.
	isRead bool
}

func newSketch(place Place, shapes ...*shape) *sketch {
	shapes = slices.DeleteFunc(shapes, func(s *shape) bool { return !s.hasHoles() })
	if len(shapes) == 0 {
		return nil
	}
	return &sketch{Place: place, shape: shapes[0], others: shapes[1:]}
}

// old is what the shape adds to.
func (k *sketch) old() any {
	held, _ := value.At(k.Value, k.Path)
	return held
}

// mark gives each hole new markers.
func (k *sketch) mark(count *int) {
	k.holes = nil
	k.eachHole(nil, func(h *hole, within []*shape) {
		h.sketch = k
		h.within = within
		h.markers = []any{h.forms[0].write(*count)}
		if last := len(within) - 1; last >= 0 && within[last].isList() && within[last].member.hole == h {
			h.markers = append(h.markers, h.forms[0].write(*count+1))
		}
		if k.isList() && k.member.hole == h {
			h.beside, _ = k.old().([]any)
		}
		*count += len(h.markers)
		k.holes = append(k.holes, h)
	})
}

// settle puts what some sketches stand for into their slots. Deeper places go first, since a longer list moves what lies in it.
func settle(sketches []*sketch, fill func(k *sketch, old any) (v any, newKeys []any)) []Setting {
	sketches = slices.Clone(sketches)
	slices.SortStableFunc(sketches, func(a, b *sketch) int { return len(b.Path) - len(a.Path) })
	var settings []Setting
	current := func(place Place) Place {
		slot := *place.Slot
		if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Address == place.Address }); i >= 0 {
			slot.Value = settings[i].New
		}
		return Place{Slot: &slot, Path: place.Path}
	}
	put := func(place Place, v any) { settings = With(settings, Setting{place.Slot, current(place).set(v).New}) }
	for _, k := range sketches {
		v, newKeys := fill(k, current(k.Place).Held())
		put(k.Place, v)
		for _, selector := range k.selectors {
			listed, _ := current(selector).Held().([]any)
			put(selector, slices.Concat(listed, value.Minus(newKeys, listed)))
		}
		if k.isOpen {
			settings = With(settings, k.gates...)
		}
	}
	return settings
}

func markedValue(k *sketch, old any) (any, []any) {
	if k.key == nil {
		return k.marked(old), nil
	}
	return k.marked(old), k.key.markers
}

// next moves on to another shape, if one is left.
func (k *sketch) next() bool {
	if len(k.others) == 0 {
		return false
	}
	k.shape = k.others[0]
	k.others = k.others[1:]
	return true
}

// afterSilence changes a sketch of which nothing showed. It reports whether there is a point in trying it again.
func (k *sketch) afterSilence() bool {
	if k.gates != nil && !k.isOpen {
		k.isOpen = true
		return true
	}
	const mostSilences = 3
	k.silences++
	return k.silences < mostSilences && k.next()
}

// Puppet says this of a define, a template and a Struct alike.
var requiredName = regexp.MustCompile(`expects a value for (?:parameter|key) '(\w+)'`)

// afterRefusal changes a sketch that an error is about, and reports whether anything is left to try.
func (k *sketch) afterRefusal(fault *catalog.CompileError) bool {
	message, place := fault.Summary, fmt.Sprint(fault.File, fault.Line)+refusedLine.FindString(fault.Summary)
	isAgain := place == k.refusedAt
	k.refusedAt = place
	record := k.shape
	if k.member != nil {
		record = k.member
	}
	changed := false
	for _, match := range requiredName.FindAllStringSubmatch(message, -1) {
		if record.fields != nil && record.field(match[1]) == nil {
			record.fields = append(record.fields, &field{match[1], leaf(nil), true})
			changed = true
		}
	}
	if changed {
		return true
	}
	record.fields = slices.DeleteFunc(record.fields, func(f *field) bool {
		if !f.hasHoles() || !showsMarker(message, f.shape) && !strings.Contains(message, "'"+f.name+"'") {
			return false
		}
		changed = true
		if collection := shapeCalledFor(message); collection != nil && f.hole != nil {
			f.shape = collection
			return false
		}
		return !f.giveWay()
	})
	if collection := shapeCalledFor(message); collection != nil && !changed && k.hole != nil {
		k.shape = collection
		return true
	}
	// Where a second shape fails at the same place, a third would too.
	return changed || !isAgain && k.next()
}

var (
	refusedLine   = regexp.MustCompile(`Line: \d+`)
	lackingMethod = regexp.MustCompile("undefined method [`'](\\w+)")
)

// shapeCalledFor goes by the method that a template called on a marker. It is nil if the error is of another kind.
func shapeCalledFor(message string) *shape {
	switch method := lackingMethod.FindStringSubmatch(message); {
	case method == nil:
		return nil
	case slices.Contains([]string{"keys", "values", "each_pair", "each_key", "each_value", "key", "has_key"}, method[1]):
		return &shape{member: leaf(nil), key: keyHole(nil)}
	}
	return &shape{member: leaf(nil)}
}

// giveWay tries a refused field as its sibling has it, or else in another form. It is false if the field has to go.
func (f *field) giveWay() bool {
	switch {
	case !f.common || f.hole == nil:
		return false
	case len(f.hole.models) > 0:
		f.shape = &shape{fixed: f.hole.models[0]}
	case len(f.hole.forms) > 1:
		f.hole.forms = f.hole.forms[1:]
	default:
		f.shape = &shape{member: leaf(nil)}
	}
	return true
}

func showsMarker(text string, s *shape) (shows bool) {
	text = strings.ToLower(text)
	s.eachHole(nil, func(h *hole, _ []*shape) {
		for _, marker := range h.markers {
			shows = shows || strings.Contains(text, strings.ToLower(value.Text(marker)))
		}
	})
	return shows
}

// blamed finds the sketches that an error is about: by a marker, or else by the name of a place.
func blamed(group []*sketch, fault *catalog.CompileError) []*sketch {
	message := fault.Summary
	for _, named := range []func(*sketch) bool{
		func(k *sketch) bool {
			return showsMarker(message, k.shape) || strings.Contains(message, "parameter '"+k.name()+"'")
		},
		func(k *sketch) bool {
			return len(k.name()) > 3 && slices.Contains(identifier.FindAllString(message, -1), k.name())
		},
		func(k *sketch) bool {
			define, _, _ := strings.Cut(strings.ToLower(k.Beside), "[")
			return len(group) == 1 || define != "" && words.Shows(strings.ToLower(message), define)
		},
	} {
		if found := keep(group, named); len(found) > 0 {
			return found
		}
	}
	return nil
}

var identifier = regexp.MustCompile(`\w+`)

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// overlaps reports whether two sketches cannot stand in one value: one is in place of what the other lies in, or adds to.
func (k *sketch) overlaps(other *sketch) bool {
	outer, inner := k, other
	if len(outer.Path) > len(inner.Path) {
		outer, inner = inner, outer
	}
	isAround := outer.Slot == inner.Slot && slices.Equal(outer.Path, inner.Path[:len(outer.Path)])
	isSamePlace := len(outer.Path) == len(inner.Path)
	bothLists := isSamePlace && outer.isList() && outer.member.hole != nil && inner.member != nil && inner.member.hole != nil
	return isAround && (value.IsScalar(outer.old()) || bothLists)
}
