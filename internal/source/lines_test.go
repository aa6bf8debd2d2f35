package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"pgregory.net/rapid"
)

func TestLineEditsGiveTheNewText(t *testing.T) {
	lines := rapid.SliceOfN(rapid.Map(rapid.IntRange(0, 400), func(n int) string { return fmt.Sprintln(n) }), 150, 300)
	rapid.Check(t, func(t *rapid.T) {
		before, after := strings.Join(lines.Draw(t, "before"), ""), strings.Join(lines.Draw(t, "after"), "")
		if got, err := udiff.Apply(before, LineEdits(before, after)); err != nil || got != after {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}

func TestManyChangedLinesAreEachAnEditOfTheirOwn(t *testing.T) {
	var before, after strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&before, "key%d = 1\n", i)
		fmt.Fprintf(&after, "key%d = %d\n", i, min(i%10, 1))
	}
	if edits := LineEdits(before.String(), after.String()); len(edits) != 500 {
		t.Errorf("there are %d edits", len(edits))
	}
}
