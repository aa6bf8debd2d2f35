package agent

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
	"repair/trace/internal/shell"
)

func drawLine(t *rapid.T) string {
	return strings.NewReplacer("\n", "", "\r", "").Replace(generate.Text(t))
}

func TestALockIsReleasedOnlyForItsOwnReason(t *testing.T) {
	s := Settings{DisabledLock: filepath.Join(t.TempDir(), "lock")}
	for _, why := range generate.Examples(50, generate.Text) {
		if err := s.Hold(why); err != nil {
			t.Fatal(err)
		}
		err := s.Release(why + "x")
		if got, held := s.Held(); err != nil || !held || got != why {
			t.Fatalf("%q reads as %q, %t, %v", why, got, held, err)
		}
		err = s.Release(why)
		if _, held := s.Held(); err != nil || held {
			t.Fatalf("%q is still held: %v", why, err)
		}
	}
}

func FuzzLock(f *testing.F) {
	f.Add([]byte(`{"disabled_message":"migration"}`))
	s := Settings{DisabledLock: filepath.Join(f.TempDir(), "lock")}
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(s.DisabledLock, data, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, held := s.Held(); !held {
			t.Error("a lock does not count")
		}
	})
}

func TestAReportGivesTheChangedResources(t *testing.T) {
	for _, title := range generate.Examples(200, drawLine) {
		ref := "File[" + title + "]"
		report := "    resource: Exec[a]\n    changed: false\n      changed: true\n    resource: '" + ref + "'\n    changed: true\n"
		if got := changedIn(report); !maps.Equal(got, map[string]bool{ref: true}) {
			t.Errorf("%q reads as %v", report, got)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add("    resource: \"File[/a]\"\n    changed: true\n")
	f.Fuzz(func(t *testing.T, report string) {
		for ref := range changedIn(report) {
			if !strings.Contains(report, ref) {
				t.Errorf("%q is invented", ref)
			}
		}
	})
}

func TestVariablesReadBackFromAFile(t *testing.T) {
	for _, text := range generate.Examples(300, drawLine) {
		got := variables{}
		got.assignLines("# B=no\nexport A=" + shell.Quote([]string{text}) + "\nB=\"$A\"\nC=$(true)\n")
		if !maps.Equal(got, variables{"A": text, "B": text}) {
			t.Errorf("%q reads as %q", text, got)
		}
	}
}

func FuzzVariables(f *testing.F) {
	f.Add("export A=\"a b\"\nB=${A:-c}\n")
	f.Add("A=x\n" + strings.Repeat("A=$A$A\n", 40))
	f.Fuzz(func(t *testing.T, text string) {
		got := variables{}
		got.assignLines(text)
		for name, value := range got {
			if name == "" || len(value) > maxVariable {
				t.Errorf("%q has %d bytes", name, len(value))
			}
		}
	})
}

func FuzzAgentCommand(f *testing.F) {
	f.Add("ruby\x00/usr/bin/puppet\x00agent\x00--server\x00a\x00--noop\x00--strict=off\x00--certname")
	f.Fuzz(func(t *testing.T, cmdline string) {
		argv := strings.Split(cmdline, "\x00")
		_, args, _ := agentCommand(argv)
		for _, option := range settingOptions(args) {
			if !slices.Contains(argv, option) {
				t.Errorf("%q is invented", option)
			}
		}
	})
}
