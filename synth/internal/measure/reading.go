package measure

import (
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/words"
)

// Seen is what a compile with markers gave.
type Seen struct {
	Catalog *catalog.Catalog
	// Contents has the text of each file that exists already, by its name, as all the resources that write it leave it.
	Contents map[string]string
}

type observation struct {
	Seen
	markers markerSet
	// added are the resources that the unmarked catalog lacks.
	added []*catalog.Resource
}

func typeOf(r *catalog.Resource) string {
	if r.Type == "Concat_file" {
		return "File"
	}
	return r.Type
}

func attributeOf(r *catalog.Resource, name string) string {
	switch {
	case r == nil:
		return ""
	case name == "content" && r.Content != nil:
		return string(r.Content.Bytes)
	case name == "ensure" && typeOf(r) == "File":
		return LinesOf(r.Ensured())
	}
	return LinesOf(r.Param(name))
}

// textOf is what became of an attribute of a thing that the catalog has.
func (o observation) textOf(t *wantedText) string {
	if text, ok := o.Contents[t.thing.Name]; ok && t.Attribute == "content" {
		return text
	}
	return attributeOf(o.Catalog.Resource(t.thing.Ref), t.Attribute)
}

// molds lists the marked lines of a text, of which have is the unmarked one.
func (o observation) molds(have, marked string) (molds []*mold) {
	for _, row := range diff.Rows(have, marked) {
		if m := o.markers.moldOf(row.New); m != nil && slices.ContainsFunc(m.sketches(), func(k *sketch) bool { return !k.isRead }) {
			m.at = row.At
			m.replaces = row.Old != "" && !m.isOfNewRecord()
			m.index = len(molds)
			molds = append(molds, m)
		}
	}
	return molds
}

// match is a line of the hot-fix with the mold that explains it.
type match struct {
	fit
	mold *mold
	// text is nil for a thing's name.
	text *wantedText
	at   int
}

// Lines of one member follow each other, which settles between molds that fit alike. Then nearness does, and then the sketches' order.
const (
	scoreFollowing = 8
	perPoint       = 1 << 12
	farthestLines  = 63
)

func (m match) rank() int {
	return m.score*perPoint - min(max(m.at-m.mold.at, m.mold.at-m.at), farthestLines)*64 - min(m.mold.sketches()[0].order, 63)
}

// bestMatches gives each new line of some rows the mold that explains it best, if any does.
func bestMatches(text *wantedText, rows []diff.Row, molds []*mold) []match {
	type path struct {
		matches []match
		rank    int
	}
	paths := []path{{}}
	for _, row := range rows {
		var next []path
		for _, m := range molds {
			f, ok := m.fit(row.New)
			// A mold that took the place of a line has the values of that line in it.
			if !ok || m.replaces && !f.isExact && (row.Old == "" || row.At != m.at) {
				continue
			}
			found := match{f, m, text, row.At}
			best := path{rank: impossible * perPoint}
			for _, before := range paths {
				rank := before.rank + found.rank()
				if last := len(before.matches) - 1; last >= 0 && follows(before.matches[last], found) {
					rank += scoreFollowing * perPoint
				}
				if rank > best.rank {
					best = path{before.matches, rank}
				}
			}
			next = append(next, path{append(slices.Clip(best.matches), found), best.rank})
		}
		if next != nil {
			paths = next
		}
	}
	return slices.MaxFunc(paths, func(a, b path) int { return a.rank - b.rank }).matches
}

func follows(a, b match) bool {
	isNext := b.at-a.at <= 1 && a.mold.index < b.mold.index
	return isNext && a.bindings[0].hole != b.bindings[0].hole && a.mold.sketches()[0] == b.mold.sketches()[0]
}

// matchesFor explains as much of a thing as the markers can.
func (s *Survey) matchesFor(thing *Thing) (matches []match) {
	if thing.New {
		return s.matchesForNew(thing)
	}
	for _, text := range s.textsOf(thing) {
		var molds []*mold
		for _, o := range s.observations {
			molds = append(molds, o.molds(text.Have, o.textOf(text))...)
		}
		rows := keep(text.rows, func(row diff.Row) bool { return !isBlank(row.New) })
		matches = append(matches, bestMatches(text, rows, withoutUnnamed(molds, rows))...)
	}
	return matches
}

