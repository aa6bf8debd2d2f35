package engine

import (
	"slices"
	"sync"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
)

// earlierFix is shown, and left out, as a change of its own. It is captured as a part of the change to its file.
type earlierFix struct {
	diffmodel.EarlierFix
	// of is the recorded change to the same file.
	of diffmodel.Change
	// decided is set once the operator has taken it in or left it out.
	leftOut, decided bool
}

func earlierFixID(of diffmodel.Change) string { return "earlier fix in " + of.Name }

func (e earlierFix) id() string { return earlierFixID(e.of) }

// withEarlierFixes returns the changes, each widened by the earlier fix in its file unless that is left out.
func (s *site) withEarlierFixes(
	changes []diffmodel.Change, baseline diffmodel.Baseline, toggled map[string]bool,
) ([]diffmodel.Change, []earlierFix) {
	cached := sync.OnceValue(func() *catalog.Catalog {
		// The site has warned already of a catalog that cannot be read.
		if read, err := catalog.ReadCached(s.recording.Catalog); err == nil {
			return read
		}
		return nil
	})
	changes = slices.Clone(changes)
	var fixes []earlierFix
	for i, change := range changes {
		if change.Background != toggled[change.String()] {
			continue
		}
		found := diffmodel.FindEarlierFix(change, baseline, cached)
		if found == nil {
			continue
		}
		fix := earlierFix{EarlierFix: *found, of: change}
		fix.leftOut, fix.decided = toggled[fix.id()]
		fixes = append(fixes, fix)
		if !fix.leftOut {
			changes[i].Before = new(*change.Before)
			changes[i].Before.Content = fix.Without
		}
	}
	return changes, fixes
}

// withOwnLabels keeps a change from being called reverted where only the earlier fix in its file is.
// A move stands for all of the file's text.
func withOwnLabels(widened, recorded []diffmodel.Assessment) []diffmodel.Assessment {
	shown := slices.Clone(widened)
	for i, own := range recorded {
		if shown[i].Label == diffmodel.Reverted && own.Change.Kind != diffmodel.Rename {
			shown[i] = own
		}
	}
	return shown
}

// listEarlierFixes adds the round's earlier fixes to the recording's changes.
func (r *round) listEarlierFixes(changes []report.Change) []report.Change {
	changes = slices.Clone(changes[:len(r.assessments)])
	for _, fix := range r.earlier {
		shown := report.Change{
			ID: fix.id(), Short: fix.id(), Verb: "changed", Label: report.Reverted, Reason: reason.EarlierFixNotInCode.With().String(),
			Content: new(r.site.diffOf(fix.of, fix.Without, fix.of.Before.Content)),
		}
		switch {
		case fix.leftOut:
			shown.Label = report.LeftOut
			shown.Reason = reason.LeftOutByOperator.With().String()
		case !fix.Certain:
			shown.Reason = reason.EarlierFixOrNewCode.With().String()
		}
		changes = append(changes, shown)
	}
	return changes
}

// tallyEarlierFixes notes which of them the patch captures. It takes a proof back where one of those may be no fix at all.
func (t *trial) tallyEarlierFixes(agrees report.Check) report.Check {
	for _, fix := range t.earlier {
		switch {
		case fix.leftOut:
		case !t.result.Captured(fix.of.String()):
			t.missed = append(t.missed, fix.unexplained())
		default:
			t.result.Captures = append(t.result.Captures, fix.id())
			if !fix.Certain && !fix.decided && agrees.Verdict == report.Proved {
				agrees.Verdict = report.Unknown
				agrees.Summary = fix.of.String() + ": " + reason.EarlierFixOrNewCode.With().String()
				agrees.Details = []string{reason.DecideOnEarlierFix.With(report.ShellWord(fix.id())).String()}
			}
		}
	}
	return agrees
}

func (e earlierFix) unexplained() report.Unexplained {
	return report.Unexplained{
		Change: e.id(), Reason: reason.NoPatchCaptures.With().String(), Reverted: true,
		Remedy: reason.LeaveEarlierFixOut.With(report.ShellWord(e.id())).String(),
	}
}
