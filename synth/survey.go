package synth

import (
	"context"
	"log/slog"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
	"repair/synth/internal/measure"
	"repair/synth/internal/propose"
)

// Compiles are counted and not timed, so that the result does not depend on the machine.
const (
	// fewCompiles are spent for each change that has a plain edit already.
	fewCompiles = 8
	// compiledResources, divided by the size of the catalog, is the number spent for one that has none.
	compiledResources        = 10000
	minCompiles, maxCompiles = 32, 160
	// mostRivals of a reading are tried besides it.
	mostRivals = 2
	// mostBegun readings that fall short are compared before one is refined.
	mostBegun = 5
)

// batch is some goal sets that are measured together: all the things that came or went, or else one that changed.
type batch struct {
	goalSets []*goalSet
	survey   *measure.Survey
	// begun are the readings that fell short, and have not been refined yet.
	begun []beginning
	spent int
}

func (s *goalSet) cameOrWent() bool { return s.kind == missing || s.gaps[0].Change.After.Absent }

func (r *round) addToBatch(s *goalSet) {
	i := slices.IndexFunc(r.batches, func(b *batch) bool { return s.cameOrWent() && b.goalSets[0].cameOrWent() })
	switch {
	case i >= 0:
		r.batches[i] = &batch{goalSets: append(r.batches[i].goalSets, s)}
	case s.cameOrWent():
		// A new member also prints lines in the files that were there.
		r.batches = slices.Insert(r.batches, 0, &batch{goalSets: []*goalSet{s}})
	default:
		r.batches = append(r.batches, &batch{goalSets: []*goalSet{s}})
	}
}

// openGoals returns the goals that values might meet better than any edit that is known, and how hard to look for those.
func (r *round) openGoals(goalSets []*goalSet) (goals []*goal, effort measure.Effort) {
	for _, s := range goalSets {
		for _, g := range substantial(s.goals) {
			best := r.cheapest(g)
			isMeasured := slices.ContainsFunc(r.options, func(o *option) bool {
				return o.measured && !o.rejected && o.Kind < propose.Suspect && slices.Contains(o.covers, g)
			})
			if isMeasured || best != nil && best.Kind < propose.Words && !best.Equivalent {
				continue
			}
			goals = append(goals, g)
			effort = max(effort, s.effortBeside(best))
		}
	}
	return goals, effort
}

// effortBeside is the greater, the poorer the best edit so far is. That may be nil.
func (s *goalSet) effortBeside(best *option) measure.Effort {
	switch {
	case s.kind == attributes && !slices.ContainsFunc(s.gaps, isDeclared):
		return measure.Light
	case s.cameOrWent(), s.kind == someLines && best != nil && len(s.gaps[0].Editors) == 0:
		return measure.Light
	case s.isText() && (best == nil || best.Kind >= propose.Freeze):
		return measure.Blind
	case best == nil || best.Kind >= propose.LineResource:
		return measure.Thorough
	}
	return measure.Light
}

func isDeclared(gap diffmodel.Gap) bool {
	return gap.Resource != nil && gap.Resource.Param(gap.Attribute) != nil
}

// budget is the number of compiles that a batch has left.
func (r *round) budget(b *batch, effort measure.Effort) int {
	own := min(fewCompiles*(len(b.goalSets)+1), minCompiles)
	if effort > measure.Light {
		own = max(compiledResources/len(r.Baseline.Catalog.Resources), minCompiles) + fewCompiles*len(b.goalSets)
	}
	return min(own-b.spent, maxCompiles-r.spent)
}

// measureGoals looks for values until each goal has a good edit, or the ideas or the budget run out.
// Every batch gets a light look before any gets a longer one.
func (r *round) measureGoals(ctx context.Context) error {
	for _, most := range []measure.Effort{measure.Light, measure.Blind} {
		for _, r.batch = range r.batches {
			for isOver := false; !isOver; {
				before := r.spent
				var err error
				if isOver, err = r.measureOnce(ctx, most); err != nil {
					return err
				}
				r.batch.spent += r.spent - before
			}
		}
	}
	return nil
}

