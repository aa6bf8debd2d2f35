package engine

import (
	"slices"
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
)

// vendored prints a file from a module that no patch may edit, with a parameter for one of its lines.
var vendored = map[string]string{
	"Puppetfile":                        "mod 'cache'\n",
	"manifests/site.pp":                 "include cache\n",
	"modules/cache/manifests/init.pp":   "class cache ($size = 64) { file { '/etc/cache.conf': content => epp('cache/cache.epp') } }\n",
	"modules/cache/templates/cache.epp": "size <%= $cache::size %>\ndir /var/cache\npolicy lru\n",
	"data/nodes/web1.yaml":              "app::workers: 2\n",
}

const cacheBefore = "size 64\ndir /var/cache\npolicy lru\n"

func labelOfChange(r *report.Report, id string) report.Label {
	if i := slices.IndexFunc(r.Changes, func(c report.Change) bool { return c.ID == id }); i >= 0 {
		return r.Changes[i].Label
	}
	return ""
}

func TestAHardLineDoesNotCostTheEasyOnes(t *testing.T) {
	e := newEngine(t, vendored)
	s, r := suggest(t, e, edited("/etc/cache.conf", cacheBefore, "size 256\ndir /var/cache\npolicy random\n"))
	partial := r.Ranked()[0]
	if !strings.Contains(partial.Patch, "+cache::size: 256") || partial.Verified || r.SettledBy(&partial) {
		t.Fatalf("want the size in a patch that is not verified:\n%s", asJSON(t, r))
	}
	if obstacle := partial.Obstacle(); obstacle.Name != report.Agrees || !strings.Contains(obstacle.Summary, "/etc/cache.conf:3") {
		t.Errorf("the patch does not say what Puppet will undo: %+v", obstacle)
	}
	if left := r.Uncaptured("file /etc/cache.conf"); left == nil || !strings.Contains(left.Remedy, "--leave-out /etc/cache.conf:3") {
		t.Errorf("the flag to go on is not named: %+v", left)
	}

	s.LeaveLinesOut(map[string]bool{r.Changes[0].Lines[1].ID: true})
	r = finished(t, s)
	if best := r.Ranked()[0]; !r.SettledBy(&best) || labelOfChange(r, "lines /etc/cache.conf:3") != report.LeftOut {
		t.Errorf("want a verified patch, and the line listed as left out:\n%s", asJSON(t, r))
	}

	s.Toggle("lines /etc/cache.conf:3")
	if r = finished(t, s); r.Ranked()[0].Verified {
		t.Error("the line is still left out")
	}
}

func TestLinesThatDidNotChangeCannotBeLeftOut(t *testing.T) {
	e := newEngine(t, vendored)
	e.options.LeaveOut = []string{"/etc/cache.conf:2"}
	s, err := e.Suggest(t.Context(), saved(t, recordingOf(edited("/etc/cache.conf", cacheBefore, "size 9\ndir /var/cache\npolicy lru\n"))))
	must(t, err)
	defer s.Close()
	_, err = s.Wait()
	refused(t, err, "/etc/cache.conf:2", "did not change")
}

func TestADaemonsOwnLinesAreLeftOutAloud(t *testing.T) {
	e := newEngine(t, vendored)
	change := edited("/etc/cache.conf", cacheBefore, "size 256\ndir \"/var/cache\"\npolicy lru\nthreads 4\n")
	change.DaemonsLines = []int{2, 4}
	_, r := suggest(t, e, change)
	best := r.Ranked()[0]
	if !r.SettledBy(&best) || !strings.Contains(strings.Join(best.Warnings, "\n"), "--take-in /etc/cache.conf:2,4") {
		t.Errorf("want a verified patch that warns of the lines:\n%s", asJSON(t, r))
	}
	e.options.TakeIn = []string{"/etc/cache.conf:4"}
	if _, r = suggest(t, e, change); r.Ranked()[0].Verified {
		t.Error("a line that was taken in, and that no patch prints, does not count")
	}
}

func TestAFieldThatCannotBeKnownIsAskedFor(t *testing.T) {
	e := newEngine(t, map[string]string{
		"Puppetfile":        "mod 'gate'\n",
		"manifests/site.pp": "include gate\n",
		"data/common.yaml":  "gate::allowed:\n  - net: 192.0.2.0/24\n    why: Office\n",
		"modules/gate/manifests/init.pp": `class gate (Array[Struct[{net => String, why => String}]] $allowed) {
  file { '/etc/gate.conf': content => $allowed.map |$one| { "allow ${one['net']}\n" }.join }
}
`,
	})
	s, r := suggest(t, e, edited("/etc/gate.conf", "allow 192.0.2.0/24\n", "allow 192.0.2.0/24\nallow 198.51.100.9/32\n"))
	if len(r.Questions) != 1 || r.Questions[0].Field != "why" || !strings.Contains(asJSON(t, r), "--field why=VALUE") {
		t.Fatalf("want a question for why:\n%s", asJSON(t, r))
	}
	if slices.ContainsFunc(r.Candidates, func(c report.Candidate) bool { return strings.Contains(c.Patch, "+    why") }) {
		t.Errorf("a reason was invented:\n%s", asJSON(t, r))
	}
	s.Answer("why", "Auditor")
	r = finished(t, s)
	if best := touching(t, r, "data/common.yaml"); !best.Verified || !strings.Contains(best.Patch, "+    why: Auditor") {
		t.Errorf("the answer is not in a verified patch:\n%s", asJSON(t, r))
	}
}

func TestAPatchBringsTheEdgeThatItNeeds(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp": "include app\n",
		"site/app/manifests/init.pp": `class app (Integer $workers, $marker = '/tmp/ready') {
  exec { 'make the spool': command => '/bin/mkdir /srv/spool', creates => '/srv/spool' }
  file { $marker: content => "yes\n" }
}
`,
	})
	moved := edited("/srv/spool/ready", "yes\n", "yes\n")
	moved.Before = &diffmodel.State{Absent: true}
	_, r := suggest(t, e, moved)
	if best := r.Ranked()[0]; !best.Verified || !strings.Contains(best.Patch, "Exec['make the spool']") {
		t.Errorf("want a verified patch that waits for the directory:\n%s", asJSON(t, r))
	}
}

func TestARenamedResourcesOldFaultIsNotNew(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp": "include app\n",
		"site/app/manifests/init.pp": `class app (Integer $workers) {
  exec { 'make the spool': command => '/bin/mkdir /srv/spool', creates => '/srv/spool' }
  file { "/srv/spool/pool-${workers}": content => "yes\n" }
}
`,
	})
	_, c := review(t, e, ReviewRequest{}, map[string]string{"data/roles/web.yaml": "app::workers: 5\n"})
	equal(t, "introduced", kinds(c.Findings.Introduced))
	equal(t, "fixed", kinds(c.Findings.Fixed))
	if !slices.Contains(kinds(c.Findings.Existing), "order") {
		t.Errorf("the fault is not listed: %+v", c.Findings)
	}
}

func TestAFirstFileForTheNodeYieldsToAnEditThatChangesNoOtherNode(t *testing.T) {
	alone := map[string]string{"site/app/manifests/init.pp": `class app (Integer $workers) {
  if $trusted['certname'] == 'web1.test' { file { '/etc/app.conf': content => template('app/app.conf.erb') } }
}
`}
	for place, changed := range map[string]map[string]string{"data/roles/web.yaml": alone, "data/nodes/web1.yaml": nil} {
		_, r := suggest(t, newEngine(t, changed), moreWorkers)
		equal(t, "the first patch's files", r.Ranked()[0].Files.Paths(), place)
	}
}
