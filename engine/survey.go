package engine

import (
	"context"
	"fmt"
	"slices"

	"repair/engine/internal/setup"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/verify"
)

// survey is what a patch does to every node but the recorded one.
type survey struct {
	comparisons []comparison
	// stopped explains each node that no longer compiles, and broken names those that never did.
	stopped, broken []string
	brokenNodes     []*node
	doubts          []report.Check
}

// survey takes the recorded node's comparison, if there is one.
func (t *trial) survey(ctx context.Context, faults *faultSet, own comparison) (*survey, error) {
	comparisons, err := t.compareAll(ctx)
	if err == nil {
		err = t.compareFed(ctx, comparisons, own)
	}
	if err != nil {
		return nil, err
	}
	s := &survey{comparisons: comparisons}
	var effects []report.Effect
	var reordered, blank, missingClasses, notes []string
	t.result.AffectedNodes = []string{}
	t.result.FleetSize = len(s.comparisons)
	for i, c := range s.comparisons {
		if c.reached {
			t.result.FleetCompiled++
		}
		certname, shown := c.effect.Nodes[0], c.effect
		shown.Resources = slices.Concat(shown.Resources, c.exports)
		effects = append(effects, shown)
		notes = append(notes, c.notes...)
		s.doubts = append(s.doubts, c.doubts...)
		if c.affected() {
			t.result.AffectedNodes = append(t.result.AffectedNodes, certname)
		}
		switch {
		case c.broken:
			s.broken = append(s.broken, certname)
			s.brokenNodes = append(s.brokenNodes, t.site.others[i])
		case c.effect.Error != "":
			s.stopped = append(s.stopped, certname+" no longer compiles: "+c.effect.Error)
		case len(c.missingClasses) > 0:
			missingClasses = append(missingClasses, fmt.Sprintf("%s (%s)", certname, c.missingClasses[0]))
		case c.blank && !c.affected():
			blank = append(blank, certname)
		}
		if c.reordered {
			reordered = append(reordered, certname)
		}
		if c.after != nil {
			faults.add(c.effect, c.before, c.after)
		}
	}
	t.withoutPeers()
	t.result.Effects = slices.Concat(t.result.Effects, grouped(effects))
	if len(s.broken) > 0 {
		t.warn(reason.NodesNeverCompile.With(s.broken))
	}
	if len(reordered) > 0 {
		t.warn(reason.OnlyOrderChanges.With(reordered))
	}
	if len(blank) > 0 {
		t.warn(reason.EmptyCatalogs.With(blank))
	}
	if len(missingClasses) > 0 {
		t.warn(reason.MissingClasses.With(missingClasses))
	}
	slices.Sort(notes)
	faults.assumptions = withText(faults.assumptions, atMost(slices.Compact(notes), "notes of this kind")...)
	t.showFaults(faults)
	s.stopped = atMost(s.stopped, "nodes that no longer compile")
	return s, nil
}

func atMost(lines []string, what string) []string {
	if len(lines) <= largeFleet {
		return lines
	}
	return append(lines[:largeFleet-1:largeFleet-1], fmt.Sprintf("and %d more %s", len(lines)-largeFleet+1, what))
}

func (s *survey) unlessBroken(check report.Check) report.Check {
	if check.Verdict == report.Proved && len(s.broken) > 0 {
		check.Verdict = report.Unknown
		check.Inherited = true
		check.Summary = "no catalog, with or without the patch, for " + reason.Few(s.broken)
	}
	return check
}

// whyBroken explains the first node that compiles neither with nor without the patch.
func (t *trial) whyBroken(ctx context.Context, s *survey) string {
	i := slices.IndexFunc(s.comparisons, func(c comparison) bool { return c.broken })
	whole, _ := t.site.complete(ctx, t.site.others[i])
	explained := s.comparisons[i].fault
	if t.site.base.deployed == nil {
		explained = setup.Explain(ctx, t.site.base.pool, t.site.base.code, whole, explained)
	}
	return "with or without the patch, " + explained.Error()
}

