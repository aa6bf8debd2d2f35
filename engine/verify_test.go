package engine

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/testutil/golden"
	"repair/internal/testutil/puppettest"
)

var webd = catalog.Package{
	Name: "webd", Directories: []string{"/etc/webd", "/etc/webd/conf.d"},
	Files: []string{"/etc/webd/webd.conf", "/etc/init.d/webd"}, Conffiles: []string{"/etc/webd/webd.conf"},
}

func verified(t *testing.T, e *Engine, code string) *report.Verification {
	t.Helper()
	e.options.Repo = code
	result, err := e.Verify(t.Context(), VerifyRequest{Lists: ospkg.Options{Recorded: []catalog.Package{webd}, Offline: true}})
	must(t, err)
	return result
}

func newVerifyingEngine(t *testing.T) *Engine {
	e := newEngine(t, nil)
	facts, err := json.Marshal(map[string]any{"name": puppettest.Node().Certname, "values": puppettest.Node().Facts})
	must(t, err)
	e.options.Facts = filepath.Join(puppettest.Repo(t, map[string]string{"facts.json": string(facts)}), "facts.json")
	return e
}

// TestFixes applies each case's fixes in turn with git, until none is offered, and compares what they add and remove.
func TestFixes(t *testing.T) {
	cases, err := txtar.ParseFile("testdata/fixes.txtar")
	if err != nil {
		t.Fatal(err)
	}
	files, names := map[string]string{}, []string{}
	for _, file := range cases.Files {
		name, _, _ := strings.Cut(file.Name, "/")
		files[file.Name] = strings.ReplaceAll(string(file.Data), "<CR>", "\r")
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	root, e := puppettest.Repo(t, files), newVerifyingEngine(t)
	var out strings.Builder
	for _, name := range names {
		dir := filepath.Join(root, name)
		code := dir
		if files[name+"/site.pp"] != "" {
			code = filepath.Join(dir, "site.pp")
		}
		out.WriteString("== " + name + "\n")
		for range 4 {
			findings := verified(t, e, code).Findings
			at := slices.IndexFunc(findings, func(f report.Fault) bool { return f.Fix != "" })
			if at < 0 {
				for _, f := range findings {
					out.WriteString("left: " + f.Remedy + "\n")
				}
				break
			}
			apply := exec.CommandContext(t.Context(), "git", "apply")
			apply.Dir = dir
			apply.Stdin = strings.NewReader(findings[at].Fix)
			if said, err := apply.CombinedOutput(); err != nil {
				t.Fatalf("%s: %s\n%s", name, said, findings[at].Fix)
			}
			out.WriteString(findings[at].FixTitle + "\n")
			for line := range strings.Lines(findings[at].Fix) {
				if strings.ContainsAny(line[:1], "+-") && !strings.HasPrefix(line, "--- ") {
					out.WriteString(strings.ReplaceAll(line, "\r", "<CR>"))
				}
			}
		}
	}
	golden.Equal(t, "testdata/fixes.txt", out.String())
}

func TestTextAndGraph(t *testing.T) {
	dir := puppettest.Repo(t, map[string]string{
		"site.pp": `package { 'webd': }
file { "/etc/webd/conf.d/a \"b\"\u001b": content => 'x' }
file { '/etc/motd': content => "one\n" }
file_line { 'two': path => '/etc/motd', line => 'two' }
exec { '/usr/bin/login --password=hunter2secret': refreshonly => true }
`,
		"cycle.pp": "file { '/a': }\n-> file { '/b': before => File['/a'] }\n",
	})
	var out bytes.Buffer
	e := newVerifyingEngine(t)
	for _, manifest := range []string{"site.pp", "cycle.pp"} {
		result := verified(t, e, filepath.Join(dir, manifest))
		theme := render.Theme{ASCII: true}
		var asJSON bytes.Buffer
		for _, err := range []error{theme.Print(&out, theme.Verification(result)), render.Dot(&out, result), result.WriteJSON(&asJSON)} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if all := out.String() + asJSON.String(); strings.Contains(all, "hunter2secret") || strings.Contains(all, "\x1b") {
			t.Errorf("a secret or a control byte got out:\n%s", all)
		}
	}
	golden.Equal(t, "testdata/forms.txt", out.String())
}
