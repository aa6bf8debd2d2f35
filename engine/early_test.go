package engine

import (
	"context"
	"slices"
	"testing"

	"repair/engine/report"
	"repair/internal/source"
)

// heldSearch runs a search whole, and then again up to its end, which waits for release. It returns once the best patch is verified.
func heldSearch(t *testing.T, e *Engine, amend func(*proposals)) (s *Session, whole, early *report.Report, release func()) {
	s, whole = suggest(t, e, moreWorkers)
	held := make(chan struct{})
	s.decide(func() {
		s.propose = func(ctx context.Context, current *round, early func(*proposals)) (*proposals, error) {
			found, err := s.synthesize(ctx, current, early)
			select {
			case <-held:
				amend(found)
			case <-ctx.Done():
			}
			return found, err
		}
	})
	for early = s.Report(); len(early.Candidates) == 0 || early.Candidates[0].Verdict == report.Checking; {
		early = s.Next(early.Serial)
	}
	if len(early.Candidates) != 1 || early.Candidates[0].ID != whole.Candidates[0].ID || !early.Candidates[0].Verified ||
		early.Activity == "" {
		t.Fatalf("while %q:\n%s", early.Activity, asJSON(t, early))
	}
	return s, whole, early, func() { close(held) }
}

func TestTheBestPatchIsVerifiedBeforeTheSearchEnds(t *testing.T) {
	e := newEngine(t, nil)
	s, whole, early, release := heldSearch(t, e, func(*proposals) {})
	must(t, s.Apply(early.Candidates[0].ID, false))
	must(t, s.Undo())
	release()
	if got, want := asJSON(t, finished(t, s)), asJSON(t, whole); got != want {
		t.Errorf("after an early apply and its undo:\n%s\nwant:\n%s", got, want)
	}
}

func TestAnEarlyPatchGivesWayToTheFinalRanking(t *testing.T) {
	s, whole, _, release := heldSearch(t, newEngine(t, nil), func(found *proposals) { slices.Reverse(found.list) })
	release()
	r := finished(t, s)
	slices.Reverse(r.Candidates)
	if got, want := asJSON(t, r), asJSON(t, whole); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAnEditOfAnEarlyPatchOutlastsTheSearch(t *testing.T) {
	s, whole, early, release := heldSearch(t, newEngine(t, nil), func(*proposals) {})
	id, err := s.Revise(early.Candidates[0].ID, source.Overlay{nodeData: []byte("# For the sale.\napp::workers: 16\n")})
	must(t, err)
	release()
	if r := finished(t, s); len(r.Candidates) != len(whole.Candidates)+1 || !r.Candidate(id).Verified {
		t.Error(asJSON(t, r))
	}
}
