package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestInitAsksAtATerminalAndSuggestUsesTheAnswers(t *testing.T) {
	t.Parallel()
	d := newDesk(t)
	levels, err := os.ReadFile(filepath.Join(d.repo, "hiera.yaml"))
	must(t, err)
	must(t, os.Remove(filepath.Join(d.repo, "hiera.yaml")))
	d.commitFile("control-repo/server/hiera.yaml", strings.Replace(string(levels), "datadir: data", "datadir: /srv/hiera/data", 1))
	_, stderr := d.run(2, "", "suggest fix.rec --repo control-repo")
	d.holds(stderr, "the repo has one at server/hiera.yaml", "repair init")
	d.repoIsUntouched()

	must(t, os.Rename(filepath.Join(d.dir, "fleet"), filepath.Join(d.repo, "nodes")))
	s := d.onTerminal(d.command("init", "fix.rec", "--repo", "control-repo"), 160, 30)
	s.do("", "Where do the facts of the other nodes come from?")
	s.do("control-repo/nodes\r", "web1.example.com compiles")
	if status := s.Wait(); status != 0 {
		t.Fatalf("exit status %d:\n%s", status, s.Text())
	}
	stdout, _ := d.run(0, "", "suggest fix.rec --repo control-repo --json --jobs 1")
	d.holds(stdout, "data/nodes/web1.yaml", `"affected_nodes"`)
}
