package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/report"
	"repair/internal/source"
	"repair/verify"
)

// proposal is a patch that waits for the full analysis.
type proposal struct {
	// card is how it is shown before anything is known of it. Its Captures are those that it has to hold.
	card report.Candidate
	// compiled is the recorded node's catalog with the patch, if the search has it already.
	compiled *catalog.Catalog
	// copied is set where the patched code is a folder of its own.
	copied *version
	// given are verdicts known beforehand.
	given []report.Check
	// whole is set where it has to capture even those parts of a change that no code can.
	whole bool
	hide  *masker
}

// trial is the full analysis of one proposal.
type trial struct {
	*proposal
	site        *site
	assessments []diffmodel.Assessment
	baseline    diffmodel.Baseline
	// result is the candidate so far. Its slices are replaced and never changed, since snapshots share them.
	result report.Candidate
	// missed lists the changes that the patch does not capture.
	missed  []report.Unexplained
	publish func(*trial)
}

// pendingChecks lists the questions that a trial will answer.
func (s *site) pendingChecks(given []report.Check) []report.Check {
	names := []report.CheckName{report.Compiles, report.Acyclic, report.Deterministic, report.Idempotent}
	if s.recorded != nil {
		names = slices.Insert(names, 1, report.Agrees, report.Reaches, report.NoSideEffects)
		if len(s.others) > 0 {
			names = append(names, report.Fleet)
		}
	}
	var checks []report.Check
	for _, name := range names {
		checks = append(checks, report.Check{Name: name, Verdict: report.Checking})
	}
	return append(checks, given...)
}

func (t *trial) version() version {
	if t.copied != nil {
		return *t.copied
	}
	return t.site.overlaid(t.card.Files)
}

// decide records verdicts, and shows them at once.
func (t *trial) decide(checks ...report.Check) {
	t.result.Checks = slices.Clone(t.result.Checks)
	for _, check := range checks {
		check.Summary, check.Details = t.hide.text(check.Summary), t.hide.texts(check.Details)
		if i := slices.IndexFunc(t.result.Checks, func(c report.Check) bool { return c.Name == check.Name }); i >= 0 {
			t.result.Checks[i] = check
		} else {
			t.result.Checks = append(t.result.Checks, check)
		}
	}
	t.result.Conclude()
	t.publish(t)
}

// verdictOn is a check that holds unless there are objections.
func verdictOn(name report.CheckName, proved string, objections []string) report.Check {
	if len(objections) == 0 {
		return report.Check{Name: name, Verdict: report.Proved, Summary: proved}
	}
	return report.Check{Name: name, Verdict: report.Failed, Summary: objections[0], Details: objections[1:]}
}

// abandon ends a trial in which nothing compiled. The questions that were not reached are not listed.
func (t *trial) abandon(why ...string) {
	t.result.Checks = slices.Concat([]report.Check{{Name: report.Compiles}}, t.given)
	t.decide(verdictOn(report.Compiles, "", why))
}

