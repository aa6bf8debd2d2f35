package verify_test

import (
	"context"
	"slices"
	"testing"

	"repair/internal/testutil/generate"

	"pgregory.net/rapid"

	"repair/internal/smt"
	"repair/internal/testutil/puppettest"
	"repair/verify"
)

// overdue is a solver whose every query runs out of time.
type overdue struct{}

func (overdue) Check(context.Context, smt.Query) (smt.Result, error) {
	return smt.Result{Status: smt.Unknown, Reason: "Z3 found no answer in 1s"}, nil
}

func TestATimeoutIsNoProof(t *testing.T) {
	manifest := "package { 'editor': } file { '/usr/share/editor': ensure => directory, mode => '0700' }"
	cat := compile(t, puppettest.Repo(t, map[string]string{"site.pp": manifest}), "site.pp")
	report, err := verify.New(verify.Options{Solver: overdue{}, Packages: distribution()}).Analyze(t.Context(), cat)
	if err != nil || report.Deterministic != verify.Unknown || report.Idempotent != verify.Unknown || len(report.Findings) > 0 ||
		report.Unknowns[0].Kind != verify.Undecided {
		t.Errorf("got %v, %v", outline(report), err)
	}
}

func TestLatentFaultsAreToldFromLiveOnes(t *testing.T) {
	const install, configure = "package { 'webd': }\n", "file { '/etc/webd/conf.d/a': content => 'x' }\n"
	dir := puppettest.Repo(t, map[string]string{"latent.pp": install + configure, "live.pp": configure + install})
	verifier := verify.New(verify.Options{Solver: solver(t), Packages: distribution()})
	for manifest, latent := range map[string]bool{"latent.pp": true, "live.pp": false} {
		report, err := verifier.Analyze(t.Context(), compile(t, dir, manifest))
		if err != nil || len(report.Findings) != 1 {
			t.Fatal(report, err)
		}
		if f := report.Findings[0]; f.Latent != latent || (f.Witness.Runs[0].Failed == "") != latent || !f.Witness.New {
			t.Errorf("%s: %+v with %+v", manifest, f, f.Witness)
		}
	}
}

func TestConditionsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([]verify.Condition{
			{Kind: "path", Test: "exists"}, {Kind: "path", Test: "directory"}, {Kind: "path", Test: "link"},
			{Kind: "path", Test: "mode", Value: "0750"},
			{Kind: "path", Test: "owner", Value: "www-data"}, {Kind: "package", Test: "installed"}, {Kind: "user", Test: "exists"},
			{Kind: "service", Test: "running"},
		}).Draw(t, "form")
		c.Name = "/" + rapid.StringMatching(`[a-zé $'"\\*#;~{}(),.-]{0,8}`).Draw(t, "name")
		c.Not = rapid.Bool().Draw(t, "not")
		if read, err := verify.ParseCondition(c.String()); err != nil || read != c {
			t.Fatalf("%s reads as %+v, %v", c, read, err)
		}
	})
}

// A rehearsal builds its starting state from these fields.
func TestFactsCarryWhatTheirPhrasesSay(t *testing.T) {
	manifest := `
		exec { '/bin/ln -sfn /srv/one /srv/link': refreshonly => true, subscribe => File['/srv/trigger'] }
		exec { '/bin/ln -sfn /srv/two /srv/link': refreshonly => true, subscribe => File['/srv/trigger'] }
		file { '/srv/trigger': ensure => file }
		file { '/srv/script': ensure => file, mode => 'u+x' }
		exec { '/bin/chmod u-x /srv/script': require => File['/srv/trigger'], onlyif => '/usr/bin/test -e /srv/script' }
		file { '/etc/app.conf': content => "a\n" }
		exec { 'b': command => 'echo b >>/etc/app.conf', provider => shell }
		host { 'one': name => 'db', ip => '192.0.2.1' }
		file { '/etc/hosts': content => "192.0.2.2 db\n" }`
	cat := compile(t, puppettest.Repo(t, map[string]string{"site.pp": manifest}), "site.pp")
	report, err := verify.New(verify.Options{Solver: solver(t)}).Analyze(t.Context(), cat)
	if err != nil {
		t.Fatal(err)
	}
	var got []verify.Fact
	for _, finding := range report.Findings {
		for _, run := range finding.Witness.Runs {
			for _, f := range run.End {
				got = append(got, verify.Fact{Name: f.Name, Resource: f.Resource, LinkTarget: f.LinkTarget, ModeBit: f.ModeBit})
			}
		}
	}
	for _, want := range []verify.Fact{
		{Name: "/srv/link", LinkTarget: "/srv/two"},
		{Name: "/srv/script", ModeBit: 0o100},
		{Name: "/etc/app.conf", Resource: "Exec[b]"},
		{Name: "/etc/hosts", Resource: "Host[one]"},
	} {
		if !slices.Contains(got, want) {
			t.Errorf("%+v is not among %+v", want, got)
		}
	}
}

func FuzzCondition(f *testing.F) {
	generate.Seed(f, 200, 4, "/srv/a ", "'/a b' ", "user bob ", "not ", "is a file", "exists", "has owner ", "has mode 0750", `"o'x"`, "$x",
		`\`)
	f.Add(`/a has owner "o'x"`)
	f.Add("'/a\nb' exists")
	f.Fuzz(func(t *testing.T, text string) {
		c, err := verify.ParseCondition(text)
		if err != nil {
			return
		}
		if again, err := verify.ParseCondition(c.String()); err != nil || again != c {
			t.Errorf("%q is written as %q, which reads as %+v, %v", text, c, again, err)
		}
	})
}
