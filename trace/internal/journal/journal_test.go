package journal

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func replay(t *testing.T, dir string) (*Journal[string], []string) {
	t.Helper()
	var records []string
	j, err := Open(dir, func(record string) bool { records = append(records, record); return true })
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
		if j.Close(); !slices.Equal(records, []string{"one", "three"}) || string(content) != "content" || err != nil {
			t.Fatalf("with %d of %d bytes: %q, %q, %v", len(torn), len(data), records, content, err)
		}
	}
}
