package splice

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"repair/internal/diff"

	"repair/internal/source"
	"repair/internal/value"
)

// CheckText refuses text that source code cannot hold.
func CheckText(text string) error {
	switch {
	case !utf8.ValidString(text):
		return errors.New("the text is not valid UTF-8, so it cannot be written in code")
	case strings.Contains(text, "\x00"):
		return errors.New("the text holds a NUL byte, so it cannot be written in code")
	}
	return nil
}

// Unprintable reports a character that an editor or a terminal would hide or act on. Tab and newline are not such.
func Unprintable(r rune) bool {
	return r != '\t' && r != '\n' && (unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) ||
		r == 0xfeff || r == 0xfffe || r == 0xffff)
}

// Normalize returns v in the types of package value, and refuses text that code cannot hold.
// other is asked about any type that package value lacks.
func Normalize(v any, other func(any) error) (any, error) {
	var err error
	element := func(v any) any {
		v, elementErr := Normalize(v, other)
		err = cmp.Or(err, elementErr)
		return v
	}
	switch v := v.(type) {
	case nil, bool, int64:
		return v, nil
	case int:
		return int64(v), nil
	case string:
		return v, CheckText(v)
	case []string:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = element(item)
		}
		return list, err
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = element(item)
		}
		return list, err
	case value.Hash:
		hash := make(value.Hash, len(v))
		for i, entry := range v {
			err = cmp.Or(err, CheckText(entry.Key))
			hash[i] = value.Entry{Key: entry.Key, Value: element(entry.Value)}
		}
		return hash, err
	}
	return v, other(v)
}

// LineEnding is the line ending that most lines of text have.
func LineEnding(text string) string {
	if 2*strings.Count(text, "\r\n") > strings.Count(text, "\n") {
		return "\r\n"
	}
	return "\n"
}

// LineStart is the offset at which the line that holds offset starts.
func LineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// LineEnd is the offset of the ending of the line that holds offset, or the end of text.
func LineEnd(text string, offset int) int {
	i := strings.IndexByte(text[offset:], '\n')
	if i < 0 {
		return len(text)
	}
	return offset + len(strings.TrimSuffix(text[offset:offset+i], "\r"))
}

// Indentation is the spaces and tabs that text starts with.
func Indentation(text string) string { return text[:len(text)-len(strings.TrimLeft(text, " \t"))] }

// IndentAt is the indentation of the line that holds offset.
func IndentAt(text string, offset int) string { return Indentation(text[LineStart(text, offset):]) }

// Replacement puts Text in place of the bytes From..To of a run of literal text.
type Replacement struct {
	From, To int
	Text     string
	Code     bool // Text is code that is written as it is
}

// Settle orders the replacements of one text, makes each once, and fits each to the whole characters that it changes.
func Settle(text string, replacements []Replacement) ([]Replacement, error) {
	var settled []Replacement
	for _, r := range replacements {
		if r.From < 0 || r.To < r.From || r.To > len(text) {
			return nil, fmt.Errorf("bytes %d to %d lie outside a run of %d bytes", r.From, r.To, len(text))
		}
		if !slices.Contains(settled, r) {
			settled = append(settled, r)
		}
	}
	slices.SortStableFunc(settled, func(a, b Replacement) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	for i := 1; i < len(settled); i++ {
		if settled[i].From < settled[i-1].To {
			return nil, source.ErrOverlap
		}
	}
	done := 0
	for i := range settled {
		r := &settled[i]
		if !r.Code {
			r.fit(text)
		}
		if err := CheckText(r.Text); err != nil {
			return nil, err
		}
		if r.From < done || insideRune(text, r.From) || insideRune(text, r.To) {
			return nil, errors.New("the edit cuts a character in two")
		}
		done = r.To
	}
	return settled, nil
}

func (r *Replacement) fit(text string) {
	prefix, suffix := diff.CommonEnds([]byte(text[r.From:r.To]), []byte(r.Text))
	r.From += prefix
	r.To -= suffix
	r.Text = r.Text[prefix : len(r.Text)-suffix]
	for r.From > 0 && insideRune(text, r.From) {
		r.From--
		r.Text = text[r.From:r.From+1] + r.Text
	}
	for insideRune(text, r.To) {
		r.Text += text[r.To : r.To+1]
		r.To++
	}
}

func insideRune(text string, i int) bool { return i < len(text) && !utf8.RuneStart(text[i]) }
