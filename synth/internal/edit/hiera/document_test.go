package hiera_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth/internal/edit/hiera"
)

const layered = `---
base: &base
  port: 010
  on: "%{facts.x}"
site:
  <<: *base
  names:
    - é
    - {k: yes}
:symbol: 1
`

func TestValuesAndLines(t *testing.T) {
	d := open(t, layered)
	want := parse(t,
		`{"base": {"port": 8, "true": "%{facts.x}"}, "site": {"port": 8, "true": "%{facts.x}", "names": ["é", {"k": true}]}, "symbol": 1}`)
	if !value.Equal(d.Data(), want) {
		t.Errorf("got %v", d.Data())
	}
	for want, got := range map[int]int{
		5: d.Line("site"), 10: d.Line("symbol"), 0: d.Line("none"),
	} {
		if got != want {
			t.Errorf("got line %d, want %d", got, want)
		}
	}
}

func TestRepeatedSets(t *testing.T) {
	e := open(t, "# Lists.\nk: [a, c]\n").Edit()
	e.Set("k", []string{"a", "b", "c"})
	e.Set("k", []string{"a", "c", "d"})
	e.Set("h", parse(t, `{"p": 1}`))
	e.Set("h", parse(t, `{"q": 2}`))
	const want = "# Lists.\nk: [a, b, c, d]\n\nh:\n  p: 1\n  q: 2\n"
	if got, err := e.Bytes(); string(got) != want {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestANewJSONFile(t *testing.T) {
	d, err := hiera.OpenJSON(nil)
	if err != nil {
		t.Fatal(err)
	}
	e := d.Edit()
	e.Set("k", 1)
	if got, err := e.Bytes(); string(got) != "{\n  \"k\": 1\n}\n" {
		t.Errorf("got %v and\n%s", err, got)
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	for _, c := range []struct {
		text, cause string
		edit        func(*hiera.Editor)
	}{
		{"k: 1\n", source.ErrOverlap.Error(), func(e *hiera.Editor) { e.Set("k", 2); e.Set("k", 3) }},
		{"", "not valid UTF-8", func(e *hiera.Editor) { e.Set("k", []any{"\xff"}) }},
		{"", "cannot hold the float64", func(e *hiera.Editor) { e.Set("k", math.Inf(1)) }},
		{"", "longer than YAML allows", func(e *hiera.Editor) { e.Set(strings.Repeat("k", 2000), 1) }},
		{"- a\n", "not a plain hash", func(e *hiera.Editor) { e.Set("k", 1) }},
		{"a: &x p\n*x : 1\n", "alias of a value that changes", func(e *hiera.Editor) { e.Set("a", "q") }},
	} {
		e := open(t, c.text).Edit()
		c.edit(e)
		if _, err := e.Bytes(); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want an error with %q", err, c.cause)
		}
	}
}

func nested(depth int) string {
	return `"k": ` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1)
}

func TestUnreadableFilesNameTheCause(t *testing.T) {
	bomb, chain := "a0: &a0 [x, x]\n", "a0: &a0 []\n"
	for i := 1; i <= source.MaxDataDepth; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i, i-1)
	}
	tooDeep := fmt.Sprintf("deeper than the limit of %d", source.MaxDataDepth)
	tooMany := "limit of 500000 values"
	for _, c := range [][2]string{
		{bomb, tooMany},
		{"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 100) + "]", tooMany},
		{chain, tooDeep},
		{nested(source.MaxDataDepth + 1), tooDeep},
		{nested(200_000), tooDeep},
		{"{" + nested(source.MaxDataDepth+1) + "}", tooDeep},
		{"a: &a [*a]", "inside its own anchor"},
		{strings.Repeat("#", source.MaxDataBytes+1), "larger than the limit"},
		{"\ufeff---\na: 1\nb: 2\n", "byte order mark"},
		{"\ufeffa: 1\nb: 2\n", "byte order mark"},
		{"a: 1\rb: 2\r", "CR alone"},
		{"\ufeff{\"a\": 1}", "byte order mark"},
		{"\xff\xfea\x00", "UTF-16"},
		{"a: caf\xe9", "not UTF-8"},
		{"a: 2024-01-02", "quote dates"},
		{"a: *b", "cannot read"},
		{"a: 1\n\tb: [", "not valid YAML"},
	} {
		var diagnostic *source.Diagnostic
		if _, err := hiera.Parse(t.Context(), puppettest.Pool(t), []byte(c[0])); !errors.As(err, &diagnostic) ||
			!strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q: got %v, want %q", c[0], err, c[1])
		}
	}
	open(t, nested(source.MaxDataDepth))
	open(t, "{"+nested(source.MaxDataDepth)+"}")
}

func BenchmarkEditLargeFile(b *testing.B) {
	var text strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&text, "module%d::list: # why\n  - one\n  - 'two'\n", i)
	}
	for b.Loop() {
		d, err := hiera.Parse(b.Context(), puppettest.Pool(b), []byte(text.String()))
		if err != nil {
			b.Fatal(err)
		}
		e := d.Edit()
		e.Set("module2500::list", []string{"one", "three"})
		if _, err := e.Bytes(); err != nil {
			b.Fatal(err)
		}
	}
}
