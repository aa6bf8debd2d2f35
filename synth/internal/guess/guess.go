// Package guess proposes what a value could become, from how a text that depends on it has changed.
// It knows nothing of the code in between, so each guess has to be confirmed by compiling.
package guess

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/internal/value"
)

// Guess is a new value. A lower Doubt means that more of the text speaks for it.
type Guess struct {
	Value any
	Doubt int
}

// How doubtful each kind of guess is.
const (
	// Seen: the old value is in the changed text, in a place that the new text fills.
	Seen = 0
	// Patterned: the new text has the shape of its neighbours.
	Patterned = 10
	// Derived: the old value is not in the text, but could be computed into it.
	Derived = 20
	// Blind: nothing but the type speaks for it.
	Blind = 40
)

// Change is a text before and after.
type Change struct {
	Before, After  string
	Pairs          []Pair
	Removed, Added []Line
}

// Pair is a line that changed. Lines carry no line end.
type Pair struct {
	Old, New string
	Above    []string
}

// Line is a line that came or went, with the old lines above it.
type Line struct {
	Text  string
	Above []string
}

// Between describes how before became after.
func Between(before, after string) *Change {
	c := &Change{Before: before, After: after}
	lines := diff.Lines(before)
	for _, h := range diff.Between(lines, diff.Lines(after)) {
		for _, row := range Align(lines[h.From:h.To], h.New) {
			above, old, changed := lines[:h.From], chomp(row[0]), chomp(row[1])
			switch {
			case row[0] == "":
				c.Added = append(c.Added, Line{changed, above})
			case row[1] == "":
				c.Removed = append(c.Removed, Line{old, above})
			default:
				c.Pairs = append(c.Pairs, Pair{old, changed, above})
			}
		}
	}
	return c
}

func chomp(line string) string { return strings.TrimRight(line, "\r\n") }

// Align pairs the old lines of a hunk with the new ones that they most resemble, in order. A line alone is paired with "".
func Align(old, changed []string) [][2]string {
	const tooManyToCompare = 2500
	var rows [][2]string
	if len(old) == 1 && len(changed) == 1 {
		return [][2]string{{old[0], changed[0]}}
	}
	best, at := 0.3, [2]int{-1, -1}
	for i := 0; i < len(old) && len(old)*len(changed) < tooManyToCompare; i++ {
		for j := range changed {
			if score := diff.Similarity(old[i], changed[j]); score > best {
				best, at = score, [2]int{i, j}
			}
		}
	}
	if i, j := at[0], at[1]; i >= 0 {
		rows = append(Align(old[:i], changed[:j]), [2]string{old[i], changed[j]})
		return append(rows, Align(old[i+1:], changed[j+1:])...)
	}
	for _, line := range old {
		rows = append(rows, [2]string{line, ""})
	}
	for _, line := range changed {
		rows = append(rows, [2]string{"", line})
	}
	return rows
}

// Values guesses what v could become, least doubtful first. accepts is what its type takes; nil means no new shape.
func (c *Change) Values(v any, accepts []string) []Guess {
	var all []Guess
	for path, inner := range value.Walk(v) {
		var found []Guess
		switch inner := inner.(type) {
		case []any:
			found = c.lists(inner)
		case value.Hash:
			found = c.hashes(inner, path)
		default:
			found = c.scalars(inner, path)
		}
		for _, g := range found {
			all = append(all, Guess{value.Set(v, path, g.Value), g.Doubt + c.strangeness(path)})
		}
	}
	all = append(all, c.byType(v, accepts)...)
	slices.SortStableFunc(all, func(a, b Guess) int { return cmp.Compare(a.Doubt, b.Doubt) })
	var distinct []Guess
	for _, g := range all {
		if !value.Equal(g.Value, v) && !slices.ContainsFunc(distinct, func(d Guess) bool { return value.Equal(d.Value, g.Value) }) {
			distinct = append(distinct, g)
		}
	}
	return distinct
}

// strangeness is low where the keys on the way to a value are in the changed line, or close above it.
func (c *Change) strangeness(path value.Path) int {
	const farthest = 8
	total := 0
	for _, step := range path {
		key, ok := step.(string)
		if !ok {
			continue
		}
		nearest := farthest
		for _, line := range c.lines() {
			if Mentions(line.Text, key) {
				nearest = 0
			}
			for up := 1; up < min(nearest, len(line.Above)+1); up++ {
				if Mentions(line.Above[len(line.Above)-up], key) {
					nearest = up
				}
			}
		}
		total += nearest
	}
	return total
}

func (c *Change) lines() []Line {
	lines := slices.Concat(c.Added, c.Removed)
	for _, pair := range c.Pairs {
		lines = append(lines, Line{pair.New, pair.Above})
	}
	return lines
}

// newLines are the added lines, with those that took the place of a comment, a blank or another setting.
func (c *Change) newLines() []Line {
	lines := slices.Clone(c.Added)
	for _, pair := range c.Pairs {
		if Key(pair.Old) != Key(pair.New) {
			lines = append(lines, Line{pair.New, pair.Above})
		}
	}
	return lines
}

// Texts are the changed lines, as they are now, or were if they are gone.
func (c *Change) Texts() []string {
	var texts []string
	for _, line := range c.lines() {
		texts = append(texts, line.Text)
	}
	return texts
}

var notAlphanumeric = regexp.MustCompile(`[^a-z0-9]+`)

// Squash drops case and punctuation, so that keep_alive and KeepAlive compare equal.
func Squash(text string) string { return notAlphanumeric.ReplaceAllString(strings.ToLower(text), "") }

// Mentions reports whether a line holds a name, in any spelling.
func Mentions(line, name string) bool {
	return Squash(name) != "" && strings.Contains(Squash(line), Squash(name))
}

// Like gives text the type of old, where it reads back the same.
func Like(old any, text string) any {
	switch old.(type) {
	case int64:
		return Natural(text)
	case float64:
		if f, err := strconv.ParseFloat(text, 64); err == nil && value.Text(f) == text {
			return f
		}
		return Natural(text)
	case bool:
		if text == "true" || text == "false" {
			return text == "true"
		}
	}
	return text
}

// Natural makes an integer of a text that is written as one.
func Natural(text string) any {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && value.Text(n) == text {
		return n
	}
	return text
}

// places returns where part stands in line other than inside a longer word or number.
func places(line, part string) []int {
	var found []int
	for at := 0; part != "" && at+len(part) <= len(line); at++ {
		if strings.HasPrefix(line[at:], part) && !Splits(line, at) && !Splits(line, at+len(part)) {
			found = append(found, at)
		}
	}
	return found
}

// Splits reports whether at lies between two letters or between two digits.
func Splits(text string, at int) bool {
	class := func(b byte) int {
		switch {
		case b >= '0' && b <= '9':
			return 1
		case b|0x20 >= 'a' && b|0x20 <= 'z', b >= 0x80:
			return 2
		}
		return 0
	}
	return at > 0 && at < len(text) && class(text[at]) != 0 && class(text[at]) == class(text[at-1])
}
