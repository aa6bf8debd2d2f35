package engine

import (
	"errors"
	"strings"
	"testing"

	"repair/diffmodel"
)

func TestARemovedDirectoryIsAtRiskWhereverThePatchReaches(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp": "if $facts['role'] == 'web' {\n  file { '/srv/uploads':\n    ensure => directory,\n  }\n}\n",
	})
	e.options.Limit = 1
	removed := diffmodel.Change{
		Kind: diffmodel.Directory, Name: "/srv/uploads", After: &diffmodel.State{Absent: true},
		Before: &diffmodel.State{Type: diffmodel.Directory, Mode: 0o755, Owner: "root", Group: "root"},
	}
	s, r := suggest(t, e, removed)
	best := &r.Candidates[0]
	equal(t, "with a fleet", blocking(best), "nothing_at_risk failed")
	equal(t, "the risk", best.Risks()[:1], "on web2.test, web3.test, it deletes /srv/uploads with all that it holds")
	if err := s.Apply(best.ID, false); !errors.Is(err, errUnverified) || r.SettledBy(best) {
		t.Errorf("applying without an override: %v", err)
	}
	e.options.Fleet = ""
	_, r = suggest(t, e, removed)
	equal(t, "without a fleet", blocking(&r.Candidates[0]), "nothing_at_risk unknown")
}

func TestThePatchForThisNodeAloneComesBeforeTheOneThatRisksOthers(t *testing.T) {
	e := newEngine(t, map[string]string{
		"manifests/site.pp":              "include app\nif $facts['role'] == 'web' {\n  include uploads\n}\n",
		"site/uploads/manifests/init.pp": "class uploads {\n  file { '/srv/uploads':\n    ensure => directory,\n  }\n}\n",
	})
	_, r := suggest(t, e, diffmodel.Change{
		Kind: diffmodel.Directory, Name: "/srv/uploads", After: &diffmodel.State{Absent: true},
		Before: &diffmodel.State{Type: diffmodel.Directory, Mode: 0o755, Owner: "root", Group: "root"},
	})
	ranked := r.Ranked()
	if len(ranked) < 2 || !ranked[0].Verified || !strings.Contains(ranked[0].Patch, "data/nodes/web1.yaml") {
		t.Fatalf("want a verified patch to this node's data first, got %d: %q", len(ranked), summaries(&ranked[len(ranked)-1]))
	}
	equal(t, "the wider patch", blocking(&ranked[1]), "nothing_at_risk failed")
}
