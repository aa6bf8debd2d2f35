package shell

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestPathsThatALineMayChange(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{"a.conf": "", "b.conf": "", "fix.sh": "#!/bin/sh\necho x >>/opt/scripted\n"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for line, want := range map[string]string{
		"sudo -u app env A=1 vi 'two words'":         "./two words",
		"cd /opt && echo x >y; (cd z); touch w":      "/opt/w|/opt/y",
		"for f in *.conf; do rm $f; done":            "./a.conf|./b.conf",
		`d=/opt; tee "$d/x" ~/y`:                     "/home/op/y|/opt/x",
		"cp a.conf /opt":                             "./a.conf|/opt|/opt/a.conf",
		"dd of=/opt/x":                               "/opt/x",
		`bash -c 'touch /opt/x'`:                     "/opt/x",
		"./fix.sh":                                   "/opt/scripted",
		"for f in (ls); touch /opt/x; end":           "/opt/x",
		"cat /opt/x; grep -r a /; find / -name b":    "",
		"touch $(touch ran)/x {1..999999999}$(true)": "./ran",
	} {
		got := Read(line, dir, []string{"HOME=/home/op"}).Paths
		for i := range got {
			got[i] = strings.Replace(got[i], dir, ".", 1)
		}
		if strings.HasPrefix(line, "for f in (") { // Of another shell's syntax, more than is needed may be named.
			got = slices.DeleteFunc(got, func(path string) bool { return path != want })
		}
		slices.Sort(got)
		if strings.Join(got, "|") != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "ran")); err == nil {
		t.Error("reading a line ran a part of it")
	}
}
