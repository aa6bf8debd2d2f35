package guess

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/value"
)

func (c *Change) hashes(hash value.Hash, path value.Path) []Guess {
	var guesses []Guess
	changed, count := hash, 0
	for _, entry := range hash {
		if c.vanished(entry.Key, entry.Value) {
			guesses = append(guesses, Guess{hash.Without(entry.Key), Patterned})
			changed, count = changed.Without(entry.Key), count+1
			if value.IsScalar(entry.Value) {
				guesses = append(guesses, Guess{hash.With(entry.Key, value.Hash{{Key: "ensure", Value: "absent"}}), Derived})
			}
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
	if name, block, ok := c.addedBlock(); ok {
		guesses = append(guesses, Guess{hash.With(name, block), Patterned - 1 + min(c.foreignness(hash), Patterned)})
	}
	// A line that the module prints by default is often dropped by a blank value.
	for _, line := range c.Removed {
		if _, exists := hash.Get(Key(line.Text)); !exists && c.foreignness(hash) < Derived {
			guesses = append(guesses, Guess{hash.With(Key(line.Text), ""), Derived}, Guess{hash.With(Key(line.Text), nil), Derived + 1})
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

// addedBlock reads the added lines as a heading with settings: under a [name], or indented under any line.
func (c *Change) addedBlock() (name string, block value.Hash, ok bool) {
	lines := slices.DeleteFunc(slices.Clone(c.Added), func(line Line) bool { return !plainValue.MatchString(line.Text) })
	if len(lines) < 2 {
		return "", nil, false
	}
	indent := func(line Line) int { return len(line.Text) - len(strings.TrimLeft(line.Text, " \t")) }
	name = section([]string{lines[0].Text})
	for _, line := range lines[1:] {
		if name == "" && indent(line) <= indent(lines[0]) {
			return "", nil, false
		}
		key, rest := split(line.Text)
		block = block.With(key, Natural(unquote(rest)))
	}
	return cmp.Or(name, strings.Trim(lines[0].Text, " \t{:")), block, true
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
