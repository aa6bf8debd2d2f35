package splice_test

import (
	"errors"
	"slices"
	"strconv"
	"testing"

	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

func parse(t *testing.T, text string) any {
	t.Helper()
	v, err := value.FromJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestMerge(t *testing.T) {
	const conflict = ""
	for _, c := range [][4]string{
		{`1`, `2`, `2`, `2`},
		{`1`, `2`, `3`, conflict},
		{`["a", "c"]`, `["a", "b", "c"]`, `["c", "d"]`, `["b", "c", "d"]`},
		{`["a"]`, `["a", "b", "c"]`, `["a", "c", "d"]`, `["a", "b", "c", "d"]`},
		{`["a", "b", "c"]`, `["b", "c", "a"]`, `["b", "c"]`, conflict},
		{`["a", "b"]`, `["x", "b"]`, `["b"]`, conflict},
		{`[{"p": 1}]`, `[{"p": 2}]`, `[{"p": 1, "q": 1}]`, `[{"p": 2, "q": 1}]`},
		{`{"a": 1, "b": 1}`, `{"a": 1, "x": 1, "b": 1}`, `{"a": 2, "y": 1}`, `{"a": 2, "x": 1, "y": 1}`},
		{`{"a": 1, "b": 1}`, `{"a": 2, "b": 1}`, `{"b": 1, "a": 1}`, `{"b": 1, "a": 2}`},
		{`{"a": 1}`, `{}`, `{"a": 2}`, conflict},
		{`"a\nb\nc\n"`, `"A\nb\nc\n"`, `"a\nb\nc\nd\n"`, `"A\nb\nc\nd\n"`},
		{`"a\nb\n"`, `"a\nb"`, `"a\nb\nc\n"`, conflict},
		{`"ab"`, `"xab"`, `"abx"`, conflict},
		{`"-Xms 1 -Xmx 1"`, `"-Xms 2 -Xmx 1"`, `"-Xms 1 -Xmx 4"`, `"-Xms 2 -Xmx 4"`},
		{`"a"`, `"a\nb"`, `"a\nc"`, `"a\nb\nc"`},
		{`null`, `["a"]`, `["b"]`, `["a", "b"]`},
		{`{}`, `{"k": ["a"]}`, `{"k": ["b"]}`, `{"k": ["a", "b"]}`},
		{`{}`, `{"k": "a"}`, `{"k": "b"}`, conflict},
	} {
		got, err := splice.Merge(parse(t, c[0]), parse(t, c[1]), parse(t, c[2]))
		if c[3] == conflict && !errors.Is(err, source.ErrOverlap) || c[3] != conflict && !value.Equal(got, parse(t, c[3])) {
			t.Errorf("%v: got %v and %v", c, got, err)
		}
	}
}

func TestMatchPairsWhatIsMostAlike(t *testing.T) {
	before := []any{"keep", "alpha.example.com", "beta.example.net", "moved", "x", "y"}
	after := []any{"keep", "beta2.example.net", "x", "y", "moved", "new"}
	if got, want := splice.Match(before, after), []int{0, 2, 4, 5, 3, splice.Fresh}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLongListsAreStillMatched(t *testing.T) {
	var items []any
	var want []int
	for i := range 5000 {
		items = append(items, strconv.Itoa(i))
		want = append(want, i)
	}
	changed := slices.Clone(items)
	for i := 0; i < len(changed); i += 10 {
		changed[i] = "changed"
	}
	if got := splice.Match(items, changed); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
