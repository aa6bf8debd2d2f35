package measure

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// namingSketches are for the branches of an instance that a new thing is named after.
func (s *Survey) namingSketches() (sketches []*sketch) {
	for _, b := range s.branches {
		isNamesake := func(thing Thing) bool { return namesThing(b, thing) && words.Shows(thing.Name, titleOf(b.Resource)) }
		if !strings.HasPrefix(b.Resource, "Class[") && slices.ContainsFunc(s.things, isNamesake) {
			sketches = append(sketches, s.branchSketches(b)...)
		}
	}
	return sketches
}

// likelySketches are for the places that something in the hot-fix points to.
func (s *Survey) likelySketches() []*sketch {
	const mostCollections, mostNamed, nearName = 10, 6, 6
	var sketches []*sketch
	for _, place := range keep(s.placesBehind(s.Stuck), s.isUnused) {
		sketches = append(sketches, s.sketchesAt(place)...)
	}
	if !slices.ContainsFunc(s.texts, (*wantedText).gains) && !s.hasNewThing() && s.Effort == Light {
		return sketches
	}
	for _, collection := range ranked(s.allNearParts(), mostCollections, s.asCollection) {
		sketches = append(sketches, s.memberSketches(collection.Place)...)
		if slices.ContainsFunc(s.texts, (*wantedText).gainsBlock) {
			sketches = append(sketches, otherMemberSketches(collection.Place)...)
		}
		for _, list := range s.parallelTo(collection.Place) {
			sketches = append(sketches, s.memberSketches(list)...)
		}
	}
	for _, b := range s.branches {
		sketches = append(sketches, s.branchSketches(b)...)
	}
	sketches = append(sketches, s.optionalKeySketches()...)
	named := ranked(s.wholeSlots(), mostNamed, func(place Place) int {
		if distance := s.nameDistance(place); distance <= nearName && s.isUnused(place) {
			return distance
		}
		return far
	})
	for _, place := range named {
		sketches = append(sketches, s.sketchesAt(place)...)
	}
	return append(sketches, s.instanceSketches()...)
}

// otherSketches are for every value in reach that does not show yet, and for the other kinds of member that a hash may take.
func (s *Survey) otherSketches() []*sketch {
	var sketches []*sketch
	for _, collection := range s.allNearParts() {
		if s.asCollection(collection) < far {
			sketches = append(sketches, otherMemberSketches(collection.Place)...)
		}
	}
	for _, place := range ranked(s.wholeSlots(), len(s.slots), s.nameDistance) {
		if s.isUnused(place) && (place.Held() == nil || !value.IsScalar(place.Held()) || s.nameDistance(place) < unrelated) {
			sketches = append(sketches, s.sketchesAt(place)...)
		}
	}
	return sketches
}

// otherMemberSketches give a hash each kind of member that its type allows, whatever it holds now.
func otherMemberSketches(collection Place) (sketches []*sketch) {
	if kindOf(collection.Held()) != hashKind || value.Len(collection.Held()) == 0 {
		return nil
	}
	t := collection.Type()
	for _, member := range memberShapes(typeWithin(t, ""), nil, true) {
		if member.fields == nil {
			sketches = append(sketches, newSketch(collection, &shape{member: member, key: keyHole(t)}))
		}
	}
	return sketches
}

func (s *Survey) wholeSlots() (places []Place) {
	for _, slot := range s.slots {
		places = append(places, Place{Slot: slot})
	}
	return places
}

// isUnused is false for a value that shows where nothing changed. A marker there would only move other lines.
func (s *Survey) isUnused(place Place) bool {
	held := place.Held()
	if s.hasOnlyNewThings() {
		return value.Len(held) == 0 && !value.IsScalar(held)
	}
	text := value.Text(held)
	staysShown := func(t *wantedText) bool { return t.shows(text) && !words.Shows(t.gone, text) }
	return !value.IsScalar(held) || !slices.ContainsFunc(s.texts, staysShown)
}

