package measure

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// These are the steps that need no marker: a value that shows has changed or gone, or a test has to come out the other way.

func stepOf(settings ...Setting) Step { return Step{Settings: settings} }

// substitutions give a value that shows in a changed line what stands there now. Stretched ones gain whole words.
func (s *Survey) substitutions(stretched bool) (steps []Step) {
	const most = 6
	type candidate struct {
		Setting
		rank int
	}
	var candidates []candidate
	stuck := s.placesBehind(s.Stuck)
	for _, slot := range s.slots {
		for path, old := range value.Walk(slot.Value) {
			place := Place{Slot: slot, Path: path}
			changed, ok := s.substituted(old)
			if !ok || words.Stretches(value.Text(old), value.Text(changed)) != stretched || !s.canWrite(slot) {
				continue
			}
			holder, _ := value.At(slot.Value, path[:max(len(path)-1, 0)])
			rank := s.nameDistance(place) + min(s.distance(nil, holder), unrelated) - min(len(value.Text(old)), 16)
			if !slices.ContainsFunc(stuck, func(other Place) bool { return other.Slot == slot }) {
				rank += unrelated
			}
			candidates = append(candidates, candidate{place.set(changed), rank})
		}
	}
	for _, c := range ranked(candidates, most, func(c candidate) int { return c.rank }) {
		steps = append(steps, stepOf(c.Setting))
	}
	return steps
}

func (s *Survey) substituted(old any) (any, bool) {
	text := value.Text(old)
	if !value.IsScalar(old) || text == "" {
		return nil, false
	}
	for _, t := range s.texts {
		if at := strings.Index(t.Have, text); at >= 0 && strings.Contains(text, "\n") {
			if changed, ok := diff.Within(t.Have, t.Want, at, at+len(text)); ok {
				return changed, true
			}
		}
		for _, row := range changedRows(t) {
			if changed, ok := substitutedIn(old, strings.TrimSpace(row.Old), strings.TrimSpace(row.New)); ok && !value.Equal(changed, old) {
				return changed, true
			}
		}
	}
	return nil, false
}

// substitutedIn also finds a value in a line that has changed elsewhere too.
func substitutedIn(old any, before, after string) (any, bool) {
	if changed, ok := words.Substituted(old, before, after); ok {
		return changed, true
	}
	places := words.Places(before, value.Text(old))
	forms := formsFor(nil, old)
	if len(places) != 1 || forms == nil || words.Shows(after, value.Text(old)) {
		return nil, false
	}
	m := &mold{}
	m.addLiteral(before[:places[0]])
	m.pieces = append(m.pieces, piece{hole: &hole{forms: forms, models: []any{old}}})
	m.addLiteral(before[places[0]+len(value.Text(old)):])
	f, ok := m.fit(after)
	if !ok {
		return nil, false
	}
	return value.Like(old, f.bindings[0].value), true
}

// removals take out the members that the hot-fix no longer shows: all at once, slot by slot, and then one by one.
func (s *Survey) removals() (steps []Step) {
	const most = 4
	if !slices.ContainsFunc(s.texts, func(t *wantedText) bool { return slices.ContainsFunc(t.rows, shrinks) }) {
		return nil
	}
	var gone []Place
	for _, slot := range s.slots {
		if members := s.goneMembers(Place{Slot: slot}); members != nil && s.canWrite(slot) {
			gone = append(gone, members...)
		}
	}
	gone = ranked(gone, len(gone), func(place Place) int { return -s.shownLetters(place) })
	for _, first := range gone[:min(len(gone), most)] {
		isSibling := func(other Place) bool { return other.Slot == first.Slot && len(other.Path) == len(first.Path) }
		steps = append(steps, without(keep(gone, isSibling)))
		// Lists that are read side by side lose the same index.
		steps = append(steps, without(keep(gone, func(other Place) bool {
			return !isKey(first.Path[len(first.Path)-1]) && s.lengthAround(other) == s.lengthAround(first) &&
				other.Path[len(other.Path)-1] == first.Path[len(first.Path)-1]
		})))
		if len(steps[len(steps)-1].Settings) > 1 {
			slices.Reverse(steps[len(steps)-2:])
		}
		steps = append(steps, without([]Place{first}))
	}
	return append(steps, s.unsettings()...)
}

