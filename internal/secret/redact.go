package secret

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/value"
)

// Redactor replaces secrets by placeholders, one number for each secret. Once it has met a secret it also hides it
// where nothing else marks it as one, so pass all texts through it once before keeping any result.
// The zero value is ready to use.
type Redactor struct {
	numbers map[string]int
	known   map[string]bool
}

// Mask hides the secrets in a text that is about to be shown. It keeps the number of lines.
func Mask(text string) string {
	return replace(text, find(text, true), func(secret string) string {
		return Hidden + strings.Repeat("\n", strings.Count(secret, "\n"))
	})
}

// Holds reports whether text holds something that looks like a secret.
func Holds(text string) bool { return len(find(text, false)) > 0 }

// Placeholder returns what stands for a secret.
func (r *Redactor) Placeholder(secret string) string {
	if r.numbers == nil {
		r.numbers = map[string]int{}
		r.known = map[string]bool{}
	}
	if r.numbers[secret] == 0 {
		r.numbers[secret] = len(r.numbers) + 1
	}
	return Placeholder(r.numbers[secret])
}

// Learn is Placeholder for a secret that is to be hidden wherever it turns up. A plain word is not: with
// `password = postgres`, hiding every "postgres" would ruin the texts and give the password away.
func (r *Redactor) Learn(secret string) string {
	placeholder := r.Placeholder(secret)
	if Distinctive(secret) && len(r.known) < maxKnown {
		r.known[secret] = true
	}
	return placeholder
}

// maxKnown bounds the secrets that every text is searched for.
const maxKnown = 5000

// minDistinctiveLength is the length from which any word is unlikely to turn up by chance.
const minDistinctiveLength = 12

// Distinctive reports whether a word is unlikely to turn up by chance.
func Distinctive(word string) bool { return looksRandom(word) || len(word) >= minDistinctiveLength }

// Text redacts a file's content.
func (r *Redactor) Text(text string) string { return r.redact(text, false) }

// Command redacts a command line, where options such as mysql's -p also mark secrets.
func (r *Redactor) Command(line string) string { return r.redact(line, true) }

// Value redacts facts or parameters: all text below a secret's name, and secrets within other text.
func (r *Redactor) Value(name string, v any) any {
	switch v := v.(type) {
	case string:
		if keyHolds(name, v) {
			return r.Learn(v)
		}
		return r.Command(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if text, _ := item.(string); listHolds(name, text) {
				items[i] = r.Learn(text)
			} else {
				items[i] = r.Value(name, item)
			}
		}
		return items
	case value.Hash:
		hash := make(value.Hash, len(v))
		for i, entry := range v {
			inner := entry.Key
			text, _ := entry.Value.(string)
			if listHolds(name, text) {
				inner = "secret"
			}
			hash[i] = value.Entry{Key: entry.Key, Value: r.Value(inner, entry.Value)}
		}
		return hash
	case int64:
		if text := value.Text(v); IsName(name) && !harmless(name, text) {
			return r.Placeholder(text)
		}
	}
	return v
}

func (r *Redactor) redact(text string, command bool) string {
	spans := find(text, command)
	for i, found := range spans {
		// In sed's s/a/password = x/ the value seems to run on over the delimiter.
		if short := strings.TrimRight(strings.TrimSuffix(text[found.start:found.end], "/g"), "/|#"); command && r.numbers[short] > 0 {
			spans[i].end = found.start + len(short)
		}
	}
	return replace(text, append(spans, r.findKnown(text)...), r.Learn)
}

// Known hides only the secrets that have been learned.
func (r *Redactor) Known(text string) string { return replace(text, r.findKnown(text), r.Placeholder) }

// Insist is Learn for a word that is known to be secret, however plain it is.
func (r *Redactor) Insist(secret string) {
	r.Placeholder(secret)
	r.known[secret] = true
}

func (r *Redactor) findKnown(text string) (spans []span) {
	for secret := range r.known {
		for at := 0; ; {
			next := strings.Index(text[at:], secret)
			if next < 0 {
				break
			}
			start := at + next
			at = start + len(secret)
			wholeWord := (start == 0 || !isWordByte(text[start-1])) && (at == len(text) || !isWordByte(text[at]))
			if wholeWord || len(secret) >= minDistinctiveLength {
				spans = append(spans, span{start, at})
			}
		}
	}
	return spans
}

// replace swaps each span for what with gives; spans that overlap count as one.
func replace(text string, spans []span, with func(secret string) string) string {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	var out strings.Builder
	done := 0
	for i := 0; i < len(spans); {
		merged := spans[i]
		for i++; i < len(spans) && spans[i].start < merged.end; i++ {
			merged.end = max(merged.end, spans[i].end)
		}
		out.WriteString(text[done:merged.start])
		if secret := text[merged.start:merged.end]; isPlaceholder(secret) {
			out.WriteString(secret)
		} else {
			out.WriteString(with(secret))
		}
		done = merged.end
	}
	return out.String() + text[done:]
}