func (s *Survey) asCollection(p part) int {
	held := p.Held()
	if value.IsScalar(held) || kindOf(held) == hashKind && s.isRecord(held) && value.Len(held) > 0 && len(p.Path) > 0 || !s.canWrite(p.Slot) {
		return far
	}
	if len(p.Path) > 0 && s.hasOnlyNewThings() && value.Len(held) == 0 {
		return far
	}
	return p.distance
}

func (s *Survey) sketchesAt(place Place) []*sketch {
	held := place.Held()
	switch {
	case place.isMissing() && len(place.Path) > 0 && held == nil:
		return []*sketch{newSketch(place, shapesOf(place.Type(), nil)...)}
	case held != nil && !value.IsScalar(held) && value.Len(held) == 0:
		// The code's own default tells which kind of collection it takes.
	case place.isMissing() && !value.IsScalar(held) || value.Text(held) == "" || held == false && takesAnything(place.Type()):
		return []*sketch{newSketch(place, shapesOf(place.Type(), s.keysAskedOf(place))...)}
	case value.IsScalar(held):
		return []*sketch{newSketch(place, leaf(place.Type(), held))}
	case kindOf(held) == hashKind && len(place.Path) > 0 && s.isRecord(held):
		return nil
	}
	return s.memberSketches(place)
}

func (s *Survey) branchSketches(b *catalog.Branch) (sketches []*sketch) {
	var gates []Setting
	for _, place := range s.placesBehind(b.Tests, b.Outer) {
		if place.Held() == false {
			gates = With(gates, place.set(true))
		}
	}
	printed := s.placesBehind(b.Reads)
	for _, place := range slices.Concat(printed, s.placesBehind(b.Tests, b.Outer), s.keyedPlaces(b, far-1)) {
		isPrinted := slices.ContainsFunc(printed, func(other Place) bool { return other.id() == place.id() })
		isEmpty := value.Text(place.Held()) == "" || !value.IsScalar(place.Held())
		namesNew := slices.ContainsFunc(s.things, func(thing Thing) bool { return namesThing(b, thing) })
		isFree := s.isUnused(place) || namesNew && isEmpty
		if len(b.Reads) == 0 || !isFree || !isEmpty && !isPrinted || place.Held() == true {
			continue
		}
		for _, k := range s.sketchesAt(place) {
			if k != nil && b.Spreads && value.Len(place.Held()) == 0 {
				k.shape = &shape{member: recordOf(nil), key: keyHole(place.Type())}
			}
			if k != nil {
				k.gates = keep(gates, func(gate Setting) bool { return gate.Address != place.Address })
				sketches = append(sketches, k)
			}
		}
	}
	return sketches
}

// optionalKeySketches give a member that shows in a changed line the keys that the code asked it for in vain.
func (s *Survey) optionalKeySketches() (sketches []*sketch) {
	var places []Place
	for _, b := range s.wordless(func(b *catalog.Branch) bool { return len(s.keyedPlaces(b, 1)) > 0 }) {
		places = append(places, s.keyedPlaces(b, 1)...)
	}
	for _, asked := range s.asked {
		holder, _ := value.At(asked.Value, asked.Path[:len(asked.Path)-1])
		if len(asked.Path) == 1 && asked.Distance <= 2 || len(asked.Path) > 1 && s.distance(asked.Path[len(asked.Path)-2], holder) <= 1 {
			places = append(places, asked)
		}
	}
	for _, place := range places {
		if place.isMissing() && !s.hasOnlyNewThings() {
			sketches = append(sketches, s.sketchesAt(place)...)
		}
	}
	return sketches
}