// shrinks reports whether the hot-fix removes a line, or words from one.
func shrinks(row diff.Row) bool {
	return row.Old != "" && (row.New == "" || words.Key(row.Old) != words.Key(row.New) || len(words.Of(row.New)) < len(words.Of(row.Old)))
}
func (s *Survey) lengthAround(member Place) int {
	holder, _ := value.At(member.Value, member.Path[:len(member.Path)-1])
	return value.Len(holder)
}

func (s *Survey) shownLetters(member Place) (letters int) {
	for _, text := range textsOf(member.Path[len(member.Path)-1], member.Held()) {
		if s.isLost(text) {
			letters += len(text)
		}
	}
	return letters
}

func (s *Survey) isLost(text string) bool {
	return slices.ContainsFunc(s.texts, func(t *wantedText) bool { return t.loses(text) })
}

// goneMembers lists the outermost members whose rarest text is in a line that lost it.
func (s *Survey) goneMembers(collection Place) (gone []Place) {
	for key, member := range value.Members(collection.Held()) {
		place := collection.at(key)
		isGone := slices.ContainsFunc(s.texts, func(t *wantedText) bool {
			shown := keep(textsOf(key, member), t.shows)
			return len(shown) > 0 && len(keep(shown, t.loses)) == len(shown) && t.distance(key, member) == 0
		})
		if isGone {
			gone = append(gone, place)
		} else {
			gone = append(gone, s.goneMembers(place)...)
		}
	}
	return gone
}

func without(members []Place) Step {
	members = slices.Clone(members)
	// A later element goes first, so that the indexes of the others hold.
	slices.SortStableFunc(members, func(a, b Place) int {
		first, _ := a.Path[len(a.Path)-1].(int)
		second, _ := b.Path[len(b.Path)-1].(int)
		return second - first
	})
	var settings []Setting
	for _, member := range members {
		v := member.Value
		if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Slot == member.Slot }); i >= 0 {
			v = settings[i].New
		}
		if _, exists := value.At(v, member.Path); exists {
			settings = With(settings, Setting{member.Slot, value.Delete(v, member.Path)})
		}
	}
	return stepOf(settings...)
}

// unsettings take a value away that showed in a line which is gone.
func (s *Survey) unsettings() (steps []Step) {
	const most = 3
	lost := ranked(s.wholeSlots(), most, func(place Place) int {
		isInGoneLine := slices.ContainsFunc(s.texts, func(t *wantedText) bool {
			return slices.ContainsFunc(t.rows, func(row diff.Row) bool { return shrinks(row) && words.Shows(row.Old, value.Text(place.Held())) })
		})
		if held := place.Held(); !value.IsScalar(held) || !isInGoneLine || !s.isLost(value.Text(held)) || !s.canWrite(place.Slot) {
			return far
		}
		return s.nameDistance(place)
	})
	for _, place := range lost {
		for _, empty := range emptyValues(place.Type()) {
			steps = append(steps, stepOf(place.set(empty)))
		}
	}
	return steps
}

func emptyValues(t *catalog.Type) (values []any) {
	for _, empty := range []value.Entry{{Key: "undef"}, {Key: "flag", Value: false}, {Key: "word", Value: ""}} {
		if takes(t, empty.Key) {
			values = append(values, empty.Value)
		}
	}
	return values
}

// blankedKeys overrule a default that the code merges into a hash, by a key that holds nothing.
func (s *Survey) blankedKeys() (steps []Step) {
	for _, t := range s.texts {
		for _, row := range keep(t.rows, func(row diff.Row) bool { return row.New == "" }) {
			for _, o := range s.observations {
				for line := range strings.Lines(o.textOf(t)) {
					steps = append(steps, blanking(o.markers.moldOf(line), row.Old)...)
				}
			}
		}
	}
	return steps
}

