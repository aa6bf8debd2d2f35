package hiera

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

var (
	plainStart = regexp.MustCompile(`^([\pL0-9/_$(^]|\.[\pL/]|\.\./|~[\pL/])`)
	// retyped errs on the side of quotes: it covers YAML 1.1, YAML 1.2 and Psych's own readings.
	retyped = regexp.MustCompile(`(?i)^(y|n|yes|no|on|off|true|false|null|\.inf|\.nan|` +
		`[0-9][0-9_,:]*(\.[0-9_]*)?(e[-+]?[0-9]+)?|0[xob][0-9a-f_,]+|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}([t\s].*)?)$`)
	endsPlain = regexp.MustCompile(`: | #|[: ]$|[\t\n]|%\{`)
)

// maxShortWord is the length up to which Psych compares a word with true, false and null, folding case widely.
const maxShortWord = 5

// canBePlain reports whether text reads back as the same string without quotes.
func canBePlain(text string, inFlow bool) bool {
	letters := utf8.RuneCountInString(text)
	return plainStart.MatchString(text) && !retyped.MatchString(text) && !endsPlain.MatchString(text) &&
		!strings.ContainsFunc(text, splice.Unprintable) && (!inFlow || !strings.ContainsAny(text, ",[]{}:?")) &&
		(letters > maxShortWord || letters == len(text))
}

// scalarText writes a scalar on one line: a string in this quote, or with 0, plain where it can be.
func (d *Document) scalarText(v any, quote byte, inFlow bool) string {
	text, isText := v.(string)
	switch {
	case v == nil && d.json:
		return "null"
	case v == nil:
		return "~"
	case !isText:
		return value.Text(v)
	case d.json, strings.ContainsAny(text, "\n\t"), strings.ContainsFunc(text, splice.Unprintable):
		return doubleQuoted(text)
	case quote == 0 && canBePlain(text, inFlow):
		return text
	case quote == 0 && strings.Contains(text, "'") && !strings.ContainsAny(text, `"\`):
		return doubleQuoted(text)
	case quote == '"', quote == 0 && d.style.quote == '"' && !strings.ContainsAny(text, `"\`):
		return doubleQuoted(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

var escapes = map[rune]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\t': `\t`, '\r': `\r`}

// doubleQuoted uses only the escapes that YAML and JSON share.
func doubleQuoted(text string) string {
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case escapes[r] != "":
			out = append(out, escapes[r]...)
		case splice.Unprintable(r):
			out = fmt.Appendf(out, `\u%04X`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return string(out) + `"`
}

// maxKey is the longest key that libyaml reads without a "?" before it.
const maxKey = 1000

func (p *pass) keyText(entry value.Entry, quote byte, inFlow bool) string {
	if _, merges := entry.Value.(verbatim); merges {
		return entry.Key
	}
	text := p.scalarText(entry.Key, quote, inFlow)
	switch {
	case p.json:
	case entry.Key == "<<":
		return "!!str " + text
	case len(text) > maxKey:
		p.fail(fmt.Errorf("the key %.40q… is longer than YAML allows", entry.Key))
	}
	return text
}