// keysAskedOf lists the keys that the code reads in a collection's members, as far as they could print a changed line.
func (s *Survey) keysAskedOf(collection Place) (keys []string) {
	const most = 8
	add := func(key string) {
		if !slices.Contains(keys, key) && len(keys) < most {
			keys = append(keys, key)
		}
	}
	depth := len(collection.Path)
	for _, asked := range s.asked {
		_, isFlag := asked.instead.(bool)
		isPlain := !isFlag && (asked.instead == nil || value.IsScalar(asked.instead))
		if asked.Slot == collection.Slot && len(asked.Path) == depth+2 && slices.Equal(asked.Path[:depth], collection.Path) && isPlain {
			add(asked.name())
		}
	}
	isAbout := func(b *catalog.Branch) bool {
		behind := s.placesBehind(b.Tests, b.Reads)
		return slices.ContainsFunc(behind, func(place Place) bool {
			return place.Slot == collection.Slot && place.Distance == behind[0].Distance
		})
	}
	wordless := s.wordless(isAbout)
	for _, b := range s.Catalog.Provenance.Branches {
		couldPrint := slices.Contains(wordless, b) || slices.Contains(s.branches, b) || value.Len(collection.Held()) == 0 && len(b.Words) > 0
		if len(b.Keys) == 0 || len(b.Reads) == 0 || !couldPrint {
			continue
		}
		if isAbout(b) {
			for _, key := range b.Keys {
				add(key)
			}
		}
	}
	return keys
}

// memberSketches add one more member to a collection, like those that it has.
func (s *Survey) memberSketches(collection Place) (sketches []*sketch) {
	held, t := collection.Held(), collection.Type()
	if value.Len(held) == 0 {
		shapes := shapesOf(t, s.keysAskedOf(collection))
		fits := func(one *shape) bool { return one.hole == nil && one.isList() == (kindOf(held) == listKind) }
		return []*sketch{newSketch(collection, keep(shapes, fits)...)}
	}
	if kindOf(held) == listKind && s.isSelector(collection) {
		return nil
	}
	var keys, members []any
	for key, member := range value.Members(held) {
		keys = append(keys, key)
		members = append(members, member)
	}
	around := func(member *shape) *shape {
		if kindOf(held) == listKind {
			return &shape{member: member}
		}
		return &shape{member: member, key: keyHole(t, keys...)}
	}
	memberType := typeWithin(t, keys[0])
	scalars := keep(members, func(v any) bool { return value.IsScalar(v) && v != nil })
	if plain := keep(scalars, func(v any) bool { return v != true && v != false }); len(plain) > 0 {
		one := leaf(memberType, plain...)
		if one.hole != nil {
			one.hole.models = scalars
		}
		sketches = append(sketches, newSketch(collection, around(one)))
	} else if len(scalars) > 0 {
		sketches = append(sketches, newSketch(collection, around(&shape{fixed: true})), newSketch(collection, around(&shape{fixed: false})))
	}
	if lists := keep(members, func(v any) bool { return kindOf(v) == listKind }); len(lists) > 0 {
		sketches = append(sketches, newSketch(collection, around(s.like(lists, memberType))))
	}
	if hashes := keep(members, func(v any) bool { return kindOf(v) == hashKind }); len(hashes) > 0 {
		var shapes []*shape
		for _, member := range s.copiesOf(hashes, memberType, s.keysAskedOf(collection)) {
			shapes = append(shapes, around(member))
		}
		sketches = append(sketches, newSketch(collection, shapes...))
	}
	for _, k := range sketches {
		if k != nil && k.key != nil {
			k.selectors = keep(s.wholeSlots(), func(list Place) bool { return selects(list, collection) && s.canWrite(list.Slot) })
		}
	}
	return sketches
}

// selects reports whether a list names some of a hash's keys, and nothing else.
func selects(list, hash Place) bool {
	names, _ := list.Held().([]any)
	entries, _ := hash.Held().(value.Hash)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name any) bool { _, has := entries.Get(value.Text(name)); return !has })
}

func (s *Survey) isSelector(list Place) bool {
	return slices.ContainsFunc(s.wholeSlots(), func(hash Place) bool { return selects(list, hash) })
}

