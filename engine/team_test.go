package engine

import (
	"testing"
	"time"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/config"
	"repair/trace"
)

// recordedOn saves a recording that ended at some hour of one night.
func recordedOn(t *testing.T, host string, hour int, changes ...diffmodel.Change) string {
	r := recordingOf(changes...)
	r.Host = host
	r.Node.Certname = host + ".test"
	r.Started = time.Date(2026, 3, 14, hour, 0, 0, 0, time.UTC)
	r.Ended = r.Started.Add(time.Minute)
	r.Incident = trace.Incident{Operator: "ana", Ticket: "INC-7"}
	return saved(t, r)
}

func workersOn(host, before, after string) diffmodel.Change {
	head := "name " + host + ".test\nworkers "
	return edited("/etc/app.conf", head+before+"\n", head+after+"\n")
}

func bestFor(t *testing.T, e *Engine, paths ...string) (*report.Report, *report.Candidate) {
	t.Helper()
	s, err := e.Suggest(t.Context(), paths...)
	must(t, err)
	t.Cleanup(s.Close)
	r := finished(t, s)
	if len(r.Candidates) == 0 || len(r.Unexplained) > 0 {
		t.Fatal(asJSON(t, r))
	}
	best := &r.Ranked()[0]
	equal(t, "blocking", blocking(best))
	return r, best
}

func TestTheLaterRecordingOfANodeWins(t *testing.T) {
	early := recordedOn(t, "web1", 1, workersOn("web1", "4", "8"), newMotd)
	late := recordedOn(t, "web1", 2, workersOn("web1", "8", "16"))
	r, c := bestFor(t, newEngine(t, nil), late, early)
	says(t, []string{c.Patch}, "+app::workers: 16", "+Down for repair")
	says(t, r.Warnings, "workers 8")
}

func TestOneFixOnEachNodeOfARoleIsOneEdit(t *testing.T) {
	var paths []string
	for _, host := range []string{"web1", "web2", "web3"} {
		paths = append(paths, recordedOn(t, host, 1, workersOn(host, "4", "16")))
	}
	_, c := bestFor(t, newEngine(t, nil), paths...)
	equal(t, "files", c.Files.Paths(), "data/roles/web.yaml")
	equal(t, "affected", c.AffectedNodes)
}

func TestNodesThatDisagreeEachGetTheirOwnValue(t *testing.T) {
	r, c := bestFor(t, newEngine(t, nil),
		recordedOn(t, "web1", 1, workersOn("web1", "4", "16")), recordedOn(t, "web2", 1, workersOn("web2", "4", "32")))
	equal(t, "files", c.Files.Paths(), "data/nodes/web1.yaml", "data/nodes/web2.yaml")
	says(t, r.Warnings, "web2.test")
}

func TestAnExportedLineIsPatchedAtTheExporter(t *testing.T) {
	e := newEngine(t, map[string]string{"manifests/site.pp": `include app
class peer (Integer $port = 1) { @@file { '/etc/peer': content => "port ${port}\n", tag => peer } }
if $facts['role'] == 'db' { include peer } else { File <<| tag == 'peer' |>> }
`})
	recording := recordingOf(edited("/etc/peer", "port 1\n", "port 2\n"))
	recording.Catalog = []byte(`{"name": "web1.test", "resources": [{"type": "File", "title": "/etc/peer", ` +
		`"parameters": {"content": "port 1\n", "tag": "peer"}}]}`)
	_, c := bestFor(t, e, saved(t, recording))
	says(t, []string{c.Patch}, "+peer::port: 2")
	says(t, []string{c.Why}, "db1.test exports")
}

func TestEachChangeCanHaveItsOwnScope(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp": "include app\nfile { '/etc/limit': content => \"${lookup('limit')}\\n\" }\n",
		"data/common.yaml":  "app::workers: 1\nlimit: 100\n",
	})
	e.options.Scopes = map[string]string{"/etc/app.conf": "Role", "/etc/limit": "node"}
	_, c := bestFor(t, e, recordedOn(t, "web1", 1, moreWorkers, edited("/etc/limit", "100\n", "500\n")))
	equal(t, "files", c.Files.Paths(), "data/nodes/web1.yaml", "data/roles/web.yaml")
}

