package engine

import (
	"context"

	"repair/internal/catalog"
	"repair/trace"
	"repair/verify"
)

type analyzer interface {
	Analyze(context.Context, *catalog.Catalog) (*verify.Report, error)
}

type undecided struct{}

func (undecided) Analyze(context.Context, *catalog.Catalog) (*verify.Report, error) {
	return &verify.Report{Deterministic: verify.Unknown, Idempotent: verify.Unknown,
		Unknowns: []verify.Finding{{Kind: verify.Undecided, Summary: "the verifier is not built yet"}}}, nil
}

func (e *Engine) verifier(catalog.Node, *trace.Recording) analyzer { return undecided{} }