// copiesOf lists shapes for one more of some hashes. Each marks less than the one before.
func (s *Survey) copiesOf(siblings []any, t *catalog.Type, optional []string) []*shape {
	const mostModels = 3
	models := ranked(siblings, mostModels, func(sibling any) int { return -s.resemblance(sibling) })
	all := s.like(models, t)
	if all.fields == nil {
		return []*shape{all, s.recordLike(models, t)}
	}
	for _, f := range all.fields {
		f.common = len(valuesAt(siblings, f.name)) == len(siblings)
	}
	for _, key := range optional {
		if all.field(key) == nil && !slices.ContainsFunc(valuesAt(siblings, key), func(v any) bool { return v == true || v == false }) {
			all.fields = append(all.fields, &field{name: key, shape: leaf(typeWithin(t, key))})
		}
	}
	shown := s.shownText(models[0])
	return []*shape{all, s.copyOf(models[0], t, func(text string) bool { return words.Shows(shown, text) }), s.copyOf(models[0], t, nil)}
}

// copyOf marks those fields of a record whose texts are shown, and keeps the others as they are.
func (s *Survey) copyOf(model any, t *catalog.Type, isShown func(string) bool) *shape {
	record := s.recordLike([]any{model}, t)
	for _, f := range record.fields {
		held, _ := value.At(model, value.Path{f.name})
		if isShown == nil || !slices.ContainsFunc(textsOf(nil, held), isShown) {
			f.shape = &shape{fixed: held}
		}
	}
	return record
}

// shownText is what a member prints: the line that has most of its texts, and the neighbours that it names.
func (s *Survey) shownText(member any) string {
	texts := textsOf(nil, member)
	count := func(line string) int {
		return len(keep(texts, func(text string) bool { return words.Shows(line, text) }))
	}
	shown := ""
	for _, t := range s.texts {
		for _, at := range t.linesOfMember(nil, member) {
			if count(t.lines[at]) > count(shown) {
				shown = t.lines[at]
			}
		}
	}
	for _, thing := range s.things {
		for _, r := range thing.Neighbours {
			shown += r.Name + "\n" + attributeOf(r, "content")
		}
	}
	return shown
}

// resemblance counts the letters of a member's words that the hot-fix has too.
func (s *Survey) resemblance(member any) (letters int) {
	for _, word := range words.Of(value.Text(member)) {
		if slices.ContainsFunc(s.changedLines, func(line string) bool { return strings.Contains(strings.ToLower(line), word) }) {
			letters += len(word)
		}
	}
	return letters
}

// instanceSketches declare one more instance of each define that makes things or lines like the new ones.
func (s *Survey) instanceSketches() (sketches []*sketch) {
	for _, model := range s.Models {
		slot := s.own(&Slot{Address: catalog.Address{Beside: model.Ref}, Value: value.Hash{}})
		s.writable[slot] = true
		var shapes []*shape
		for _, copied := range []*shape{
			s.copyOf(model.Arguments, nil, func(text string) bool { return words.Shows(model.Printed, text) }), s.copyOf(model.Arguments, nil, nil),
		} {
			for _, f := range copied.fields {
				f.common = !f.hasHoles() || slices.Contains(model.Required, f.name)
			}
			shapes = append(shapes, &shape{member: copied, key: keyHole(nil, titleOf(model.Ref))})
		}
		sketches = append(sketches, newSketch(Place{Slot: slot}, shapes...))
	}
	return sketches
}

// changedRows are those that have both an old and a new line.
func changedRows(t *wantedText) []diff.Row {
	return keep(t.rows, func(row diff.Row) bool { return row.Old != "" && row.New != "" })
}

// parallelTo lists the lists that may be read side by side with one: they are as long, and their elements show too.
func (s *Survey) parallelTo(list Place) []Place {
	return keep(s.wholeSlots(), func(other Place) bool {
		items, _ := other.Held().([]any)
		isAsLong := len(items) > 0 && len(items) == value.Len(list.Held())
		return kindOf(list.Held()) == listKind && isAsLong && slices.ContainsFunc(items, s.isPrinted)
	})
}