func TestNoPatchTouchesWhatIsProtected(t *testing.T) {
	e := newEngine(t, nil)
	e.rules = config.Rules{Prefer: "Role", Files: config.Patterns{"/data/roles"}}
	_, c := bestFor(t, e, recordedOn(t, "web1", 1, moreWorkers))
	equal(t, "files", c.Files.Paths(), "data/nodes/web1.yaml")
	for name, rules := range map[string]config.Rules{
		"data/roles/web.yaml": e.rules, "/etc/app.conf": {Paths: config.Patterns{"/etc/app.conf"}}, "app": {Classes: []string{"app"}},
	} {
		e.rules = rules
		_, c := review(t, e, ReviewRequest{}, map[string]string{"data/roles/web.yaml": "app::workers: 5\n"})
		equal(t, "blocking", blocking(c), "house_rules failed")
		says(t, summaries(c), name)
	}
}

func TestAnOverrideOfAWholeListSaysSo(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp": "file { '/etc/peers': content => lookup('peers').map |$p| { \"${p}\\n\" }.join }\n",
		"data/common.yaml":  "peers: [alpha, beta]\n",
	})
	e.options.Scope = "node"
	_, c := bestFor(t, e, recordedOn(t, "web1", 1, edited("/etc/peers", "alpha\nbeta\n", "alpha\nbeta\ngamma\n")))
	says(t, c.Warnings, "later changes", "data/common.yaml")
}

func TestStatusCountsAFixHoweverItWasWritten(t *testing.T) {
	e := newEngine(t, nil)
	early := recordedOn(t, "web1", 1, workersOn("web1", "4", "8"), newMotd)
	late := recordedOn(t, "web1", 2, workersOn("web1", "8", "16"))
	lacks := func(want ...string) {
		t.Helper()
		status, err := e.Status(t.Context(), early, late)
		must(t, err)
		var got []string
		for _, fix := range status.Fixes {
			for _, lack := range fix.Changes {
				got = append(got, fix.Recorded.Format("15h ")+lack.Change)
			}
		}
		equal(t, "lacking", got, want...)
		if status.HasOpenFix() != (want != nil) {
			t.Errorf("got %+v", status)
		}
	}
	lacks("01h file /etc/app.conf", "01h file /etc/motd", "02h file /etc/app.conf")
	e.put(t, "site/app/templates/app.conf.erb", "name <%= @trusted['certname'] %>\nworkers <%= @workers * @workers %>\n")
	lacks("01h file /etc/motd")
	e.put(t, "site/app/files/motd", "Down for repair\n")
	lacks()
}

func TestReviewNotesWhatWasProbablyNotMeant(t *testing.T) {
	e := newEngine(t, map[string]string{"manifests/site.pp": "include app\nuser { 'ben': ensure => present }\n"})
	_, c := review(t, e, ReviewRequest{}, map[string]string{
		"manifests/site.pp": "include app\n", "data/roles/web.yaml": "app::workers: 4\napp::wokers: 8\n",
	})
	var notes []string
	for _, note := range c.Notes {
		notes = append(notes, note.Kind+" at "+note.Location.String()+": "+note.Summary)
	}
	says(t, notes, "unread_key at data/roles/web.yaml:2", "app::workers", "left_unmanaged at manifests/site.pp:2", "User[ben]")
}

func TestATypeErrorPointsAtTheData(t *testing.T) {
	_, c := review(t, newEngine(t, nil), ReviewRequest{}, map[string]string{"data/roles/web.yaml": "# Busy\napp::workers: many\n"})
	says(t, summaries(c), "data/roles/web.yaml:2")
}

func TestNamesFollowTheHouseRules(t *testing.T) {
	e := newEngine(t, nil)
	e.rules = config.Rules{Branch: "fix/{ticket}-{node}", Subject: "[{ticket}] {title}"}
	e.options.Incident.Ticket = "https://tickets.example/$(x)/OPS-1"
	s, r := suggest(t, e, moreWorkers)
	c := &r.Ranked()[0]
	equal(t, "branch", []string{s.Branch(c.ID)}, "fix/OPS-1-web1")
	equal(t, "subject", []string{s.subject(r, c)}, "[https://tickets.example/$(x)/OPS-1] "+c.Title)
}
