package verify_test

import (
	"fmt"
	"slices"
	"testing"

	"repair/internal/testutil/puppettest"
	"repair/verify"
)

func TestAnUnknownLeavesOpenOnlyWhatItCanTouch(t *testing.T) {
	const others = "file { ['/srv/a', '/srv/b']: content => 'x' }\n"
	for manifest, want := range map[string][]string{
		"":                               nil,
		"exec { '/bin/frob': }":          {"Exec[/bin/frob] unknown no"},
		"exec { '/bin/frob /srv/a': }":   {"Exec[/bin/frob /srv/a] unknown no", "File[/srv/a] unknown unknown"},
		"package { 'vendor-x': }":        {"Package[vendor-x] unknown yes"},
		"package { 'perhaps-virtual': }": {"Package[perhaps-virtual] unknown unknown"},
		"package { 'vendor-x': } file { '/etc/vendor-x.conf': content => 'x' }": {
			"File[/etc/vendor-x.conf] unknown unknown", "Package[vendor-x] unknown yes",
		},
		"File['/srv/a'] ~> exec { '/bin/frob /srv/a': refreshonly => true }": {"Exec[/bin/frob /srv/a] unknown yes", "File[/srv/a] yes unknown"},
		"exec { '/bin/rm -f /srv/a': onlyif => '/bin/test -e /srv/a' }":      {"Exec[/bin/rm -f /srv/a] no yes", "File[/srv/a] no no"},
		"package { 'webd': } -> exec { '/bin/frob /etc/webd': refreshonly => true, subscribe => File['/srv/a'] }": {
			"Exec[/bin/frob /etc/webd] unknown yes",
		},
		"File['/srv/a'] ~> exec { '/srv/a --now': refreshonly => true }":                   {"Exec[/srv/a --now] unknown yes"},
		"File['/srv/a'] ~> exec { '/usr/sbin/update-locale LANG=C': refreshonly => true }": nil,
		"file { '/etc/default/locale': content => 'x' } ~> exec { '/usr/sbin/update-locale LANG=C': refreshonly => true }": {
			"Exec[/usr/sbin/update-locale LANG=C] unknown yes", "File[/etc/default/locale] yes unknown",
		},
		"exec { '/bin/false': } -> File['/srv/b']":           {"Exec[/bin/false] yes no", "File[/srv/b] unknown unknown"},
		"File['/srv/a'] -> File['/srv/b'] -> File['/srv/a']": {"File[/srv/a] unknown unknown", "File[/srv/b] unknown unknown"},
	} {
		dir := puppettest.Repo(t, map[string]string{"site.pp": others + manifest})
		report, err := verify.New(verify.Options{Solver: solver(t), Packages: distribution()}).Analyze(t.Context(), compile(t, dir, "site.pp"))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, u := range report.Unproved {
			got = append(got, fmt.Sprint(u.Resource, " ", u.Deterministic, " ", u.Idempotent))
			if u.Reason == "" || u.Remedy == "" {
				t.Errorf("%s: %s lacks a reason or a remedy", manifest, u.Resource)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s\ngot  %q\nwant %q", manifest, got, want)
		}
	}
}