// runOnFleet ends the analysis of a patch for a recording. patched is the recorded node's catalog, and after its verdicts.
func (t *trial) runOnFleet(ctx context.Context, faults *faultSet, patched *catalog.Catalog, after *verify.Report) error {
	own, err := t.recordedExports(ctx, patched)
	if err != nil {
		return err
	}
	if len(t.site.others) == 0 {
		if doubt := t.doubtOfExports([]comparison{own}); doubt.Given() {
			t.warn(reason.Mind.With(doubt))
		}
		t.decide(append(faults.checks(), t.tried(ctx, &survey{}, faults)...)...)
		return nil
	}
	own.after = after
	t.decide(faults.checks()...)
	s, err := t.survey(ctx, faults, own)
	if err != nil {
		return err
	}
	check := verdictOn(report.Fleet, "the other nodes compile, and get no new fault", s.stopped)
	for _, f := range faults.introduced {
		elsewhere := slices.DeleteFunc(slices.Clone(f.nodes), func(name string) bool { return name == t.site.recorded.Certname })
		if len(elsewhere) > 0 && (check.Verdict == report.Proved || check.Verdict == report.Unknown && f.verdict() == report.Failed) {
			check.Verdict = f.verdict()
			check.Summary = fmt.Sprintf("on %s: %s", reason.Few(elsewhere), f.Summary)
		}
	}
	if doubt := t.doubtOfExports(append(s.comparisons, own)); doubt.Given() && check.Verdict == report.Proved {
		check.Verdict = report.Unknown
		check.Summary = doubt.String()
	}
	t.decide(slices.Concat(t.worst(s.doubts), []report.Check{s.unlessBroken(check)}, t.unmetNeeds(ctx, s, own, t.result.Checks),
		t.tried(ctx, s, faults))...)
	return nil
}

// recordedExports adds the changes to what the recorded node exports to its effect.
func (t *trial) recordedExports(ctx context.Context, patched *catalog.Catalog) (comparison, error) {
	own := comparison{effect: t.result.Effects[0], collects: patched.Collects}
	if !slices.ContainsFunc(diffWithExports(t.baseline.Catalog, patched), isExport) {
		return own, nil
	}
	differences, err := t.site.differences(ctx, t.site.recorded, t.baseline.Catalog, patched)
	own.noteExports(t, t.baseline.Catalog, patched, differences)
	shown := own.effect
	shown.Resources = slices.Concat(shown.Resources, own.exports)
	t.result.Effects = []report.Effect{shown}
	return own, err
}

// runOnAll is the analysis of a review without a recording, in which every node counts alike.
func (t *trial) runOnAll(ctx context.Context) error {
	faults := newFaultSet()
	s, err := t.survey(ctx, faults, comparison{})
	if err != nil {
		return err
	}
	for _, effect := range t.result.Effects {
		t.result.Restarts = withText(t.result.Restarts, effect.Restarts...)
	}
	slices.Sort(t.result.Restarts)
	compiles := slices.ContainsFunc(s.comparisons, func(c comparison) bool { return !c.broken && c.effect.Error == "" })
	switch {
	case len(s.broken) == len(s.comparisons):
		t.abandon(t.whyBroken(ctx, s))
		return nil
	case !compiles:
		t.abandon(s.stopped...)
		return nil
	}
	if err := t.findVolatile(ctx, faults); err != nil {
		return err
	}
	malformed, err := t.malformed(ctx)
	if err != nil {
		return err
	}
	// A review of catalogs that hold nothing must not pass for a proof.
	holdsSome := func(c comparison) bool { return !c.broken && (!c.blank || c.affected()) }
	if !slices.ContainsFunc(s.comparisons, holdsSome) {
		return emptyCatalog(t.site.others[slices.IndexFunc(s.comparisons, func(c comparison) bool { return c.blank })].Certname)
	}
	proved := "Puppet compiles it for " + reason.Count(len(s.comparisons), "node")
	checks := append(faults.checks(), s.unlessBroken(t.located(verdictOn(report.Compiles, proved, slices.Concat(s.stopped, malformed)))))
	t.result.Notes = t.notes()
	checks = append(checks, t.worst(s.doubts)...)
	if doubt := t.doubtOfExports(s.comparisons); doubt.Given() {
		checks = append(checks, report.Check{Name: report.Fleet, Verdict: report.Unknown, Summary: doubt.String()})
	}
	t.decide(slices.Concat(checks, t.houseRules(), t.unmetNeeds(ctx, s, comparison{}, checks), t.tried(ctx, s, faults))...)
	return nil
}
