package report

import (
	"fmt"
	"strings"
	"testing"
)

func TestEverythingMasksEachFieldAndLeavesWhatOthersHold(t *testing.T) {
	const command = "Exec[login --password=hunter2secret]"
	shared := []string{command}
	v := &Verification{Notes: shared, Findings: []Fault{{
		Resources: shared, Fix: "kept " + command, Witness: &Witness{Runs: []Run{{End: []Fact{{Text: command}}}}},
	}}}
	NewMasker(nil).Everything(v)
	fault := v.Findings[0]
	if shown := fmt.Sprint(v.Notes, fault.Resources, fault.Witness.Runs); strings.Contains(shown, "hunter2secret") {
		t.Errorf("a secret got out: %s", shown)
	}
	if shared[0] != command || fault.Fix != "kept "+command {
		t.Errorf("it changed %q or %q", shared, fault.Fix)
	}
}
