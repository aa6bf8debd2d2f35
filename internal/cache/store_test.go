package cache

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type fixture struct{ dir, read, missed string }

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// filled has one answer, which rests on a file that was read, one that was missed and a listing.
func filled(t *testing.T) fixture {
	code := t.TempDir()
	f := fixture{dir: filepath.Join(t.TempDir(), "cache"), read: code + "/read", missed: t.TempDir() + "/missed"}
	must(t, os.WriteFile(f.read, []byte("one"), 0o644))
	s := f.open()
	s.Used(map[string]bool{f.read: true, f.missed: false, code: true})
	s.Put([]byte("question"), Answer{Text: []byte("hunter2")})
	if s.Get([]byte("question")).Text != nil {
		t.Error("an answer of the same run came back")
	}
	s.Close()
	time.Sleep(10 * time.Millisecond) // The kernel's clock for files moves in ticks.
	return f
}

func (f fixture) open() *Store { return Open(f.dir, []byte("subject")) }

func (f fixture) answer() string { return string(f.open().Get([]byte("question")).Text) }

func TestAnAnswerComesBackPrivately(t *testing.T) {
	f := filled(t)
	if first, second := f.open().Salt(), f.open().Salt(); f.answer() != "hunter2" || first != second {
		t.Errorf("the answer is %q, and the salts are %q and %q", f.answer(), first, second)
	}
	if Open(f.dir, []byte("another subject")).IsWarm() {
		t.Error("another subject has answers")
	}
	data, err := os.ReadFile(f.open().file)
	must(t, err)
	if bytes.Contains(data, []byte("hunter2")) || bytes.Contains(data, []byte(f.read)) {
		t.Error("the file holds an answer or a path in clear")
	}
	for _, path := range []string{f.dir, f.open().file} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s is open to others: %v", path, err)
		}
	}
}

func TestAStaleAnswerIsNotUsed(t *testing.T) {
	for name, change := range map[string]func(f fixture) error{
		"rewritten with its size and time": func(f fixture) error {
			info, _ := os.Stat(f.read)
			must(t, os.WriteFile(f.read, []byte("two"), 0o644))
			return os.Chtimes(f.read, info.ModTime(), info.ModTime())
		},
		"removed":     func(f fixture) error { return os.Remove(f.read) },
		"now there":   func(f fixture) error { return os.WriteFile(f.missed, nil, 0o644) },
		"a new entry": func(f fixture) error { return os.WriteFile(f.read+".new", nil, 0o644) },
	} {
		f := filled(t)
		open := f.open()
		must(t, change(f))
		open.checked = time.Time{}
		if f.answer() != "" || open.Get([]byte("question")).Text != nil {
			t.Errorf("%s: the old answer came back", name)
		}
	}
}

func TestADamagedStoreIsNotUsed(t *testing.T) {
	f := filled(t)
	file := f.open().file
	whole, err := os.ReadFile(file)
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		damaged := bytes.Clone(whole)
		at := rapid.IntRange(0, len(whole)-1).Draw(t, "at")
		damaged[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		if rapid.Bool().Draw(t, "cut") {
			damaged = damaged[:at]
		}
		must(t, os.WriteFile(file, damaged, 0o600))
		if got := f.answer(); got != "" && got != "hunter2" {
			t.Errorf("the answer is %q", got)
		}
	})
}

func TestWhatChangesDuringARunIsNotKept(t *testing.T) {
	f := filled(t)
	s := f.open()
	s.Put([]byte("dice"), Answer{Text: []byte("1")})
	s.Put([]byte("dice"), Answer{Text: []byte("2")})
	s.Put([]byte("dice"), Answer{Text: []byte("2")})
	s.Close()
	if got := f.open().Get([]byte("dice")).Text; got != nil {
		t.Errorf("a question with two answers has %q", got)
	}
	s = f.open()
	time.Sleep(10 * time.Millisecond)
	edited := filepath.Join(t.TempDir(), "edited")
	must(t, os.WriteFile(edited, nil, 0o644))
	s.Used(map[string]bool{edited: true})
	s.Put([]byte("late"), Answer{Text: []byte("of which text?")})
	s.Close()
	if got := f.open().Get([]byte("late")).Text; got != nil {
		t.Errorf("an answer about a file that changed meanwhile is %q", got)
	}
}

func TestTheOldestStoresMakeRoom(t *testing.T) {
	dir := t.TempDir()
	for name, age := range map[string]time.Duration{"new": 0, "older": time.Hour, "expired": 2 * maxAge} {
		path := filepath.Join(dir, name)
		must(t, os.WriteFile(path, nil, 0o600))
		if age < maxAge {
			must(t, os.Truncate(path, maxBytes*2/3))
		}
		must(t, os.Chtimes(path, time.Now(), time.Now().Add(-age)))
	}
	trim(dir)
	if left, _ := os.ReadDir(dir); len(left) != 1 || left[0].Name() != "new" {
		t.Errorf("left are %v", left)
	}
}
