package printable

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ in, line, text, ascii string }{
		{"café", "café", "café", `caf\u00e9`},
		{"a\tb\r\n", `a\tb\r\n`, "a\tb\\r\n", `a\tb\r\n`},
		{"\x1b]0;x\x07", `\x1b]0;x\x07`, `\x1b]0;x\x07`, `\x1b]0;x\x07`},
		{"\xff\u009b", `\xff\u009b`, `\xff\u009b`, `\xff\u009b`},
		{"a\u202eb\ufeff", `a\u202eb\ufeff`, `a\u202eb\ufeff`, `a\u202eb\ufeff`},
	} {
		if got := [3]string{Line(c.in), Text(c.in), ASCII(c.in)}; got != [3]string{c.line, c.text, c.ascii} {
			t.Errorf("%q gives %q", c.in, got)
		}
	}
}

func TestNoControlCodeSurvives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		got := Line(string(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes")) + rapid.String().Draw(t, "text"))
		if !utf8.ValidString(got) || strings.ContainsFunc(got, unicode.IsControl) || Line(got) != got {
			t.Fatalf("%q is not safe to print", got)
		}
	})
}
