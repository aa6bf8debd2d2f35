package measure

import (
	"slices"

	"repair/internal/catalog"
	"repair/internal/value"
)

// shape is a value with holes in it. It is a hole, a collection of any number of members, a record, or else fixed.
type shape struct {
	hole *hole
	// member is the shape of each member of a collection, which is a hash if it has a key.
	member *shape
	key    *hole
	// fields is not nil for a record.
	fields []*field
	fixed  any
}

type field struct {
	name string
	*shape
	// common is set where every sibling has the field, or the type requires it.
	common bool
}

// hole is a leaf or a key whose value is to be read off the hot-fix.
type hole struct {
	// forms are those left to try. The first is in use.
	forms []*form
	typ   *catalog.Type
	// models are what its siblings hold there.
	models []any

	sketch *sketch
	// within are the collections around it, the outermost first.
	within []*shape
	// markers has two for an element of a list, so that the text between elements shows.
	markers []any
	// beside are the elements that stand between those two.
	beside []any
}

func (s *shape) isList() bool { return s.member != nil && s.key == nil }

func (s *shape) field(name string) *field {
	if i := slices.IndexFunc(s.fields, func(f *field) bool { return f.name == name }); i >= 0 {
		return s.fields[i]
	}
	return nil
}

func leaf(t *catalog.Type, models ...any) *shape {
	var first any
	if len(models) > 0 {
		first = models[0]
	}
	if forms := formsFor(t, first); forms != nil {
		return &shape{hole: &hole{forms: forms, typ: t, models: models}}
	}
	return &shape{fixed: first}
}

// keyHole takes a text of any form, whatever the type says.
func keyHole(t *catalog.Type, keys ...any) *hole {
	if t != nil {
		t = t.Key
	}
	key := leaf(t, keys...).hole
	if key == nil {
		key = &hole{}
	}
	key.forms = append(slices.DeleteFunc(key.forms, func(f *form) bool { return f == numberForm }), wordForm)
	return key
}

// shapesOf lists the shapes that a type takes, the plainest first. keys are those that the code asks some hash in it for.
func shapesOf(t *catalog.Type, keys []string) []*shape {
	var shapes []*shape
	if plain := leaf(t); plain.hole != nil {
		shapes = append(shapes, plain)
	}
	if takesList(t) {
		for _, member := range memberShapes(typeWithin(t, 0), keys, false) {
			shapes = append(shapes, &shape{member: member})
		}
	}
	switch {
	case t != nil && t.Fields != nil:
		shapes = append(shapes, structShape(t))
	case takesHash(t):
		if keys != nil {
			shapes = append(shapes, recordOf(keys))
		}
		for _, member := range memberShapes(typeWithin(t, ""), keys, true) {
			shapes = append(shapes, &shape{member: member, key: keyHole(t)})
		}
	}
	// A collection of hashes has to wait, unless the code is known to ask for their keys.
	isPlain := func(s *shape) bool { return s.member == nil || s.member.hole != nil || len(s.member.fields) > 0 }
	shapes = append(keep(shapes, isPlain), keep(shapes, func(s *shape) bool { return !isPlain(s) })...)
	if keys != nil {
		hasKeys := func(s *shape) bool { return s.member != nil && len(s.member.fields) > 0 }
		shapes = append(keep(shapes, hasKeys), keep(shapes, func(s *shape) bool { return !hasKeys(s) })...)
	}
	return shapes
}

// memberShapes is shapesOf for a member of a collection that has none to go by.
func memberShapes(t *catalog.Type, keys []string, hasKey bool) []*shape {
	var shapes []*shape
	if plain := leaf(t); plain.hole != nil {
		shapes = append(shapes, plain)
	}
	switch {
	case t != nil && t.Fields != nil:
		shapes = append(shapes, structShape(t))
	case takesHash(t):
		if hasKey || keys != nil {
			shapes = append(shapes, recordOf(keys))
		}
		if entry := leaf(typeWithin(t, "")); entry.hole != nil {
			shapes = append(shapes, &shape{member: entry, key: keyHole(t)})
		}
	}
	if element := leaf(typeWithin(t, 0)); takesList(t) && element.hole != nil {
		shapes = append(shapes, &shape{member: element})
	}
	if len(shapes) == 0 && hasKey && takes(t, "flag") {
		shapes = append(shapes, &shape{fixed: true}, &shape{fixed: false})
	}
	return shapes
}

func recordOf(keys []string) *shape {
	record := &shape{fields: []*field{}}
	for _, key := range keys {
		record.fields = append(record.fields, &field{name: key, shape: leaf(nil)})
	}
	return record
}

