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
	s, err := Resume(t.Context(), copyOfSample(t, "journal-1"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Discard()
	hasRules := slices.Equal(s.Watched(), []string{"/srv/app"}) && s.Config.Withhold.Matches("/srv/app/a.csv")
	if s.Host != "web1" || s.Output != "/root/fix.rec" || !hasRules {
		t.Errorf("the header is %+v", s.Header)
	}
	commands, steps := s.timeline.commands, s.timeline.steps
	if s.node.found == nil || len(commands) != 1 || commands[0].Text != "vi app.conf" || commands[0].Status != 1 || len(steps) != 1 {
		t.Fatalf("the node is %+v, the commands are %+v, and the steps %+v", s.node.found, commands, steps)
	}
	before := steps[0].Changes[0].Before
	after := s.files.tree.Lookup("/srv/app/app.conf")
	isEdited := string(s.files.content(before)) == "workers = 2\n" && string(s.files.content(after)) == "workers = 8\n"
	if !isEdited || after.Kind != snapshot.File || after.Mode != 0o640 {
		t.Errorf("the file goes from %+v to %+v", before, after)
	}
	if other := s.files.tree.Lookup("/srv/app/other"); other.Kind != snapshot.Absent {
		t.Errorf("a name that the listed directory lacked is %+v", other)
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
	if _, err := Resume(t.Context(), j.Dir); !errors.Is(err, journal.ErrOtherVersion) {
		t.Errorf("resuming it: %v", err)
	}
	if log, err := os.ReadFile(filepath.Join(j.Dir, "log")); len(log) == 0 {
		t.Errorf("its log is gone: %v", err)
	}
}
