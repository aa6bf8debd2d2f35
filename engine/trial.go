package engine

import (
	"context"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/verify"
)

// proposal is a patch that waits for the full analysis.
type proposal struct {
	// summary is how it is shown before anything is known of it. Its Captures are those that it has to hold.
	summary report.Candidate
	// compiled is the recorded node's catalog with the patch, if the search has it already.
	compiled *catalog.Catalog
	// copied is set where the patched code is a directory of its own.
	copied *version
	// layOut, if set, makes such a directory once it is needed.
	layOut func() (string, error)
	// otherModules is set where the patched code has other modules than the patch shows.
	otherModules bool
	// given are verdicts known beforehand.
	given []report.Check
	// whole is set where it has to capture even those parts of a change that no code can.
	whole bool
	hide  *report.Masker
	// isReviewed is set for a patch that someone wrote.
	isReviewed bool
	// mayGetOrderings is set for a patch that the search found, until its faults of order have been looked at.
	mayGetOrderings bool
	// remainders are the lines that it leaves of files whose other lines it captures.
	remainders []linesLeft
	// faults are those that it was found to introduce. The session's mutex guards them.
	faults []fault
}

// trial is the full analysis of one proposal.
type trial struct {
	*proposal
	site        *site
	assessments []diffmodel.Assessment
	baseline    diffmodel.Baseline
	earlier     []earlierFix
	peers       []*round
	// addedKeys are the Hiera keys that a reviewed patch adds.
	addedKeys []dataKey
	risks     riskSet
	// result is the candidate so far. Its slices are replaced and never changed, since snapshots share them.
	result report.Candidate
	// missed lists the changes that the patch does not capture.
	missed  []report.Unexplained
	publish func(*trial)
	// introduced corresponds to result.Findings.Introduced.
	introduced []fault
	// progress tells of a long comparison.
	progress func(activity string, share float64)
	scratch  scratch
	attempts attempts
	// outcomes are what the shards have found, by certname, in a review that merges those.
	outcomes map[string]string
}

// pendingChecks lists the questions that a trial will answer.
func (s *site) pendingChecks(given []report.Check) []report.Check {
	names := []report.CheckName{report.Compiles, report.Acyclic, report.Deterministic, report.Idempotent}
	if s.recorded != nil {
		names = slices.Insert(names, 1, report.Agrees, report.Reaches, report.NoSideEffects, report.NothingAtRisk)
		if len(s.peers) > 0 {
			names = append(names, report.OtherRecordings)
		}
		if len(s.others) > 0 {
			names = append(names, report.Fleet)
		}
	}
	if s.engine.rules.Protects() {
		names = append(names, report.HouseRules)
	}
	var checks []report.Check
	for _, name := range names {
		checks = append(checks, report.Check{Name: name, Verdict: report.Checking})
	}
	return slices.Concat(checks, given, s.doubts)
}

func (t *trial) version() version {
	if t.copied != nil {
		return *t.copied
	}
	return t.site.overlaid(t.summary.Files)
}

