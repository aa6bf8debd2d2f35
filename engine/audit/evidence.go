package audit

import (
	"context"
	"fmt"
	"slices"

	"repair/engine/internal/rehearse"
	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/verify"
	"repair/verify/learn"
)

func (s *subject) stageOptions(ctx context.Context, request Request) (o provider.Options, err error) {
	o = provider.Options{Root: request.Evidence.Root, Timeout: request.Timeout, Offline: request.Lists.Offline}
	if request.Catalog == "" {
		o.Modules, err = s.pool.ModulePath(ctx, s.code, s.node)
	}
	return o, err
}

type analyzer interface {
	Analyze(context.Context, *catalog.Catalog) (*verify.Report, error)
}

// analyzer is the verifier, with what is learned in a sandbox if that is asked for.
func (s *subject) analyzer(request Request, options verify.Options) (_ analyzer, stop func()) {
	if !request.Evidence.Learn {
		return verify.New(options), func() {}
	}
	learner := learn.New(learn.Options{
		Root: request.Evidence.Root, Cache: learn.DefaultCache(), Progress: request.Progress,
		Stage: func(ctx context.Context) (*provider.Runner, error) {
			options, err := s.stageOptions(ctx, request)
			if err != nil {
				return nil, err
			}
			return provider.Open(ctx, options)
		},
	})
	return learner.Verifier(options), learner.Close
}

// rehearse replays each witness. Without a sandbox, it says why and goes on.
func (s *subject) rehearse(ctx context.Context, request Request, findings []verify.Finding) error {
	if !slices.ContainsFunc(findings, rehearse.Replayable) {
		return nil
	}
	options, err := s.stageOptions(ctx, request)
	if err != nil {
		return err
	}
	stage, err := provider.Open(ctx, options)
	if err != nil {
		s.notes = append(s.notes, "Nothing was rehearsed: "+err.Error())
		return ctx.Err()
	}
	defer stage.Close()
	for i, f := range findings {
		if rehearse.Replayable(f) && ctx.Err() == nil {
			if request.Progress != nil {
				request.Progress(fmt.Sprintf("rehearsing finding %d of %d", i+1, len(findings)))
			}
			findings[i].Rehearsal = rehearse.ReplayFinding(ctx, stage, s.catalog, f)
		}
	}
	s.notes = append(s.notes, stage.Notes...)
	return ctx.Err()
}