func (r *round) measureOnce(ctx context.Context, most measure.Effort) (isOver bool, err error) {
	b := r.batch
	goals, needed := r.openGoals(b.goalSets)
	effort := min(needed, most)
	if len(goals) == 0 {
		return true, nil
	}
	if r.budget(b, effort) <= 0 {
		for _, g := range goals {
			if effort == needed {
				r.untried[g.goalSet.change()] = reason.ValuesNotTried.With(g.goalSet.change(), b.spent)
			}
		}
		return true, nil
	}
	gaps := r.gapsFor(goals, r.tracedGaps)
	if b.survey == nil {
		scene := r.proposer.Scene(gaps)
		scene.Fields = r.Fields
		b.survey = measure.NewSurvey(scene)
	}
	b.survey.Want(thingsOf(gaps, r.proposer), effort)
	b.begun = keep(b.begun, func(start beginning) bool { return start.touches(goals) })
	promising := keep(b.begun, func(start beginning) bool { return start.shortfall < shortfall(r.tracedGaps) })
	if len(promising) > mostBegun || len(promising) > 0 && !b.survey.HasReading() {
		return false, r.refineNearest(ctx)
	}
	step, err := r.nextStep(ctx, b.survey, nil, r.spent+r.budget(b, effort))
	switch {
	case step != nil:
		r.report("Trying other values for %s", goals[0].goalSet.change())
		return false, r.takeWithRivals(ctx, *step, goals)
	case err == nil && len(b.begun) > 0 && effort == needed:
		return false, r.refineNearest(ctx)
	}
	return true, err
}

// nextStep compiles with markers, on top of some settings, until a survey has a step. It returns nil if there is none.
func (r *round) nextStep(ctx context.Context, survey *measure.Survey, base []measure.Setting, budget int) (*measure.Step, error) {
	for r.spent < budget {
		step, marked := survey.Next()
		if marked == nil {
			return step, nil
		}
		r.spent++
		t, err := r.compile(ctx, r.tree, catalog.Options{Probes: measure.Probes(measure.With(base, marked...))})
		if err != nil {
			return nil, err
		}
		slog.Debug("Marked", "slots", len(marked), "refused", t.refusal != nil)
		if t.refusal != nil {
			survey.Refused(t.refusal)
			continue
		}
		seen := measure.Seen{Catalog: t.catalog, Contents: map[string]string{}}
		for _, gap := range t.gaps {
			if gap.Attribute == "content" {
				seen.Contents[gap.Name] = gap.Have
			}
		}
		survey.Saw(seen)
	}
	return nil, nil
}

// takeWithRivals also tries the next best readings of new things, since several lists may take one, each for other nodes.
func (r *round) takeWithRivals(ctx context.Context, step measure.Step, goals []*goal) error {
	found, err := r.take(ctx, step, 0)
	isOfNewThings := step.IsRead && !slices.ContainsFunc(goals, func(g *goal) bool { return g.goalSet.kind != missing })
	editsData := func(o *option) bool { return o.EditsData && !o.Tailored }
	for rank := 1; rank <= mostRivals && err == nil && isOfNewThings && len(found) > 0 && !slices.ContainsFunc(found, editsData); rank++ {
		rival := r.batch.survey.Rival()
		if rival == nil {
			break
		}
		found, err = r.take(ctx, *rival, rank)
	}
	return err
}

// take tries a step, and goes on from it if it leads the right way. It returns the edits that came of it.
func (r *round) take(ctx context.Context, step measure.Step, detours int) ([]*option, error) {
	if !step.IsRead && r.isKnown(step) {
		return nil, nil
	}
	now, err := r.trySettings(ctx, step.Settings)
	if err != nil {
		return nil, err
	}
	if now.refusal != nil {
		return nil, r.askFor(ctx, step, now.refusal)
	}
	if len(now.misplaced) > 0 {
		noteMiss(now.misplaced, step.String(), now.fault)
	}
	start := beginning{now, step.Copied, detours, shortfall(r.relevant(now.gaps))}
	if now.isRight() || !step.IsRead {
		return r.goOn(ctx, start)
	}
	if len(now.touched()) > 0 && now.fault.Code != reason.EditHasSideEffect {
		r.batch.begun = append(r.batch.begun, start)
	}
	return nil, nil
}

