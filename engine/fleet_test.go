package engine

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"repair/diffmodel"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/testutil/puppetdbtest"
)

var withBackups = map[string]string{
	"manifests/site.pp":             "include app\nif $facts['role'] == 'db' { include backup }\n",
	"site/backup/manifests/init.pp": "class backup { file { '/etc/backup': content => 'daily' } }\n",
}

// storedFleet is web1 to web20, db1 and db2.
func storedFleet(more ...puppetdbtest.Node) []puppetdbtest.Node {
	for role, count := range map[string]int{"web": largeFleet, "db": 2} {
		for i := range count {
			classes := map[string][]string{"web": {"Main", "App"}, "db": {"Main", "App", "Backup"}}[role]
			more = append(more, puppetdbtest.Node{
				Certname: fmt.Sprintf("%s%d.test", role, i+1), Environment: "production", Facts: factsOf(role), Classes: classes,
			})
		}
	}
	return more
}

func (e *Engine) usePuppetDB(t testing.TB, nodes []puppetdbtest.Node) *puppetdbtest.Server {
	t.Setenv("HOME", t.TempDir())
	server := puppetdbtest.Start(t, nodes)
	e.options.Fleet = ""
	e.options.PuppetDB = server.URL
	must(t, e.connect())
	return server
}

func says(t *testing.T, texts []string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, want) }) {
			t.Errorf("want %q in %q", want, texts)
		}
	}
}

func summaries(c *report.Candidate) (all []string) {
	for _, check := range c.Checks {
		all = append(all, check.Summary)
	}
	return all
}

func TestOnlyNodesThatReadAPatchedFileAreCompiledWithIt(t *testing.T) {
	e := newEngine(t, withBackups)
	// db3 has become a database since its last catalog, and db4 has never had one.
	e.usePuppetDB(t, storedFleet(
		puppetdbtest.Node{Certname: "db3.test", Environment: "production", Facts: factsOf("db"), Classes: []string{"App"}, Stale: true},
		puppetdbtest.Node{Certname: "db4.test", Environment: "production", Facts: factsOf("db")},
		puppetdbtest.Node{Certname: "db5.test", Environment: "test", Facts: factsOf("db")},
		puppetdbtest.Node{Certname: "db6.test"},
	))
	patch := map[string]string{
		"site/backup/manifests/init.pp": strings.Replace(withBackups["site/backup/manifests/init.pp"], "daily", "hourly", 1),
		"data/nodes/web7.yaml":          "app::workers: 9\n",
	}
	r, narrowed := review(t, e, ReviewRequest{}, patch)
	equal(t, "affected", narrowed.AffectedNodes, "db1.test", "db2.test", "db3.test", "db4.test", "web7.test")
	if narrowed.FleetSize != 24 || narrowed.FleetCompiled != 5 || !narrowed.Verified {
		t.Error(asJSON(t, r))
	}
	equal(t, "the first group", narrowed.Effects[0].Nodes, "db1.test", "db2.test", "db3.test", "db4.test")
	says(t, r.Warnings, "1 in test")
	says(t, r.Warnings, "not compared: db6.test")

	e.options.AllNodes = true
	_, whole := review(t, e, ReviewRequest{}, patch)
	equal(t, "affected", whole.AffectedNodes, narrowed.AffectedNodes...)
	if whole.FleetCompiled != 24 || len(whole.Effects) != len(narrowed.Effects) {
		t.Errorf("compiled %d nodes into %d groups", whole.FleetCompiled, len(whole.Effects))
	}
}

func TestSuggestWithPuppetDB(t *testing.T) {
	e := newEngine(t, withBackups)
	e.usePuppetDB(t, storedFleet())
	_, r := suggest(t, e, moreWorkers)
	own := touching(t, r, "data/nodes/web1.yaml")
	role := touching(t, r, "data/roles/web.yaml")
	if !own.Verified || own.FleetCompiled != 0 || own.FleetSize != 21 || !role.Verified || len(role.AffectedNodes) != 19 ||
		len(role.Effects) != 3 {
		t.Error(asJSON(t, r))
	}
}

func TestNodesThatPuppetDBLacks(t *testing.T) {
	e := newEngine(t, nil)
	e.usePuppetDB(t, storedFleet())
	for want, options := range map[string]Options{
		"it has 22 in production": {Services: Services{Environment: "prod"}}, "PuppetDB has no facts of web99": {Node: "web99"},
	} {
		e.options.Node = options.Node
		e.options.Environment = options.Environment
		_, err := e.sources().ForReview(t.Context(), puppet.Code{})
		refused(t, err, want)
	}
}

