package session

import (
	"bytes"
	"encoding/gob"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/reason"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/filled"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/snapshot"
	"repair/trace/internal/stored"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// copyOfSample is needed because opening a journal locks it, and may cut it.
func copyOfSample(t testing.TB, name string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/"+name)))
	return dir
}

func recordsOfSample(t testing.TB, name string) (records []record) {
	j, err := journal.Open(copyOfSample(t, name), func(r record) bool {
		records = append(records, r)
		return true
	})
	must(t, err)
	j.Close()
	return records
}

func encode(t testing.TB, records ...record) []byte {
	var data bytes.Buffer
	must(t, gob.NewEncoder(&data).Encode(records))
	return data.Bytes()
}

// The first release wrote the sample: one record with every field set, and the list of those fields.
func TestVersion1LosesNoField(t *testing.T) {
	want, err := os.ReadFile("testdata/journal-1-filled/fields")
	must(t, err)
	got := filled.Fields("record", reflect.ValueOf(recordsOfSample(t, "journal-1-filled")[0]))
	for line := range strings.Lines(string(want)) {
		if !slices.Contains(got, strings.TrimSpace(line)) {
			t.Errorf("lost: %s", line)
		}
	}
}

// journalled has each working type that the journal holds.
type journalled struct {
	Header   Header
	Settings agent.Settings
	State    host.State
	Package  catalog.Package
	Command  Command
	Step     classify.Step
}

func TestTheJournalKeepsEveryFieldOfTheWorkingTypes(t *testing.T) {
	choices := filled.Choices{
		reflect.TypeFor[snapshot.Kind](): {snapshot.Absent, snapshot.File, snapshot.Dir, snapshot.Link, snapshot.Special},
		reflect.TypeFor[reason.Reason](): {quoted("one reason"), quoted("another")},
	}
	for seed := range uint64(50) {
		want := filled.Value[journalled](seed, choices)
		want.Header.Config.Grants = config.Grants{} // A recording runs none of a repo's code.
		want.Package.Programs = nil                 // They are large, and the archive has them.
		data := encode(t, record{
			Header: storeHeader(want.Header), Settings: storeSettings(want.Settings), Start: new(storeState(want.State)),
			Packages: []stored.Package{stored.PackageOf(want.Package)}, Command: storeCommand(want.Command), Step: storeStep(want.Step),
		})
		var records []record
		must(t, gob.NewDecoder(bytes.NewReader(data)).Decode(&records))
		r := records[0]
		got := journalled{r.Header.load(), r.Settings.load(), r.Start.load(), r.Packages[0].Load(), r.Command.load(), r.Step.load()}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d: the journal forgets %q", seed, filled.Missing(got, want))
		}
	}
}

func TestWhatWasNotReadStaysApartFromWhatIsEmpty(t *testing.T) {
	var records []record
	data := encode(t, record{Start: new(storeState(host.State{Packages: map[string]host.Package{}}))})
	must(t, gob.NewDecoder(bytes.NewReader(data)).Decode(&records))
	if got := records[0].Start.load(); got.Packages == nil || got.Services != nil {
		t.Errorf("got %#v", got)
	}
}

// resumes writes the records as a journal and reads it back. If that is accepted, it checks what the analysis relies on.
func resumes(t *testing.T, records []record) bool {
	j, err := journal.Create[record](t.TempDir(), "s")
	must(t, err)
	for _, r := range records {
		if r.Header != nil {
			r.Header.Own = nil // These would be looked up on the machine.
		}
		j.Append(r)
	}
	must(t, j.Commit())
	j.Close()
	s, err := readJournal(j.Dir)
	if err != nil {
		return false
	}
	defer s.remove()
	history := s.history()
	for _, line := range history.Lines {
		classify.RunsPuppet(line.Calls)
	}
	for _, step := range history.Steps {
		if step.Command < classify.NoCommand || step.Command >= len(history.Lines) {
			t.Errorf("a step belongs to command %d of %d", step.Command, len(history.Lines))
		}
		for _, change := range step.Changes {
			if content := history.Content(change.After); len(content) > 0 {
				t.Errorf("an empty pack gave %q", content)
			}
		}
	}
	return true
}

func TestADamagedJournalIsRefusedOrSafe(t *testing.T) {
	step := func(command int, path string, blob storedBlob) record {
		return record{Step: &storedStep{Command: command, Changes: []storedChange{{Path: path, After: storedEntry{Stored: true, Blob: blob}}}}}
	}
	header := record{Header: storeHeader(Header{})}
	for name, c := range map[string]struct {
		records  []record
		accepted bool
	}{
		"no header":             {[]record{{Warning: "a"}}, false},
		"a later version":       {[]record{{Header: &storedHeader{Version: 2}}}, false},
		"a relative watch":      {[]record{{Header: &storedHeader{Version: 1, Config: storedConfig{Watch: []string{"a"}}}}}, false},
		"an empty call":         {[]record{header, {Command: &storedCommand{Line: storedLine{Calls: [][]string{{}}}}}}, false},
		"a step of no command":  {[]record{header, step(3, "/a", storedBlob{})}, false},
		"a relative path":       {[]record{header, step(-1, "a", storedBlob{})}, false},
		"a negative length":     {[]record{header, step(-1, "/a", storedBlob{Length: -1})}, true},
		"a content beyond disk": {[]record{header, step(-1, "/a", storedBlob{Length: 1 << 60})}, true},
	} {
		if got := resumes(t, c.records); got != c.accepted {
			t.Errorf("%s: accepted is %t", name, got)
		}
	}
}

func FuzzResume(f *testing.F) {
	f.Add(encode(f, recordsOfSample(f, "journal-1")...))
	f.Add(encode(f, append([]record{{Header: storeHeader(Header{})}}, recordsOfSample(f, "journal-1-filled")...)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		var records []record
		if gob.NewDecoder(bytes.NewReader(data)).Decode(&records) == nil {
			resumes(t, records)
		}
	})
}
