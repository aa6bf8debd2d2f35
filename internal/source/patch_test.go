package source_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/source"
	"repair/internal/testutil/generate"
)

func TestGitAppliesEveryPatch(t *testing.T) {
	draw := func(t *rapid.T) []byte {
		if generate.Below(t, 6) == 0 {
			return nil
		}
		return append([]byte{}, generate.Text(t)+generate.Chain(t, 9, "same\n", "same\r\n", "--- a/x\n")+generate.Text(t)...)
	}
	names := []string{"%d.pp", "with space %d", "é\t\"%d"}
	dir := t.TempDir()
	before := source.Overlay{}
	after := source.Overlay{}
	for i, pair := range generate.Examples(200, func(t *rapid.T) [2][]byte { return [2][]byte{draw(t), draw(t)} }) {
		name := fmt.Sprintf(names[i%len(names)], i)
		before[name] = pair[0]
		after[name] = pair[1]
		if pair[0] != nil {
			if err := os.WriteFile(filepath.Join(dir, name), pair[0], 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	git := exec.Command("git", "-C", dir, "apply", "--whitespace=nowarn")
	git.Stdin = strings.NewReader(source.NewPatch(after, func(path string) []byte { return before[path] }).Unified())
	if out, err := git.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for name, want := range after {
		if got, err := os.ReadFile(filepath.Join(dir, name)); !bytes.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q holds %q (%v), want %q", name, got, err, want)
		}
	}
}

func TestSpliceRefusesOverlap(t *testing.T) {
	edits := []source.Edit{{Span: source.Span{Start: 0, End: 2}}, {Span: source.Span{Start: 1, End: 3}, Text: "x"}}
	if _, err := source.Splice([]byte("abc"), edits); !errors.Is(err, source.ErrOverlap) {
		t.Errorf("got %v", err)
	}
}
