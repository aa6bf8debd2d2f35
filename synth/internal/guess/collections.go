package guess

import (
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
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
				score := diff.Similarity(line, added.Text)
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
