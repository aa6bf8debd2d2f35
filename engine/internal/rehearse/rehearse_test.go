package rehearse

import (
	"os"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/value"
	"repair/verify"
)

func newRunner(t *testing.T) *provider.Runner {
	if os.Geteuid() != 0 {
		t.Skip("needs root, to mount overlays")
	}
	runner, err := provider.Open(t.Context(), provider.Options{Offline: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(runner.Close)
	return runner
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
		{Kind: diffmodel.File, Name: "/srv/right", Before: file("a = 1\npassword = <redacted:1>\n"),
			After: file("a = 2\npassword = <redacted:1>\n")},
		{Kind: diffmodel.File, Name: "/srv/wrong", Before: file("1"), After: file("2")},
		{Kind: diffmodel.File, Name: "/srv/dropped", Before: file("1"), After: &diffmodel.State{Absent: true}},
	}
	verdict, err := ReplayPatch(t.Context(), newRunner(t), Patch{
		Before: catalogWith("a = 1\n", "1", declare("File", "/srv/dropped", "content", "1")), After: catalogWith("a = 2\n", "3"),
		Changes: changes, Captures: []string{"file /srv/right", "file /srv/wrong", "file /srv/dropped"},
	})
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		"on the hot-fixed machine, the run changes File[/srv/wrong]",
		"on a machine without the hot-fix, the run leaves /srv/dropped different from the hot-fix",
	}
	if !slices.Equal(verdict.Objections, want) || len(verdict.LeftOut) != 1 ||
		!strings.Contains(verdict.LeftOut[0], "Exec[/bin/false] fails in the sandbox without the patch too") {
		t.Errorf("got %q", verdict)
	}
}

func TestWitnessesAreReplayedFromTheirOwnStart(t *testing.T) {
	dir, runner := t.TempDir(), newRunner(t)
	// The machine has converged: only a start without this file shows that it is made too late.
	if err := os.WriteFile(dir+"/late", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	recursive := declare("File", dir, "recurse", true, "mode", "0600")
	late := declare("Exec", "/bin/touch "+dir+"/late", "creates",
		dir+"/late")
	runs := slices.Repeat([]verify.Run{{Order: []string{recursive.Ref(), late.Ref()}}}, 2)
	for want, lacks := range map[string][]verify.Fact{
		verify.Reproduced: {{Kind: "path", Name: dir + "/late", Property: "state", Value: "absent"}}, verify.NotReproduced: nil,
	} {
		got := ReplayFinding(t.Context(), runner, &catalog.Catalog{Resources: []*catalog.Resource{late, recursive}},
			verify.Finding{Kind: verify.Idempotence, Resources: []string{recursive.Ref()}, Witness: &verify.Witness{Lacks: lacks, Runs: runs}})
		if got.Outcome != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
