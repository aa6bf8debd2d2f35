package diffmodel_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/diffmodel"
)

func settingsFile(values []int) *diffmodel.State {
	var text strings.Builder
	for i, v := range values {
		if v > 0 {
			fmt.Fprintf(&text, "%s = %d\n", []string{"alpha", "backlog", "cache", "delay", "expiry"}[i], v)
		}
	}
	return &diffmodel.State{Type: diffmodel.File, Content: []byte(text.String()), Digest: text.String()}
}

// Two sessions edit the settings of a file, and Puppet may revert the first in between.
func TestTwoRecordingsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edit := func(from []int, label string, to int) []int {
			values := slices.Clone(from)
			values[rapid.IntRange(0, len(values)-1).Draw(t, label)] = to
			return values
		}
		start := []int{1, 1, 1, 1, 1}
		first := edit(start, "first", 2)
		between := rapid.SampledFrom([][]int{start, first}).Draw(t, "between")
		last := edit(between, "last", 3)
		want := make([]int, len(start))
		isConflict := false
		for i := range want {
			want[i] = max(first[i], last[i])
			isConflict = isConflict || first[i] == 2 && last[i] == 3
		}
		change := func(before, after []int) diffmodel.Change {
			return diffmodel.Change{Kind: diffmodel.File, Name: "/etc/app.conf", Before: settingsFile(before), After: settingsFile(after)}
		}
		net, overruled := change(start, first).Then(change(between, last))
		isRight := net.Before.Digest == settingsFile(start).Digest && string(net.After.Content) == settingsFile(want).Digest
		if !isRight || (overruled != nil) != isConflict {
			t.Fatalf("got %q, with %q overruled", net.After.Content, overruled)
		}
	})
}
