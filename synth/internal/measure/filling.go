package measure

import (
	"slices"
	"strings"

	"repair/internal/value"
)

// filling is what was read off the hot-fix for one member of a collection, or for a whole sketch.
type filling struct {
	texts map[*hole][]string
	// members are those of the collections in it. whole marks the lists that were read in full.
	members map[*shape][]*filling
	whole   map[*shape]bool
	// incidental marks the holes that were filled by what the code need not say.
	incidental map[*hole]bool
	// lastMold is the index of the latest mold that filled it.
	lastMold int
	// isNamed is set where it gave a resource its name, so that all the resource's lines are its own.
	isNamed bool
	// text and at say where the hot-fix has its first line.
	text *wantedText
	at   int
}

func newFilling() *filling {
	return &filling{
		texts: map[*hole][]string{}, members: map[*shape][]*filling{}, whole: map[*shape]bool{}, incidental: map[*hole]bool{},
		lastMold: -1,
	}
}

// current returns the latest member of each of some nested collections, after f itself. It adds those that are lacking.
func (f *filling) current(within []*shape) []*filling {
	chain := []*filling{f}
	for _, collection := range within {
		if len(f.members[collection]) == 0 {
			f.members[collection] = []*filling{newFilling()}
		}
		f = f.members[collection][len(f.members[collection])-1]
		chain = append(chain, f)
	}
	return chain
}

func (f *filling) startMember(within []*shape) {
	chain, collection := f.current(within), within[len(within)-1]
	if last := chain[len(within)]; last.lastMold >= 0 && !last.isNamed {
		parent := chain[len(within)-1]
		parent.members[collection] = append(parent.members[collection], newFilling())
	}
}

// take enters what one line has in one sketch's holes. A mold that comes again, or another text for a hole, starts the next member.
func (f *filling) take(bindings []binding, m *mold, text *wantedText, at int) {
	slices.SortStableFunc(bindings, func(a, b binding) int { return len(a.hole.within) - len(b.hole.within) })
	deepest := bindings[len(bindings)-1].hole.within
	for _, b := range bindings {
		within := b.hole.within
		known := f.current(within)[len(within)].texts[b.hole]
		if len(within) > 0 && b.separator == "" && known != nil && known[0] != b.value {
			f.startMember(within)
		}
	}
	if len(deepest) > 0 && f.current(deepest)[len(deepest)].lastMold >= m.index {
		f.startMember(deepest)
	}
	for _, b := range bindings {
		if b.isRecased {
			b.value = strings.ToLower(b.value)
		}
		chain := f.current(b.hole.within)
		for _, member := range chain {
			member.lastMold = m.index
			member.isNamed = member.isNamed || text == nil
			if member.text == nil {
				member.text = text
				member.at = at
			}
		}
		if b.separator != "" {
			chain[len(chain)-2].takeList(b)
		} else if last := chain[len(chain)-1]; !slices.Contains(last.texts[b.hole], b.value) {
			last.texts[b.hole] = append(last.texts[b.hole], b.value)
			last.incidental[b.hole] = text != nil && text.Incidental
		}
	}
}

func (f *filling) takeList(b binding) {
	list := b.hole.within[len(b.hole.within)-1]
	f.members[list] = nil
	f.whole[list] = true
	elements := strings.Split(b.value, b.separator)
	if trimmed := strings.TrimSpace(b.separator); trimmed != "" {
		elements = strings.Split(b.value, trimmed)
	}
	for _, element := range elements {
		if element = strings.TrimSpace(element); element != "" {
			member := newFilling()
			member.texts[b.hole] = []string{element}
			f.members[list] = append(f.members[list], member)
		}
	}
}

// merge adds what another thing showed. Members are the same unless a hole tells them apart.
func (f *filling) merge(other *filling) {
	for h, texts := range other.texts {
		if f.texts[h] == nil {
			f.texts[h] = texts
			f.incidental[h] = other.incidental[h]
		}
	}
	if f.text == nil {
		f.text = other.text
		f.at = other.at
	}
	for collection, members := range other.members {
		f.whole[collection] = f.whole[collection] || other.whole[collection]
		unmatched := slices.Clone(f.members[collection])
		for _, member := range members {
			if i := slices.IndexFunc(unmatched, member.agreesWith); i >= 0 {
				unmatched[i].merge(member)
				unmatched = slices.Delete(unmatched, i, i+1)
			} else {
				f.members[collection] = append(f.members[collection], member)
			}
		}
	}
}

func (f *filling) agreesWith(other *filling) bool {
	for h, texts := range f.texts {
		if known := other.texts[h]; known != nil && known[0] != texts[0] {
			return false
		}
	}
	return true
}

// builder makes values of fillings.
type builder struct {
	*Survey
	// natural has numbers written as numbers, whatever the siblings have.
	natural bool
	// copied are the fields that no hole filled, or whose value may well be the default. unknown are those that were left out,
	// though every sibling has them.
	copied, unknown []Field
	// sortedAt has the index that a name took in a sorted list, by that list's length. A list beside it follows.
	sortedAt map[int]int
}

// value returns false if nothing was read for the shape. path leads to it within the slot.
func (b *builder) value(s *shape, f *filling, old any, at Place) (any, bool) {
	switch {
	case s.hole != nil:
		return b.leaf(s.hole, f.texts[s.hole])
	case s.isList():
		return b.list(s, f, old, at)
	case s.member != nil:
		return b.hash(s, f, old, at)
	case s.fields != nil:
		return b.record(s, f, old, at)
	}
	return s.fixed, false
}

