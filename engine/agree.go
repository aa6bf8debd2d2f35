package engine

import (
	"context"
	"slices"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
)

// agree compares the patched catalog with the hot-fix.
func (t *trial) agree(ctx context.Context, patched *catalog.Catalog, faults *faultSet) error {
	n, baseline := t.site.recorded, t.baseline
	target := diffmodel.NewTarget(t.assessments, baseline)
	agreement := target.Check(patched)
	if len(agreement.SideEffects) > 0 {
		// The first two compiles may have read the same time from the clock, or the first may have seemed to need no second.
		later, err := t.site.compile(ctx, t.site.base, n)
		if err != nil {
			return err
		}
		if volatile := catalog.Diff(t.baseline.Catalog, later); len(volatile) > 0 {
			baseline.Volatile = slices.Concat(volatile, t.baseline.Volatile)
			target = diffmodel.NewTarget(t.assessments, baseline)
			agreement = target.Check(patched)
		}
	}
	t.hide.Learn(patched)
	disagrees, unreached := t.tally(agreement.Outcomes, target.Gaps(patched))
	tried := target.Try(patched, agreement)
	disagrees = append(disagrees, reason.Words(tried.Disagrees)...)
	unreached = append(unreached, reason.Words(tried.Unreached)...)
	sideEffects := withText(reason.Words(agreement.SideEffects), reason.Words(tried.SideEffects)...)
	effect := effectOf(n.Certname, agreement.Differences, patched, t.hide)
	effect.Recorded = true
	t.result.Effects = []report.Effect{effect}
	t.result.Restarts = effect.Restarts
	t.warn(agreement.Warnings...)
	faults.assumptions = withText(faults.assumptions, reason.Words(agreement.Assumed)...)
	kept := "Puppet's next run leaves the hot-fix as it is"
	if len(t.result.Equivalents) > 0 {
		kept = "Puppet's next run rewrites a file to an equivalent, and then leaves it"
	}
	agrees := t.tallyEarlierFixes(t.unlessUnknown(verdictOn(report.Agrees, kept, disagrees), agreement.Outcomes))
	if agrees.Verdict == report.Proved && tried.Unknown.Given() {
		agrees = report.Check{Name: report.Agrees, Verdict: report.Unknown, Summary: tried.Unknown.String()}
	}
	agrees = t.tallyRemainders(agrees)
	t.noteRisks(n, baseline.Catalog, agreement.Differences)
	t.decide(
		agrees,
		t.riskCheck(false),
		verdictOn(report.Reaches, "one run brings the hot-fix to a server that lacks it", unreached),
		verdictOn(report.NoSideEffects, "nothing else changes on this node", sideEffects),
	)
	return nil
}

// tally notes what the patch captures, and returns how it fails the changes that it has to capture.
func (t *trial) tally(outcomes []diffmodel.Outcome, gaps []diffmodel.Gap) (disagrees, unreached []string) {
	t.result.Captures = nil
	for _, outcome := range outcomes {
		beyondCode := slices.IndexFunc(gaps, func(g diffmodel.Gap) bool { return g.Aside && !g.Unknown && g.Change.String() == outcome.Change })
		if t.whole && outcome.Reaches && beyondCode >= 0 {
			outcome.Reaches = false
			outcome.Why = gaps[beyondCode].Reason()
		}
		switch {
		case outcome.Agrees && outcome.Reaches:
			t.result.Captures = append(t.result.Captures, outcome.Change)
			if e := outcome.Equivalent; e != nil {
				rewrite := report.Equivalent{Path: e.Path, Rewrite: t.hide.Diff(e.Path, e.Fixed, e.Rewritten), Assumed: e.Assumed}
				isPrivate := func(a diffmodel.Assessment) bool { return a.Change.Name == e.Path && t.site.isPrivate(a.Change) }
				if slices.ContainsFunc(t.assessments, isPrivate) {
					rewrite.Rewrite = rewrite.Rewrite.WithoutContext()
				}
				t.result.Equivalents = append(t.result.Equivalents, rewrite)
			}
		case slices.Contains(t.summary.Captures, outcome.Change):
			t.miss(outcome.Change, outcome.Why.String())
			if !outcome.Agrees {
				disagrees = append(disagrees, outcome.Change+": "+outcome.Why.String())
			}
			if !outcome.Reaches {
				unreached = append(unreached, outcome.Change+": "+outcome.Why.String())
			}
		}
	}
	if !t.whole && t.result.Captures == nil && unreached == nil && len(t.peers) == 0 {
		unreached = []string{"it captures none of the changes"}
	}
	return disagrees, unreached
}

func (t *trial) miss(change, why string) {
	reverted := slices.ContainsFunc(t.assessments, func(a diffmodel.Assessment) bool {
		return a.Change.String() == change && a.Label == diffmodel.Reverted
	})
	t.missed = append(t.missed, report.Unexplained{Change: change, Reason: why, Reverted: reverted})
}

// unlessUnknown takes a proof back where it is not known what Puppet does to a change that the patch captures.
func (t *trial) unlessUnknown(check report.Check, outcomes []diffmodel.Outcome) report.Check {
	for _, outcome := range outcomes {
		if check.Verdict == report.Proved && outcome.Unknown.Given() && slices.Contains(t.result.Captures, outcome.Change) {
			return report.Check{Name: check.Name, Verdict: report.Unknown, Summary: outcome.Change + ": " + outcome.Unknown.String()}
		}
	}
	return check
}
