package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/engine/internal/setup"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/trace"
)

// Suggest starts to search for the patches that capture a recording.
func (e *Engine) Suggest(ctx context.Context, path string) (*Session, error) {
	recording, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	code, err := e.code(recording.Node.Environment)
	if err != nil {
		return nil, err
	}
	s := e.newSession(ctx)
	s.report.Repo = code.Dir
	if err := s.open(path, recording); err != nil {
		s.Close()
		return nil, err
	}
	s.newSite = func(ctx context.Context) (*site, []reason.Reason, error) {
		return s.checkedOutSite(ctx, code, recording)
	}
	s.propose = s.synthesize
	s.update(s.ctx, s.restart)
	return s, nil
}

// open shows what a recording holds, before anything is compiled.
func (s *Session) open(path string, recording *trace.Recording) error {
	s.recording = recording
	r := &s.report
	r.Node = recording.Node.Certname
	r.Recording = path
	r.Recorded = recording.Ended
	r.Warnings = recording.Warnings
	for _, command := range recording.Commands {
		if command.Text != "" {
			r.Commands = append(r.Commands, command.Text)
		}
	}
	for _, change := range recording.Changes {
		r.Changes = append(r.Changes, describe(change, s.hide.Text))
	}
	return errors.Join(s.toggleNamed(s.engine.options.LeaveOut, false), s.toggleNamed(s.engine.options.TakeIn, true))
}

// recordedSite compiles the recorded node twice, and warns where the code is not what the server ran.
func (e *Engine) recordedSite(
	ctx context.Context, code puppet.Code, recording *trace.Recording, ahead *prewarmed,
) (*site, []reason.Reason, error) {
	recorded, others, err := e.sources().ForRecording(ctx, recording)
	if err != nil {
		return nil, nil, err
	}
	warnings := others.Warnings
	var cached *catalog.Catalog
	if recording.Catalog != nil {
		if cached, err = catalog.ReadCached(recording.Catalog); err != nil {
			cached = nil
			warnings = append(warnings, reason.CachedCatalogUnreadable.With(err))
		}
	}
	if deployed := puppet.DeployedAt(cached, code.Dir); deployed != "" {
		code.DeployedAt = deployed
	}
	var leftOut []reason.Reason
	recorded.Collected, leftOut = e.collectedBy(ctx, code, recorded, cached)
	s := e.newSite(code, others)
	s.recorded = newNode(recorded)
	s.chooseVerifiers(recording)
	ahead.handOver(ctx, s)
	var compiles errgroup.Group
	compiles.Go(func() error {
		_, err := s.repeat(ctx, s.recorded)
		return err
	})
	baseline, err := s.baseline(ctx, s.recorded)
	if repeatErr := compiles.Wait(); err == nil {
		err = repeatErr
	}
	switch {
	case rejected(err):
		return nil, nil, setup.Explain(ctx, e.pool, code, recorded, err)
	case err != nil:
		return nil, nil, err
	case natives(baseline) == 0:
		return nil, nil, emptyCatalog(recorded.Certname)
	}
	if _, err := s.vary(ctx, s.recorded, baseline); err != nil {
		return nil, nil, err
	}
	if err := s.restore(ctx, recording); err != nil {
		return nil, nil, err
	}
	if cached != nil {
		cached, _ = catalog.ReadCached(s.recording.Catalog) // It was read before.
	}
	ofServer, err := s.compareWithServer(ctx, s.recording, cached)
	return s, slices.Concat(warnings, leftOut, baseline.Warnings(), setup.Lacks(baseline.Lacking), ofServer), err
}

// Pick returns the candidate of that rank in a finished report.
func Pick(r *report.Report, rank int) (*report.Candidate, error) {
	ranked := r.Ranked()
	if rank >= 1 && rank <= len(ranked) {
		return &ranked[rank-1], nil
	}
	if len(ranked) == 0 {
		return nil, errors.New("there is no patch to pick")
	}
	return nil, &source.Diagnostic{
		Summary: fmt.Sprintf("there is no patch %d", rank), Remedy: fmt.Sprintf("Pick one from 1 to %d.", len(ranked)),
	}
}
