package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

func TestASparseCheckoutIsSearchedAndReviewedWhole(t *testing.T) {
	e := newEngine(t, map[string]string{nodeData: "other: mine\n"})
	gittest.Init(t, e.options.Repo)
	gittest.Run(t, e.options.Repo, "sparse-checkout", "set", "--cone", "manifests", "site")
	s, r := suggest(t, e, moreWorkers)
	c := touching(t, r, nodeData)
	if !c.Verified || !strings.Contains(c.Patch, "\n other: mine\n") {
		t.Fatalf("verified is %v for:\n%s", c.Verified, c.Patch)
	}
	_, reviewed := review(t, e, ReviewRequest{Name: "fix.patch", Patch: strings.NewReader(c.Patch)}, nil)
	equal(t, "the review", append(blocking(reviewed), reviewed.AffectedNodes...), "web1.test")

	refused(t, s.Apply(c.ID, false), "sparse-checkout add data/nodes")
	gittest.Run(t, e.options.Repo, "sparse-checkout", "add", "data/nodes")
	e.put(t, sitePP, "include app # edited meanwhile\n")
	refused(t, s.Apply(c.ID, false), "has changed since")
	e.put(t, sitePP, shop[sitePP])
	must(t, s.Apply(c.ID, false))
	if text := string(e.read(nodeData)); !strings.Contains(text, "other: mine") || !strings.Contains(text, "app::workers: 16") {
		t.Errorf("the node's data is %q", text)
	}
}

func TestGitTakesASuggestionInACRLFCheckout(t *testing.T) {
	e := newEngine(t, map[string]string{
		".gitattributes": "*.yaml text eol=crlf\n", roleData: "app::workers: 4\r\napp::password: hunter2-hunter2\r\n",
	})
	gittest.Init(t, e.options.Repo)
	_, r := suggest(t, e, moreWorkers)
	patch := touching(t, r, roleData).Patch
	if strings.Contains(patch, "hunter2") {
		t.Errorf("the patch quotes the secret:\n%s", patch)
	}
	file := filepath.Join(puppettest.Repo(t, map[string]string{"fix.patch": patch}), "fix.patch")
	gittest.Run(t, e.options.Repo, "apply", "--index", file)
	if text := string(e.read(roleData)); text != "app::workers: 16\r\napp::password: hunter2-hunter2\r\n" {
		t.Errorf("the data is %q", text)
	}
}

func TestNoPatchEditsWhatThePuppetfileInstalls(t *testing.T) {
	e := newEngine(t, map[string]string{"Puppetfile": "%w[data].each { |name| mod name, git: 'u', install_path: '' }\n"})
	_, r := suggest(t, e, moreWorkers)
	if len(r.Candidates) == 0 {
		t.Error("the code outside the data could have been edited")
	}
	for _, c := range r.Candidates {
		if slices.ContainsFunc(c.Files.Paths(), func(path string) bool { return strings.HasPrefix(path, "data/") }) {
			t.Errorf("%s edits installed data", c.Title)
		}
	}

	e.put(t, "Puppetfile", "mod 'data', git: url, install_path: ''\n")
	s, err := e.Suggest(t.Context(), saved(t, recordingOf(moreWorkers)))
	must(t, err)
	defer s.Close()
	_, err = s.Wait()
	refused(t, err, "Puppetfile:1: cannot be evaluated")
}

func TestGivenModulesStandInForTheModuledir(t *testing.T) {
	modules := func(text string) string {
		return puppettest.Repo(t, map[string]string{"banner/manifests/init.pp": "class banner { file { '/etc/banner': content => '" + text +
			"' } }"})
	}
	const puppetfile = "moduledir 'forge'\nmod 'banner', File.read('version')\n"
	e := newEngine(t, map[string]string{
		"Puppetfile": puppetfile, "version": "1.0", sitePP: "include banner\n", "environment.conf": "modulepath = forge\n",
	})
	e.options.Node = "db1.test"
	installed := modules("two")
	must(t, os.Symlink(installed, filepath.Join(e.options.Repo, "forge")))
	upgrade := map[string]string{"version": "2.0"}

	_, c := review(t, e, ReviewRequest{OldModules: modules("one")}, upgrade)
	equal(t, "with the old modules", append(blocking(c), c.AffectedNodes...), "db1.test")
	_, c = review(t, e, ReviewRequest{}, upgrade)
	equal(t, "without them", blocking(c), "modules unknown")
	_, c = review(t, e, ReviewRequest{OldModules: installed}, upgrade)
	equal(t, "with the same directory on both sides", blocking(c), "modules unknown")
	_, c = review(t, e, ReviewRequest{OldModules: modules("one")},
		map[string]string{"Puppetfile": puppetfile + "mod 'data', git: 'u', install_path: ''\n"})
	equal(t, "with a module outside the moduledir", blocking(c), "modules unknown")
	_, c = review(t, e, ReviewRequest{}, map[string]string{"Puppetfile": puppetfile + "mod\n"})
	equal(t, "with a broken Puppetfile", blocking(c), "modules unknown")

	e.put(t, "environment.conf", "modulepath = "+installed+"\n")
	_, c = review(t, e, ReviewRequest{OldModules: modules("one")}, upgrade)
	equal(t, "where Puppet looks elsewhere", blocking(c), "modules unknown")
}
