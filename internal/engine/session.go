package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/report"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/trace"
)

// Session is the work on one recording or one patch. It goes on in the background, and reports through snapshots.
// Its methods are safe for concurrent use.
type Session struct {
	engine *Engine
	ctx    context.Context
	end    context.CancelFunc
	// recording is nil in a review without one.
	recording *trace.Recording
	// newSite and propose are what differs between a search and a review.
	newSite func(context.Context) (*site, []string, error)
	propose func(context.Context, *round) (*proposals, error)
	cleanup []func()
	working sync.WaitGroup
	// writing lets one write go at a time.
	writing sync.Mutex

	mutex   sync.Mutex
	changed *sync.Cond
	report  report.Report
	// stop cancels the work in progress. It is called with the mutex held, so that no stale result is published.
	stop context.CancelFunc
	// paused is set while the repo is not the code that the site describes.
	paused bool
	site   *site
	round  *round
	// toggled, chosen and edited are the operator's decisions, which outlast a round.
	toggled   map[string]bool
	chosen    map[string]string
	edited    []*proposal
	preferred string
	// toRehearse lists the candidates that wait for a rehearsal. While rehearsing is set, the work in progress will come to them.
	toRehearse []string
	rehearsing bool
}

// round is one search, with the verification of what it found.
type round struct {
	site        *site
	assessments []diffmodel.Assessment
	baseline    diffmodel.Baseline
	pinned      []string
	proposals   []*proposal
	// unexplained is what the search gave up on.
	unexplained []report.Unexplained
}

// proposals is the outcome of a search.
type proposals struct {
	list        []*proposal
	unexplained []report.Unexplained
	notTried    []string
	choices     map[string][]report.Choice
}

func (e *Engine) newSession(ctx context.Context) *Session {
	s := &Session{engine: e, toggled: map[string]bool{}, chosen: map[string]string{}, stop: func() {}}
	s.ctx, s.end = context.WithCancel(ctx)
	s.changed = sync.NewCond(&s.mutex)
	context.AfterFunc(s.ctx, func() {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.changed.Broadcast()
	})
	return s
}

// Close stops the work, waits for a write in progress, and removes the session's scratch files.
func (s *Session) Close() {
	s.end()
	s.writing.Lock()
	defer s.writing.Unlock()
	s.working.Wait()
	for _, cleanup := range s.cleanup {
		cleanup()
	}
	s.cleanup = nil
}

// Report returns the state now.
func (s *Session) Report() *report.Report {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.snapshot()
}

func (s *Session) snapshot() *report.Report {
	r := s.report
	r.Candidates = slices.Clone(r.Candidates)
	return &r
}

// Next waits for a report with a serial above after. It returns nil once the session has ended.
func (s *Session) Next(after int) *report.Report {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.report.Serial <= after && s.ctx.Err() == nil {
		s.changed.Wait()
	}
	if s.ctx.Err() != nil {
		return nil
	}
	return s.snapshot()
}

// Wait returns the report once all work is done.
func (s *Session) Wait() (*report.Report, error) {
	for r := s.Report(); r != nil; r = s.Next(r.Serial) {
		if r.Activity == "" {
			return r, r.Err
		}
	}
	return nil, s.ctx.Err()
}

// update changes the session and tells those who wait, unless the work that ctx belongs to has been cancelled.
func (s *Session) update(ctx context.Context, change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if ctx.Err() == nil {
		change()
		s.report.Serial++
		s.changed.Broadcast()
	}
}

func (s *Session) doing(ctx context.Context, activity string) {
	s.update(ctx, func() { s.report.Activity = secret.Mask(activity) })
}

