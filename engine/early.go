package engine

import (
	"context"
	"reflect"

	"repair/engine/report"
)

// earlyTrial checks the best patch while the search looks for alternatives.
type earlyTrial struct {
	// summary is the patch as the search gave it.
	summary report.Candidate
	stop    context.CancelFunc
	ended   chan error
}

// tryEarly returns nil if there are candidates already: those of a search that was interrupted stay until this one ends.
func (s *Session) tryEarly(ctx context.Context, current *round, best *proposals) (ahead *earlyTrial) {
	s.update(ctx, func() {
		if s.round != nil {
			return
		}
		trying, stop := context.WithCancel(ctx)
		ahead = &earlyTrial{summary: best.list[0].summary, stop: stop, ended: make(chan error, 1)}
		s.present(current, best)
		ended := ahead.ended
		s.working.Go(func() { ended <- s.try(trying, current, best.list[0]) })
	})
	return ahead
}

// leads is whether the search has ended with this very patch first. If not, the trial counts for nothing,
// so that the final report is the same with and without it.
func (e *earlyTrial) leads(found *proposals) bool {
	return e != nil && len(found.list) > 0 && reflect.DeepEqual(e.summary, found.list[0].summary)
}

func (e *earlyTrial) withdraw() {
	if e != nil {
		e.stop()
	}
}
