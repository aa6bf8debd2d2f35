package synth

import (
	"slices"

	"repair/diffmodel"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/synth/internal/guess"
)

// reached returns the goals that a text meets, if it differs from the old one in nothing else.
func (s *goalSet) reached(got string, form func(string) string) ([]*goal, bool) {
	if form(got) == form(s.want()) {
		return s.goals, true
	}
	target := form(got)
	before := diff.Distance(target, form(s.have()))
	met := slices.DeleteFunc(slices.Clone(s.goals), func(g *goal) bool { return diff.Distance(target, form(s.with(g))) >= before })
	return met, form(s.with(met...)) == target
}

// onlyValuesOff reports whether a text has gained the settings that some goals add, if not yet with their values.
func (s *goalSet) onlyValuesOff(got string, goals []*goal) bool {
	off := guess.Between(s.loosely(got), s.loosely(s.with(goals...)))
	return len(off.Pairs) > 0 && len(off.Added)+len(off.Removed) == 0 && len(diff.Lines(got)) > len(diff.Lines(s.have())) &&
		!slices.ContainsFunc(off.Pairs, func(pair guess.Pair) bool { return guess.Key(pair.Old) != guess.Key(pair.New) })
}

// progress is what a catalog does for the goals.
type progress struct {
	closed []*goal
	// partial are partly met, so that a follow-up search may finish them.
	partial []*goal
	// misplaced are met but for the place of their lines.
	misplaced []*goal
	// loose is set if some are closed only by an equivalent text.
	loose bool
	// unfinished counts what the partly met goals still lack.
	unfinished int
	// texts holds what the texts that changed have become.
	texts map[*goalSet]string
	// harm says what got worse.
	harm reason.Reason
}

func (p *progress) measureText(s *goalSet, now []diffmodel.Gap) {
	if len(now) == 0 {
		p.closed = append(p.closed, s.goals...)
		return
	}
	got := now[0].Have
	if got == s.have() {
		return
	}
	p.texts[s] = got
	open := !now[0].Blocked.Given()
	if met, clean := s.reached(got, func(text string) string { return text }); clean && open {
		p.closed = append(p.closed, met...)
		return
	}
	switch met, clean := s.reached(got, s.loosely); {
	case clean && open && s.means(s.with(met...), got):
		p.closed = append(p.closed, substantial(met)...)
		p.loose = true
	case clean && len(met) > 0:
		p.misplaced = append(p.misplaced, met...)
		p.harm = reason.EditMisplacesLine.With()
	case len(met) > 0 && s.onlyValuesOff(got, met):
		p.partial = append(p.partial, met...)
		p.unfinished++
	default:
		p.harm = reason.EditChangesOtherLines.With(s.gaps[0].Name)
	}
}

// measure compares the gaps that a catalog leaves with those that the goal sets started from.
func measure(goalSets []*goalSet, gaps []diffmodel.Gap) progress {
	p := progress{texts: map[*goalSet]string{}}
	undeclared, now := map[string]bool{}, map[string][]diffmodel.Gap{}
	for _, s := range goalSets {
		undeclared[s.key] = declaring(s.gaps)[s.key]
	}
	for _, gap := range gaps {
		key, _ := classify(gap, undeclared)
		now[key] = append(now[key], gap)
	}
	for _, s := range goalSets {
		left := now[s.key]
		delete(now, s.key)
		switch {
		case s.isText():
			p.measureText(s, left)
		case len(left) == 0:
			p.closed = append(p.closed, s.goals...)
		case s.kind == missing && left[0].Resource != nil:
			p.partial = append(p.partial, s.goals...)
			p.unfinished += len(left)
		case s.kind == attributes:
			p.measureAttributes(s, left)
		}
	}
	for _, gap := range gaps {
		if key, _ := classify(gap, undeclared); now[key] != nil {
			p.harm = reason.EditOpensGap.With(gap.Reason())
		}
	}
	return p
}

func (p *progress) measureAttributes(s *goalSet, left []diffmodel.Gap) {
	for _, g := range s.goals {
		if !slices.ContainsFunc(left, func(gap diffmodel.Gap) bool { return gap.Attribute == g.gap.Attribute }) {
			p.closed = append(p.closed, g)
		}
	}
	for _, gap := range left {
		if !slices.ContainsFunc(s.goals, func(g *goal) bool { return g.gap.Attribute == gap.Attribute }) {
			p.harm = reason.EditOpensGap.With(gap.Reason())
		}
	}
}
