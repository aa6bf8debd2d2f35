package guess

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/hunk"
	"repair/internal/value"
)

func (c *Change) lists(items []any) []Guess {
	if len(items) == 0 {
		return nil
	}
	if !slices.ContainsFunc(items, value.IsScalar) {
		var guesses []Guess
		for i, item := range items {
			if c.vanished("", item) {
				guesses = append(guesses, Guess{slices.Delete(slices.Clone(items), i, i+1), Patterned})
			}
			if _, copied, ok := c.imitate("", item); ok {
				guesses = append(guesses, Guess{append(slices.Clone(items), copied), Patterned})
			}
		}
		return guesses
	}
	return append(c.linePerItem(items), c.joined(items)...)
}

// frame is the text around a value in its line.
type frame struct{ prefix, suffix string }

func (f frame) inside(line string) (string, bool) {
	rest, ok := strings.CutPrefix(chomp(line), f.prefix)
	if !ok {
		return "", false
	}
	middle, ok := strings.CutSuffix(rest, f.suffix)
	return middle, ok && middle != ""
}

func (f frame) read(text string, like any) []any {
	var items []any
	for line := range strings.Lines(text) {
		if middle, ok := f.inside(line); ok {
			items = append(items, Like(like, middle))
		}
	}
	return items
}

// linePerItem reads the list off the new text, by the frame that its items have in the old one.
func (c *Change) linePerItem(items []any) []Guess {
	var frames []frame
	for line := range strings.Lines(c.Before) {
		for _, item := range items {
			text := value.Text(item)
			for _, at := range places(chomp(line), text) {
				if f := (frame{line[:at], chomp(line)[at+len(text):]}); !slices.Contains(frames, f) {
					frames = append(frames, f)
				}
			}
		}
	}
	var guesses []Guess
	for _, f := range frames {
		before, after := f.read(c.Before, items[0]), f.read(c.After, items[0])
		strangers := value.Minus(before, items)
		before, after = value.Minus(before, strangers), value.Minus(after, strangers)
		stays := func(item any) bool {
			return strings.Count(c.After, value.Text(item)) >= strings.Count(c.Before, value.Text(item))
		}
		if value.Equal(before, after) || slices.ContainsFunc(value.Minus(before, after), stays) && len(after) < len(before) {
			continue
		}
		if value.Equal(before, items) {
			guesses = append(guesses, Guess{append([]any{}, after...), Seen + 2})
		} else {
			// The template sorts or filters, so only what came and went is known.
			guesses = append(guesses, Guess{append(value.Minus(items, value.Minus(before, after)), value.Minus(after, before)...), Patterned})
		}
	}
	return guesses
}

// joined reads the list off a line that held all of it.
func (c *Change) joined(items []any) []Guess {
	var guesses []Guess
	texts := value.Texts(items)
	for _, pair := range c.Pairs {
		for rank, separator := range []string{", ", ",", " ", `" "`, `", "`, `","`, "', '", ":", ";", "; ", "|", "\t"} {
			for _, order := range [][]string{texts, slices.Sorted(slices.Values(texts))} {
				changed, ok := pair.substitute(strings.Join(order, separator))
				if !ok {
					continue
				}
				list := []any{}
				for text := range strings.SplitSeq(value.Text(changed), separator) {
					list = append(list, Like(items[0], text))
				}
				// With one item any separator fits, so those that the new text shows go first.
				if len(items) > 1 || len(list) > 1 {
					guesses = append(guesses, Guess{list, Seen + rank/4 - 1})
				}
			}
		}
	}
	return guesses
}

func (c *Change) hashes(hash value.Hash, path value.Path) []Guess {
	var guesses []Guess
	changed, count := hash, 0
	for _, entry := range hash {
		if c.vanished(entry.Key, entry.Value) {
			guesses = append(guesses, Guess{hash.Without(entry.Key), Patterned})
			changed, count = changed.Without(entry.Key), count+1
		}
		if key, copied, ok := c.imitate(entry.Key, entry.Value); ok && !value.IsScalar(entry.Value) && key != entry.Key {
			guesses = append(guesses, Guess{hash.With(key, copied), Patterned})
		}
	}
	for _, line := range c.newLines() {
		for rank, entry := range c.entriesOf(line.Text, hash) {
			if old, exists := hash.Get(entry.Key); exists && old != nil && value.IsScalar(old) {
				entry.Value = []any{old, entry.Value}
			} else if exists && old != nil {
				continue
			}
			guesses = append(guesses, Guess{c.insert(hash, entry, line), Patterned + 2 + 4*rank + c.foreignness(hash)})
			if rank == 0 {
				changed, count = c.insert(changed, entry, line), count+1
			}
		}
		if key, rest := split(line.Text); len(path) == 0 && section(line.Above) != "" && rest != "" {
			guesses = append(guesses, Guess{value.Set(hash, value.Path{section(line.Above), key}, Natural(rest)), Derived})
		}
	}
	if count > 1 {
		guesses = append(guesses, Guess{changed, Patterned + 1 + c.foreignness(hash)})
	}
	// The old value may have been a fallback for a key that is not there.
	for _, pair := range c.Pairs {
		key, rest := split(pair.New)
		if _, exists := hash.Get(key); !exists && rest != "" {
			if n := Natural(number.FindString(rest)); n != "" && len(number.FindAllString(rest, -1)) == 1 && strings.HasPrefix(rest, value.Text(n)) {
				guesses = append(guesses, Guess{hash.With(key, n), Derived + c.foreignness(hash)})
			}
			guesses = append(guesses, Guess{hash.With(key, Natural(unquote(rest))), Derived + 3 + c.foreignness(hash)})
		}
	}
	return guesses
}

