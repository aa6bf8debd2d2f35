package hiera_test

import (
	"strings"
	"testing"

	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/synth/internal/edit/hiera"
)

func open(t *testing.T, text string) *hiera.Document {
	t.Helper()
	d, err := hiera.Parse(t.Context(), puppettest.Pool(t), []byte(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return d
}

func parse(t *testing.T, text string) value.Hash {
	t.Helper()
	var hash value.Hash
	if err := hash.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return hash
}

// set makes the changes, and checks that they read back.
func set(t *testing.T, text string, changes value.Hash) string {
	t.Helper()
	e := open(t, text).Edit()
	for _, entry := range changes {
		e.Set(entry.Key, entry.Value)
	}
	edited, err := e.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	d := open(t, string(edited))
	for _, entry := range changes {
		if got, _ := d.Value(entry.Key); !value.Equal(got, entry.Value) {
			t.Errorf("%s reads back as %#v in\n%s", entry.Key, got, edited)
		}
	}
	return string(edited)
}

var styleCases = []struct{ name, before, changes, after string }{
	{"a new file", "", `{"a::x": 1, "b::y": ["p"], "a::z": {"k": null}}`, "---\na::x: 1\na::z:\n  k: ~\n\nb::y:\n  - p\n"},
	{"only comments", "---\n# nothing yet\n", `{"a": 1}`, "---\n# nothing yet\na: 1\n"},
	{"no marker", "# nothing yet\n", `{"a": 1}`, "# nothing yet\na: 1\n"},
	{"an empty hash", "--- {} # empty\n", `{"a": 1}`, "--- # empty\na: 1\n"},
	{"an ended document", "---\na: 1\n# last\n...\n", `{"b": 2}`, "---\na: 1\n# last\n\nb: 2\n...\n"},
	{"no final newline", "a::x: 1", `{"a::y": 2}`, "a::x: 1\na::y: 2"},
	{"quotes stay", "é: 'é' # one\nb:   \"x\"\nc: x\nd: 1\n", `{"é": "it's", "b": "y", "c": "z", "d": 2}`,
		"é: 'it''s' # one\nb:   \"y\"\nc: z\nd: 2\n"},
	{"strings that would be retyped", "k: [x]\n",
		`{"k": ["x", "0660", "no", "12:30", "1e3", "~", ":sym", "2024-01-02", "--x", "", "1_000", 660, "64M", "192.0.2.1"]}`,
		"k: [x, '0660', 'no', '12:30', '1e3', '~', ':sym', '2024-01-02', '--x', '', '1_000', 660, 64M, 192.0.2.1]\n"},
	{"a file that quotes everything", "a::x: \"p\"\n", `{"a::y": "q"}`, "a::x: \"p\"\na::y: \"q\"\n"},
	{"beside its namespace", "a::x:\n  - 1\n  # - 2\n\n# Bees.\nb::x: 1\n", `{"a::y": 2, "c::x": 3}`,
		"a::x:\n  - 1\n  # - 2\na::y: 2\n\n# Bees.\nb::x: 1\n\nc::x: 3\n"},
	{"a file without blank lines", "a::x: 1\nb::x: 1\n", `{"c::x": 1}`, "a::x: 1\nb::x: 1\nc::x: 1\n"},
	{"the file's indentation", "a:\n    l:\n    - x\n", `{"a": {"l": ["x"], "m": {"q": [{"o": 1, "p": 2}]}}}`,
		"a:\n    l:\n    - x\n    m:\n        q:\n        - o: 1\n          p: 2\n"},
	{"a list keeps its comments", "k:\n  - a # first\n  # about b\n  - b\n  - c\n  - d # last\n", `{"k": ["d", "b", "c", "e"]}`,
		"k:\n  - d # last\n  # about b\n  - b\n  - c\n  - e\n"},
	{"a moved element", "k:\n  - a # first\n  - b\n  - c\n", `{"k": ["b", "c", "a"]}`, "k:\n  - b\n  - c\n  - a # first\n"},
	{"hashes in a list", "k:\n  - a: 1\n    b: 2\n\n  - a: 3\n", `{"k": [{"b": 2}, {"z": 0, "a": 3}, {"a": 4}]}`,
		"k:\n  - b: 2\n\n  - z: 0\n    a: 3\n\n  - a: 4\n"},
	{"flow", "k: [ \"a\", \"b\" ]  # export\nh: {a: 1, b}\n", `{"k": ["a", "c", "b"], "h": {"b": 2, "c": [3]}}`,
		"k: [ \"a\", \"c\", \"b\" ]  # export\nh: {b: 2, c: [3]}\n"},
	{"flow over lines", "k: [\n  a, # first\n  b\n]\n", `{"k": ["a", "b", "c"]}`, "k: [\n  a, # first\n  b,\n  c\n]\n"},
	{"emptied and filled", "a: # why\n  - x\nb: [] # none\nc:\n", `{"a": [], "b": ["y"], "c": 1}`, "a: [] # why\nb: # none\n  - 'y'\nc: 1\n"},
	{"keys like their neighbours", "a:\n  80: x\nb:\n  'p': 1\n", `{"a": {"80": "x", "81": "z"}, "b": {"p": 1, "q": 2}}`,
		"a:\n  80: x\n  81: z\nb:\n  'p': 1\n  'q': 2\n"},
	{"a repeated key", "a: 1\na: 2\n", `{"a": 3}`, "a: 1\na: 3\n"},
	{"a tag goes with its value", "a: !!str 1\n", `{"a": 2}`, "a: 2\n"},
	{"inside an anchor", "a: &d\n  x: 1\nb: *d\n", `{"a": {"x": 2}}`, "a: &d\n  x: 2\nb: *d\n"},
	{"an alias of a scalar", "a: &d 1\nb: *d # same\n", `{"b": 2}`, "a: &d 1\nb: 2 # same\n"},
	{"an alias of a hash", "a: &d\n  x: 1\n  z: 1\nb: *d\n", `{"b": {"x": 2, "z": 1}}`, "a: &d\n  x: 1\n  z: 1\nb:\n  <<: *d\n  x: 2\n"},
	{"a merged key", "a: &d {x: 1}\nb:\n  <<: *d\n  z: 1\n", `{"b": {"x": 2, "z": 1}}`, "a: &d {x: 1}\nb:\n  <<: *d\n  z: 1\n  x: 2\n"},
	{"a merged key is removed", "a: &d {x: 1, w: 1}\nb:\n  <<: *d\n  z: 1\n", `{"b": {"w": 1, "z": 1}}`,
		"a: &d {x: 1, w: 1}\nb:\n  w: 1\n  z: 1\n"},
	{"an alias that must not follow its anchor", "k:\n  a: &d 1\n  b: *d\n", `{"k": {"a": 2, "b": 1}}`, "k:\n  a: &d 2\n  b: 1\n"},
	{"an anchor is removed", "k:\n  - &d [x]\n  - z\nb: *d\n", `{"k": ["z"]}`, "k:\n  - z\nb: [x]\n"},
	{"lines of a literal block", "k: | # motd\n    one\n\n    two\n\nb: 1\n", `{"k": "one\n\n  2\ntwo"}`,
		"k: |- # motd\n    one\n\n      2\n    two\n\nb: 1\n"},
	{"lines of a folded block", "k: >\n  one two\n  three\n  four\n", `{"k": "one two 3 four\nfive\n"}`,
		"k: >\n  one two\n  3\n  four\n\n  five\n"},
	{"a new block", "k: x\n    # deep\n", `{"k": " a\nb\n\n"}`, "k: |2+\n   a\n  b\n\n# deep\n"},
	{"a block that ends the file", "a::k: |\n  x", `{"a::l": 1, "a::k": "x"}`, "a::k: |-\n  x\na::l: 1"},
	{"JSON", "{\n\t\"a::x\": [1, 2],\n\t\"b::x\": \"\\ud83d\\ude00\"\n}\n", `{"a::x": [1, 1.5], "a::y": {"k": ["a\nb", null]}}`,
		"{\n\t\"a::x\": [1, 1.5],\n\t\"a::y\": {\n\t\t\"k\": [\n\t\t\t\"a\\nb\",\n\t\t\tnull\n\t\t]\n\t},\n\t\"b::x\": \"\\ud83d\\ude00\"\n}\n"},
	{"compact JSON", `{"a":1,"b":2}`, `{"c": "no"}`, `{"a":1,"b":2,"c":"no"}`},
	{"empty JSON", "{}\n", `{"a": []}`, "{\n  \"a\": []\n}\n"},
	{"a harmless BOM", "\ufeff# é\na: 1\n", `{"a": 2}`, "\ufeff# é\na: 2\n"},
}

func TestEditsReadAsTheAuthorsOwn(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range styleCases {
		t.Run(c.name, func(t *testing.T) {
			if got := set(t, c.before, parse(t, c.changes)); got != c.after {
				t.Fatalf("got\n%s\nwant\n%s", got, c.after)
			}
			if got := set(t, crlf(c.before), parse(t, c.changes)); strings.Contains(c.before, "\n") && got != crlf(c.after) {
				t.Errorf("with CRLF, got %q", got)
			}
		})
	}
}