// beginning is a step that leads the right way.
type beginning struct {
	attempt
	copied  []measure.Field
	detours int
	// shortfall is what it leaves to do.
	shortfall int
}

func (b beginning) touches(goals []*goal) bool {
	return slices.ContainsFunc(b.touched(), func(g *goal) bool { return slices.Contains(goals, g) })
}

func (r *round) goOn(ctx context.Context, from beginning) (found []*option, err error) {
	err = r.refine(ctx, from.attempt, func(right attempt) error {
		right, err := r.withoutCopies(ctx, right, from.copied)
		if right.settings != nil {
			found = append(found, r.adopt(right, from.detours)...)
		}
		return err
	})
	return found, err
}

// refineNearest goes on from the reading that leaves least to do. Its rivals for the same goals are dropped.
func (r *round) refineNearest(ctx context.Context) error {
	nearest := slices.MinFunc(r.batch.begun, func(a, b beginning) int { return a.shortfall - b.shortfall })
	r.batch.begun = keep(r.batch.begun, func(other beginning) bool { return !other.touches(nearest.touched()) })
	_, err := r.goOn(ctx, nearest)
	return err
}

// isKnown reports whether the trace has led to the same edits already, or no edit can make the step.
func (r *round) isKnown(step measure.Step) bool {
	return !slices.ContainsFunc(r.proposer.Write(step.Settings), func(o propose.Option) bool {
		return r.byKey[o.Key()] == nil && o.Kind < propose.Collector
	})
}

// attempt is the code with some other values.
type attempt struct {
	settings []measure.Setting
	compileResult
}

func (r *round) trySettings(ctx context.Context, settings []measure.Setting) (attempt, error) {
	r.spent++
	t, err := r.try(ctx, r.tree, catalog.Options{Probes: measure.Probes(settings)})
	return attempt{settings, t}, err
}

// isRight reports whether the values meet some goals, and get nothing wrong.
func (a attempt) isRight() bool { return !a.fault.Given() && len(a.partial) == 0 && len(a.met()) > 0 }

func (r *round) adopt(a attempt, detours int) []*option {
	proposed := r.proposer.Write(a.settings)
	for i := range proposed {
		proposed[i].Opening = len(a.unfinished)+len(a.vacated) > 0
		proposed[i].Detours += detours
		// A list in the data goes before its rivals in the code.
		if !proposed[i].EditsData {
			proposed[i].Detours += mostRivals + 1
		}
	}
	added := r.add(proposed, a.met(), a.loose)
	for _, o := range added {
		o.measured = true
	}
	return added
}

// withoutCopies takes out of new members the fields that the hot-fix does not call for.
// It returns no settings where the code needs one, and nothing but the sibling speaks for its value.
func (r *round) withoutCopies(ctx context.Context, right attempt, copied []measure.Field) (attempt, error) {
	const mostAlone = 4
	isAsGood := func(other attempt) bool {
		return other.isRight() && len(other.met()) == len(right.met()) && other.loose == right.loose
	}
	if len(copied) > 1 {
		if bare, err := r.trySettings(ctx, measure.Without(right.settings, copied...)); err != nil || isAsGood(bare) {
			return bare, err
		}
	}
	for _, field := range copied[:min(len(copied), mostAlone)] {
		without, err := r.trySettings(ctx, measure.Without(right.settings, field))
		if err != nil {
			return attempt{}, err
		}
		held, _ := field.In(right.settings)
		if isAsGood(without) {
			right = without
		} else if _, isText := held.(string); isText && without.refusal != nil && !r.mentions(value.Text(held)) {
			marked, err := r.trySettings(ctx, measure.Marked(right.settings, field))
			if err != nil || marked.isRight() {
				r.ask(marked.met(), field)
				return attempt{}, err
			}
		}
	}
	return right, nil
}
