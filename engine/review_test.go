package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/testutil/gittest"
	"repair/internal/testutil/puppettest"
)

const (
	roleData = "data/roles/web.yaml"
	sitePP   = "manifests/site.pp"
	template = "site/app/templates/app.conf.erb"
)

func contentOf(effect report.Effect) string {
	var texts []string
	for _, resource := range effect.Resources {
		if resource.Content != nil {
			texts = append(texts, resource.Ref+"\n"+resource.Content.String())
		}
	}
	return strings.Join(texts, "")
}

func TestReviewGroupsNodesByEffect(t *testing.T) {
	e := newEngine(t, map[string]string{"data/nodes/web3.yaml": "app::workers: 2\n"})
	_, c := review(t, e, ReviewRequest{}, map[string]string{roleData: "app::workers: 8\n"})
	equal(t, "blocking", blocking(c))
	equal(t, "affected", c.AffectedNodes, "web1.test", "web2.test")
	equal(t, "restarts", c.Restarts, "Service[app]")
	equal(t, "changed alike", c.Effects[0].Nodes, "web1.test", "web2.test")
	equal(t, "unchanged", c.Effects[1].Nodes, "db1.test", "web3.test")
	if got := contentOf(c.Effects[0]); !strings.Contains(got, "-workers 4\n+workers 8\n") {
		t.Errorf("the diff is %q", got)
	}
}

func TestReviewShowsSourcesAndConcats(t *testing.T) {
	const site = "include app\nconcat { '/etc/list': }\nconcat::fragment { 'a': target => '/etc/list', content => \"one\\n\" }\n"
	e := newEngine(t, map[string]string{sitePP: site, "environment.conf": "modulepath = site:/usr/share/puppet/modules\n"})
	e.options.Node = "db1.test"
	_, c := review(t, e, ReviewRequest{}, map[string]string{"site/app/files/motd": "Hello\n", sitePP: strings.Replace(site, "one", "two", 1)})
	want := "File[/etc/motd]\n@@ -1,1 +1,1 @@\n-Welcome\n+Hello\nConcat_file[/etc/list]\n@@ -1,1 +1,1 @@\n-one\n+two\n"
	if got := contentOf(c.Effects[0]); got != want || len(c.Effects) != 1 || c.Restarts != nil {
		t.Errorf("got %q, restarting %q", got, c.Restarts)
	}
}

func TestValuesThatDifferOnEveryCompileDoNotCount(t *testing.T) {
	e := newEngine(t, map[string]string{
		template:              "stamp <%= rand %>\n" + shop[template],
		sitePP:                "include app\nnotify { inline_template('<%= rand %>'): }\n",
		"data/nodes/db1.yaml": "app::workers: 2\n",
	})
	_, c := review(t, e, ReviewRequest{},
		map[string]string{"data/common.yaml": "app::workers: 3\n", "data/nodes/web2.yaml": "app::workers: 5\n"})
	equal(t, "affected", c.AffectedNodes, "web2.test")
}

func TestANodeThatReadsThePatchedFileThroughALinkIsAffected(t *testing.T) {
	e := newEngine(t, map[string]string{"data/nodes/web2.yaml": "app::workers: 2\n"})
	must(t, os.Symlink("web2.yaml", filepath.Join(e.options.Repo, "data/nodes/db1.yaml")))
	_, c := review(t, e, ReviewRequest{}, map[string]string{"data/nodes/web2.yaml": "app::workers: 3\n"})
	equal(t, "affected", c.AffectedNodes, "db1.test", "web2.test")
}

