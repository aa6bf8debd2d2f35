package rehearse

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/sandbox"
	"repair/internal/value"
	"repair/verify"
)

func newStage(t *testing.T) *Stage {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	stage, err := Open(t.Context(), Options{Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stage.Close)
	return stage
}

func declare(kind, title string, params ...any) *catalog.Resource {
	r := &catalog.Resource{Type: kind, Title: title, Name: title, Native: true}
	for pair := range slices.Chunk(params, 2) {
		r.Params = append(r.Params, value.Entry{Key: pair[0].(string), Value: pair[1]})
	}
	return r
}

func file(content string) *diffmodel.State {
	return &diffmodel.State{Type: diffmodel.File, Mode: 0o644, Owner: "root", Group: "root", Content: []byte(content)}
}

func TestAWrongPatchIsCaught(t *testing.T) {
	catalogWith := func(right, wrong string, more ...*catalog.Resource) *catalog.Catalog {
		return &catalog.Catalog{Certname: "web1", Resources: append(more,
			declare("File", "/srv/right", "content", right+"password = hunter42\n"), declare("File", "/srv/wrong", "content", wrong),
			declare("Exec", "/bin/false"))}
	}
	changes := []diffmodel.Change{
		{Kind: diffmodel.File, Name: "/srv/right", Before: file("a = 1\npassword = <redacted:1>\n"), After: file("a = 2\npassword = <redacted:1>\n")},
		{Kind: diffmodel.File, Name: "/srv/wrong", Before: file("1"), After: file("2")},
		{Kind: diffmodel.File, Name: "/srv/dropped", Before: file("1"), After: &diffmodel.State{Absent: true}},
	}
	verdict, err := newStage(t).Patch(t.Context(), Patch{
		Before: catalogWith("a = 1\n", "1", declare("File", "/srv/dropped", "content", "1")), After: catalogWith("a = 2\n", "3"),
		Changes: changes, Captures: []string{"file /srv/right", "file /srv/wrong", "file /srv/dropped"},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"on the hot-fixed machine, the run changes File[/srv/wrong]",
		"on a machine without the hot-fix, the run leaves /srv/dropped otherwise than the fix did",
	}
	if !slices.Equal(verdict.Objections, want) || len(verdict.LeftOut) != 1 || !strings.Contains(verdict.LeftOut[0], "Exec[/bin/false] fails in the sandbox without the patch too") {
		t.Errorf("got %q", verdict)
	}
}

func TestWitnessesAreReplayedFromTheirOwnStart(t *testing.T) {
	dir, stage := t.TempDir(), newStage(t)
	// The machine has converged: only a start without this file shows that it is made too late.
	if err := os.WriteFile(dir+"/late", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	recursive, late := declare("File", dir, "recurse", true, "mode", "0600"), declare("Exec", "/bin/touch "+dir+"/late", "creates", dir+"/late")
	runs := slices.Repeat([]verify.Run{{Order: []string{recursive.Ref(), late.Ref()}}}, 2)
	for want, lacks := range map[string][]verify.Fact{
		verify.Reproduced: {{Kind: "path", Name: dir + "/late", Property: "state", Value: "absent"}}, verify.NotReproduced: nil,
	} {
		got := stage.Finding(t.Context(), &catalog.Catalog{Resources: []*catalog.Resource{late, recursive}},
			verify.Finding{Kind: verify.Idempotence, Resources: []string{recursive.Ref()}, Witness: &verify.Witness{Lacks: lacks, Runs: runs}})
		if got.Outcome != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

// Scripts stand in for apt, in the box and on the machine.
func TestAnArchiveThatIsDownIsWaitedForOnce(t *testing.T) {
	stage, bin := newStage(t), t.TempDir()
	stage.offline = false
	down := "#!/bin/sh\necho >>" + bin + "/calls; echo \"E: Failed to fetch app.deb  Temporary failure resolving 'archive.invalid'\" >&2; exit 100\n"
	if err := os.WriteFile(bin+"/apt-get", []byte(down), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	box, err := stage.Fork(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer box.Close()
	lists := sandbox.Entry{Kind: sandbox.File, Mode: 0o755, Text: "#!/bin/sh\necho \"'http://archive.invalid/app.deb' app_1_all.deb 1 sum\"\n"}
	supply := func() error { return stage.Supply(t.Context(), box, []string{"app"}) }
	if err := errors.Join(box.Put("/usr/local/sbin/apt-get", lists), supply(), supply()); err != nil {
		t.Fatal(err)
	}
	if calls, _ := os.ReadFile(bin + "/calls"); len(calls) != 1 || !strings.Contains(strings.Join(stage.Notes, " "), "Temporary failure resolving") {
		t.Errorf("%d downloads, and the notes %q", len(calls), stage.Notes)
	}

	asks := declare("Exec", `/usr/bin/apt-config dump | grep -qx 'Acquire::Retries "0";'`)
	outcome, err := stage.Apply(t.Context(), box, Plan{Runs: []Document{NewDocument(&catalog.Catalog{Resources: []*catalog.Resource{asks}}, nil, nil)}})
	if err != nil || len(outcome.Runs[0].Changed) != 1 {
		t.Errorf("apt would wait for the network in a box: %+v, %v", outcome, err)
	}
}
