package render

import (
	"strings"
	"testing"

	"repair/engine/report/reporttest"
)

func TestReviewWithoutAPatchCountsNoFiles(t *testing.T) {
	r := reporttest.Review()
	r.Candidates[0].Diff = nil
	var out strings.Builder
	if err := (Theme{}).Print(&out, Theme{}.Review(r, true)); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), r.Candidates[0].Title+"\n") || strings.Contains(out.String(), "0 files") {
		t.Errorf("got %s", &out)
	}
}