func structShape(t *catalog.Type) *shape {
	record := recordOf(nil)
	for _, f := range t.Fields {
		switch shapes := shapesOf(f.Type, nil); {
		case len(shapes) > 0:
			record.fields = append(record.fields, &field{f.Name, shapes[0], f.Required})
		case f.Required && len(Choices(f.Type)) > 0:
			record.fields = append(record.fields, &field{f.Name, &shape{fixed: f.Type.Words[0]}, true})
		case f.Required:
			record.fields = append(record.fields, &field{f.Name, &shape{fixed: false}, true})
		}
	}
	return record
}

// like is the shape of some values that stand at one place in sibling members. The first decides its kind.
func (s *Survey) like(models []any, t *catalog.Type) *shape {
	models = slices.DeleteFunc(slices.Clone(models), func(model any) bool { return kindOf(model) != kindOf(models[0]) })
	if value.IsScalar(models[0]) {
		return leaf(t, models...)
	}
	var keys, members []any
	for _, model := range models {
		for key, member := range value.Members(model) {
			keys = append(keys, key)
			members = append(members, member)
		}
	}
	_, isList := models[0].([]any)
	switch {
	case isList && members == nil:
		return &shape{member: leaf(typeWithin(t, 0))}
	case isList:
		return &shape{member: s.like(members, typeWithin(t, 0))}
	case s.isRecord(models...):
		return s.recordLike(models, t)
	}
	return &shape{member: s.like(members, typeWithin(t, "")), key: keyHole(t, keys...)}
}

func (s *Survey) recordLike(models []any, t *catalog.Type) *shape {
	record := recordOf(nil)
	for _, model := range models {
		for _, entry := range model.(value.Hash) {
			if record.field(entry.Key) != nil {
				continue
			}
			held := valuesAt(models, entry.Key)
			f := &field{entry.Key, s.like(held, typeWithin(t, entry.Key)), len(held) == len(models)}
			if f.common || f.hasHoles() {
				record.fields = append(record.fields, f)
			}
		}
	}
	return record
}

func valuesAt(hashes []any, key string) (values []any) {
	for _, hash := range hashes {
		if v, ok := value.At(hash, value.Path{key}); ok {
			values = append(values, v)
		}
	}
	return values
}

// isRecord tells hashes whose keys the code names, or that have the same keys, from those whose keys are data.
func (s *Survey) isRecord(hashes ...any) bool {
	known, all := 0, 0
	for _, hash := range hashes {
		for key := range value.Members(hash) {
			all++
			if s.named[value.Text(key)] || len(valuesAt(hashes, value.Text(key))) > 1 {
				known++
			}
		}
	}
	return 2*known >= all
}

type kind int

const (
	scalarKind kind = iota
	listKind
	hashKind
)

func kindOf(v any) kind {
	switch v.(type) {
	case []any:
		return listKind
	case value.Hash:
		return hashKind
	}
	return scalarKind
}

func (s *shape) hasHoles() bool {
	return s.hole != nil || s.key != nil || s.member != nil && s.member.hasHoles() ||
		slices.ContainsFunc(s.fields, func(f *field) bool { return f.hasHoles() })
}

// eachHole visits the holes of a shape, with the collections around each.
func (s *shape) eachHole(within []*shape, visit func(*hole, []*shape)) {
	switch {
	case s.hole != nil:
		visit(s.hole, within)
	case s.member != nil:
		within = append(slices.Clip(within), s)
		if s.key != nil {
			visit(s.key, within)
		}
		s.member.eachHole(within, visit)
	}
	for _, f := range s.fields {
		f.eachHole(within, visit)
	}
}

// marked is the shape's value with its markers in the holes. A collection also has the members of old.
func (s *shape) marked(old any) any {
	items, _ := old.([]any)
	entries, _ := old.(value.Hash)
	switch {
	case s.hole != nil:
		return s.hole.markers[0]
	case s.isList() && s.member.hole != nil:
		return slices.Concat(s.member.hole.markers[:1], items, s.member.hole.markers[1:])
	case s.isList() && !s.member.hasHoles():
		return append([]any{}, items...)
	case s.isList():
		return append(slices.Clone(items), s.member.marked(nil))
	case s.member != nil:
		return entries.With(value.Text(s.key.markers[0]), s.member.marked(nil))
	case s.fields != nil:
		entries = append(value.Hash{}, entries...)
		for _, f := range s.fields {
			entries = entries.With(f.name, f.marked(nil))
		}
		return entries
	}
	return s.fixed
}

// describe is equal for shapes that differ only in their markers.
func (s *shape) describe() string {
	switch {
	case s.hole != nil:
		return "?"
	case s.member != nil:
		return "[" + s.member.describe() + "]"
	case s.fields != nil:
		return "{}"
	}
	return value.Text(s.fixed)
}
