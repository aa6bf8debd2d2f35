package engine

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
	"repair/internal/value"
	"repair/trace"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("want an error with %q, got %v", text, err)
		}
	}
}

func equal(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

// shop is a control repo in which Hiera data reaches a file through a template.
var shop = map[string]string{
	"environment.conf": "modulepath = site:modules\n",
	"hiera.yaml": `version: 5
hierarchy:
  - {name: Node, path: "nodes/%{trusted.hostname}.yaml"}
  - {name: Role, path: "roles/%{facts.role}.yaml"}
  - {name: Common, path: common.yaml}
`,
	"data/common.yaml":    "app::workers: 1\n",
	"data/roles/web.yaml": "app::workers: 4\n",
	"manifests/site.pp":   "include app\n",
	"site/app/manifests/init.pp": `class app (Integer $workers) {
  file { '/etc/app.conf':
    content => template('app/app.conf.erb'),
    notify  => Service['app'],
  }
  file { '/etc/motd':
    source => 'puppet:///modules/app/motd',
    mode   => '0644',
  }
  service { 'app': ensure => running }
}
`,
	"site/app/templates/app.conf.erb": "name <%= @trusted['certname'] %>\nworkers <%= @workers %>\n",
	"site/app/files/motd":             "Welcome\n",
}

// newEngine works on the shop with some files changed, and on a fleet of three web nodes and a database.
func newEngine(t testing.TB, changed map[string]string) *Engine {
	t.Helper()
	files := map[string]string{}
	for _, set := range []map[string]string{shop, changed} {
		for path, text := range set {
			files[path] = text
		}
	}
	fleet := map[string]string{}
	for host, role := range map[string]string{"web1": "web", "web2": "web", "web3": "web", "db1": "db"} {
		facts, err := json.Marshal(map[string]any{"name": host + ".test", "values": factsOf(role)})
		must(t, err)
		fleet[host+".test.json"] = string(facts)
	}
	solver, err := smt.NewZ3(smt.Options{})
	must(t, err)
	t.Cleanup(solver.Close)
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	t.Setenv("REPAIR_STATE_DIR", t.TempDir())
	e := &Engine{
		pool: puppettest.Pool(t), solver: solver, options: Options{Repo: puppettest.Repo(t, files), Fleet: puppettest.Repo(t, fleet), Jobs: 1},
	}
	t.Cleanup(e.askers.Close)
	return e
}

func factsOf(role string) value.Hash { return puppettest.Node().Facts.With("role", role) }

func edited(path, before, after string) diffmodel.Change {
	state := func(text string) *diffmodel.State {
		return &diffmodel.State{Type: diffmodel.File, Mode: 0o644, Owner: "root", Group: "root", Content: []byte(text), Digest: text}
	}
	return diffmodel.Change{Kind: diffmodel.File, Name: path, Before: state(before), After: state(after), Command: "vi " + path}
}

var (
	moreWorkers = edited("/etc/app.conf", "name web1.test\nworkers 4\n", "name web1.test\nworkers 16\n")
	newMotd     = edited("/etc/motd", "Welcome\n", "Down for repair\n")
)

func recordingOf(changes ...diffmodel.Change) *trace.Recording {
	node := puppettest.Node()
	node.Certname = "web1.test"
	node.Facts = factsOf("web")
	return &trace.Recording{
		Host: "web1", Origin: "recorded", Node: node, Changes: changes, Commands: []trace.Command{{Text: "vi /etc/app.conf"}},
	}
}

func saved(t testing.TB, recording *trace.Recording) string {
	path := filepath.Join(t.TempDir(), "fix.rec")
	must(t, recording.Save(path))
	return path
}

func finished(t testing.TB, s *Session) *report.Report {
	t.Helper()
	r, err := s.Wait()
	must(t, err)
	return r
}

func suggest(t testing.TB, e *Engine, changes ...diffmodel.Change) (*Session, *report.Report) {
	t.Helper()
	s, err := e.Suggest(t.Context(), saved(t, recordingOf(changes...)))
	must(t, err)
	t.Cleanup(s.Close)
	return s, finished(t, s)
}

func (e *Engine) read(path string) []byte {
	text, _ := worktree.Read(e.options.Repo, path)
	return text
}

func (e *Engine) put(t *testing.T, path, text string) {
	must(t, os.MkdirAll(filepath.Dir(filepath.Join(e.options.Repo, path)), 0o755))
	must(t, os.WriteFile(filepath.Join(e.options.Repo, path), []byte(text), 0o644))
}

// startReview begins on the patch that gives files these texts.
func startReview(t *testing.T, e *Engine, request ReviewRequest, files map[string]string) *Session {
	t.Helper()
	if files != nil {
		overlay := source.Overlay{}
		for path, text := range files {
			overlay[path] = []byte(text)
		}
		request.Name = "test.patch"
		request.Patch = strings.NewReader(source.NewPatch(overlay, e.read).Unified())
	}
	s, err := e.Review(t.Context(), request)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

func review(t *testing.T, e *Engine, request ReviewRequest, files map[string]string) (*report.Report, *report.Candidate) {
	t.Helper()
	s := startReview(t, e, request, files)
	defer s.Close()
	r := finished(t, s)
	return r, &r.Candidates[0]
}

// blocking lists the checks that keep a patch from being verified.
func blocking(c *report.Candidate) []string {
	var names []string
	for _, check := range c.Checks {
		if check.Blocks() {
			names = append(names, string(check.Name)+" "+string(check.Verdict))
		}
	}
	if c.Verified != (names == nil) {
		names = append(names, "and Verified disagrees")
	}
	return names
}

func kinds(findings []report.Finding) []string {
	var all []string
	for _, finding := range findings {
		all = append(all, finding.Kind)
	}
	return all
}

func asJSON(t *testing.T, r *report.Report) string {
	var out strings.Builder
	must(t, r.WriteJSON(&out))
	return out.String()
}

func touching(t *testing.T, r *report.Report, path string) *report.Candidate {
	t.Helper()
	i := slices.IndexFunc(r.Candidates, func(c report.Candidate) bool { return slices.Contains(c.Files.Paths(), path) })
	if i < 0 {
		t.Fatalf("no candidate edits %s:\n%s", path, asJSON(t, r))
	}
	return &r.Candidates[i]
}

var packageLists = []catalog.Package{{Name: "jq", Version: "1.6", Files: []string{"/usr/bin/jq"}}}
