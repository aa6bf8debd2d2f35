package diffmodel_test

import (
	"testing"

	. "repair/diffmodel" //nolint:revive,staticcheck // the table reads better without the prefix
	"repair/internal/catalog"
	"repair/internal/reason"
)

func TestWhatAPatchPutsAtRisk(t *testing.T) {
	compile := compiler(t)
	tree := func(attributes string) string {
		return `file { '/a': ensure => directory, recurse => true, ` + attributes + ` }`
	}
	chmod := func(command string) Change {
		return Change{Kind: Directory, Name: "/a", Before: directory(), After: directory(), Command: command}
	}
	const whole, absent = `file { '/a/f': content => 'y' }`, `file { '/a/f': ensure => absent }`
	removed := Change{Kind: File, Name: "/a/f", Before: text("x"), After: gone}
	for name, c := range map[string]struct {
		old, patched string
		change       Change
		want         reason.Code
		seenHere     bool
	}{
		"a managed file":         {`file { '/a/f': content => 'x' }`, whole, edited("x", "y"), "", false},
		"a new file":             {``, whole, Change{Kind: File, Name: "/a/f", Before: gone, After: text("y")}, "", false},
		"an unmanaged file":      {``, whole, edited("x", "y"), reason.ReplacesOwnCopy, true},
		"a seeded file":          {`file { '/a/f': content => 'x', replace => false }`, whole, edited("x", "y"), reason.ReplacesOwnCopy, true},
		"one line":               {``, `file_line { 'l': path => '/a/f', line => 'y' }`, edited("x", "y"), "", false},
		"a managed file removed": {whole, absent, removed, "", false},
		"another file removed":   {``, absent, removed, reason.DeletesOwnCopy, true},
		"a wider mode":           {tree(`mode => '0600'`), tree(`mode => '0644'`), chmod("chmod 755 /a"), reason.OpensFilesBelow, false},
		"chmod -R":               {tree(`mode => '0600'`), tree(`mode => '0644'`), chmod("sudo chmod -R a+rX /a"), reason.OpensFilesBelow, true},
		"a narrower mode":        {tree(`mode => '0644'`), tree(`mode => '0640'`), chmod("chmod 750 /a"), "", false},
		"another owner":          {tree(`owner => 'a'`), tree(`owner => 'b'`), chmod("chown b /a"), reason.OpensFilesBelow, false},
		"a purge":                {tree(``), tree(`purge => true`), removed, reason.PurgesDirectory, false},
		"a home":                 {`user { 'a': }`, `user { 'a': ensure => absent, managehome => true }`, removed, reason.DeletesDirectory, true},
	} {
		baseline := compile(c.old)
		risks := Risks([]Assessment{{Change: c.change}}, baseline, catalog.Diff(baseline, compile(c.patched)))
		if got := append(risks, Risk{})[0]; len(risks) > 1 || got.What.Code != c.want || got.SeenHere != c.seenHere {
			t.Errorf("%s: %+v", name, risks)
		}
	}
}
