package guess

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/diff"
	"repair/internal/value"
)

var (
	number     = regexp.MustCompile(`-?\d+(\.\d+)?`)
	switchWord = regexp.MustCompile(`(?i)\b(yes|no|on|off|true|false|enabled?|disabled?|0|1)\b`)
)

func (c *Change) scalars(old any, path value.Path) []Guess {
	var guesses []Guess
	for _, pair := range c.Pairs {
		if changed, ok := pair.substitute(old); ok {
			guesses = append(guesses, Guess{changed, Seen + stretch(old, changed)})
		}
		switch old := old.(type) {
		case bool:
			if len(path) > 0 && switchWord.MatchString(pair.New) && Mentions(pair.New, value.Text(path[len(path)-1])) {
				guesses = append(guesses, Guess{!old, Patterned})
			}
		case int64:
			guesses = append(guesses, pair.arithmetic(old)...)
		case string:
			guesses = append(guesses, pair.recased(old)...)
		}
	}
	if text, ok := old.(string); ok && strings.Contains(text, "\n") {
		if at := strings.Index(c.Before, text); at >= 0 {
			if changed, ok := diff.Within(c.Before, c.After, at, at+len(text)); ok {
				guesses = append(guesses, Guess{changed, Seen})
			}
		}
	}
	return guesses
}

// substitute returns what stands in the new line where old stood in the old one.
func (p Pair) substitute(old any) (any, bool) {
	text := value.Text(old)
	for _, at := range places(p.Old, text) {
		if changed, ok := diff.Within(p.Old, p.New, at, at+len(text)); ok && changed != "" {
			return Like(old, changed), true
		}
	}
	// A value that is printed twice in a line changes in both places.
	if before, after, found := strings.Cut(p.Old, text); found && text != "" && strings.Contains(after, text) {
		count := strings.Count(p.Old, text)
		if end := len(before) + len(text) + (len(p.New)-len(p.Old))/count; end > len(before) && end <= len(p.New) {
			if changed := p.New[len(before):end]; strings.ReplaceAll(p.Old, text, changed) == p.New {
				return Like(old, changed), true
			}
		}
	}
	return nil, false
}

// Stretches reports whether a single word would become several, which is more likely another setting than a longer value.
func Stretches(old, changed any) bool {
	return len(strings.Fields(value.Text(old))) == 1 && len(strings.Fields(value.Text(changed))) > 1 &&
		slices.Contains(strings.Fields(value.Text(changed)), value.Text(old))
}

func stretch(old, changed any) int {
	if Stretches(old, changed) {
		return Blind
	}
	return 0
}

// arithmetic guesses that the changed number is a multiple of old, or old plus something.
func (p Pair) arithmetic(old int64) []Guess {
	before, after := number.FindAllString(p.Old, -1), number.FindAllString(p.New, -1)
	var guesses []Guess
	for i := 0; i < len(before) && len(before) == len(after); i++ {
		was, _ := strconv.ParseInt(before[i], 10, 32)
		is, err := strconv.ParseInt(after[i], 10, 32)
		if err != nil || was == is || was == 0 || old == 0 {
			continue
		}
		if (was%old == 0 || old%was == 0) && old*is%was == 0 {
			guesses = append(guesses, Guess{old * is / was, Derived})
		}
		guesses = append(guesses, Guess{old + is - was, Blind})
	}
	return guesses
}

func (p Pair) recased(old string) []Guess {
	for _, recase := range []func(string) string{strings.ToUpper, strings.ToLower} {
		if changed, ok := p.substitute(recase(old)); ok && recase(old) != old {
			if old == strings.ToUpper(old) {
				return []Guess{{strings.ToUpper(value.Text(changed)), Patterned}}
			}
			return []Guess{{strings.ToLower(value.Text(changed)), Patterned}}
		}
	}
	return nil
}

var setting = regexp.MustCompile(`^\s*([^\s=]+?)(?:\s*=>?\s*|:?\s+)(.*?)\s*[;,]?\s*$`)

// split takes a line apart as "key value" or "key = value".
func split(line string) (key, rest string) {
	if match := setting.FindStringSubmatch(line); match != nil {
		return match[1], match[2]
	}
	return strings.TrimSpace(line), ""
}

// Key is the name of the setting in a line.
func Key(line string) string {
	key, _ := split(line)
	return key
}

func unquote(text string) string { return strings.Trim(text, `"'`) }

