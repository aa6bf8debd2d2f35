package audit

import (
	"context"
	"slices"

	"repair/internal/rehearse"
	"repair/verify"
)

func (s *subject) stageOptions(ctx context.Context, request Request) (o rehearse.Options, err error) {
	o = rehearse.Options{Root: request.Evidence.Root, Timeout: request.Timeout, Offline: request.Lists.Offline}
	if request.Catalog == "" {
		o.Modules, err = s.pool.ModulePath(ctx, s.code, s.node)
	}
	return o, err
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
	stage, err := rehearse.Open(ctx, options)
	if err != nil {
		s.notes = append(s.notes, "Nothing was rehearsed: "+err.Error())
		return ctx.Err()
	}
	defer stage.Close()
	s.notes = append(s.notes, stage.Notes...)
	for i, f := range findings {
		if rehearse.Replayable(f) && ctx.Err() == nil {
			findings[i].Rehearsal = stage.Finding(ctx, s.catalog, f)
		}
	}
	return ctx.Err()
}
