package synth

import (
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/value"
)

// progress is what a catalog does for the goals.
type progress struct {
	closed []*goal
	// partial are those of a new resource that is there now, but not yet right.
	partial []*goal
	// unfinished are met once their resource has its source file, and vacated once the thing that is no longer declared is removed.
	unfinished, vacated []*goal
	// misplaced are met but for the place of their lines.
	misplaced []*goal
	// approached are those of a text that has come nearer to them, but is wrong in some other way.
	approached []*goal
	// loose is set if some are closed only by an equivalent text.
	loose bool
	// harm says what got worse.
	harm reason.Reason
}

// met lists the goals that are closed, or that a follow-up search is sure to close. To drop a resource is no merit by itself.
func (p progress) met() []*goal {
	if len(p.closed)+len(p.unfinished) == 0 {
		return nil
	}
	return slices.Concat(p.closed, p.unfinished, p.vacated)
}

// touched lists the goals that have come nearer.
func (p progress) touched() []*goal { return slices.Concat(p.closed, p.partial, p.approached) }

// gapsBySet sorts the gaps that a catalog leaves by the keys of their goal sets.
func gapsBySet(goalSets []*goalSet, gaps []diffmodel.Gap) map[string][]diffmodel.Gap {
	undeclared, bySet := map[string]bool{}, map[string][]diffmodel.Gap{}
	for _, s := range goalSets {
		undeclared[s.key] = declaring(s.gaps)[s.key]
	}
	for _, gap := range gaps {
		key, _ := classify(gap, undeclared)
		bySet[key] = append(bySet[key], gap)
	}
	return bySet
}

// progressOf compares the gaps that a catalog leaves with those that the goal sets started from.
func progressOf(goalSets []*goalSet, gaps []diffmodel.Gap) (p progress) {
	bySet := gapsBySet(goalSets, gaps)
	for _, s := range goalSets {
		left := bySet[s.key]
		delete(bySet, s.key)
		switch {
		case len(left) == 0:
			p.closed = append(p.closed, s.goals...)
		case s.isText():
			p.ofText(s, left[0])
		case s.kind == missing && left[0].Resource != nil:
			p.ofNewResource(s, left)
		case s.kind == attributes && left[0].Resource == nil && left[0].Want == "absent":
			p.vacated = append(p.vacated, s.goals...)
		case s.kind == attributes:
			p.ofAttributes(s, left)
		}
	}
	for _, gap := range gaps {
		for _, left := range bySet {
			if left[0].Name == gap.Name {
				p.harm = reason.EditOpensGap.With(left[0].Reason())
			}
		}
	}
	return p
}

func lacksSource(gap diffmodel.Gap) bool {
	return gap.Resource != nil && gap.Resource.Content != nil && gap.Resource.Content.Unknown == catalog.MissingSource
}

func (p *progress) ofNewResource(s *goalSet, left []diffmodel.Gap) {
	gap := left[0]
	switch {
	case len(left) == 1 && gap.RespellsLink():
		p.closed = append(p.closed, s.goals...)
		p.loose = true
		return
	case len(left) > 1 || gap.Attribute != "content":
	case lacksSource(gap):
		p.unfinished = append(p.unfinished, s.goals...)
		return
	case !gap.Blocked.Given():
		if _, same := conffile.Equivalent(s.lenses, gap.Name, "", value.Text(gap.Want), gap.Have); same {
			p.closed = append(p.closed, s.goals...)
			p.loose = true
			return
		}
	}
	p.partial = append(p.partial, s.goals...)
}

func (p *progress) ofText(s *goalSet, gap diffmodel.Gap) {
	got, open := gap.Have, !gap.Blocked.Given()
	if got == s.have() {
		return
	}
	exactly, clean := s.reached(got, func(text string) string { return text })
	if clean && open {
		p.closed = append(p.closed, exactly...)
		return
	}
	switch met, clean := s.reached(got, s.loosely); {
	case clean && open && s.means(s.with(met...), got):
		// A comment that the code prints is as good as met.
		isPrinted := func(g *goal) bool {
			return g.edit.Text != "" && slices.Contains(exactly, g) && slices.Contains(diff.Lines(got), g.edit.Text)
		}
		p.closed = append(p.closed, keep(s.goals, func(g *goal) bool { return !g.cosmetic && slices.Contains(met, g) || isPrinted(g) })...)
		p.loose = true
	case clean && len(met) > 0:
		p.misplaced = append(p.misplaced, met...)
		p.harm = reason.EditMisplacesLine.With()
	default:
		p.approached = append(p.approached, met...)
		p.harm = reason.EditChangesOtherLines.With(s.gaps[0].Name)
	}
}

// reached returns the goals that a text is nearer to than the old one, and whether it differs from that in nothing else.
func (s *goalSet) reached(got string, form func(string) string) ([]*goal, bool) {
	if form(got) == form(s.want()) {
		return s.goals, true
	}
	target := form(got)
	before := diff.Distance(target, form(s.have()))
	met := keep(s.goals, func(g *goal) bool { return diff.Distance(target, form(s.with(g))) < before })
	return met, form(s.with(met...)) == target
}

func (p *progress) ofAttributes(s *goalSet, left []diffmodel.Gap) {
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

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}