func TestSiteWithAnENC(t *testing.T) {
	e := newEngine(t, map[string]string{"site/backup/manifests/init.pp": "class backup ($when) { file { '/etc/backup': content => " +
		"\"${when} ${::tier}\" } }\n"})
	e.usePuppetDB(t, slices.DeleteFunc(storedFleet(), func(n puppetdbtest.Node) bool { return n.Certname[0] == 'w' }))
	patch := map[string]string{"site/backup/manifests/init.pp": "class backup ($when) { file { '/etc/backup': content => \"${::tier} " +
		"${when}\" } }\n"}
	_, c := review(t, e, ReviewRequest{}, patch)
	says(t, c.Warnings, "does not give to db1.test (Backup), db2.test (Backup)")

	e.options.ENC = t.TempDir() + "/enc"
	script := "#!/bin/sh\n[ $1 = db1.test ] || { echo unknown node >&2; exit 1; }\nprintf 'classes: {backup: {when: daily}}\\nparameters: " +
		"{tier: gold}\\n'\n"
	must(t, os.WriteFile(e.options.ENC, []byte(script), 0o755))
	r, c := review(t, e, ReviewRequest{}, patch)
	equal(t, "affected", c.AffectedNodes, "db1.test")
	says(t, []string{asJSON(t, r)}, "gold daily")
	says(t, []string{c.Effects[1].Note}, "the ENC failed for db2.test (exit status 1) unknown node")
}

func TestChangedExportReachesItsCollectors(t *testing.T) {
	site := "include app\nif $facts['role'] == 'db' { @@file { '/peer': content => 'port 1' } }\n"
	for collector, want := range map[string][]string{
		"": nil, "if $facts['role'] == 'web' { File <<| |>> }\n": {"web1.test", "web2.test", "web3.test"},
		"if $facts['role'] == 'web' { File <<| tag == 'other' |>> }\n": nil,
	} {
		e := newEngine(t, map[string]string{"manifests/site.pp": site + collector})
		r, c := review(t, e, ReviewRequest{}, map[string]string{"manifests/site.pp": strings.Replace(site, "port 1", "port 2", 1) + collector})
		equal(t, "blocking", blocking(c))
		equal(t, "affected", c.AffectedNodes, want...)
		says(t, []string{asJSON(t, r)}, `"@@File[/peer]"`)
		if want != nil {
			says(t, []string{asJSON(t, r)}, `"File[/peer]"`, "+port 2")
		}
	}
}

func TestCollectedResourceIsManaged(t *testing.T) {
	e := newEngine(t, map[string]string{"manifests/site.pp": "include app\nFile <<| tag == 'peer' |>>\n"})
	recording := recordingOf(edited("/etc/peer", "port 1\n", "port 2\n"))
	recording.Catalog = []byte(`{"name": "web1.test", "resources": [{"type": "File", "title": "/etc/peer", ` +
		`"parameters": {"content": "port 1\n", "tag": "peer"}}]}`)
	s, err := e.Suggest(t.Context(), saved(t, recording))
	must(t, err)
	defer s.Close()
	r := finished(t, s)
	if r.Changes[0].Label != report.Label(diffmodel.Reverted) || len(r.Candidates) != 0 || len(r.Unexplained) != 1 {
		t.Fatal(asJSON(t, r))
	}
	says(t, []string{r.Unexplained[0].Reason}, "another node exports")
}

func TestWhatOnlyPuppetDBKnowsIsNotGuessed(t *testing.T) {
	for name, c := range map[string]struct{ code, resources string }{
		"a query": {`puppetdb_query('nodes {}').each |$n| { file { "/etc/${n['certname']}": content => "port 1\n" } }`, ""},
		"a secret": {`define peer (Pattern[/^\w+$/] $token) { file { "/etc/${title}": content => "port 1\n" } } Peer <<| |>>`,
			`{"type": "Peer", "title": "db1", "kind": "defined_type", "parameters": {"token": "<redacted:1>"}},`},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEngine(t, map[string]string{"manifests/site.pp": "include app\n" + c.code + "\n"})
			recording := recordingOf(edited("/etc/db1", "port 1\n", "port 2\n"))
			recording.Catalog = []byte(`{"resources": [` + c.resources +
				`{"type": "File", "title": "/etc/db1", "file": "site.pp", "parameters": {"content": "port 1\n"}}]}`)
			// On the server, this patch would declare the file twice.
			_, patch := review(t, e, ReviewRequest{Recording: saved(t, recording)}, map[string]string{
				"manifests/more.pp": `file { '/etc/db1': ensure => file, content => "port 2\n", owner => root, group => root, mode => '0644' }`,
			})
			equal(t, "blocking", blocking(patch), "nothing_at_risk failed", "puppetdb unknown")
		})
	}
}

func TestManifestOrderAloneIsAnalysed(t *testing.T) {
	const a, b = "file { '/a': content => '' }\n", "file { '/b': content => '' }\n"
	_, c := review(t, newEngine(t, map[string]string{"manifests/site.pp": a + b}), ReviewRequest{},
		map[string]string{"manifests/site.pp": b + a})
	says(t, c.Warnings, "Only the order of resources changes on db1.test")
}

func TestALargeReviewSaysHowFarItIs(t *testing.T) {
	for done, want := range map[int]string{
		3:   "............ compared 3 of 100 nodes",
		25:  "###......... compared 25 of 100 nodes, 3 min left",
		75:  "#########... compared 75 of 100 nodes, 20 s left",
		100: "############ compared 100 of 100 nodes",
	} {
		var r report.Report
		r.Activity, r.Compared = howFar(done, 100, time.Minute)
		if got := (render.Theme{ASCII: true}).Activity(&r); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
