package examples

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/tools/txtar"

	"repair/internal/testutil/golden"
)

const nobody = 65534

var (
	demoDirectory = regexp.MustCompile(`/\S*repair-demo-\d+/server`)
	// substance picks from the output each change's fate, and each patch's rank, verdict, files, changed lines and reach.
	substance = regexp.MustCompile(`(?m)^[✓✗] file \S+|^\d+\.|^   . ` +
		`(?:verified|failed|unknown) ·|^   \S+/\S+(?:  new file)?$|^   [ \d]{6}│[-+].*|changes (?:none|\d+) of.*`)
)

// gist leaves out the wording, which has tests of its own.
func gist(output string) string {
	lines := substance.FindAllString(demoDirectory.ReplaceAllString(output, ""), -1)
	for i, line := range lines {
		if _, changed, found := strings.Cut(line, "│"); found {
			lines[i] = "   " + changed
		}
	}
	return strings.NewReplacer(" ·", "", "changes ", "   changes ").Replace(strings.Join(lines, "\n")) + "\n"
}

// TestIncidents plays each incident through the built program, as a user who is not root.
func TestIncidents(t *testing.T) {
	dir, err := os.MkdirTemp("", "repair-examples-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	program := filepath.Join(dir, "repair")
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/repair").CombinedOutput(); err != nil || os.Chmod(dir, 0o777) != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	names, _ := fs.Glob(Incidents, "*.txtar")
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(program, "demo", "--jobs=1", strings.TrimSuffix(name, ".txtar"))
			cmd.Dir = dir
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8"}
			if os.Geteuid() == 0 {
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
			}
			out, err := cmd.CombinedOutput()
			if err != nil || !strings.Contains(string(out), "changes nothing: the fix stays") {
				t.Fatalf("%v\n%s", err, out)
			}
			expect(t, name, gist(string(out)))
		})
	}
}

func expect(t *testing.T, name, got string) {
	archive, err := txtar.ParseFile(name)
	if err != nil {
		t.Fatal(err)
	}
	expected := &archive.Files[len(archive.Files)-1]
	if expected.Name != "expected" {
		t.Fatalf("%s has to end with a section named expected", name)
	}
	if *golden.Update {
		expected.Data = []byte(got)
		if err := os.WriteFile(name, txtar.Format(archive), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	golden.Compare(t, name, string(expected.Data), got)
}
