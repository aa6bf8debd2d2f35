package synth

import (
	"context"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/value"
	"repair/synth/internal/measure"
	"repair/synth/internal/propose"
	"repair/synth/internal/words"
)

const (
	// maxRefinements is the number of steps that may follow a first one.
	maxRefinements = 8
	// refiningCompiles are spent on finding each.
	refiningCompiles = 14
)

// refine goes on from values that lead the right way, as a new member does that lacks an option, or a flag whose value is still off.
// It tells of each attempt on the way that is right as far as it goes.
func (r *round) refine(ctx context.Context, now attempt, tell func(attempt) error) error {
	begun := now.touched()
	for range maxRefinements {
		if now.isRight() {
			if err := tell(now); err != nil {
				return err
			}
		}
		left := r.gapsFor(begun, now.gaps)
		if now.isRight() {
			left = r.gapsFor(r.stillOpen(begun, now), now.gaps)
		}
		if len(left) == 0 || now.fault.Code == reason.EditHasSideEffect || r.spent >= maxCompiles {
			return nil
		}
		better, err := r.improve(ctx, now, begun, left)
		if err != nil || better == nil {
			return err
		}
		now = *better
	}
	return nil
}

// stillOpen lists the goals without a good edit in the runs of lines that some values have begun to meet.
func (r *round) stillOpen(begun []*goal, now attempt) (open []*goal) {
	wanted, _ := r.openGoals(r.goalSets)
	for _, s := range r.goalSets {
		for _, h := range s.hunks {
			isLeft := func(g *goal) bool { return slices.Contains(wanted, g) && !slices.Contains(now.closed, g) }
			if slices.ContainsFunc(h.goals, isLeft) && slices.ContainsFunc(h.goals, func(g *goal) bool { return slices.Contains(begun, g) }) {
				open = append(open, h.goals...)
			}
		}
	}
	return open
}

// improve returns the first attempt that adds a step to some values and leaves less to do, or nil.
func (r *round) improve(ctx context.Context, now attempt, begun []*goal, left []diffmodel.Gap) (*attempt, error) {
	things := thingsOf(left, nil)
	r.spent++
	options := catalog.Options{Probes: measure.Probes(now.settings), Trace: propose.Query(now.catalog, left, things)}
	traced, err := r.compile(ctx, r.tree, options)
	if traced.catalog == nil {
		return nil, err
	}
	proposer := propose.New(r.tree, traced.catalog, r.Assessments, traced.gaps)
	left = r.gapsFor(begun, traced.gaps)
	survey := measure.NewSurvey(proposer.SceneOnTrial(now.settings, left))
	effort, budget := measure.Thorough, r.spent+refiningCompiles
	if now.isRight() {
		effort = measure.Light
	}
	survey.Want(thingsOf(left, proposer), effort)
	for {
		step, err := r.nextStep(ctx, survey, now.settings, budget)
		if step == nil {
			return nil, err
		}
		settings := r.withStep(proposer, now.settings, *step)
		if settings == nil || undoes(settings, now.settings) {
			continue
		}
		next, err := r.trySettings(ctx, settings)
		if err != nil {
			return nil, err
		}
		isHarmless := next.catalog != nil && !slices.Contains([]reason.Code{reason.EditHasSideEffect, reason.EditOpensGap}, next.fault.Code)
		if isHarmless && r.touchesOnly(next, now, begun) && shortfall(r.gapsFor(begun, next.gaps)) < shortfall(left) {
			return &next, nil
		}
	}
}

// undoes reports whether some settings drop the very member or value that the earlier ones added.
func undoes(settings, earlier []measure.Setting) bool {
	for _, was := range earlier {
		at := slices.IndexFunc(settings, func(s measure.Setting) bool { return s.Address == was.Address })
		for _, d := range propose.Deltas(was.New, settings[at].New) {
			held, _ := value.At(was.New, d.Path)
			original, _ := value.At(was.Value, d.Path)
			isEmptied := d.Op == propose.Delete || d.Op == propose.Set && (value.Text(d.Value) == "" || d.Value == false)
			if isEmptied && original == nil && held != nil && len(d.Path) <= 1 {
				return true
			}
		}
	}
	return false
}

// touchesOnly reports whether a step has left alone the things that the values had not begun to change.
func (r *round) touchesOnly(next, now attempt, begun []*goal) bool {
	was, is := gapsBySet(r.goalSets, now.gaps), gapsBySet(r.goalSets, next.gaps)
	return !slices.ContainsFunc(r.goalSets, func(s *goalSet) bool {
		isBegun := slices.ContainsFunc(begun, func(g *goal) bool { return g.goalSet == s })
		return !isBegun && shortfall(is[s.key]) > shortfall(was[s.key])
	})
}

// withStep expresses a step in the slots of the unpatched code. It returns nil if that has none for it.
func (r *round) withStep(onTrial *propose.Proposer, settings []measure.Setting, step measure.Step) []measure.Setting {
	for _, s := range step.Settings {
		if lifted, ok := onTrial.Lift(settings, s); ok {
			settings = lifted
		} else if slot := r.batch.survey.Slot(s.Address); slot != nil && len(r.proposer.Write([]measure.Setting{{Slot: slot, New: s.New}})) > 0 {
			settings = measure.With(settings, measure.Setting{Slot: slot, New: s.New})
		} else {
			return nil
		}
	}
	return settings
}

// shortfall counts what some gaps lack, in tokens. Comments, spacing and order count for little.
func shortfall(gaps []diffmodel.Gap) (total int) {
	const perToken, perResource = 100, 1 << 20
	for _, gap := range gaps {
		text := textOf(gap)
		total += diff.Distance(text.Have, text.Want) + 1
		total += perToken * diff.Distance(words.Loosely(gap.Name, text.Have), words.Loosely(gap.Name, text.Want))
		if gap.Resource == nil && gap.Attribute == "ensure" && value.Text(gap.Want) != "absent" {
			total += perResource
		}
	}
	return total
}
