package provider

import (
	"errors"
	"os"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/sandbox"
)

// Scripts stand in for apt, in the box and on the machine.
func TestAnArchiveThatIsDownIsWaitedForOnce(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	runner, err := Open(t.Context(), Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer runner.Close()
	bin := t.TempDir()
	down := "#!/bin/sh\necho >>" + bin +
		"/calls; echo \"E: Failed to fetch app.deb  Temporary failure resolving 'archive.invalid'\" >&2; exit 100\n"
	if err := os.WriteFile(bin+"/apt-get", []byte(down), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	box, err := runner.Fork(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	lists := sandbox.Entry{Kind: sandbox.File, Mode: 0o755, Text: "#!/bin/sh\necho \"'http://archive.invalid/app.deb' app_1_all.deb 1 sum\"\n"}
	supply := func() error { return runner.Supply(t.Context(), box, []string{"app"}) }
	if err := errors.Join(box.Put("/usr/local/sbin/apt-get", lists), supply(), supply()); err != nil {
		t.Fatal(err)
	}
	if calls, _ := os.ReadFile(bin + "/calls"); len(calls) != 1 ||
		!strings.Contains(strings.Join(runner.Notes, " "), "Temporary failure resolving") {
		t.Errorf("%d downloads, and the notes %q", len(calls), runner.Notes)
	}

	command := `/usr/bin/apt-config dump | grep -qx 'Acquire::Retries "0";'`
	asks := &catalog.Resource{Type: "Exec", Title: command, Name: command, Native: true}
	outcome, err := runner.Apply(t.Context(), box, Plan{
		Runs: []Document{NewDocument(&catalog.Catalog{Resources: []*catalog.Resource{asks}}, nil, nil)},
	})
	if err != nil || len(outcome.Runs[0].Changed) != 1 {
		t.Errorf("apt would wait for the network in a box: %+v, %v", outcome, err)
	}
}
