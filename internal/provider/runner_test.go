package provider

import (
	"strings"
	"testing"

	"repair/internal/testutil/generate"
)

func FuzzAnswers(f *testing.F) {
	generate.Seed(f, 100, 4, `{"statuses":[]}`+"\n", `{"probes":{}}`+"\n", `{"error":"no"}`+"\n", "{", "\n",
		`{"statuses":[{"ref":"File[/a/b]","failure":"password = hunter42\nmore"},{"ref":"File[/","changed":true}]}`+"\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, documents := range [][]Document{nil, {{}}} {
			outcome, err := readAnswers(text, documents)
			if err != nil {
				continue
			}
			if len(outcome.Runs) > len(documents) {
				t.Errorf("%d runs answer %d documents", len(outcome.Runs), len(documents))
			}
			for _, run := range outcome.Runs {
				if len(run.Failed) != len(run.Failures) || strings.Contains(run.Failures["File[/a/b]"], "password = hunter42") {
					t.Errorf("got %+v", run)
				}
			}
		}
	})
}