// foreignness is zero for a hash whose plain entries show in the text.
func (c *Change) foreignness(hash value.Hash) int {
	if len(hash) == 0 {
		return Patterned
	}
	for _, entry := range hash {
		if _, nested := entry.Value.(value.Hash); !nested && strings.Contains(c.Before, entry.Key) {
			return 0
		}
	}
	return Derived
}

// section is the name in the nearest [header] above.
func section(above []string) string {
	for _, line := range slices.Backward(above) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "[") && strings.HasSuffix(line, "]") {
			return line[1 : len(line)-1]
		}
	}
	return ""
}

// entriesOf reads a line as an entry: first as the hash's own entries are printed, then as any setting.
func (c *Change) entriesOf(line string, hash value.Hash) []value.Entry {
	var entries []value.Entry
	for old := range strings.Lines(c.Before) {
		for _, sibling := range hash {
			prefix, rest, hasKey := strings.Cut(chomp(old), sibling.Key)
			between, suffix, hasValue := strings.Cut(rest, value.Text(sibling.Value))
			if !hasKey || !hasValue || between == "" || len(entries) > 0 {
				continue
			}
			if middle, ok := (frame{prefix, suffix}).inside(line); ok {
				if key, text, ok := strings.Cut(middle, between); ok && key != "" && !strings.Contains(key, " ") {
					entries = append(entries, value.Entry{Key: key, Value: Natural(strings.TrimSpace(text))})
				}
			}
		}
	}
	if words := plainValue.FindAllString(line, -1); len(words) == 2 && strings.ContainsAny(line, "{}[]<>()") {
		entries = append(entries, value.Entry{Key: words[0], Value: Natural(words[1])})
	}
	if key, rest := split(line); rest != "" {
		entries = append(entries, value.Entry{Key: key, Value: Natural(unquote(rest))}, value.Entry{Key: key, Value: rest})
	}
	return entries
}

// insert puts an entry after the one that is printed nearest above its line.
func (c *Change) insert(hash value.Hash, entry value.Entry, line Line) value.Hash {
	if _, exists := hash.Get(entry.Key); exists {
		return hash.With(entry.Key, entry.Value)
	}
	for _, above := range slices.Backward(line.Above) {
		key, _ := split(above)
		if i := slices.IndexFunc(hash, func(e value.Entry) bool { return e.Key == key }); i >= 0 {
			return slices.Insert(slices.Clone(hash), i+1, entry)
		}
	}
	if len(hash) > 0 && strings.Contains(c.Before, hash[0].Key) {
		return slices.Insert(slices.Clone(hash), 0, entry)
	}
	return hash.With(entry.Key, entry.Value)
}

// vanished reports whether the removed lines hold a key, or else all the texts of its value.
func (c *Change) vanished(key string, v any) bool {
	gone := func(text string) bool {
		return slices.ContainsFunc(c.Removed, func(line Line) bool { return len(places(line.Text, text)) > 0 })
	}
	if key != "" && gone(key) {
		return true
	}
	texts := 0
	for _, leaf := range value.Walk(v) {
		if text, ok := leaf.(string); ok {
			if texts++; !gone(text) {
				return false
			}
		}
	}
	return texts > 0 && !value.IsScalar(v)
}

// Imitate makes the key and value that would print added, given that key and model print text.
func Imitate(text, added, key string, model any) (string, any, bool) {
	c := Between("", added)
	c.Before = text
	return c.imitate(key, model)
}

// imitate makes a new entry from the added lines, by comparing them with the lines that an existing entry prints.
func (c *Change) imitate(key string, model any) (string, any, bool) {
	copied, differs := model, false
	read := func(old any) (any, bool) {
		best, found := 0.4, any(nil)
		for line := range strings.Lines(c.Before) {
			for _, added := range c.Added {
				if len(places(line, value.Text(old))) == 0 {
					continue
				}
				score := hunk.Similarity(line, added.Text)
				if changed, ok := analogue(chomp(line), added.Text, old); ok && score > best {
					best, found = score, changed
				}
			}
		}
		return found, found != nil && !value.Equal(found, old)
	}
	for path, leaf := range value.Walk(model) {
		if value.IsScalar(leaf) {
			if changed, ok := read(leaf); ok {
				copied, differs = value.Set(copied, path, changed), true
			}
		}
	}
	if changed, ok := read(key); ok {
		key, differs = value.Text(changed), true
	}
	return key, copied, differs
}

var plainValue = regexp.MustCompile(`[\w./@*+-]+`)

// analogue returns what stands in one line where old stands in another of the same shape.
func analogue(model, line string, old any) (any, bool) {
	if changed, ok := (Pair{Old: model, New: line}).substitute(old); ok {
		return changed, true
	}
	words, others := strings.Fields(model), strings.Fields(line)
	for i := 0; i < len(words) && len(words) == len(others); i++ {
		if changed, ok := (Pair{Old: words[i], New: others[i]}).substitute(old); ok {
			return changed, true
		}
	}
	words, others = plainValue.FindAllString(model, -1), plainValue.FindAllString(line, -1)
	if at := slices.Index(words, value.Text(old)); at >= 0 && len(words) == len(others) {
		return Like(old, others[at]), true
	}
	return nil, false
}
