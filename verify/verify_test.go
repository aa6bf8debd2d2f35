package verify_test

import (
	"context"
	"testing"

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
	if err != nil || report.Deterministic != verify.Unknown || report.Idempotent != verify.Unknown || len(report.Findings) > 0 || report.Unknowns[0].Kind != verify.Undecided {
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
			{Kind: "path", Test: "exists"}, {Kind: "path", Test: "directory"}, {Kind: "path", Test: "link"}, {Kind: "path", Test: "mode", Value: "0750"},
			{Kind: "path", Test: "owner", Value: "www-data"}, {Kind: "package", Test: "installed"}, {Kind: "user", Test: "exists"}, {Kind: "service", Test: "running"},
		}).Draw(t, "form")
		c.Name, c.Not = "/"+rapid.StringMatching(`[a-zé $'"\\*#;~{}(),.-]{0,8}`).Draw(t, "name"), rapid.Bool().Draw(t, "not")
		if read, err := verify.ParseCondition(c.String()); err != nil || read != c {
			t.Fatalf("%s reads as %+v, %v", c, read, err)
		}
	})
}