func TestReviewSortsFindings(t *testing.T) {
	const (
		opaque = "exec { '/bin/warm-cache': refreshonly => true }\n"
		racy   = "file { '/srv/%': content => 'x' }\nfile { '/srv/%-copy': source => '/srv/%' }\n"
	)
	race := func(name string) string { return strings.ReplaceAll(racy, "%", name) }
	e := newEngine(t, map[string]string{sitePP: opaque + race("old") + race("kept")})
	e.options.Node = "db1.test"
	fixed := opaque + race("old") + "File['/srv/old'] -> File['/srv/old-copy']\n" + race("kept")

	_, c := review(t, e, ReviewRequest{}, map[string]string{sitePP: fixed})
	equal(t, "blocking with only old faults", blocking(c))
	equal(t, "mended", kinds(c.Findings.Fixed), "order")
	if len(c.Findings.Existing) == 0 || c.Findings.Existing[0].Kind != "order" {
		t.Errorf("already there: %+v", c.Findings.Existing)
	}

	_, c = review(t, e, ReviewRequest{}, map[string]string{sitePP: fixed + race("new")})
	equal(t, "blocking with a new fault", blocking(c), "deterministic failed")
	if witness := strings.Join(c.Findings.Introduced[0].Witness, "\n"); !strings.Contains(witness, "File[/srv/new] at manifests/site.pp:7") ||
		!strings.Contains(witness, "Order 2") {
		t.Errorf("the witness is %q", witness)
	}
}

func TestWhatAPatchBringsInBlocksIt(t *testing.T) {
	e := newEngine(t, nil)
	for added, want := range map[string]string{
		"Service['app'] -> File['/etc/app.conf']":     "acyclic failed",
		"exec { '/bin/do-it': onlyif => '/bin/ask' }": "idempotent unknown",
		"if $facts['role'] == 'db' { fail('no') }":    "compiles failed",
		"}": "compiles failed",
	} {
		_, c := review(t, e, ReviewRequest{}, map[string]string{sitePP: "include app\n" + added + "\n"})
		if got := strings.Join(blocking(c), ", "); !strings.Contains(got, want) || c.Verified {
			t.Errorf("%s: blocked by %q, want %q", added, got, want)
		}
	}
}

func TestCodeThatDidNotCompileBefore(t *testing.T) {
	const broken = "include app\nif $facts['role'] == 'db' { fail('no') }\n"
	e := newEngine(t, map[string]string{sitePP: broken})
	_, c := review(t, e, ReviewRequest{}, map[string]string{roleData: "app::workers: 8\n"})
	equal(t, "with data that the broken node does not have", blocking(c))
	if !c.Checks[0].Inherited || !strings.Contains(strings.Join(c.Warnings, ""), "db1.test") {
		t.Errorf("the broken node is not told: %+v, %q", c.Checks[0], c.Warnings)
	}
	_, c = review(t, e, ReviewRequest{}, map[string]string{"site/app/files/motd": "Hello\n"})
	equal(t, "with a file that it may read", blocking(c), "tried unknown")
	e.options.Node = "db1.test"
	_, c = review(t, e, ReviewRequest{}, map[string]string{roleData: "app::workers: 8\n"})
	equal(t, "with no node that compiles", blocking(c), "compiles failed")
	_, c = review(t, e, ReviewRequest{}, map[string]string{sitePP: "include app\n"})
	equal(t, "once fixed", append(blocking(c), c.AffectedNodes...), "db1.test")
}

func TestReviewOfRevisionsWithANewModuleAndOtherRubyCode(t *testing.T) {
	const function = "site/app/lib/puppet/functions/app/greeting.rb"
	const ruby = "Puppet::Functions.create_function(:'app::greeting') { def greeting = 'old' }\n"
	e := newEngine(t, map[string]string{function: ruby, template: "# <%= __FILE__ %>\n",
		sitePP: "include app\nfile { '/etc/issue': content => app::greeting() }\nfile { '/etc/secret': content => Sensitive('same') }\n"})
	e.options.Node = "db1.test"
	gittest.Init(t, e.options.Repo)
	e.put(t, function, strings.Replace(ruby, "old", "new", 1))
	e.put(t, "site/extra/manifests/init.pp", "class extra { file { '/etc/extra': content => 'x' } }\n")
	e.put(t, "manifests/more.pp", "include extra\n")
	gittest.CommitAll(t, e.options.Repo)
	e.put(t, sitePP, "uncommitted and broken {")

	_, c := review(t, e, ReviewRequest{Name: "HEAD~1..HEAD"}, nil)
	equal(t, "blocking", blocking(c))
	var changed []string
	for _, resource := range c.Effects[0].Resources {
		changed = append(changed, resource.Action+" "+resource.Ref)
	}
	equal(t, "the effect", changed, "added File[/etc/extra]", "changed File[/etc/issue]")
}

