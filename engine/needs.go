package engine

import (
	"context"
	"slices"

	"repair/engine/report"
	"repair/internal/reason"
	"repair/verify"
)

// unmetNeeds finds the nodes whose run may fail with the patch, since it relies on something there that nothing provides.
// recorded is the comparison of the recorded node, whose machine has shown what it has. given are the checks so far.
func (t *trial) unmetNeeds(ctx context.Context, s *survey, recorded comparison, given []report.Check) []report.Check {
	if slices.ContainsFunc(given, func(c report.Check) bool { return c.Name == report.Succeeds && c.Blocks() }) {
		return nil
	}
	var needs []verify.Need
	var objections []string
	needy := map[verify.Need][]string{}
	for _, c := range s.comparisons {
		if c.after == nil || c.before == nil {
			continue
		}
		for _, need := range c.after.Needs {
			// A cycle kept the old code from being analysed, so what an untouched resource needs is nothing new.
			wasHidden := slices.ContainsFunc(c.before.Findings, ofKind(verify.Cycle)) && !slices.Contains(c.effect.Acting, need.Resource)
			if wasHidden || hasNeed(c.before, need.What) {
				continue
			}
			if needy[need] == nil {
				needs = append(needs, need)
			}
			needy[need] = withText(needy[need], c.effect.Nodes[0])
		}
		for _, warning := range c.after.Warnings {
			known := slices.ContainsFunc(c.before.Warnings, sameAs(warning)) ||
				recorded.after != nil && slices.ContainsFunc(recorded.after.Warnings, sameAs(warning))
			if warning.Kind == verify.FailsWhenNew && !known {
				objections = append(objections, reason.FailsOnNewNode.With(c.effect.Nodes[0], warning.Summary).String())
			}
		}
	}
	for _, need := range needs {
		if need.Account || t.providedElsewhere(ctx, need, s, recorded) {
			objections = append(objections, reason.NeedsWhatNodeLacks.With(needy[need], need.Resource, need.What).String())
		}
	}
	if len(objections) == 0 {
		return nil
	}
	details := slices.Concat(atMost(objections, "failures of this kind")[1:], []string{reason.ProvideOrMove.With().String()})
	return []report.Check{{Name: report.Succeeds, Verdict: report.Unknown, Summary: objections[0], Details: details}}
}

func hasNeed(found *verify.Report, what string) bool {
	return slices.ContainsFunc(found.Needs, func(need verify.Need) bool { return need.What == what })
}

// providedElsewhere is whether another node gets the same resource together with what it needs, which thus is no part of every machine.
func (t *trial) providedElsewhere(ctx context.Context, need verify.Need, s *survey, recorded comparison) bool {
	provides := func(n *node, c comparison) bool {
		baseline := n.baseline.Known()
		if !slices.Contains(c.effect.Acting, need.Resource) && (baseline == nil || baseline.Resource(need.Resource) == nil) {
			return false
		}
		if c.after != nil {
			return !hasNeed(c.after, need.What)
		}
		unchanged, err := t.site.verdicts(ctx, n)
		return err != nil || !hasNeed(unchanged, need.What)
	}
	for i, c := range s.comparisons {
		if provides(t.site.others[i], c) {
			return true
		}
	}
	return t.site.recorded != nil && provides(t.site.recorded, recorded)
}
