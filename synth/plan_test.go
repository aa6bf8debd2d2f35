package synth

import (
	"testing"

	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/source"
)

func TestNoPatchMayAddAStandIn(t *testing.T) {
	old := "# shown as " + secret.Placeholder(1) + "\n"
	for added, want := range map[string]bool{
		"port: 80":                                   false,
		"token: " + secret.Placeholder(12):           true,
		"token: " + catalog.SensitivePrefix + "0a1>": true,
	} {
		if got := addsStandIn(source.FileChange{Old: []byte(old), New: []byte(old + added)}); got != want {
			t.Errorf("%q counts as a stand-in: %t", added, got)
		}
	}
}
