package value

import (
	"strings"
	"unicode/utf8"
)

// JSON cannot hold bytes that are not UTF-8, and files and their names can. Such a byte is stored as the private-use character
// byteBase plus its value; so is each byte of a character that lies in that range itself.
const byteBase = 0x10FE00

// escapeStart is how the UTF-8 of each such character begins.
const escapeStart = "\xf4\x8f"

func standsForByte(r rune) bool { return r >= byteBase && r <= byteBase+0xFF }

// EscapeBytes makes a text UTF-8 without losing a byte of it.
func EscapeBytes(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, escapeStart) {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if (r == utf8.RuneError && size == 1) || standsForByte(r) {
			r = byteBase + rune(text[0])
			size = 1
		}
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

// UnescapeBytes takes that back.
func UnescapeBytes(text string) string {
	if !strings.Contains(text, escapeStart) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if standsForByte(r) {
			out.WriteByte(byte(r - byteBase))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