// leaf makes a list of a hole that several lines filled.
func (b *builder) leaf(h *hole, texts []string) (any, bool) {
	var values []any
	for _, text := range texts {
		if b.natural {
			values = append(values, typed(text, h.typ, nil))
		} else {
			values = append(values, typed(text, h.typ, h.models))
		}
	}
	switch {
	case len(values) == 0:
		return nil, false
	case len(values) == 1 || len(h.within) > 0:
		return values[0], true
	case takesList(h.typ):
		return values, true
	}
	return strings.Join(texts, "\n"), true
}

func (b *builder) record(s *shape, f *filling, old any, at Place) (any, bool) {
	record, _ := old.(value.Hash)
	record = append(value.Hash{}, record...)
	isRead := false
	for _, field := range s.fields {
		v, filled := b.value(field.shape, f, nil, at.at(field.name))
		given, isGiven := b.Fields[field.name]
		named := Field{Slot: at.Slot, Path: at.Path.With(field.name)}
		isRead = isRead || filled
		switch {
		case filled && (!field.common && b.isPrinted(v) || f.incidental[field.hole]):
			b.copied = append(b.copied, named)
		case filled:
		case isGiven:
			v = value.Natural(given)
		case !field.hasHoles() && field.common:
			v = field.marked(nil)
			b.copied = append(b.copied, named)
		case field.common:
			named.marked = field.marked(nil)
			b.unknown = append(b.unknown, named)
			continue
		default:
			continue
		}
		record = record.With(field.name, v)
	}
	return record, isRead
}

func (b *builder) list(s *shape, f *filling, old any, at Place) (any, bool) {
	items, _ := old.([]any)
	list := append([]any{}, items...)
	if f.whole[s] {
		var read []any
		for _, member := range f.members[s] {
			v, _ := b.leaf(s.member.hole, member.texts[s.member.hole])
			read = append(read, v)
		}
		// Where the code sorts the elements, their order in the data stays.
		kept, added := value.Minus(items, value.Minus(items, read)), value.Minus(read, items)
		if !value.Equal(kept, value.Minus(read, added)) && isSorted(read) {
			read = slices.Concat(kept, added)
		}
		return append([]any{}, read...), true
	}
	members := f.members[s]
	places := b.placesOf(members, old)
	for i, member := range members {
		index := places[i] + len(list) - len(items)
		v, filled := b.value(s.member, member, nil, at.at(index))
		if !filled || (member.text == nil || member.text.Attribute != "content") && value.Index(list, v) >= 0 {
			continue
		}
		if member.isNamed && len(items) > 1 && isSorted(list) && value.IsScalar(v) {
			index, _ = slices.BinarySearch(value.Texts(list), value.Text(v))
			b.sortedAt[len(list)] = index
		} else if parallel, isParallel := b.sortedAt[len(list)]; isParallel && len(at.Path) == 0 {
			index = parallel
		}
		list = slices.Insert(list, index, v)
	}
	return list, len(list) > len(items)
}

func isSorted(items []any) bool {
	texts := value.Texts(items)
	return len(texts) == len(items) && slices.IsSorted(texts)
}

func (b *builder) hash(s *shape, f *filling, old any, at Place) (any, bool) {
	entries, _ := old.(value.Hash)
	hash := append(value.Hash{}, entries...)
	members := f.members[s]
	places := b.placesOf(members, old)
	for i, member := range members {
		key := member.key(s)
		if key == "" {
			continue
		}
		v, filled := b.value(s.member, member, nil, at.at(key))
		if !filled && s.member.hasHoles() && s.member.fields == nil {
			continue
		}
		if present, exists := hash.Get(key); exists {
			hash = hash.With(key, joined(present, v, member.text))
		} else {
			hash = slices.Insert(hash, places[i]+len(hash)-len(entries), value.Entry{Key: key, Value: v})
		}
	}
	return hash, !value.Equal(hash, append(value.Hash{}, entries...))
}

// key is made from the first hole where it shows nowhere itself.
func (f *filling) key(collection *shape) (key string) {
	collection.eachHole(nil, func(h *hole, _ []*shape) {
		if key == "" && f.texts[h] != nil {
			key = f.texts[h][0]
		}
	})
	return key
}

// joined gives a key that is there already a further value, unless the hot-fix took the present one out.
func joined(present, added any, text *wantedText) any {
	record, isRecord := present.(value.Hash)
	items, isList := present.([]any)
	switch {
	case isRecord:
		for key, v := range value.Members(added) {
			record = record.With(value.Text(key), v)
		}
		return record
	case isList && kindOf(added) == listKind:
		return slices.Concat(items, added.([]any))
	case isList:
		return append(slices.Clone(items), added)
	case present == nil || text == nil || !value.IsScalar(added) || text.loses(value.Text(present)) || !text.shows(value.Text(present)):
		return added
	}
	return []any{present, added}
}

// placesOf gives each new member its index among the old ones: after the last that is printed above it.
func (b *builder) placesOf(members []*filling, old any) []int {
	places := make([]int, len(members))
	for i, member := range members {
		places[i] = value.Len(old)
		if member.text != nil {
			places[i] = member.text.indexAmong(old, member.at)
		}
		if i > 0 {
			places[i] = max(places[i], places[i-1])
		}
	}
	return places
}