// resume cancels the work in progress and starts on whatever is left to do. The mutex is held.
func (s *Session) resume() {
	s.stop()
	s.rehearsing = false
	if s.paused {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	s.stop, s.report.Activity, s.report.Err = stop, "starting Puppet", nil
	if s.site != nil {
		s.report.Activity = "working"
	}
	current := s.round
	s.working.Go(func() {
		err := s.work(ctx, current)
		s.update(ctx, func() {
			s.report.Activity, s.report.Log = "", secret.Mask(s.engine.pool.Stderr())
			if err != nil {
				s.report.Err = masked{err}
			}
		})
	})
}

// masked is an error whose text may quote the user's code or data.
type masked struct{ error }

func (m masked) Error() string { return secret.Mask(m.error.Error()) }
func (m masked) Unwrap() error { return m.error }

// restart drops the candidates and searches again. The mutex is held.
func (s *Session) restart() {
	s.round = nil
	s.report.Round++
	s.report.Candidates, s.report.Unexplained, s.report.NotTried = nil, nil, nil
	s.resume()
}

func (s *Session) work(ctx context.Context, current *round) (err error) {
	if current == nil {
		if current, err = s.search(ctx); err != nil {
			return err
		}
	}
	if err := s.verifyAll(ctx, current); err != nil {
		return err
	}
	return s.rehearseAll(ctx, current)
}

func (s *Session) search(ctx context.Context) (*round, error) {
	current, err := s.prepare(ctx)
	if err != nil {
		return nil, err
	}
	s.working.Go(func() { current.site.prefetch(ctx) })
	found, err := s.propose(ctx, current)
	if err != nil {
		return nil, err
	}
	s.update(ctx, func() {
		s.round, current.unexplained = current, found.unexplained
		for _, p := range found.list {
			s.offer(p)
		}
		for _, p := range s.edited {
			s.offer(p.within(current))
		}
		s.report.Unexplained, s.report.NotTried = found.unexplained, found.notTried
		s.report.Changes = withChoices(s.report.Changes, found.choices, s.chosen)
	})
	return current, ctx.Err()
}

// offer lists a proposal, unless the round has the same patch already. The mutex is held.
func (s *Session) offer(p *proposal) {
	if s.report.Candidate(p.card.ID) == nil {
		p.card.Checks = s.round.site.pendingChecks(p.given)
		p.card.Conclude()
		s.round.proposals, s.report.Candidates = append(s.round.proposals, p), append(s.report.Candidates, p.card)
	}
}

// newProposal describes a patch, with its secrets masked.
func (r *round) newProposal(card report.Candidate, patch source.Patch) *proposal {
	var compiled []*catalog.Catalog
	if r.baseline.Catalog != nil {
		compiled = append(compiled, r.baseline.Catalog)
	}
	hide := newMasker(patch, compiled...)
	card.Files, card.Diff = patch, nil
	for _, change := range patch {
		card.Diff = append(card.Diff, hide.diff(change.Path, change.Old, change.New))
	}
	var opaque []string
	if card.Patch, opaque = hide.unified(patch); opaque != nil && card.Scope != "" {
		card.Warnings = append(slices.Clone(card.Warnings), "A changed line of "+report.Few(opaque)+" holds a secret, so as a file or as JSON that part is a binary patch.")
	}
	card.ID = fmt.Sprintf("%.6x", sha256.Sum256([]byte(card.Patch)))
	card.Title, card.Why, card.Warnings = hide.text(card.Title), hide.text(card.Why), hide.texts(card.Warnings)
	card.Comments = hide.texts(card.Comments)
	for i := range card.Edits {
		edit := &card.Edits[i]
		edit.Title = hide.text(edit.Title)
		for j := range edit.Path {
			edit.Path[j].What = hide.text(edit.Path[j].What)
		}
	}
	return &proposal{card: card, hide: hide}
}

// verifyAll runs the trials that are still open, the preferred one first.
func (s *Session) verifyAll(ctx context.Context, current *round) error {
	taken := map[string]bool{}
	take := func() (next *proposal) {
		s.update(ctx, func() {
			open := 0
			for i, c := range s.report.Candidates {
				if c.Verdict == report.Checking {
					if open++; !taken[c.ID] && (next == nil || c.ID == s.preferred) {
						next = current.proposals[i]
					}
				}
			}
			if next != nil {
				taken[next.card.ID] = true
			}
			if total := len(s.report.Candidates); open > 0 {
				s.report.Activity = fmt.Sprintf("verifying patch %d of %d", total-open+1, total)
			}
		})
		return next
	}
	group, trialCtx := errgroup.WithContext(ctx)
	for range s.engine.pool.Jobs() {
		group.Go(func() error {
			for p := take(); p != nil; p = take() {
				t := &trial{proposal: p, site: current.site, assessments: current.assessments, baseline: current.baseline}
				t.publish = func(t *trial) { s.update(ctx, func() { s.show(t) }) }
				t.progress = func(activity string) { s.doing(ctx, activity) }
				if err := t.run(trialCtx); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	s.update(ctx, func() {
		if !s.report.Review {
			s.report.Unexplained = current.leftBy(s.report.Ranked())
		}
	})
	return nil
}

func (s *Session) show(t *trial) {
	*s.report.Candidate(t.card.ID), t.faults = t.result, t.introduced
	if s.report.Review {
		s.report.Unexplained = t.missed
	}
}

// Prefer has a candidate verified before the others.
func (s *Session) Prefer(candidate string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.preferred = candidate
}
