package session

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"repair/trace/internal/journal"
	"repair/trace/internal/snapshot"
)

func TestAJournalOfVersion1Resumes(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/journal-1")); err != nil {
		t.Fatal(err)
	}
	s, err := Resume(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close(true)
	if s.Host != "web1" || s.Output != "/root/fix.rec" || !slices.Equal(s.Watched(), []string{"/srv/app"}) || !s.Config.Withhold.Matches("/srv/app/a.csv") {
		t.Errorf("the header is %+v", s.Header)
	}
	if s.node == nil || len(s.commands) != 1 || s.commands[0].Text != "vi app.conf" || s.commands[0].Status != 1 || len(s.steps) != 1 {
		t.Fatalf("the node is %+v, the commands are %+v, and the steps %+v", s.node, s.commands, s.steps)
	}
	before, after := s.steps[0].Changes[0].Before, s.tree.Lookup("/srv/app/app.conf")
	if string(s.content(before)) != "workers = 2\n" || string(s.content(after)) != "workers = 8\n" || after.Kind != snapshot.File || after.Mode != 0o640 {
		t.Errorf("the file goes from %+v to %+v", before, after)
	}
	if other := s.tree.Lookup("/srv/app/other"); other.Kind != snapshot.Absent {
		t.Errorf("a name that the listed folder lacked is %+v", other)
	}
}

func TestAnotherReleasesJournalIsLeftWhole(t *testing.T) {
	state := t.TempDir()
	j, err := journal.Create[string](sessionsDir(state), "other")
	if err != nil {
		t.Fatal(err)
	}
	j.Append("a record of another shape")
	if err := j.Commit(); err != nil {
		t.Fatal(err)
	}
	j.Close()
	if crashed, _ := List([]string{state}); !slices.Equal(crashed, []string{j.Dir}) {
		t.Errorf("the unfinished sessions are %q", crashed)
	}
	if _, err := Resume(t.Context(), j.Dir); !errors.Is(err, journal.ErrForeign) {
		t.Errorf("resuming it: %v", err)
	}
	if log, err := os.ReadFile(filepath.Join(j.Dir, "log")); len(log) == 0 {
		t.Errorf("its log is gone: %v", err)
	}
}
