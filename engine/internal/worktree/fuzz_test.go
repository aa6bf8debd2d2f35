package worktree

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/source"
	"repair/internal/testutil/generate"
)

func sampleJournal(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/journal-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAJournalOfFormat1OpensAndIsWrittenTheSame(t *testing.T) {
	want := &Journal{
		Title: "Set a to 2", Branch: "fix", Commit: "0123456789abcdef0123456789abcdef01234567", previous: "refs/heads/production",
		files: []journalFile{
			{source.FileChange{Path: "data/common.yaml", Old: []byte("a: 1\n"), New: []byte("a: 2\n")}, 0o640},
			{source.FileChange{Path: "data/nodes/web.yaml", New: []byte{}}, 0},
			{source.FileChange{Path: "old.pp", Old: []byte("gone\n")}, 0o755},
		},
		madeDirs: []string{"data/nodes"},
	}
	if got, ok := decodeJournal(sampleJournal(t)); !ok || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if written, err := want.encode(); err != nil || !bytes.Equal(written, sampleJournal(t)) {
		t.Errorf("got %s, %v", written, err)
	}
}

func TestJournalsReadBack(t *testing.T) {
	text := func(t *rapid.T) []byte { return generate.Pick(t, nil, []byte{}, []byte(generate.Text(t)+"\xff")) }
	for _, want := range generate.Examples(200, func(t *rapid.T) *Journal {
		change := source.FileChange{Path: "data/x" + generate.Text(t), Old: text(t), New: text(t)}
		return &Journal{Title: generate.Text(t), files: []journalFile{{change, generate.Pick(t, 0, 0o644, 0o755|fs.ModeSetgid)}}}
	}) {
		data, err := want.encode()
		if got, _ := decodeJournal(data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is read as %+v, %v", data, got, err)
		}
	}
}

func FuzzJournal(f *testing.F) {
	f.Add(string(sampleJournal(f)))
	f.Add(`{"format":1,"folders":["../beside"]}`)
	f.Add(`{"format":1,"files":[{"path":"/etc/motd"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		j, ok := decodeJournal([]byte(text))
		if !ok {
			return
		}
		for _, path := range slices.Concat(j.Paths(), j.madeDirs) {
			if !within(filepath.Join("/repo", path), "/repo") || filepath.IsAbs(path) {
				t.Errorf("undo would touch %q", path)
			}
		}
		data, err := j.encode()
		if again, ok := decodeJournal(data); err != nil || !ok || !reflect.DeepEqual(again.files, j.files) {
			t.Errorf("%s does not read back: %v", data, err)
		}
	})
}

func TestThePathOfAPatchIsFoundWhateverItsName(t *testing.T) {
	for _, change := range generate.Examples(300, func(t *rapid.T) source.FileChange {
		path := "d" + generate.Chain(t, 5, "a", " ", " b/", "/a", "é", "\t", `"`, `\`) + "x.pp"
		texts := generate.Pick(t, [2][]byte{nil, []byte("new\n")}, [2][]byte{[]byte("old\n"), nil}, [2][]byte{[]byte("-- a\n"), []byte("++ b\n")})
		return source.FileChange{Path: path, Old: texts[0], New: texts[1]}
	}) {
		patch := source.Patch{change}.Unified()
		if depth, path := prefixDepth(patch, func(string) bool { return false }); depth != 1 || path != change.Path {
			t.Errorf("got -p%d and %q from\n%s", depth, path, patch)
		}
	}
}

func FuzzPatchHeaders(f *testing.F) {
	generate.Seed(f, 200, 8, "diff --git a/x b/x\n", "diff --git ", `"a/\303" `, "--- a/x\n", "+++ b/x\n", "+++ ", "--- ", "/dev/null",
		"rename from x\n", "Submodule m 12..34:\n", "@@ -1 +1 @@\n", "-Subproject commit 12\n", "\r\n", "\n", `"`)
	f.Fuzz(func(t *testing.T, text string) {
		if joined := strings.Join(sections(text), ""); joined != text {
			t.Errorf("the sections make up %q", joined)
		}
		if rest, submodules := withoutSubmodules(text); submodules == nil && rest != text {
			t.Errorf("it names no submodule, and yet only %q is left", rest)
		}
		if depth, _ := prefixDepth(text, func(string) bool { return false }); depth < 0 ||
			depth > strings.Count(text, "/")+strings.Count(text, `\`) {
			t.Errorf("got -p%d", depth)
		}
	})
}
