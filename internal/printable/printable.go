// Package printable makes users' text safe to show on a terminal.
//
// Whatever a terminal would act on, or hide, becomes an escape as in Go: \x1b, \r, \u202e.
package printable

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text that takes one line: newlines and tabs are escaped too.
func Line(text string) string { return escape(text, func(r rune) bool { return !hidden(r) }) }

// Text keeps newlines and tabs.
func Text(text string) string {
	return escape(text, func(r rune) bool { return r == '\n' || r == '\t' || !hidden(r) })
}

// ASCII is Line for a terminal without UTF-8.
func ASCII(text string) string {
	return escape(text, func(r rune) bool { return r < utf8.RuneSelf && !hidden(r) })
}

// hidden covers control codes, and the characters that take no room but reorder, join or break text.
func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
}

func escape(text string, keep func(rune) bool) string {
	var out strings.Builder
	done := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		invalid := r == utf8.RuneError && size == 1
		if invalid || !keep(r) {
			out.WriteString(text[done:at])
			out.WriteString(spell(r, text[at], size))
			done = at + size
		}
		at += size
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func spell(r rune, first byte, size int) string {
	switch {
	case r == '\n':
		return `\n`
	case r == '\r':
		return `\r`
	case r == '\t':
		return `\t`
	case size == 1:
		return fmt.Sprintf(`\x%02x`, first)
	case r > 0xffff:
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
