package render

import (
	"fmt"
	"strings"
	"testing"

	"repair/engine/report"
)

func TestManyFindingsWithOneCauseAreAllNamedAndAFewTold(t *testing.T) {
	var findings []report.Fault
	for i, first := range strings.Fields("a a a a a b") {
		findings = append(findings, report.Fault{
			Kind: "order", Summary: fmt.Sprintf("file %d is early", i), Remedy: "Wait for " + first, Orderings: []report.Ordering{{First: first}},
		})
	}
	var out strings.Builder
	theme := Theme{ASCII: true}
	if err := theme.Print(&out, theme.Verification(&report.Verification{Findings: findings})); err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]int{"is early": 6, "Wait for a": 3, "Wait for b": 1} {
		if got := strings.Count(out.String(), text); got != want {
			t.Errorf("%q is there %d times, not %d:\n%s", text, got, want, out.String())
		}
	}
}
