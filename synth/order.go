package synth

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/order"
)

// Orderer proposes the edits that put one resource before others. The caller confirms them.
type Orderer struct {
	tree *code.Tree
	main string
}

// NewOrderer works on the code in dir. main is its manifest, where it is a single one.
func NewOrderer(ctx context.Context, parser code.Parser, dir, main string, readOnly func(path string) bool) *Orderer {
	return &Orderer{code.Open(ctx, dir, parser, readOnly), main}
}

// Edits lists ways to put first before waiting[0], and if possible before the rest. compiled is the catalog of the code with overlay.
func (o *Orderer) Edits(
	overlay source.Overlay, compiled *catalog.Catalog, first *catalog.Resource, waiting []*catalog.Resource,
) []order.Edit {
	return order.Edits(o.tree.With(overlay), compiled, o.main, first, waiting)
}