func blanking(m *mold, removed string) (steps []Step) {
	if m == nil {
		return nil
	}
	f, ok := m.fit(removed)
	if !ok || !f.isExact {
		return nil
	}
	if k := f.bindings[0].hole.sketch; k.key == f.bindings[0].hole && k.member.hole != nil {
		steps = append(steps, stepOf(k.at(f.bindings[0].value).set(nil)), stepOf(k.at(f.bindings[0].value).set("")))
	}
	return steps
}

// firstFlips are the few that go before any marker, which tries many values in one compile.
// That a branch holds a new thing's name says less than that a list holds its neighbours.
func (s *Survey) firstFlips() []Step {
	const most = 2
	if s.hasOnlyNewThings() {
		return nil
	}
	steps := s.flips()
	return steps[:min(len(steps), most)]
}

// flips make the tests of the telling branches, and of the values that the trace could not follow, come out the other way.
func (s *Survey) flips() (steps []Step) {
	add := func(place Place, values []any, with ...Setting) {
		for _, v := range values {
			steps = append(steps, stepOf(With(with, place.set(v))...))
		}
	}
	for _, b := range s.branches {
		if s.hasOnlyNewThings() && !slices.ContainsFunc(s.things, func(thing Thing) bool { return namesThing(b, thing) }) {
			continue
		}
		var gates []Setting
		for _, place := range s.placesBehind(b.Outer) {
			if place.Held() == false {
				gates = With(gates, place.set(true))
			}
		}
		for _, place := range slices.Concat(s.placesBehind(b.Tests), s.keyedPlaces(b, far-1)) {
			values := s.otherValues(place, b)
			add(place, values)
			if gates != nil {
				add(place, values, gates...)
			}
		}
	}
	for _, place := range s.placesBehind(s.Stuck) {
		add(place, s.otherValues(place, nil))
	}
	for _, place := range s.wholeSlots() {
		if s.nameDistance(place) == 0 && s.canWrite(place.Slot) && !s.hasOnlyNewThings() {
			add(place, s.otherValues(place, nil))
		}
	}
	return steps
}

var opposites = [][2]string{{"true", "false"}, {"yes", "no"}, {"on", "off"}, {"On", "Off"}, {"present", "absent"}, {"enabled", "disabled"}}

// otherValues lists what could make a test of a place come out the other way. b is the branch that it guards, or nil.
func (s *Survey) otherValues(place Place, b *catalog.Branch) (values []any) {
	held, t := place.Held(), place.Type()
	if flag, isFlag := held.(bool); isFlag {
		values = append(values, !flag)
	}
	for _, word := range Choices(t) {
		if s.isGained(word) || b != nil && len(t.Words) == 2 {
			values = append(values, word)
		}
	}
	items, isList := held.([]any)
	switch {
	case b == nil && held == nil && !takesAnything(t) && takes(t, "flag"):
		values = append(values, true, false)
	case b == nil:
	case isList && areScalars(items) && place.Distance == 0 && len(b.Keys) == 1:
		for _, key := range b.Keys {
			values = append(values, append(value.Minus(items, []any{key}), value.Minus([]any{key}, items)...))
		}
	case value.IsScalar(held):
		// A number in a test of anything else is a length or an index.
		values = append(values, keep(b.Labels, func(label any) bool { return isNumber(label) == isNumber(held) })...)
		for _, pair := range opposites {
			if i := slices.Index(pair[:], value.Text(held)); i >= 0 && held == pair[i] && slices.Contains(b.Labels, held) {
				values = append(values, pair[1-i])
			}
		}
		if held == nil && len(b.Labels) == 0 && takes(t, "flag") && (len(b.Reads) == 0 || !takesAnything(t) || s.hasNewThing()) {
			values = append(values, true)
		}
	}
	return keep(values, func(v any) bool { return !value.Equal(v, held) && v != "" })
}

