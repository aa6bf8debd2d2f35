package engine

import (
	"context"
	"maps"
	"slices"
	"sync"

	"repair/engine/report"
	"repair/internal/deadline"
	"repair/internal/reason"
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
	// sources are all the recordings as they were given, and peers the sessions of their other nodes.
	sources []trace.Known
	peers   []*Session
	// newSite and propose are what differs between a search and a review.
	newSite func(context.Context) (*site, []reason.Reason, error)
	propose func(ctx context.Context, current *round, early func(*proposals)) (*proposals, error)
	cleanup []func()
	working sync.WaitGroup
	// writing lets one write go at a time.
	writing sync.Mutex

	mutex   sync.Mutex
	changed *sync.Cond
	report  report.Report
	// hide knows the secrets of the recording and of its node.
	hide *report.Masker
	// stop cancels the work in progress. It is called with the mutex held, so that no stale result is published.
	stop context.CancelFunc
	// paused is set while the repo is not the code that the site describes.
	paused bool
	site   *site
	round  *round
	// toggled, chosen, lines, fields and edited are the operator's decisions, which outlast a round.
	toggled   map[string]bool
	chosen    map[string]string
	lines     []lineDecision
	fields    map[string]string
	edited    []*proposal
	preferred string
	// toRehearse lists the candidates that wait for a rehearsal. While rehearsing is set, the work in progress will come to them.
	toRehearse []string
	rehearsing bool
}

func (e *Engine) newSession(ctx context.Context) *Session {
	s := &Session{engine: e, toggled: map[string]bool{}, chosen: map[string]string{}, stop: func() {}, hide: report.NewMasker()}
	s.fields = map[string]string{}
	maps.Copy(s.fields, e.options.Fields)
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
	deadline.Met(s.ctx, s.working.Wait)
	for _, cleanup := range s.cleanup {
		cleanup()
	}
	s.cleanup = nil
}

// Report returns the state now.
func (s *Session) Report() *report.Report {
	s.mutex.Lock()
	taken := s.snapshot()
	s.mutex.Unlock()
	return taken.shown()
}

// Next waits for a report with a serial above after. It returns nil once the session has ended.
func (s *Session) Next(after int) *report.Report {
	return s.await(func() bool { return s.report.Serial > after })
}

// await calls holds with the mutex held.
func (s *Session) await(holds func() bool) *report.Report {
	s.mutex.Lock()
	for !holds() && s.ctx.Err() == nil {
		s.changed.Wait()
	}
	taken := s.snapshot()
	s.mutex.Unlock()
	if s.ctx.Err() != nil {
		return nil
	}
	return taken.shown()
}

// Wait returns the report once all work is done.
func (s *Session) Wait() (*report.Report, error) {
	if r := s.await(func() bool { return s.report.Activity == "" }); r != nil {
		return r, r.Err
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
	s.update(ctx, func() { s.report.Activity = activity })
}

// resume cancels the work in progress and starts on whatever is left to do. The mutex is held.
func (s *Session) resume() {
	s.stop()
	s.rehearsing = false
	if s.paused {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	s.stop = stop
	s.report.Activity = "starting Puppet"
	s.report.Err = nil
	if s.site != nil {
		s.report.Activity = "working"
	}
	var current *round
	if s.round.searched() {
		current = s.round
	}
	s.working.Go(func() {
		err := s.work(ctx, current)
		s.update(ctx, func() {
			s.report.Activity = ""
			s.report.Log = s.engine.pool.Stderr()
			s.report.Err = err
		})
	})
}

// restart drops the candidates and searches again. The mutex is held.
func (s *Session) restart() {
	s.round = nil
	s.report.Round++
	s.report.Candidates = nil
	s.report.Unexplained = nil
	s.report.NotTried = nil
	s.report.Questions = nil
	s.resume()
}

// Prefer has a candidate verified before the others.
func (s *Session) Prefer(candidate string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.preferred = candidate
}

// indexOf finds a candidate in the report and among the round's proposals, or returns -1. The mutex is held.
func (s *Session) indexOf(id string) int {
	return slices.IndexFunc(s.report.Candidates, func(c report.Candidate) bool { return c.ID == id })
}
