package engine

import (
	"errors"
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
