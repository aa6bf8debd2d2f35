package verify

import (
	"context"

	"repair/internal/catalog"
	"repair/verify/internal/decide"
)

// Count analyses a catalog with some reductions turned off, and also returns how many queries reached the solver.
func (v *Verifier) Count(ctx context.Context, cat *catalog.Catalog, off decide.Reductions) (*Report, int, error) {
	v.decider.Reductions = off
	a, err := v.analyze(ctx, cat)
	if err != nil {
		return nil, 0, err
	}
	return a.report, a.queries, nil
}
