package trace

import (
	"strings"
	"unicode/utf8"
)

// JSON cannot hold bytes that are not UTF-8, and file names can. Such a byte is stored as the private-use character
// byteBase plus its value; so is each byte of a character that lies in that range itself.
const byteBase = 0x10FE00

func standsForByte(r rune) bool { return r >= byteBase && r <= byteBase+0xFF }

func escapeBytes(text string) string {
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

func unescapeBytes(text string) string {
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
