package journal

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func replay(t *testing.T, dir string) (*Journal[string], []string) {
	t.Helper()
	var records []string
	j, err := Open(dir, func(record string) bool {
		records = append(records, record)
		return true
	})
	if err != nil {
		t.Fatal(err)
	}
	return j, records
}

func TestATornEndLosesOnlyTheLastRecord(t *testing.T) {
	j, err := Create[string](t.TempDir(), "s")
	if err != nil {
		t.Fatal(err)
	}
	blob, _ := j.Put([]byte("content"))
	j.Append("one")
	whole := len(j.log.pending)
	j.Append("two")
	if err := j.Commit(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(j.Dir, func(string) bool { return true }); !errors.Is(err, ErrInUse) {
		t.Fatalf("opening a journal in use: %v", err)
	}
	j.Close()
	log := filepath.Join(j.Dir, "log")
	data, _ := os.ReadFile(log)
	damaged := [][]byte{append(slices.Clone(data[:len(data)-1]), '!'), append(slices.Clone(data[:whole]), make([]byte, 64)...)}
	for length := whole; length < len(data); length++ {
		damaged = append(damaged, data[:length])
	}
	for _, torn := range damaged {
		if err := os.WriteFile(log, torn, 0o600); err != nil {
			t.Fatal(err)
		}
		j, _ := replay(t, j.Dir)
		j.Append("three")
		if err := j.Commit(); err != nil {
			t.Fatal(err)
		}
		j.Close()
		j, records := replay(t, j.Dir)
		content, err := j.Get(blob)
		j.Close()
		if !slices.Equal(records, []string{"one", "three"}) || string(content) != "content" || err != nil {
			t.Fatalf("with %d of %d bytes: %q, %q, %v", len(torn), len(data), records, content, err)
		}
	}
}

// openLog opens a journal with this log. Whatever is accepted has to be there at the next opening too.
func openLog(t *testing.T, dir string, log []byte) []string {
	if err := errors.Join(os.WriteFile(dir+"/log", log, 0o600), os.WriteFile(dir+"/pack", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	var records []string
	j, err := Open(dir, func(record string) bool {
		records = append(records, record)
		return true
	})
	if errors.Is(err, ErrOtherVersion) {
		return nil
	} else if err != nil {
		t.Fatal(err)
	}
	j.Close()
	j, again := replay(t, dir)
	j.Close()
	if !slices.Equal(again, records) {
		t.Errorf("the records were %q, and are now %q", records, again)
	}
	return records
}

func logOf(records ...string) []byte {
	var j Journal[string]
	for _, record := range records {
		j.Append(record)
	}
	return j.log.pending
}

func TestAFlippedBitLeavesOnlyTheRecordsBeforeIt(t *testing.T) {
	dir, records := t.TempDir(), []string{"one", "two", "three"}
	random := rand.New(rand.NewPCG(1, 2))
	for at := range logOf(records...) {
		log := logOf(records...)
		log[at] ^= 1 << random.IntN(8)
		got := openLog(t, dir, log)
		if len(got) == len(records) || !slices.Equal(got, records[:len(got)]) || len(logOf(records[:len(got)+1]...)) <= at {
			t.Errorf("with byte %d damaged: %q", at, got)
		}
	}
}

func FuzzLog(f *testing.F) {
	f.Add(logOf("one", "two"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, log []byte) { openLog(t, dir, log) })
}