// fresh lists the parts of the new text that could be a value, the likeliest first.
func (c *Change) fresh() []string {
	var texts []string
	tails := func(text string) {
		_, rest := split(text)
		words := strings.Fields(rest)
		if bare := plainValue.FindAllString(rest, -1); len(bare) > 0 && strings.ContainsAny(rest, "{}[]<>()") {
			texts = append(texts, bare[0])
		}
		texts = append(texts, unquote(rest))
		for i := len(words) - 1; i >= 0 && i >= len(words)-3; i-- {
			texts = append(texts, unquote(words[i]))
		}
	}
	for _, pair := range c.Pairs {
		old := strings.Fields(pair.Old)
		for _, h := range diff.Between(old, strings.Fields(pair.New)) {
			if len(h.New) > 0 {
				last := h.New[len(h.New)-1]
				texts = append(texts, unquote(strings.TrimRight(last[strings.LastIndex(last, "=")+1:], ";,")), unquote(strings.Join(h.New, " ")))
			}
		}
		tails(pair.New)
	}
	for _, line := range c.Added {
		tails(line.Text)
		texts = append(texts, strings.TrimSpace(line.Text))
	}
	var distinct []string
	for _, text := range texts {
		if plainValue.MatchString(text) && !slices.Contains(distinct, text) {
			distinct = append(distinct, text)
		}
	}
	return distinct
}

// byType guesses from what a parameter accepts, for values that do not show in the old text.
func (c *Change) byType(old any, accepts []string) []Guess {
	takes := func(shape string) bool { return slices.Contains(accepts, shape) || slices.Contains(accepts, "any") }
	var guesses []Guess
	add := func(v any, doubt int) { guesses = append(guesses, Guess{v, doubt}) }
	fresh := c.fresh()
	if flag, ok := old.(bool); ok {
		add(!flag, Blind)
	} else if slices.Contains(accepts, "boolean") || takes("any") && old == nil {
		doubt := map[bool]int{true: Blind + 4, false: Blind}[takes("any")]
		add(true, doubt)
		add(false, doubt+3)
	}
	for _, shape := range accepts {
		if word, ok := strings.CutPrefix(shape, "="); ok {
			seen := slices.ContainsFunc(c.Texts(), func(line string) bool { return len(places(line, word)) > 0 })
			add(word, map[bool]int{true: Derived, false: Blind + 5}[seen])
		}
	}
	items, isList := old.([]any)
	_, isFlag := old.(bool)
	for rank, text := range fresh[:min(len(fresh), 4)] {
		doubt := Blind - 4 + 3*rank
		if n, ok := Natural(number.FindString(text)).(int64); ok && (slices.Contains(accepts, "integer") || takes("any") && value.Text(n) == text) && value.IsScalar(old) {
			add(n, doubt)
		} else if f, err := strconv.ParseFloat(text, 64); err == nil && slices.Contains(accepts, "float") {
			add(f, doubt)
		}
		if takes("string") && value.IsScalar(old) {
			add(text, doubt+map[bool]int{true: 8, false: 1}[isFlag])
		}
		if isList && accepts != nil || old == nil && takes("array") {
			add(append(slices.Clone(items), text), doubt+2)
			words := splitItems(text)
			if len(words) > 1 && !slices.ContainsFunc(words, c.kept) {
				add(append(slices.Clone(items), words...), doubt+1)
			} else if len(words) > 1 {
				// The list may name the lines that get a mark.
				add(append(slices.Clone(items), words[0]), doubt+1)
			}
		}
	}
	if old == nil && slices.Contains(accepts, "hash") {
		for _, g := range c.hashes(nil, nil) {
			add(g.Value, g.Doubt+Derived)
		}
	}
	if old != nil && len(c.Removed)+len(c.Pairs) > 0 && takes("undef") && value.Text(old) != "" {
		if gone := strings.Count(c.After, value.Text(old)) < strings.Count(c.Before, value.Text(old)); gone && len(c.Removed) > 0 {
			add(nil, Patterned)
			add(false, Derived)
		} else {
			add(nil, Blind+6)
		}
	}
	return guesses
}

// kept reports whether a changed line had this word before.
func (c *Change) kept(word any) bool {
	return slices.ContainsFunc(c.Pairs, func(pair Pair) bool { return slices.Contains(splitItems(pair.Old), word) })
}

func splitItems(text string) []any {
	var items []any
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == ',' }) {
		items = append(items, unquote(word))
	}
	return items
}