func (s *Survey) isGained(word string) bool {
	return slices.ContainsFunc(s.texts, func(t *wantedText) bool { return words.Shows(strings.ToLower(t.came), strings.ToLower(word)) })
}

// unmarkable gives the new words to the places that the hot-fix points to, for code that refuses a marker or does not print it.
func (s *Survey) unmarkable() (steps []Step) {
	const mostNamed = 3
	places := s.placesBehind(s.Stuck)
	for _, b := range s.branches {
		places = append(places, s.placesBehind(b.Reads)...)
	}
	places = append(places, ranked(s.wholeSlots(), mostNamed, func(place Place) int {
		if s.nameDistance(place) > 0 {
			return far
		}
		return 0
	})...)
	for _, place := range keep(places, s.isUnused) {
		for _, v := range s.newValuesFor(place) {
			steps = append(steps, stepOf(place.set(v)))
		}
	}
	return steps
}

// narrowNumbers gives the new numbers to the places that the hot-fix names, and whose range holds no marker.
func (s *Survey) narrowNumbers() (steps []Step) {
	for _, place := range s.wholeSlots() {
		if t := place.Type(); takes(t, numberForm.name) || !t.Integers || s.nameDistance(place) > 0 {
			continue
		}
		for _, v := range keep(s.newValuesFor(place), isNumber) {
			steps = append(steps, stepOf(place.set(v)))
		}
	}
	return steps
}

func (s *Survey) newValuesFor(place Place) (values []any) {
	held, t := place.Held(), place.Type()
	for _, text := range s.texts {
		for _, row := range text.rows {
			if number, ok := held.(int64); ok {
				multiples, sums := words.Computed(number, row.Old, row.New)
				values = slices.Concat(values, multiples, sums)
			}
			fresh := keep(strings.FieldsFunc(row.New, words.IsSeparator), func(word string) bool { return !words.Shows(row.Old, word) })
			if len(fresh) == 0 || text.thing.New || kindOf(held) == hashKind {
				continue
			}
			last := fresh[len(fresh)-1]
			items, isList := held.([]any)
			v := typed(last, t, keep([]any{held}, func(v any) bool { return v != nil }))
			if isList && areScalars(items) {
				values = append(values, append(slices.Clone(items), typed(last, typeWithin(t, 0), items)))
			} else if !isList && (v != last || takes(t, "word") || !takes(t, "flag")) {
				values = append(values, v)
			}
			if held == nil && takesAnything(t) {
				values = append(values, true, false)
			}
		}
	}
	return values[:min(len(values), 3)]
}

// selections add a new thing's name to a list that names its neighbour, and that picks from what the code knows already.
func (s *Survey) selections() (steps []Step) {
	for _, thing := range s.things {
		for _, list := range s.wholeSlots() {
			items, _ := list.Held().([]any)
			namesNeighbour := slices.ContainsFunc(thing.Neighbours, func(r *catalog.Resource) bool { return slices.Contains(items, any(r.Name)) })
			if thing.New && namesNeighbour && s.isSelector(list) {
				steps = append(steps, stepOf(list.set(append(slices.Clone(items), thing.Name))))
			}
		}
	}
	return steps
}

// blindFlips turn each flag and each Enum in reach, by the likeness of its name.
func (s *Survey) blindFlips() (steps []Step) {
	for _, place := range ranked(s.wholeSlots(), len(s.slots), s.nameDistance) {
		values := s.otherValues(place, nil)
		for _, word := range Choices(place.Type()) {
			values = append(values, word)
		}
		for _, v := range values {
			steps = append(steps, stepOf(place.set(v)))
		}
	}
	return steps
}

func areScalars(items []any) bool {
	return !slices.ContainsFunc(items, func(item any) bool { return !value.IsScalar(item) })
}

func isNumber(v any) bool {
	_, is := v.(int64)
	return is
}