// decide records verdicts, and shows them at once.
func (t *trial) decide(checks ...report.Check) {
	t.result.Checks = slices.Clone(t.result.Checks)
	for _, check := range checks {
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
	t.decide(t.located(verdictOn(report.Compiles, "", why)))
}

// located gives a check the places at which Puppet rejected the patched code.
func (t *trial) located(check report.Check) report.Check {
	if check.Verdict == report.Failed {
		check.Locations = slices.Clone(t.attempts.rejectedAt)
		slices.SortFunc(check.Locations, func(a, b source.Location) int { return strings.Compare(a.String(), b.String()) })
	}
	return check
}

func (t *trial) run(ctx context.Context) error {
	defer t.scratch.close()
	t.result = t.summary
	if t.isReviewed {
		t.addedKeys = addedKeys(t.summary.Files)
	}
	if t.site.engine.options.Shard.Count > 0 {
		return t.runShard(ctx)
	}
	if t.site.recorded == nil {
		return t.runOnAll(ctx)
	}
	n, faults := t.site.recorded, newFaultSet()
	faults.calledFor = true
	fed, err := t.fedRecorded(ctx)
	if err != nil {
		return err
	}
	patched := t.compiled
	if patched == nil || fed != n || !t.trustsMemory(patched) {
		patched, err = t.compile(ctx, fed, puppet.Request{Graph: true, Like: t.baseline.Catalog})
	}
	if rejected(err) {
		t.result.Captures = nil
		t.result.Effects = []report.Effect{{Nodes: []string{n.Certname}, Recorded: true, Error: err.Error()}}
		for _, change := range t.summary.Captures {
			t.miss(change, "the code does not compile with the patch")
		}
		t.abandon(err.Error())
		return nil
	}
	if err != nil {
		return err
	}
	t.site.note(ctx, patched)
	t.attempt(t.baseline.Catalog, patched, diffmodel.WithoutVolatile(diffWithExports(t.baseline.Catalog, patched), t.baseline.Volatile))
	malformed, err := t.malformed(ctx)
	if err != nil {
		return err
	}
	t.decide(verdictOn(report.Compiles, "Puppet compiles it for "+n.Certname, malformed))
	if err := t.agree(ctx, patched, faults); err != nil {
		return err
	}
	doubts, err := t.doubtsOn(ctx, n, t.baseline.Catalog, patched)
	if err != nil {
		return err
	}
	t.decide(t.worst(doubts)...)
	faults.assumptions = withText(faults.assumptions, t.site.assumedFor(ctx, n, patched)...)
	before, err := t.site.verdicts(ctx, n)
	if err != nil {
		return err
	}
	after, err := t.site.verifier.Analyze(ctx, patched)
	if err != nil {
		return err
	}
	faults.add(t.result.Effects[0], before, after)
	if slices.ContainsFunc(after.Findings, ofKind(verify.Cycle)) {
		t.decide(verdictOn(report.Reaches, "", []string{"with a dependency cycle, Puppet applies nothing"}))
	}
	if err := t.findVolatile(ctx, faults); err != nil {
		return err
	}
	t.showFaults(faults)
	if t.site.roster.Known && len(t.site.others) == 0 {
		t.result.AffectedNodes = []string{}
	}
	if err := t.tryOnPeers(ctx); err != nil {
		return err
	}
	if err := t.runOnFleet(ctx, faults, patched, after); err != nil {
		return err
	}
	t.result.Notes = t.notes()
	t.decide(append(t.houseRules(), t.riskCheck(true))...)
	return nil
}

func (t *trial) warn(warnings ...reason.Reason) {
	t.result.Warnings = withText(slices.Clone(t.result.Warnings), reason.Words(warnings)...)
}

// quoted makes reasons of sentences that a stage or a recording gave.
func quoted(sentences []string) (reasons []reason.Reason) {
	for _, sentence := range sentences {
		reasons = append(reasons, reason.Quoted.With(sentence))
	}
	return reasons
}

// showFaults copies faults into the result.
func (t *trial) showFaults(faults *faultSet) {
	only := ""
	if t.site.recorded != nil {
		only = t.site.recorded.Certname
	} else if len(t.site.others) == 1 {
		only = t.site.others[0].Certname
	}
	t.result.Findings = report.Findings{
		Introduced: shown(faults.introduced, only), Fixed: shown(faults.fixed, only),
		Existing: shown(faults.existing, only),
	}
	t.introduced = slices.Clone(faults.introduced)
	t.result.Assumptions = faults.assumptions
	t.warn(quoted(faults.advice)...)
}

// natives counts the resources that Puppet applies.
func natives(c *catalog.Catalog) (count int) {
	for _, r := range c.Resources {
		if r.Native {
			count++
		}
	}
	return count
}

func emptyCatalog(certname string) error {
	return &source.Diagnostic{Summary: "the code gives " + certname + " an empty catalog",
		Remedy: "Check --repo, and that the node is classified. " +
			"If an ENC assigns its classes, give that with --enc, or put them in the file for --facts."}
}
