package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"repair/internal/source"
)

func load(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("REPAIR_CONFIG", path)
	return Load()
}

func TestLoadAsPeopleSaveIt(t *testing.T) {
	c, err := load(t, "\ufeff# ours\r\nwatch\t/srv/my app/\r\n\r\n  ignore *.state\r\n"+
		"ignore cron */backup *\nignore /etc/hosts\nreveal /etc/é.conf\nhold-agent no")
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(c.Watch, []string{"/srv/my app"}) || !c.LeaveAgent || !c.Reveal.Matches("/etc/é.conf") {
		t.Errorf("got %+v", c)
	}
	for change, want := range map[*Subject]bool{
		{Kind: "file", Name: "/etc/a/b.state"}:                         true,
		{Kind: "file", Name: "/etc/a/b.conf"}:                          false,
		{Kind: "rename", Name: "/etc/a.state", From: "/etc/a.conf"}:    false,
		{Kind: "package", Name: "x.state"}:                             false,
		{Kind: "cron", Name: "/usr/bin/backup --to /srv", In: "/tabs"}: true,
		{Kind: "host", Name: "db", In: "/etc/hosts"}:                   true,
	} {
		if _, got := c.Ignored(*change); got != want {
			t.Errorf("%s: ignored is %t", change, got)
		}
	}
}

func TestTheFirstReleasesFileStillLoads(t *testing.T) {
	t.Setenv("REPAIR_CONFIG", "testdata/config-1")
	want := Config{
		Watch:  []string{"/data/app/conf"},
		Ignore: []Rule{{Pattern: "/etc/app/state"}, {Pattern: "*.generated"}, {"service", "puppet"}, {"authorized_key", "deploy@*"}},
		Reveal: Patterns{"/etc/snmp/snmpd.conf"}, Withhold: Patterns{"/etc/**/customers.csv"}, LeaveAgent: true,
	}
	if got, err := Load(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestFaultsNameTheLine(t *testing.T) {
	for line, want := range map[string]string{
		"ignroe /a": "unknown setting", "watch srv": "absolute", "ignore etc/a": "no pattern", "ignore /": "no pattern", "reveal": "no pattern",
		"withhold /a[": "unclosed", "hold-agent maybe": "yes or no",
	} {
		_, err := load(t, "# first\n"+line)
		var fault *source.Diagnostic
		if !errors.As(err, &fault) || fault.Line != 2 || !strings.Contains(fault.Summary, want) {
			t.Errorf("%q: got %v", line, err)
		}
	}
	if _, err := load(t, strings.Repeat("#\n", maxSize)); err == nil || !strings.Contains(err.Error(), "1 MB") {
		t.Errorf("a huge file: got %v", err)
	}
	t.Setenv("REPAIR_CONFIG", filepath.Join(t.TempDir(), "missing"))
	if _, err := Load(); err == nil {
		t.Error("a file that was named and is missing is no error")
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern Pattern
		path    string
		want    bool
	}{
		{"/etc/app", "/etc/app/a/b", true}, {"/etc/app", "/etc/apple", false}, {"/etc/*.conf", "/etc/a/b.conf", false},
		{"/etc/**/*.conf", "/etc/b.conf", true}, {"/etc/**/*.conf", "/etc/a/b/c.conf", true}, {"cache", "/srv/cache/x", true},
		{"**/tmp/*.x", "/a/tmp/b.x", true}, {"/srv", "/data/srv", false},
	} {
		if got := c.pattern.Matches(c.path); got != c.want {
			t.Errorf("%s on %s: %t", c.pattern, c.path, got)
		}
	}
}
