package synth

import (
	"context"
	"slices"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/measure"
	"repair/synth/internal/words"
)

// Question is a field that a new member needs, and that the hot-fix does not show. Problem.Fields answers it.
type Question struct {
	Change, Field string
	// Collection says where the member would go.
	Collection string
}

// askFor finds out whether a step was refused only for lack of fields, and notes a question for each.
func (r *round) askFor(ctx context.Context, step measure.Step, refusal *catalog.CompileError) error {
	fields := keep(step.Unknown, func(f measure.Field) bool { return words.Shows(refusal.Summary, "'"+f.Name()+"'") })
	if len(fields) == 0 {
		fields = step.Unknown
	}
	if len(fields) == 0 {
		return nil
	}
	marked, err := r.trySettings(ctx, measure.Marked(step.Settings, fields...))
	if err == nil && marked.isRight() {
		r.ask(marked.met(), fields...)
	}
	return err
}

func (r *round) ask(goals []*goal, fields ...measure.Field) {
	for _, g := range goals {
		for _, f := range fields {
			if q := (Question{g.goalSet.change(), f.Name(), f.String()}); !slices.Contains(r.questions, q) {
				r.questions = append(r.questions, q)
			}
		}
	}
}

// mentions reports whether the hot-fix has a text.
func (r *round) mentions(text string) bool {
	for _, gap := range r.tracedGaps {
		if len(words.Places(gap.Name+" "+value.Text(gap.Want), text)) > len(words.Places(gap.Have, text)) {
			return true
		}
	}
	return false
}
