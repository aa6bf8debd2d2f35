package measure

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// ranked keeps the items with the lowest ranks, in their order. A rank of far or more leaves an item out.
func ranked[T any](items []T, most int, rank func(T) int) []T {
	type entry struct {
		item T
		rank int
	}
	var entries []entry
	for _, item := range items {
		if r := rank(item); r < far {
			entries = append(entries, entry{item, r})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.rank, b.rank) })
	var kept []T
	for _, e := range entries[:min(len(entries), most)] {
		kept = append(kept, e.item)
	}
	return kept
}

// telling lists the branches whose text is in the changed lines, or names a new thing: the likeliest few for each of those.
func (s *Survey) telling() (found []*catalog.Branch) {
	const mostInAll, mostOfEach, mostRows = 6, 3, 6
	tested := keep(s.Catalog.Provenance.Branches, func(b *catalog.Branch) bool { return len(b.Tests) > 0 })
	add := func(most int, likeness func(*catalog.Branch) int) {
		for _, b := range ranked(tested, most, func(b *catalog.Branch) int { return cmp.Or(-likeness(b), far) }) {
			if !slices.Contains(found, b) {
				found = append(found, b)
			}
		}
	}
	var rows []diff.Row
	for _, text := range s.texts {
		if !text.thing.New || text.Attribute == "content" {
			rows = append(rows, text.rows...)
		}
	}
	ofRow := func(b *catalog.Branch, row diff.Row) int {
		if !s.encloses(b.Resource) {
			return 0
		}
		return max(likeness(b, row.New), likeness(b, row.Old))
	}
	add(mostInAll, func(b *catalog.Branch) (best int) {
		for _, row := range rows {
			best = max(best, ofRow(b, row))
		}
		for _, thing := range s.things {
			if thing.New && b.Declares {
				best = max(best, s.likenessOfNew(b, thing))
			}
		}
		return best
	})
	for i := 0; i < len(rows) && len(rows) <= mostRows; i++ {
		add(mostOfEach, func(b *catalog.Branch) int { return ofRow(b, rows[i]) })
	}
	return found
}

// wordless lists the branches that have no text of their own, those within the code for a changed line first.
func (s *Survey) wordless(isWanted func(*catalog.Branch) bool) []*catalog.Branch {
	const most = 8
	return ranked(s.Catalog.Provenance.Branches, most, func(b *catalog.Branch) int {
		if b.AllWords > 0 || len(b.Keys) == 0 || !s.encloses(b.Resource) || !isWanted(b) {
			return far
		}
		best := 0
		for _, line := range s.changedLines {
			inLine := words.Of(line)
			best = max(best, len(strings.Join(keep(b.Near, func(word string) bool { return slices.Contains(inLine, word) }), "")))
		}
		return -best
	})
}

// encloses is false for another instance of a define, whose branches decide nothing about the things that changed.
func (s *Survey) encloses(ref string) bool {
	return ref == "" || strings.HasPrefix(ref, "Class[") || slices.Contains(s.Around, ref)
}

// likeness is how much of a branch's text is in a line. It is 0 unless that is half of the text, or the name of the line's setting.
func likeness(b *catalog.Branch, line string) int {
	inLine := words.Of(line)
	shared := keep(b.Words, func(word string) bool { return slices.Contains(inLine, word) })
	length := len(strings.Join(shared, ""))
	key := words.Of(words.Key(line))
	hasKey := len(key) > 0 && len(keep(key, func(word string) bool { return slices.Contains(shared, word) })) == len(key)
	if length < 3 && (!hasKey || len(shared) < b.AllWords) || 2*len(shared) < b.AllWords && !hasKey {
		return 0
	}
	return 1 + length*(len(shared)+1)*16/(b.AllWords+1)
}

func (s *Survey) likenessOfNew(b *catalog.Branch, thing Thing) int {
	if namesThing(b, thing) {
		return 1000 + len(b.Words) + 100*strings.Count(thing.Name, titleOf(b.Resource))
	}
	general := slices.Concat(words.Of(thing.Type), []string{"etc", "var", "usr", "conf", "root", "present", "directory"})
	return len(strings.Join(keep(b.Words, func(word string) bool { return len(word) > 2 && !slices.Contains(general, word) }), ""))
}

// namesThing reports whether a branch holds the last part of a thing's name.
func namesThing(b *catalog.Branch, thing Thing) bool {
	own := words.Of(strings.TrimSuffix(path.Base(thing.Name), path.Ext(thing.Name)))
	return thing.New && len(own) > 0 && !slices.ContainsFunc(own, func(word string) bool { return !slices.Contains(b.Words, word) })
}

func titleOf(ref string) string {
	_, title, _ := strings.Cut(strings.TrimSuffix(ref, "]"), "[")
	return cmp.Or(title, ref)
}

// unrelated is the distance of a name for which nothing speaks.
const unrelated = 40

// nameDistance is 0 for a place that is called as a changed setting is.
func (s *Survey) nameDistance(place Place) int {
	name := place.name()
	parts, distance := words.Of(name), unrelated
	for _, line := range s.changedLines {
		shared := len(keep(parts, func(part string) bool { return len(part) > 2 && words.Mentions(line, part) }))
		key := words.Squash(words.Key(line))
		switch {
		case key != "" && key == words.Squash(name):
			return 0
		case len(name) > 2 && words.Mentions(line, name), len(key) > 3 && words.Mentions(name, key):
			distance = min(distance, 6)
		case shared > 0:
			distance = min(distance, 30-20*shared/len(parts))
		}
	}
	return distance
}