func TestAPuppetfileChangeNeedsBothSetsOfModules(t *testing.T) {
	module := func(text string) string {
		return puppettest.Repo(t, map[string]string{"banner/manifests/init.pp": "class banner { file { '/etc/banner': content => '" + text +
			"' } }"})
	}
	e := newEngine(t, map[string]string{"Puppetfile": "mod 'banner', '1.0'\n", sitePP: "include banner\n"})
	e.options.Node = "db1.test"
	must(t, os.Symlink(module("one"), filepath.Join(e.options.Repo, "modules")))
	upgrade := map[string]string{"Puppetfile": "mod 'banner', '2.0'\n"}

	_, c := review(t, e, ReviewRequest{}, upgrade)
	equal(t, "without the new modules", blocking(c), "modules unknown")
	_, c = review(t, e, ReviewRequest{}, map[string]string{"Puppetfile": "# Forge modules\nmod 'banner', '1.0'\n"})
	equal(t, "with only a comment", blocking(c))
	_, c = review(t, e, ReviewRequest{NewModules: module("two")}, upgrade)
	equal(t, "with the new modules", append(blocking(c), c.AffectedNodes...), "db1.test")
}

func TestReviewAgainstARecording(t *testing.T) {
	e := newEngine(t, nil)
	request := ReviewRequest{Recording: saved(t, recordingOf(moreWorkers))}
	r, c := review(t, e, request, map[string]string{roleData: "app::workers: 16\n"})
	equal(t, "the right patch", append(blocking(c), c.AffectedNodes...), "web2.test", "web3.test")
	if !strings.Contains(asJSON(t, r), `"captures_recording": true`) {
		t.Error(asJSON(t, r))
	}

	r, c = review(t, e, request, map[string]string{roleData: "app::workers: 15\n"})
	if c.Verified || r.Uncaptured("file /etc/app.conf") == nil || !strings.Contains(asJSON(t, r), `"captures_recording": false`) {
		t.Error(asJSON(t, r))
	}
	_, c = review(t, e, request, map[string]string{roleData: "app::workers: 16\n", "site/app/files/motd": "Hello\n"})
	equal(t, "with more than the fix", blocking(c), "no_side_effects failed")
	_, c = review(t, e, request, map[string]string{roleData: "app::workers: 16\n", "data/roles/db.yaml": "app::workers: many\n"})
	equal(t, "breaking another node", blocking(c), "fleet failed")
}

func TestReviewShowsNoSecret(t *testing.T) {
	const site = "file { '/etc/db': content => \"auth ${lookup('db_password')}\\n\" }\n" +
		"file { '/etc/quiet': content => lookup('motto'), show_diff => false }\nuser { 'a': password => lookup('db_password') }\n"
	e := newEngine(t, map[string]string{
		sitePP: site, "data/common.yaml": "db_password: Zq8-old-x7Lm3Pw\n", "data/roles/db.yaml": "motto: unsaid\n",
	})
	e.options.Node = "db1.test"
	r, c := review(t, e, ReviewRequest{},
		map[string]string{"data/common.yaml": "db_password: Zq8-new-x7Lm3Pw\n", "data/roles/db.yaml": "motto: other\n"})
	var markdown strings.Builder
	must(t, render.Markdown(&markdown, r, false))
	if all := asJSON(t, r) + markdown.String() + c.Diff[0].String(); strings.Contains(all, "Zq8") || strings.Contains(all, "unsaid") ||
		len(c.Effects[0].Resources) != 3 {
		t.Error(all)
	}
}

func TestAReviewOfAnEmptyCatalogIsNoProof(t *testing.T) {
	e := newEngine(t, map[string]string{sitePP: ""})
	s, err := e.Review(t.Context(), ReviewRequest{Name: "p", Patch: strings.NewReader("--- /dev/null\n+++ b/README\n@@ -0,0 +1 @@\n+x\n")})
	must(t, err)
	defer s.Close()
	_, err = s.Wait()
	refused(t, err, "empty catalog")
}
