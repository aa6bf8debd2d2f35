package diffmodel_test

import (
	"strings"
	"testing"

	. "repair/diffmodel" //nolint:revive,staticcheck // the table reads better without the prefix
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func link(target string) *State {
	return &State{Type: Link, Owner: "root", Group: "root", Target: target}
}

func onPath(name string, before, after *State) Change {
	kind := after.Type
	if after.Absent {
		kind = before.Type
	}
	return Change{Kind: kind, Name: name, Before: before, After: after}
}

func through(links Links, c Change) Change {
	c.Aliases, c.Links = links.Backlinks().Aliases(c.Name)
	return c
}

// labelCase gives the label of its first change. With a patch, written "old|new", it also gives the verdict on that change.
type labelCase struct {
	manifest       string
	changes        []Change
	label          Label
	patch, verdict string
}

func checkLabels(t *testing.T, cases map[string]labelCase) {
	dir := puppettest.Repo(t, map[string]string{"manifests/site.pp": "", "environment.conf": "modulepath = /usr/share/puppet/modules"})
	for name, c := range cases {
		compile := func(manifest string) *catalog.Catalog {
			overlay := source.Overlay{"manifests/site.pp": []byte(manifest)}
			compiled, err := puppettest.Pool(t).Compile(t.Context(),
				puppet.Request{Code: puppet.Code{Dir: dir}, Node: puppettest.Node(), Overlay: overlay})
			if err != nil {
				t.Fatal(name, err)
			}
			return compiled
		}
		baseline := Baseline{Catalog: compile(c.manifest)}
		assessments := Compare(c.changes, baseline)
		if a := assessments[0]; a.Label != c.label || a.Change.String() != c.changes[0].String() {
			t.Errorf("%s: %s is %q, want %q: %s", name, a.Change, a.Label, c.label, a.Reason)
			continue
		}
		old, replacement, patched := strings.Cut(c.patch, "|")
		if !patched {
			continue
		}
		agreement := NewTarget(assessments, baseline).Check(compile(strings.Replace(c.manifest, old, replacement, 1)))
		got := verdict(agreement)
		if got == "exact" && agreement.Outcomes[0].Unknown.Given() {
			got = "unknown"
		}
		if got != c.verdict {
			t.Errorf("%s: the patch is %q, want %q: %+v", name, got, c.verdict, agreement)
		}
	}
}

func one(c Change) []Change { return []Change{c} }

func TestLabelsOfPathsThroughLinks(t *testing.T) {
	edit, added := edited("1", "2"), onPath("/a/f", gone, text("x"))
	inLinked, private := Links{"/etc/a": "../a"}, text("1")
	private.Mode = 0o600
	relinked := []Change{onPath("/a", directory(), link("/data")), onPath("/a/f", text("1"), gone)}
	const above = `file { '/etc/a/f': content => '1' }`
	checkLabels(t, map[string]labelCase{
		"link above":         {above, one(through(inLinked, edit)), Reverted, "'1'|'2'", "exact"},
		"managed link above": {above + `file { '/etc/a': ensure => '../a/' }`, one(edit), Reverted, "'1'|'2'", "exact"},
		"two names": {above + `file { '/a/f': content => '1' }`, one(through(inLinked, edit)), Reverted,
			"'/a/f': content => '1'|'/a/f': content => '2'", "unknown"},
		"purge stops at a link": {`file { '/etc': recurse => true, purge => true }`, one(through(inLinked, added)), Unmanaged, "", ""},
		"purge follows a link": {`file { '/etc': recurse => true, purge => true, links => follow }`, one(through(inLinked, added)), Reverted,
			"", ""},
		"link is not its target": {`file { '/l': target => '/a/f' }`, one(edit), Unmanaged, "", ""},
		"mode through a link": {
			`file { '/l': mode => '0644', links => follow }`, one(through(Links{"/l": "/a/f"}, onPath("/a/f", text("1"), private))),
			Reverted, "644|600", "exact",
		},
		"content through a link": {
			`file { '/l': content => '1', links => follow }`, one(through(Links{"/l": "/a/f"}, edit)), Reverted, "'1'|'2'", "unknown",
		},
		"line through a managed link": {
			`file { '/l': target => '/a/f' } file_line { 'n': path => '/l', line => 'n 1', match => '^n' }`, one(edited("n 1\n", "n 2\n")),
			Reverted, "n 1|n 2", "exact",
		},
		"directory became a link": {`file { '/a': ensure => directory }`, relinked, Reverted, "directory|'/data', force => true", "exact"},
		"file below the new link": {``, []Change{relinked[1], relinked[0]}, Noise, "", ""},
		"absent below the new link": {
			``, relinked, Unmanaged, "|file { '/a': ensure => '/data', force => true } file { '/a/f': ensure => absent }", "does not reach",
		},
		"directory moved behind a relative link": {
			``, []Change{onPath("/a", directory(), link("data/")), onPath("/data", gone, directory())},
			Unmanaged, "|file { '/a': ensure => 'data/', force => true }", "does not reach",
		},
		"target respelled": {`file { '/l': ensure => 'v1' }`, one(onPath("/l", link("v1"), link("/v1"))), Reverted, "v1|/v1", "exact"},
		"link that is not replaced": {
			`file { '/l': target => '/v1', replace => false }`, one(onPath("/l", link("/v1"), link("/v2"))), Unmanaged, "v1|v2", "does not reach",
		},
		"file that is not removed": {
			`file { '/a/f': ensure => file, replace => false }`, one(onPath("/a/f", text("1"), gone)), Reverted, "=> file|=> absent",
			"does not reach",
		},
	})
}

func TestLabelsOfPathsByParameter(t *testing.T) {
	edit, added := edited("1", "2"), onPath("/a/f", gone, text("x"))
	owned := text("1")
	owned.Owner = "www"
	owned.OwnerID = "33"
	const copying, purging = `file { '/b': source => '/a/f' }`, `file { '/a': recurse => true, purge => true }`
	checkLabels(t, map[string]labelCase{
		"source alone changed":   {copying, one(edit), Unmanaged, "", ""},
		"copy changed alike":     {copying, []Change{onPath("/b", text("1"), text("2")), edit}, Noise, "", ""},
		"copy alone changed":     {copying, one(onPath("/b", text("1"), text("2"))), Unknown, "", ""},
		"copy of a managed file": {copying + `file { '/a/f': content => '1' }`, one(onPath("/b", text("1"), text("2"))), Reverted, "", ""},
		"tree that is not known": {`file { '/a': source => 'puppet:///other/a', recurse => remote }`, one(added), Unknown, "", ""},
		"checksum by time":       {`file { '/a/f': source => '/b', checksum => mtime }`, one(edit), Unknown, "", ""},
		"schedule":               {`file { '/a/f': content => '2', schedule => 'never' }`, one(edit), Unknown, "", ""},
		"owner by number":        {`file { '/a/f': owner => 33 }`, one(onPath("/a/f", text("1"), owned)), Agreed, "", ""},
		"noop shields":           {purging + `file { '/a/f': noop => true }`, one(added), Unmanaged, "", ""},
		"purge that keeps":       {`File { replace => false }` + purging, one(added), Unmanaged, "", ""},
		"tidy": {`tidy { '/a': recurse => 1, matches => 'f*' }`, one(added), Reverted, "}|} file { '/a/f': content => 'x' }",
			"exact"},
		"tidy by age":          {`tidy { '/a': recurse => true, age => '1w' }`, one(added), Unknown, "", ""},
		"tidy of other files":  {`tidy { '/a': recurse => true, matches => '*.log' }`, one(added), Unmanaged, "", ""},
		"host in another file": {`host { 'db': ip => '192.0.2.1', target => '/a/f' }`, one(edited("192.0.2.1 db\n", "")), Unknown, "", ""},
	})
}

func TestLabelsOfEntries(t *testing.T) {
	type attrs = map[string]string
	version := func(before, after string) []Change {
		return one(fields(Package, "p", attrs{"version": before}, attrs{"version": after}))
	}
	rpm := func(before, after string) []Change {
		return one(fields(Package, "p", attrs{"version": before, "manager": "rpm"}, attrs{"version": after}))
	}
	enabled := func(before, after string) Change {
		return fields(Service, "s", attrs{"enabled": before}, attrs{"enabled": after})
	}
	aliased := enabled("true", "false")
	aliased.Aliases = []string{"other"}
	user := func(changed attrs) []Change {
		return one(fields(User, "ana", attrs{"gid": "ana", "groups": "", "no_password": "!", "password_max_age": "99999"}, changed))
	}
	newUser := func(uid string) []Change {
		return one(Change{Kind: User, Name: "ana", Before: gone, After: &State{Attrs: attrs{"uid": uid}}})
	}
	job := fields(Cron, "j", attrs{"named": "true", "user": "root", "command": "c", "weekday": "1"}, attrs{"weekday": "mon-fri"})
	const latest, installed = `package { 'p': ensure => latest }`, `package { 'p': ensure => installed }`
	checkLabels(t, map[string]labelCase{
		"older by a letter":   {latest, version("1.1.1w-0+u1", "1.1.1n-0+u5"), Reverted, "", ""},
		"newer by a tilde":    {latest, version("2.0~rc1", "2.0"), Agreed, "", ""},
		"newer by rpm":        {latest, rpm("1.a-1", "1.1-1"), Agreed, "", ""},
		"within a range":      {`package { 'p': ensure => '>=1.0 <2.0' }`, version("1.1", "1.2"), Unmanaged, "", ""},
		"second kernel":       {installed, rpm("5.9-1", "5.10-1 5.9-1"), Unmanaged, "installed|'5.10-1'", "exact"},
		"one kernel removed":  {installed, rpm("5.10-1 5.9-1", "5.9-1"), Unmanaged, "installed|'5.9-1'", "does not reach"},
		"name besides title":  {`package { 'web': name => 'p', ensure => '1' }`, version("1", "2"), Reverted, "'1'|'2'", "exact"},
		"gem of that name":    {`package { 'p': ensure => '1', provider => gem }`, version("1", "2"), Unmanaged, "", ""},
		"other provider":      {`service { 's': enable => false, provider => runit }`, one(enabled("true", "false")), Unknown, "", ""},
		"alias of a unit":     {`service { 'other': enable => true }`, one(aliased), Reverted, "true|false", "unknown"},
		"unmasked":            {`service { 's': enable => mask }`, one(enabled("mask", "false")), Reverted, "mask|false", "does not reach"},
		"masked":              {`service { 's': enable => false }`, one(enabled("false", "mask")), Unmanaged, "false|mask", "exact"},
		"keys allowed":        {`user { 'ana': password => '!' }`, user(attrs{"no_password": "*"}), Reverted, "!|*", "exact"},
		"password not asked":  {`user { 'ana': }`, user(attrs{"shell": "/x"}), Unmanaged, "}|shell => '/x', password => '*' }", "reverts"},
		"ageing":              {`user { 'ana': }`, user(attrs{"password_max_age": "30"}), Unmanaged, "}|password_max_age => 30 }", "exact"},
		"members of a group":  {`group { 'ops': members => ['ana'] }`, user(attrs{"groups": "ops"}), Unknown, "", ""},
		"purged user":         {`resources { 'user': purge => true }`, newUser("2001"), Reverted, "", ""},
		"spared system user":  {`resources { 'user': purge => true }`, newUser("120"), Unmanaged, "", ""},
		"range of weekdays":   {`cron { 'j': command => 'c', weekday => 1 }`, one(job), Reverted, "1|'1-5'", "exact"},
		"job with own target": {`cron { 'j': command => 'c', user => 'root', target => 'ana' }`, one(job), Unknown, "", ""},
	})
}

func TestAChangedSecretInAFileThatPuppetEdits(t *testing.T) {
	changed := onPath("/a/f", text("port=1\npassword=<redacted:1>\n"), text("port=1\npassword=<redacted:2>\n"))
	withheld := onPath("/a/f", text("port=1\n"), &State{Type: File, Mode: 0o644, Owner: "root", Group: "root", Withheld: "a key"})
	const port = `file_line { p: path => '/a/f', line => 'port=1', match => '^port' }`
	checkLabels(t, map[string]labelCase{
		"its own line": {
			manifest: `file_line { p: path => '/a/f', line => 'password=old', match => '^password' }`, changes: one(changed), label: Unknown,
		},
		"another line":     {manifest: port, changes: one(changed), label: Unmanaged},
		"no text recorded": {manifest: port, changes: one(withheld), label: Unknown},
	})
}
