package engine

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
)

// untidy has what a server's catalog spells otherwise than a compile here, and a fact that differs for an operator.
var untidy = files{"manifests/site.pp": `file { '/srv/spool/': ensure => directory }
file { '/srv/a': content => 'a' }
file { '/etc/queue.conf':
  content => "depth 5\n",
  require => [[File['/srv/spool/'], [File['/srv/a']]]],
}
exec { 'true': path => $facts['path'], refreshonly => true }
`}

// cachedCatalog has real Puppet compile the repo for an agent with its own PATH, and adds what a server would.
func cachedCatalog(t *testing.T, repo string, added map[string]any) []byte {
	t.Helper()
	home := t.TempDir()
	apply := exec.Command("puppet", "apply", "--noop", "--catalog_cache_terminus=json", "--certname=web1.test", "--confdir="+home,
		"--vardir="+home, "--publicdir="+home, "--ssldir="+home, "--logdir="+home, "--rundir="+home,
		"--codedir="+home, "--facts_terminus=memory", "--tags=none", "--no-report", "-e",
		strings.ReplaceAll(untidy["manifests/site.pp"], "$facts['path']", "'/agent/bin'"))
	apply.Dir = repo
	if out, err := apply.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	text, err := os.ReadFile(filepath.Join(home, "client_data/catalog/web1.test.json"))
	must(t, err)
	var cached map[string]any
	must(t, json.Unmarshal(text, &cached))
	for key, field := range added {
		cached[key] = field
	}
	text, err = json.Marshal(cached)
	must(t, err)
	return text
}

func TestOtherCodeIsReportedExactlyWhenItIsOther(t *testing.T) {
	const alarm = "not the code that the server last ran"
	e := engineOn(t, untidy)
	repo := e.options.Repo
	deployed := gittest.Run(t, repo, "rev-parse", "HEAD")
	named := cachedCatalog(t, repo, map[string]any{"code_id": deployed})
	replaced := func(old, changed string) []byte { return []byte(strings.Replace(string(named), old, changed, 1)) }
	warning := func(cached []byte) string {
		recording := recordingOf(edited("/etc/queue.conf", "depth 5\n", "depth 50\n"))
		recording.Catalog = cached
		s, err := e.Suggest(t.Context(), saved(t, recording))
		must(t, err)
		defer s.Close()
		return strings.Join(slices.DeleteFunc(finished(t, s).Warnings, func(w string) bool { return !strings.Contains(w, "checkout") }), "\n")
	}
	unnamed := replaced(`"`+deployed+`"`, "null")
	equal(t, "on the deployed code", []string{warning(named), warning(unnamed)}, "", "")

	e.put(t, "README.md", "No compile reads this.\n")
	gittest.CommitAll(t, repo)
	equal(t, "after a commit to a document", []string{warning(named)}, "")

	e.put(t, "manifests/site.pp", strings.Replace(untidy["manifests/site.pp"], "'a' }", "'b' }", 1))
	gittest.CommitAll(t, repo)
	for _, want := range []string{alarm, "File[/srv/a]", "git checkout " + deployed[:12]} {
		says(t, []string{warning(named)}, want)
	}
	says(t, []string{warning(unnamed)}, alarm)
	says(t, []string{warning(replaced(deployed, "0123abcd0123"))}, "git fetch && git checkout 0123abcd0123")

	gittest.Run(t, repo, "branch", "trial", deployed)
	says(t, []string{warning([]byte(strings.Replace(string(unnamed), `"environment":"production"`, `"environment":"trial"`, 1)))},
		"The node ran the environment trial")
}
