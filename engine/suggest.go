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
	s.newSite = func(ctx context.Context) (*site, []string, error) {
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
	r.Node, r.Recording, r.Recorded, r.Warnings = recording.Node.Certname, path, recording.Ended, recording.Warnings
	for _, command := range recording.Commands {
		if command.Text != "" {
			r.Commands = append(r.Commands, command.Text)
		}
	}
	for _, change := range recording.Changes {
		r.Changes = append(r.Changes, describe(change))
	}
	return errors.Join(s.toggleNamed(s.engine.options.LeaveOut, false), s.toggleNamed(s.engine.options.TakeIn, true))
}

// recordedSite compiles the recorded node twice, and warns where the code is not what the server ran.
func (e *Engine) recordedSite(ctx context.Context, code puppet.Code, recording *trace.Recording, ahead *headStart) (*site, []string, error) {
	recorded, others, err := e.recordedNodes(ctx, recording)
	if err != nil {
		return nil, nil, err
	}
	warnings := others.warnings
	var cached *catalog.Catalog
	if recording.Catalog != nil {
		if cached, err = catalog.ReadCached(recording.Catalog); err != nil {
			cached, warnings = nil, append(warnings, "The recording's cached catalog cannot be read, so the checkout was not compared with it: "+err.Error())
		}
	}
	if deployed := puppet.DeployedAt(cached, code.Dir); deployed != "" {
		code.DeployedAt = deployed
	}
	var leftOut []string
	recorded.Collected, leftOut = e.collectedBy(ctx, code, recorded, cached)
	s := &site{base: version{pool: e.pool, code: code}, recorded: &node{Node: recorded}, roster: others}
	s.verifier = e.verifier(code, recording, recorded, others.outlines()...)
	ahead.handOver(ctx, s)
	var compiles errgroup.Group
	compiles.Go(func() error { _, err := s.repeat(ctx, s.recorded); return err })
	baseline, err := s.baseline(ctx, s.recorded)
	if repeatErr := compiles.Wait(); err == nil {
		err = repeatErr
	}
	switch {
	case rejected(err):
		return nil, nil, setup.Explain(ctx, e.pool, code, recorded, err)
	case err != nil:
		return nil, nil, err
	case empty(baseline):
		return nil, nil, emptyCatalog(recorded.Certname)
	}
	if _, err := s.vary(ctx, s.recorded, baseline); err != nil {
		return nil, nil, err
	}
	ofServer, err := s.compareWithServer(ctx, recording, cached)
	return s, slices.Concat(warnings, leftOut, baseline.Notes, setup.Lacks(baseline.Lacking), ofServer), err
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
	return nil, &source.Diagnostic{Summary: fmt.Sprintf("there is no patch %d", rank), Remedy: fmt.Sprintf("Pick one from 1 to %d.", len(ranked))}
}
