package synth

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// Remainder is the part of a changed file that a patch leaves.
type Remainder struct {
	// Narrowed is the change with only the lines that the patch captures, and Left are the others.
	Narrowed diffmodel.Change
	Left     []diffmodel.Part
	// why explains the first of those.
	why Unexplained
}

// narrow has the search go on with less of a change.
func (s *search) narrow(narrowed diffmodel.Change, why Unexplained) {
	at := slices.IndexFunc(s.Assessments, func(a diffmodel.Assessment) bool { return a.Change.String() == narrowed.String() })
	whole := s.whole[at].Change
	s.remainders[whole.String()] = Remainder{narrowed, diffmodel.PartsBetween(narrowed, whole), why}
	s.Assessments = slices.Clone(s.Assessments)
	s.Assessments[at].Change = narrowed
	s.target = diffmodel.NewTarget(s.Assessments, s.Baseline)
}

// withoutSecretLines leaves out the lines of a file in which a secret changed, if it has other changed lines.
func (r *round) withoutSecretLines(gaps []diffmodel.Gap) (isNarrowed bool) {
	for _, gap := range gaps {
		if gap.Blocked.Code != reason.SecretChanged && gap.Blocked.Code != reason.SecretInNewLine || gap.Attribute != "content" {
			continue
		}
		parts := gap.Change.Parts()
		hard := keep(parts, func(part diffmodel.Part) bool { return !slices.Equal(secretsIn(part.Old), secretsIn(part.New)) })
		if len(hard) > 0 && len(hard) < len(parts) {
			r.narrow(gap.Change.Without(hard), Unexplained{Reason: gap.Blocked})
			isNarrowed = true
		}
	}
	return isNarrowed
}

func secretsIn(line string) []string {
	return append(secret.AnyPlaceholder.FindAllString(line, -1), catalog.Tokens.FindAllString(line, -1)...)
}

// withoutHardLines gives up the lines of a text that no edit makes, if it has others. It reports whether there were any.
func (r *round) withoutHardLines() (isNarrowed bool) {
	for _, s := range r.goalSets {
		open := keep(substantial(s.goals), func(g *goal) bool { return r.cheapest(g) == nil })
		easy := keep(s.goals, func(g *goal) bool {
			return !slices.ContainsFunc(open, func(hard *goal) bool { return hard == g || hard.row != 0 && hard.row == g.row })
		})
		if !s.isText() || len(open) == 0 || len(substantial(easy)) == 0 {
			continue
		}
		change := s.gaps[0].Change
		lines, ok := diff.Merge(diff.Lines(value.Text(s.gaps[0].Want)), diff.Lines(s.with(easy...)), diff.Lines(string(change.After.Content)))
		if !ok {
			continue
		}
		change.After = new(*change.After)
		change.After.Content = []byte(strings.Join(lines, ""))
		r.narrow(change, r.whyOpen(s, open))
		s.keepOnly(easy, change)
		for _, o := range r.options {
			if slices.ContainsFunc(o.covers, func(g *goal) bool { return g.goalSet == s && !slices.Contains(easy, g) }) {
				o.rejected = true
			}
		}
		isNarrowed = true
	}
	return isNarrowed
}

func (s *goalSet) keepOnly(goals []*goal, change diffmodel.Change) {
	s.gaps[0].Want = s.with(goals...)
	s.gaps[0].Change = change
	s.goals = goals
	for i := range s.hunks {
		s.hunks[i].goals = keep(s.hunks[i].goals, func(g *goal) bool { return slices.Contains(goals, g) })
	}
}

// remaindersOf lists what a plan leaves of the changes that it captures.
func (s *search) remaindersOf(p *plan) (left []Remainder) {
	for _, change := range p.changes {
		if remainder, isPartial := s.remainders[change]; isPartial {
			left = append(left, remainder)
		}
	}
	return left
}

// withWholeFirst puts before plans that capture a file in part the best one that leaves such files alone, which alone can be verified.
func (s *search) withWholeFirst(plans, whole []*plan, limit int) []*plan {
	whole = keep(whole, func(p *plan) bool { return len(s.remaindersOf(p)) == 0 })
	if len(plans) == 0 || len(s.remaindersOf(plans[0])) == 0 {
		if len(whole) > 0 {
			return whole
		}
		return plans
	}
	plans = append(whole[:min(len(whole), max(limit-1, 1)):min(len(whole), max(limit-1, 1))], plans...)
	return plans[:min(len(plans), limit)]
}