// withoutUnnamed drops the molds of a new entry whose key the code prints, if none of the rows can be that line.
func withoutUnnamed(molds []*mold, rows []diff.Row) []*mold {
	isNamed := map[*sketch]bool{}
	for _, m := range molds {
		for _, k := range m.sketches() {
			if k.key != nil && m.shows(k.key) {
				isNamed[k] = isNamed[k] || slices.ContainsFunc(rows, func(row diff.Row) bool { _, ok := m.fit(row.New); return ok })
			}
		}
	}
	return keep(molds, func(m *mold) bool {
		return slices.ContainsFunc(m.sketches(), func(k *sketch) bool { named, printsKey := isNamed[k]; return named || !printsKey })
	})
}

// matchesForNew finds the resource that markers brought about and that is most like the thing.
func (s *Survey) matchesForNew(thing *Thing) (best []match) {
	bestRank := 0
	for _, o := range s.observations {
		for _, r := range o.added {
			if typeOf(r) != thing.Type {
				continue
			}
			if matches, rank, ok := s.matchResource(o, r, thing); ok && (best == nil || rank > bestRank) {
				best = matches
				bestRank = rank
			}
		}
	}
	return best
}

func (s *Survey) matchResource(o observation, r *catalog.Resource, thing *Thing) (matches []match, rank int, ok bool) {
	const scoreAttribute = 8 * perPoint
	named := o.molds("", r.Name)
	if len(named) == 1 {
		f, fits := named[0].fit(thing.Name)
		if !fits || !f.isExact {
			return nil, 0, false
		}
		matches = []match{{fit: f, mold: named[0]}}
	} else if r.Name != thing.Name {
		return nil, 0, false
	}
	for _, text := range s.textsOf(thing) {
		marked := attributeOf(r, text.Attribute)
		var rows []diff.Row
		wanted := 0
		for line := range strings.Lines(text.Want) {
			wanted += min(len(words.Of(line)), 1)
			if !isBlank(line) && !slices.Contains(diff.Lines(marked), line) {
				rows = append(rows, diff.Row{New: line})
			}
		}
		found := bestMatches(text, rows, o.molds("", marked))
		matches = append(matches, found...)
		unexplained := len(rows) - len(found)
		// Of an instance that was given only a title, nothing but the name can be expected.
		isBare := matches != nil && len(matches[0].mold.sketches()[0].holes) == 1 && len(named) == 1 && matches[0].mold.sketches()[0].key != nil
		isOtherText := text.Attribute == "content" && marked != "" && 2*unexplained > wanted && !isBare
		if isOtherText || text.Attribute == "ensure" && thing.Type == "File" && unexplained > 0 && marked != "present\n" {
			return nil, 0, false
		}
		if !text.Incidental {
			rank -= scoreAttribute * unexplained
		}
	}
	for _, m := range matches {
		rank += m.score * perPoint
	}
	if matches != nil {
		rank -= matches[0].mold.sketches()[0].order
	}
	return matches, rank, matches != nil
}

// reading is what the hot-fix has in the holes of some sketches that belong together.
type reading struct {
	sketches []*sketch
	// matches are by thing.
	matches [][]match
}

// nextReading returns the first sketch that explains a line, with those that share a line or a new thing with it.
func (s *Survey) nextReading() (r reading) {
	var together [][]*sketch
	for i := range s.things {
		matches := s.matchesFor(&s.things[i])
		r.matches = append(r.matches, matches)
		if s.things[i].New {
			together = append(together, unreadIn(matches...))
			continue
		}
		for _, m := range matches {
			together = append(together, unreadIn(m))
		}
	}
	for known := -1; known < len(r.sketches); {
		known = len(r.sketches)
		for _, filled := range together {
			fresh := keep(filled, func(k *sketch) bool { return !slices.Contains(r.sketches, k) })
			if r.sketches == nil || len(fresh) < len(filled) {
				r.sketches = append(r.sketches, fresh...)
			}
		}
	}
	return r
}

