package diff

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/source"
)

func TestADiscreetPatchAppliesAndQuotesNoSecret(t *testing.T) {
	const secret = "ZQXJ"
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var before, after []string
		for i := range rapid.IntRange(1, 9).Draw(t, "lines") {
			line := fmt.Sprintf("key%d: %s\n", i, rapid.SampledFrom([]string{"1", secret}).Draw(t, "value"))
			before = append(before, line)
			after = append(after, rapid.SampledFrom([]string{
				line, line, line, line, line, "", "new\n" + line, line + "new\n", "  " + line,
			}).Draw(t, "edit"))
		}
		change := source.FileChange{Path: "my data.yaml", Old: []byte(strings.Join(before, "")), New: []byte(strings.Join(after, ""))}
		if rapid.Bool().Draw(t, "no final newline") {
			change.Old = change.Old[:len(change.Old)-1]
			change.New = change.New[:max(len(change.New)-1, 0)]
		}
		if string(change.Old) == string(change.New) {
			return
		}
		text, _ := Discreet(change, func(line int) bool { return strings.Contains(before[line-1], secret) })
		if strings.Contains(text, secret) || strings.Contains(string(delta(change.Old, change.New)), "\x01Z") {
			t.Fatalf("the secret is in:\n%s", text)
		}
		path := filepath.Join(dir, change.Path)
		if err := os.WriteFile(path, change.Old, 0o644); err != nil {
			t.Fatal(err)
		}
		apply := exec.Command("git", "-C", dir, "apply")
		apply.Stdin = strings.NewReader(text)
		out, err := apply.CombinedOutput()
		if got, _ := os.ReadFile(path); err != nil || string(got) != string(change.New) {
			t.Fatalf("%s%s\ngives\n%s", out, text, got)
		}
	})
}