// distance says how near to a change a member shows: in lines, or by the rank of the neighbour that it names.
func (s *Survey) distance(key, member any) int {
	nearest := far
	for _, text := range s.texts {
		nearest = min(nearest, text.distance(key, member))
	}
	for _, thing := range s.things {
		for rank, r := range thing.Neighbours {
			names := func(text string) bool { return len(text) > 1 && words.Shows(r.Name, text) || text == r.Title }
			if typeOf(r) == thing.Type && slices.ContainsFunc(textsOf(key, member), names) {
				nearest = min(nearest, rank)
			}
		}
	}
	return nearest
}

// isPrinted reports whether a value shows in a text or in a neighbour as they are.
func (s *Survey) isPrinted(v any) bool {
	if !value.IsScalar(v) {
		return false
	}
	inNeighbour := func(r *catalog.Resource) bool {
		return slices.ContainsFunc(r.Params, func(e value.Entry) bool { return value.Text(e.Value) == value.Text(v) }) ||
			r.Content != nil && words.Shows(string(r.Content.Bytes), value.Text(v))
	}
	return slices.ContainsFunc(s.texts, func(t *wantedText) bool { return t.shows(value.Text(v)) }) ||
		slices.ContainsFunc(s.things, func(thing Thing) bool { return slices.ContainsFunc(thing.Neighbours, inNeighbour) })
}

// part is a place within a slot, with how near to a change it shows.
type part struct {
	Place
	distance int
}

// nearParts lists a slot's value and what lies in it. In a collection it goes on only into the members that show nearest.
func (s *Survey) nearParts(slot *Slot) []part {
	const mostMembers = 3
	if known, ok := s.parts[slot]; ok {
		return known
	}
	var parts []part
	var visit func(Place, int)
	visit = func(place Place, outer int) {
		var members []part
		for key, member := range value.Members(place.Held()) {
			members = append(members, part{place.at(key), s.distance(key, member)})
		}
		own := part{place, outer}
		if len(members) > 0 {
			own.distance = slices.MinFunc(members, func(a, b part) int { return a.distance - b.distance }).distance
		}
		parts = append(parts, own)
		most := mostMembers
		if kindOf(place.Held()) == hashKind && s.isRecord(place.Held()) {
			most = len(members)
		}
		for _, member := range ranked(members, most, func(m part) int { return min(m.distance, far-1) * s.unlessNamed(m.Place) }) {
			if member.distance == far && most == len(members) {
				member.distance = own.distance
			}
			visit(member.Place, member.distance)
		}
	}
	visit(Place{Slot: slot}, far)
	s.parts[slot] = parts
	return parts
}

// unlessNamed is 0 for a member whose key the hot-fix names, as a new key names its user.
func (s *Survey) unlessNamed(member Place) int {
	key, isKey := member.Path[len(member.Path)-1].(string)
	if isKey && slices.ContainsFunc(s.texts, func(t *wantedText) bool { return t.thing.New && t.Want == key+"\n" }) {
		return 0
	}
	return 1
}

// allNearParts is nearParts for each slot in reach. Of a collection that is only handed on, it takes the slot furthest back.
func (s *Survey) allNearParts() (parts []part) {
	for i, slot := range s.slots {
		isSource := func(other *Slot) bool { return value.Equal(other.Value, slot.Value) && s.canWrite(other) }
		if value.Len(slot.Value) == 0 || slot.Name == "" || !slices.ContainsFunc(s.slots[i+1:], isSource) {
			parts = append(parts, s.nearParts(slot)...)
		}
	}
	return parts
}

// placesBehind lists the nearest places that some values come from.
func (s *Survey) placesBehind(origins ...[]*catalog.Origin) []Place {
	const farthest, most = 1, 16
	var places []Place
	for _, place := range Reach(slices.Concat(origins...)) {
		place.Slot = s.own(place.Slot)
		if place.Distance <= farthest && len(places) < most && s.canWrite(place.Slot) {
			places = append(places, place)
		}
	}
	return places
}

// keyedPlaces lists where the keys of a branch would be, in the records that it may be about.
func (s *Survey) keyedPlaces(b *catalog.Branch, farthest int) (places []Place) {
	const mostRecords = 2
	if len(b.Keys) == 0 {
		return nil
	}
	behind := s.placesBehind(b.Tests, b.Reads)
	// What lies further back has other keys.
	for _, whole := range keep(behind, func(place Place) bool { return place.Distance == behind[0].Distance }) {
		records := ranked(s.nearParts(whole.Slot), mostRecords, func(p part) int {
			if kindOf(p.Held()) != hashKind || !s.isRecord(p.Held()) || p.distance > farthest && len(p.Path) > 0 {
				return far
			}
			return min(p.distance, far-1)
		})
		for _, record := range records {
			for _, key := range b.Keys {
				places = append(places, record.at(key))
			}
		}
	}
	return places
}
