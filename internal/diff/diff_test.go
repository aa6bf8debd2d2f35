package diff_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/diff"
	"repair/internal/source"
	"repair/internal/testutil/generate"
)

func TestEditsTurnOneTextIntoTheOther(t *testing.T) {
	for _, pair := range generate.Examples(500, func(t *rapid.T) [2]string {
		shared := generate.Text(t)
		return [2]string{generate.Text(t) + shared + "\xff", shared + generate.Text(t)}
	}) {
		a, b := pair[0], pair[1]
		if got, err := source.Splice([]byte(a), diff.Narrowest(a, b)); err != nil || string(got) != b {
			t.Fatalf("%q to %q gave %q, %v", a, b, got, err)
		}
		if merged, ok := diff.Merge(diff.Tokens(a), diff.Tokens(b), diff.Tokens(a)); !ok || strings.Join(merged, "") != b {
			t.Fatalf("merging %q into an unchanged %q gave %q", b, a, merged)
		}
	}
}

func TestMerge(t *testing.T) {
	base := strings.Fields("a b c")
	if merged, ok := diff.Merge(base, strings.Fields("A b c"), strings.Fields("a b c d")); !ok || strings.Join(merged, " ") != "A b c d" {
		t.Errorf("separate changes gave %q", merged)
	}
	if merged, ok := diff.Merge(base, strings.Fields("a x c"), strings.Fields("a y c")); ok {
		t.Errorf("two changes to one item gave %q", merged)
	}
}
