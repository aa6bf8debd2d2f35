package code

import (
	"errors"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func TestOperationsOnOneFileAreMergedOrRefused(t *testing.T) {
	const refused = ""
	write := func(text string) Op { return WriteFile("motd", []byte(text)) }
	add := func(item string) Op { return SetKey("a.json", "k", nil, []any{item}) }
	tree := Open(t.Context(), puppettest.Repo(t, map[string]string{"motd": "one two\n"}), nil, nil)
	for name, c := range map[string]struct {
		ops  []Op
		want string
	}{
		"two words":             {[]Op{write("1 two\n"), write("one 2\n")}, "1 2\n"},
		"one word":              {[]Op{write("1 two\n"), write("I two\n")}, refused},
		"a removal and an edit": {[]Op{WriteFile("motd", nil), write("one two\nthree\n")}, refused},
		"two new lists":         {[]Op{add("a"), add("b"), add("a")}, "{\n  \"k\": [\n    \"a\",\n    \"b\"\n  ]\n}\n"},
	} {
		patched, err := tree.Apply(c.ops)
		got := string(patched.Read(c.ops[0].File))
		if c.want == refused && !errors.Is(err, source.ErrOverlap) || c.want != refused && (err != nil || got != c.want) {
			t.Errorf("%s: got %q and %v", name, got, err)
		}
	}
}