func (t *trial) run(ctx context.Context) error {
	t.result = t.card
	if t.site.recorded == nil {
		return t.runOnAll(ctx)
	}
	n, faults := t.site.recorded, newLedger()
	patched, err := t.compiled, error(nil)
	if v := t.version(); patched == nil || len(v.overlay) > len(t.card.Files) {
		patched, err = t.site.compile(ctx, v, n, true)
	}
	if rejected(err) {
		t.result.Captures, t.result.Effects = nil, []report.Effect{{Nodes: []string{n.Certname}, Recorded: true, Error: t.hide.text(err.Error())}}
		for _, change := range t.card.Captures {
			t.miss(change, "the code does not compile with the patch")
		}
		t.abandon(err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	t.site.note(ctx, patched)
	malformed, err := t.malformed(ctx, func(path string) bool { return slices.Contains(patched.Read, path) })
	if err != nil {
		return err
	}
	t.decide(verdictOn(report.Compiles, "Puppet compiles it for "+n.Certname, malformed))
	if err := t.agree(ctx, patched, faults); err != nil {
		return err
	}
	before, err := t.site.verdicts(ctx, n)
	if err != nil {
		return err
	}
	after, err := t.site.verifier.Analyze(ctx, patched)
	if err != nil {
		return err
	}
	faults.enter(t.result.Effects[0], before, after)
	if slices.ContainsFunc(after.Findings, ofKind(verify.Cycle)) {
		t.decide(verdictOn(report.Reaches, "", []string{"with a dependency cycle, Puppet applies nothing"}))
	}
	if t.book(faults); t.site.hasFleet && len(t.site.others) == 0 {
		t.result.AffectedNodes = []string{}
	}
	if t.decide(faults.checks()...); len(t.site.others) > 0 {
		err = t.runOnFleet(ctx, faults)
	}
	if err == nil {
		t.warnOfUnread()
		t.publish(t)
	}
	return err
}

func (t *trial) warn(warnings ...string) {
	t.result.Warnings = withText(slices.Clone(t.result.Warnings), t.hide.texts(warnings)...)
}

// book copies a ledger into the result.
func (t *trial) book(faults *ledger) {
	only := ""
	if t.site.recorded != nil {
		only = t.site.recorded.Certname
	} else if len(t.site.others) == 1 {
		only = t.site.others[0].Certname
	}
	t.result.Findings = report.Findings{
		Introduced: shown(faults.introduced, only, t.hide), Mended: shown(faults.mended, only, t.hide), Existing: shown(faults.existing, only, t.hide),
	}
	t.result.Assumptions = t.hide.texts(faults.assumptions)
	t.warn(faults.advice...)
}

// survey compares every node but the recorded one, and returns those that stop compiling and those that never did.
func (t *trial) survey(ctx context.Context, faults *ledger) (stopped, broken []string, err error) {
	comparisons, err := t.compareAll(ctx, t.site.others)
	if err != nil {
		return nil, nil, err
	}
	var effects []report.Effect
	var reordered []string
	t.result.AffectedNodes, t.result.FleetSize = []string{}, len(comparisons)
	for i, c := range comparisons {
		certname := t.site.others[i].Certname
		effects = append(effects, c.effect)
		if c.affected() {
			t.result.AffectedNodes = append(t.result.AffectedNodes, certname)
		}
		switch {
		case c.broken:
			broken = append(broken, certname)
		case c.effect.Error != "":
			stopped = append(stopped, certname+" no longer compiles: "+c.effect.Error)
		case c.reordered:
			reordered = append(reordered, certname)
		}
		if c.after != nil {
			faults.enter(c.effect, c.before, c.after)
		}
	}
	t.result.Effects = slices.Concat(t.result.Effects, grouped(effects))
	if len(broken) > 0 {
		t.warn("The patch's effect is unknown on the nodes that compile neither with nor without it: " + report.Few(broken))
	}
	if len(reordered) > 0 {
		t.warn("Only the order of resources changes on " + report.Few(reordered))
	}
	t.book(faults)
	return stopped, broken, nil
}

func (t *trial) runOnFleet(ctx context.Context, faults *ledger) error {
	stopped, broken, err := t.survey(ctx, faults)
	if err != nil {
		return err
	}
	check := verdictOn(report.Fleet, "the other nodes compile, and get no new fault", stopped)
	for _, f := range faults.introduced {
		elsewhere := slices.DeleteFunc(slices.Clone(f.nodes), func(name string) bool { return name == t.site.recorded.Certname })
		if len(elsewhere) > 0 && (check.Verdict == report.Proved || check.Verdict == report.Unknown && f.verdict() == report.Failed) {
			check.Verdict, check.Summary = f.verdict(), fmt.Sprintf("on %s: %s", report.Few(elsewhere), f.Summary)
		}
	}
	t.decide(unlessBroken(check, broken))
	return nil
}

func unlessBroken(check report.Check, broken []string) report.Check {
	if check.Verdict == report.Proved && len(broken) > 0 {
		check.Verdict, check.Inherited, check.Summary = report.Unknown, true, "no catalog, with or without the patch, for "+report.Few(broken)
	}
	return check
}

// runOnAll is the analysis of a review without a recording, in which every node counts alike.
func (t *trial) runOnAll(ctx context.Context) error {
	faults := newLedger()
	stopped, broken, err := t.survey(ctx, faults)
	if err != nil {
		return err
	}
	for _, effect := range t.result.Effects {
		t.result.Restarts = withText(t.result.Restarts, effect.Restarts...)
	}
	slices.Sort(t.result.Restarts)
	switch nodes := len(t.site.others); {
	case len(broken) == nodes:
		t.abandon(broken[0] + " " + strings.Replace(t.result.Effects[0].Note, "\n", " ", 1))
		return nil
	case len(broken)+len(stopped) == nodes:
		t.abandon(stopped...)
		return nil
	}
	t.warnOfUnread()
	malformed, err := t.malformed(ctx, t.site.hasRead)
	if err != nil {
		return err
	}
	if err := t.site.refuseEmpty(ctx, t.result.AffectedNodes); err != nil {
		return err
	}
	compiles := verdictOn(report.Compiles, "Puppet compiles it for "+report.Count(len(t.site.others), "node"), slices.Concat(stopped, malformed))
	t.decide(append(faults.checks(), unlessBroken(compiles, broken))...)
	return nil
}

// refuseEmpty keeps a review of catalogs that hold nothing from passing for a proof.
func (s *site) refuseEmpty(ctx context.Context, affected []string) error {
	if len(affected) > 0 {
		return nil
	}
	for _, n := range s.others {
		if baseline, err := s.baseline(ctx, n); err == nil && !empty(baseline) {
			return nil
		}
	}
	return emptyCatalog(s.others[0].Certname)
}

func empty(c *catalog.Catalog) bool {
	return !slices.ContainsFunc(c.Resources, func(r *catalog.Resource) bool { return r.Native })
}

func emptyCatalog(certname string) error {
	return &source.Diagnostic{Summary: "the code gives " + certname + " an empty catalog",
		Remedy: "Check --repo, and that the node is classified. The classes that an ENC assigns go in the file for --facts."}
}
