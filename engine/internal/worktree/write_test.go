package worktree

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("want an error with %q, got %v", text, err)
	}
}

// tree describes every entry under dir but git's own.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	entries := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == ".git" {
			return fs.SkipDir
		}
		info, err := entry.Info()
		text, _, _ := readEntry(dir, path)
		entries[path] = info.Mode().String() + " " + string(text)
		return err
	}))
	return entries
}

func sameTree(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := tree(t, dir); !maps.Equal(got, want) {
		t.Fatalf("the repo is\n%q, want\n%q", got, want)
	}
}

func newRepo(t *testing.T) (string, source.Patch) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	dir := puppettest.Repo(t, map[string]string{"data/common.yaml": "a: 1\n", "old file.pp": "gone\n", "other.pp": "other\n"})
	must(t, os.Chmod(filepath.Join(dir, "data/common.yaml"), 0o640))
	must(t, os.Chmod(filepath.Join(dir, "old file.pp"), 0o755))
	return dir, slices.Clone(threeFiles)
}

var threeFiles = source.Patch{
	{Path: "data/common.yaml", Old: []byte("a: 1\n"), New: []byte("a: 2\n")},
	{Path: "data/nodes/web[1].yaml", New: []byte{}},
	{Path: "old file.pp", Old: []byte("gone\n")},
}

func TestApplyAndUndo(t *testing.T) {
	dir, patch := newRepo(t)
	before := tree(t, dir)
	_, err := apply(dir, "title", patch)
	must(t, err)
	after := tree(t, dir)
	if after["data/common.yaml"] != "-rw-r----- a: 2\n" || after["data/nodes/web[1].yaml"] == "" || after["old file.pp"] != "" ||
		len(after) != len(before)+1 {
		t.Fatalf("after the patch: %q", after)
	}
	_, err = undo(t.Context(), dir)
	must(t, err)
	sameTree(t, dir, before)
	_, err = undo(t.Context(), dir)
	refused(t, err, "no applied patch")
}

func TestApplyKeepsLinks(t *testing.T) {
	dir, _ := newRepo(t)
	must(t, os.Symlink("common.yaml", filepath.Join(dir, "data/link.yaml")))
	_, err := apply(dir, "", source.Patch{{Path: "data/link.yaml", Old: []byte("a: 1\n"), New: []byte("a: 3\n")}})
	must(t, err)
	if got := tree(t, dir); got["data/link.yaml"] != "Lrwxrwxrwx common.yaml" || got["data/common.yaml"] != "-rw-r----- a: 3\n" {
		t.Fatalf("got %q", got)
	}
}

func TestApplyKeepsOwners(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("giving a file away needs root")
	}
	dir, patch := newRepo(t)
	must(t, errors.Join(os.Chown(filepath.Join(dir, "data"), 12, 34), os.Chown(filepath.Join(dir, "data/common.yaml"), 56, 78)))
	_, err := apply(dir, "", patch)
	must(t, err)
	for path, want := range map[string][2]uint32{"data/common.yaml": {56, 78}, "data/nodes": {12, 34}, "data/nodes/web[1].yaml": {12, 34}} {
		var stat syscall.Stat_t
		must(t, syscall.Stat(filepath.Join(dir, path), &stat))
		if got := [2]uint32{stat.Uid, stat.Gid}; got != want {
			t.Errorf("%s belongs to %v, want %v", path, got, want)
		}
	}
}

func TestApplyIsAllOrNothing(t *testing.T) {
	realRename := rename
	t.Cleanup(func() { rename = realRename })
	for failing := range 3 {
		dir, patch := newRepo(t)
		before, calls := tree(t, dir), 0
		rename = func(from, to string, flags uint) error {
			calls++
			if calls > failing {
				return syscall.ENOSPC
			}
			return realRename(from, to, flags)
		}
		_, err := apply(dir, "", patch)
		refused(t, err, "no space left")
		sameTree(t, dir, before)
		_, err = undo(t.Context(), dir)
		refused(t, err, "no applied patch")
	}
}

func TestApplyRefusesFilesThatChanged(t *testing.T) {
	for _, path := range []string{"data/common.yaml", "data/nodes/web[1].yaml", "old file.pp"} {
		dir, patch := newRepo(t)
		must(t, os.MkdirAll(filepath.Join(dir, "data/nodes"), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, path), []byte("meanwhile\n"), 0o644))
		before := tree(t, dir)
		_, err := apply(dir, "", patch)
		refused(t, err, path+": has changed")
		sameTree(t, dir, before)
	}
}

func TestApplyStaysInTheRepo(t *testing.T) {
	dir, _ := newRepo(t)
	elsewhere := t.TempDir()
	must(t, os.Symlink(elsewhere, filepath.Join(dir, "away")))
	for _, path := range []string{"away/new.pp", "../new.pp", ".git/hooks/new"} {
		_, err := apply(dir, "", source.Patch{{Path: path, New: []byte("x")}})
		refused(t, err, "outside the repo")
	}
	if got := tree(t, elsewhere); len(got) != 1 {
		t.Errorf("wrote %q", got)
	}
}

func TestUndoKeepsLaterWork(t *testing.T) {
	dir, patch := newRepo(t)
	_, err := apply(dir, "", patch)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "data/common.yaml"), []byte("a: 2\nb: 1\n"), 0o644))
	before := tree(t, dir)
	_, err = undo(t.Context(), dir)
	refused(t, err, "nothing was undone")
	sameTree(t, dir, before)
}

// The journal is in format 1, as a crash after the first of its files would leave it.
func TestUndoRevertsAnApplyThatWasCutShort(t *testing.T) {
	dir, _ := newRepo(t)
	before := tree(t, dir)
	path, err := journalPath(dir)
	must(t, errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700)))
	must(t, os.WriteFile(path,
		[]byte(`{"format":1,"title":"t","files":[{"path":"data/common.yaml","old":"YTogMQo=","new":"YTogMgo=","mode":416},
		{"path":"new.pp","old":null,"new":""}]}`), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "data/common.yaml"), []byte("a: 2\n"), 0))
	_, err = undo(t.Context(), dir)
	must(t, err)
	sameTree(t, dir, before)
}
