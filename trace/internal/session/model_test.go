package session

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/diffmodel"
	"repair/internal/config"
)

// walk describes every path below root without any of the recorder's code.
func walk(t rapid.TB, root string) map[string]string {
	found := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			found[path] = fmt.Sprintf("directory %o ", info.Mode().Perm())
		case entry.Type() == fs.ModeSymlink:
			target, _ := os.Readlink(path)
			found[path] = "link 777 " + target
		default:
			content, _ := os.ReadFile(path)
			found[path] = fmt.Sprintf("file %o %s", info.Mode().Perm(), content)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func describe(s *diffmodel.State) string {
	if s.Absent {
		return ""
	}
	return fmt.Sprintf("%s %o %s%s", s.Type, s.Mode, s.Target, s.Content)
}

// checkOutcome demands that the changes lead from before to after, and that none of them is empty.
func checkOutcome(t rapid.TB, outcome Outcome, before, after map[string]string) {
	got := maps.Clone(before)
	for _, c := range outcome.Changes {
		old := c.Name
		if c.Kind == diffmodel.Rename {
			old = c.From
			delete(got, old)
		}
		switch {
		case c.Noise != "" && before[c.Name] != after[c.Name]:
			t.Fatalf("%s is noise (%s), but differs", c, c.Noise)
		case c.Noise != "":
		case c.Before == nil || describe(c.Before) != before[old]:
			t.Fatalf("%s starts from %+v, not from %q", c, c.Before, before[old])
		case before[c.Name] == after[c.Name]:
			t.Fatalf("%s is invented", c)
		case c.After.Absent:
			delete(got, c.Name)
		default:
			got[c.Name] = describe(c.After)
		}
	}
	if !maps.Equal(got, after) {
		t.Fatalf("the recording leads to\n%q\nand the tree is\n%q", got, after)
	}
}

// operate does one random thing, and reports whether that made a hard link. Many fail, as they would in a shell.
func operate(t *rapid.T, root string) (linked bool) {
	existing := slices.Sorted(maps.Keys(walk(t, root)))
	old := rapid.SampledFrom(existing).Draw(t, "path")
	parent := rapid.SampledFrom(existing).Draw(t, "parent")
	fresh := filepath.Join(parent, rapid.SampledFrom([]string{"a", "b", "c d", "\xffe\n"}).Draw(t, "name"))
	content := []byte(rapid.SampledFrom([]string{"", "1\n", "2\n", "three\n"}).Draw(t, "content"))
	info, _ := os.Lstat(old)
	regular := info.Mode().IsRegular()
	operations := strings.Fields("create create mkdir mkdir write sneak save chmod remove move move replace symlink link")
	switch op := rapid.SampledFrom(operations).Draw(t, "op"); {
	case op == "create":
		_ = os.WriteFile(fresh, content, 0o644)
	case op == "mkdir":
		_ = os.MkdirAll(fresh+"/a/b", 0o755)
		_ = os.WriteFile(fresh+"/a/b/c", content, 0o644)
	case op == "symlink":
		_ = os.Symlink("missing/"+string(content), fresh)
	case old == root:
	case op == "write" && regular:
		_ = os.WriteFile(old, content, 0)
	case op == "sneak" && regular:
		_ = os.WriteFile(old, []byte(strings.Repeat("x", int(info.Size()))), 0)
		_ = os.Chtimes(old, info.ModTime(), info.ModTime())
	case op == "save":
		_ = os.WriteFile(old+".new", content, 0o640)
		_ = os.Rename(old+".new", old)
	case op == "chmod" && info.Mode().Type() != fs.ModeSymlink:
		_ = os.Chmod(old, rapid.SampledFrom([]fs.FileMode{0o700, 0o755}).Draw(t, "mode"))
	case op == "remove":
		_ = os.RemoveAll(old)
	case op == "move":
		_ = os.Rename(old, fresh)
	case op == "replace":
		if other := rapid.SampledFrom(existing).Draw(t, "other"); other != root && !strings.HasPrefix(old+"/", other+"/") {
			_ = os.RemoveAll(other)
			_ = os.Rename(old, other)
		}
	case op == "link" && regular:
		return os.Link(old, fresh) == nil
	}
	return false
}

// start begins a session that covers only root.
func start(t rapid.TB, state, root string) *Session {
	s, err := Start(state, Header{Only: true, Config: config.Config{Watch: []string{root}}})
	if err != nil {
		t.Fatal(err)
	}
	s.Prepare(context.Background(), Preparation{})
	return s
}

func command(s *Session, text string, work func()) {
	s.Begin(context.Background(), text, "/", nil)
	work()
	s.End(context.Background(), 0, "/", nil, func() {})
}

func finish(s *Session) Outcome {
	defer s.Discard()
	return s.Finish(context.Background(), context.Background(), nil, func(string) {})
}

func TestRandomOperationsAgreeWithAWalk(t *testing.T) {
	base := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		root, _ := os.MkdirTemp(base, "tree")
		for range rapid.IntRange(0, 10).Draw(t, "at the start") {
			operate(t, root)
		}
		before := walk(t, root)
		s := start(t, base, root)
		linked := false
		for range rapid.IntRange(1, 6).Draw(t, "commands") {
			command(s, "work", func() {
				for range rapid.IntRange(1, 4).Draw(t, "operations") {
					linked = operate(t, root) || linked
				}
			})
			// The last scan would find anything, so this is the test of the events. A new hard link gives none for the file's other name.
			for path, want := range walk(t, root) {
				e := s.files.tree.Lookup(path)
				if !e.Exists() || !linked && !strings.HasSuffix(want, fmt.Sprintf(" %o %s%s", e.Mode, e.Target, s.files.content(e))) {
					t.Fatalf("after a command the snapshot has %q as %+v, not %q", path, e, want)
				}
			}
		}
		if rapid.Bool().Draw(t, "crash") {
			operate(t, root)
			s.suspend()
			var err error
			s, err = Resume(context.Background(), s.Dir())
			if err != nil {
				t.Fatal(err)
			}
		}
		checkOutcome(t, finish(s), before, walk(t, root))
	})
}
