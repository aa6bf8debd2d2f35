package engine

import (
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
)

func TestAScratchRunFindsTheLinkThatARemovalLeavesDangling(t *testing.T) {
	e := engineWith(t, `file { '/srv/proxy': ensure => directory, recurse => true, links => follow }
file { '/srv/proxy/current': ensure => '/srv/share/a.conf' }`)
	removed := edited("/srv/share/a.conf", "a\n", "")
	removed.After = &diffmodel.State{Absent: true}
	_, r := suggest(t, e, removed)
	if change := r.Changes[0]; change.Label != report.Reverted || !strings.Contains(change.Reason, "next run fails") {
		t.Errorf("%s, since %s", change.Label, change.Reason)
	}
	says(t, summaries(&r.Candidates[0]), "the patched run fails")
}

func TestAScratchRunFindsTheCopyThatAPatchChangesToo(t *testing.T) {
	const manifest = "file { '/etc/a': content => \"1\\n\" }\nfile { '/etc/b': source => '/etc/a', require => File['/etc/a'] }\n"
	original, copied := edited("/etc/a", "1\n", "2\n"), edited("/etc/b", "1\n", "2\n")
	_, r := suggest(t, engineWith(t, manifest), original)
	equal(t, "the original alone", blocking(&r.Candidates[0]), "no_side_effects failed")
	says(t, summaries(&r.Candidates[0]), "also changes /etc/b")
	_, r = suggest(t, engineWith(t, manifest), original, copied)
	equal(t, "both", blocking(&r.Candidates[0]))
}

func TestWithoutASandboxOnlyPlainChangesAreVerified(t *testing.T) {
	e := engineWith(t, "file { '/etc/a': content => \"1\\n\" }\nfile { '/srv/current': ensure => '/srv/v1' }\n")
	link := func(target string) *diffmodel.State {
		return &diffmodel.State{Type: diffmodel.Link, Owner: "root", Group: "root", Target: target}
	}
	relinked := diffmodel.Change{Kind: diffmodel.Link, Name: "/srv/current", Before: link("/srv/v1"), After: link("/srv/v2")}
	s, r := suggest(t, e, relinked)
	equal(t, "with a sandbox", blocking(&r.Candidates[0]))
	asker, err := s.round.site.askerFor(t.Context(), s.round.site.recorded)
	must(t, err)
	asker.Close()
	relinked.After = link("/srv/v3")
	_, r = suggest(t, e, relinked)
	equal(t, "a new target", blocking(&r.Candidates[0]), "agrees unknown")
	_, r = suggest(t, e, edited("/etc/a", "1\n", "2\n"))
	equal(t, "an edit", blocking(&r.Candidates[0]))
}
