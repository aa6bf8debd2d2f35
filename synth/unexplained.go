package synth

import (
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/reason"
	"repair/internal/source"
)

// unexplained accounts for each change, or part of one, that the best candidate does not capture.
func (r *round) unexplained(gaps []diffmodel.Gap, candidates []Candidate) []Unexplained {
	var list []Unexplained
	for _, a := range r.Assessments {
		name := a.Change.String()
		remainder, isPartial := r.remainders[name]
		isPartial = isPartial && slices.ContainsFunc(candidates, func(c Candidate) bool { return slices.Contains(c.Captures, name) })
		captured := len(candidates) > 0 && slices.Contains(candidates[0].Captures, name) && !isPartial
		// What is unknown about a captured change is told by the patch's checks, unless the patch does away with it.
		blocked := slices.IndexFunc(gaps, func(gap diffmodel.Gap) bool {
			return gap.Blocked.Given() && gap.Change.String() == name && (!captured || !gap.Unknown)
		})
		if !a.NeedsCode() || captured && blocked < 0 {
			continue
		}
		var u Unexplained
		switch {
		case blocked >= 0:
			u = because(gaps[blocked].Blocked, r.remedyFor(gaps[blocked], gaps[blocked].Blocked.Code))
		case remainder.Left != nil:
			u = remainder.why
		default:
			u = r.whyNot(name)
		}
		u.Change = name
		u.Reverted = a.Label == diffmodel.Reverted && !captured
		list = append(list, u)
	}
	return list
}

func because(why, remedy reason.Reason) Unexplained {
	return Unexplained{Reason: why, Remedies: []reason.Reason{remedy}}
}

// remedyFor says what to do about a gap that no edit may close.
func (r *round) remedyFor(gap diffmodel.Gap, why reason.Code) reason.Reason {
	if r.proposer != nil {
		if places := r.proposer.Secrets(gap); len(places) > 0 {
			return reason.SetSecretAt.With(strings.Join(places, ", "))
		}
	}
	aboutSecret := slices.Contains([]reason.Code{reason.SecretChanged, reason.SecretInNewLine, reason.PasswordChanged}, why)
	if aboutSecret || gap.Change.After.Withheld != "" {
		return reason.BringSecretByHand.With()
	}
	return reason.WritePartByHand.With()
}

// whyNot says why the search found no patch for a change that has no blocked gap.
func (r *round) whyNot(change string) Unexplained {
	for _, s := range r.goalSets {
		open := slices.DeleteFunc(substantial(s.goals), func(g *goal) bool { return r.cheapest(g) != nil })
		if s.change() == change && len(open) > 0 {
			return r.whyOpen(s, open)
		}
	}
	if r.timedOut.Given() {
		return because(reason.SearchTimedOut.With(), reason.RaiseSearchBudget.With())
	}
	return because(reason.EditsConflict.With(), reason.WriteChangeByHand.With())
}

// whyOpen explains the first of the goals that no edit closes.
func (r *round) whyOpen(s *goalSet, open []*goal) Unexplained {
	gap := open[0].gap
	at := gap.Reason().Place
	if r.proposer.Collected(gap.Resource) {
		return because(reason.ExportedByOtherNode.With(gap.Resource.Ref()).At(at), reason.ChangeAtExporter.With())
	}
	if s.isText() && r.proposer.TouchesSecret(gap, s.with(open[0])) {
		return because(reason.SecretChanged.With().At(at), r.remedyFor(gap, reason.SecretChanged))
	}
	u := because(s.noEditFor(open[0]).At(at), reason.WriteChangeByHand.With())
	if module, workaround := r.proposer.Foreign(gap); module != "" {
		u = because(s.noParameterFor(open[0], module).At(at), workaround)
	}
	if name, at := r.proposer.Nearest(gap, open[0].edit.Start); name != "" {
		u.Details = append(u.Details, reason.NearestValue.With(name, at).At(at))
	}
	if s.nearMiss.Given() {
		u.Details = append(u.Details, s.nearMiss)
	}
	for _, file := range slices.Sorted(maps.Keys(r.tree.Unreadable)) {
		u.Details = append(u.Details, reason.FileNotEditable.With(file, r.tree.Unreadable[file]).At(source.Location{File: file}))
	}
	return u
}

func (s *goalSet) noEditFor(g *goal) reason.Reason {
	if !s.isText() {
		return reason.NoEditForGap.With(g.gap.Reason())
	}
	line, removed := s.lineOf(g)
	if removed {
		return reason.NoEditRemovesLine.With(line)
	}
	return reason.NoEditPrintsLine.With(line)
}

func (s *goalSet) noParameterFor(g *goal, module string) reason.Reason {
	if !s.isText() {
		return reason.NoParameterForGap.With(module, g.gap.Reason())
	}
	line, removed := s.lineOf(g)
	if removed {
		return reason.NoParameterRemovesLine.With(module, line)
	}
	return reason.NoParameterPrintsLine.With(module, line)
}

// lineOf returns the line that a goal removes, or else its line as the goal leaves it.
func (s *goalSet) lineOf(g *goal) (line string, removed bool) {
	start := strings.LastIndex(s.have()[:g.edit.Start], "\n") + 1
	removed = g.edit.Text == "" && strings.HasSuffix(s.have()[:g.edit.End], "\n")
	text := s.with(g)
	if removed {
		text = s.have()
	}
	line, _, _ = strings.Cut(text[min(start, len(text)):], "\n")
	return line, removed
}

// warnOfUncaptured warns of each patch that refers to a new thing which it does not provide.
func warnOfUncaptured(result *Result, assessments []diffmodel.Assessment) {
	for _, a := range assessments {
		c := a.Change
		missed := slices.ContainsFunc(result.Unexplained, func(u Unexplained) bool { return u.Change == c.String() })
		if !missed && a.Label != diffmodel.LeftOut || c.After.Absent || c.Before != nil && !c.Before.Absent {
			continue
		}
		for i := range result.Candidates {
			candidate := &result.Candidates[i]
			at := slices.IndexFunc(candidate.Patch, func(file source.FileChange) bool {
				return strings.Count(string(file.New), c.Name) > strings.Count(string(file.Old), c.Name)
			})
			if at >= 0 && !slices.Contains(candidate.Captures, c.String()) {
				warning := reason.RefersToUncaptured.With(c.Name).At(source.Location{File: candidate.Patch[at].Path})
				candidate.Warnings = append(candidate.Warnings, warning)
			}
		}
	}
}