func unreadIn(matches ...match) (filled []*sketch) {
	for _, m := range matches {
		for _, b := range m.bindings {
			if k := b.hole.sketch; !k.isRead && !slices.Contains(filled, k) {
				filled = append(filled, k)
			}
		}
	}
	return filled
}

// fill enters the matches in the order of their lines. trim may shorten what stands in a hole.
func (r reading) fill(trim func(string) string) map[*sketch]*filling {
	fillings := map[*sketch]*filling{}
	for _, k := range r.sketches {
		fillings[k] = newFilling()
		for _, matches := range r.matches {
			own := newFilling()
			for _, m := range matches {
				bindings := keep(m.bindings, func(b binding) bool { return b.hole.sketch == k && trim(b.value) != "" })
				for i := range bindings {
					bindings[i].value = trim(bindings[i].value)
				}
				if len(bindings) > 0 {
					own.take(bindings, m.mold, m.text, m.at)
				}
			}
			fillings[k].merge(own)
		}
	}
	return fillings
}

// stepsOf lists the ways to take a reading, the likeliest first.
func (s *Survey) stepsOf(r reading) []Step {
	trimmed, whole := r.fill(s.withoutOptionalText), r.fill(func(text string) string { return text })
	steps := []Step{s.build(r.sketches, trimmed, false), s.build(r.sketches, whole, false), s.build(r.sketches, whole, true)}
	const mostAlone = 4
	for i := 0; len(r.sketches) > 1 && i < min(len(r.sketches), mostAlone); i++ {
		steps = append(steps, s.build(r.sketches[i:i+1], whole, false))
	}
	if k := r.sketches[0]; len(r.sketches) == 1 {
		for _, members := range halves(whole[k].members[k.shape]) {
			part := newFilling()
			part.members[k.shape] = members
			if !whole[k].whole[k.shape] {
				steps = append(steps, s.build(r.sketches, map[*sketch]*filling{k: part}, false))
			}
		}
	}
	return steps
}

// halves lists the two halves of a list, then the halves of those, and so on.
func halves[T any](items []T) (parts [][]T) {
	const most = 14
	for queue := [][]T{items}; len(queue) > 0 && len(parts) < most; queue = queue[1:] {
		if whole := queue[0]; len(whole) > 1 {
			parts = append(parts, whole[:len(whole)/2], whole[len(whole)/2:])
			queue = append(queue, parts[len(parts)-2:]...)
		}
	}
	return parts
}

func (s *Survey) build(sketches []*sketch, fillings map[*sketch]*filling, natural bool) Step {
	b := &builder{Survey: s, natural: natural, sortedAt: map[int]int{}}
	settings := settle(sketches, func(k *sketch, old any) (any, []any) {
		v, filled := b.value(k.shape, fillings[k], old, k.Place)
		if !filled || k.instead != nil && value.Equal(v, k.instead) {
			return old, nil
		}
		var newKeys []any
		for key := range value.Members(v) {
			if _, existed := value.At(old, value.Path{key}); !existed {
				newKeys = append(newKeys, key)
			}
		}
		return v, newKeys
	})
	return Step{Settings: settings, Copied: keep(b.copied, func(f Field) bool { return f.isIn(settings) }), Unknown: b.unknown, IsRead: true}
}

// withoutOptionalText cuts from what stands in a hole the words that the code prints by itself under some condition.
func (s *Survey) withoutOptionalText(text string) string {
	const mostWords = 3
	parts := strings.Fields(text)
	for _, b := range s.branches {
		if b.AllWords > mostWords || len(b.Words) < b.AllWords {
			continue
		}
		at := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(b.Words, words.Squash(part)) })
		switch {
		case at < 0 || len(parts) == 1:
		case at == 0:
			return strings.TrimSpace(strings.TrimPrefix(text, parts[0]))
		default:
			return strings.Join(parts[:at], " ")
		}
	}
	return text
}
