package puppet

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/source"
)

// Site is a Pool that is bound to some code and one node.
type Site struct {
	*Pool
	code Code
	node catalog.Node
	// Baseline, if set, is the unpatched code's catalog, whose graph most patches keep.
	Baseline *catalog.Catalog
}

// Site binds the pool to code and a node.
func (p *Pool) Site(code Code, node catalog.Node) *Site {
	return &Site{Pool: p, code: code, node: node}
}

// Compile returns the node's catalog, with the overlay in place of the files that it names.
func (s *Site) Compile(ctx context.Context, overlay source.Overlay, options catalog.Options) (*catalog.Catalog, error) {
	request := Request{
		Code: s.code, Node: s.node, Overlay: overlay, Graph: options.Graph, Trace: options.Trace, Probes: options.Probes,
		Like: s.Baseline,
	}
	if options.Trace != nil && len(overlay)+len(options.Probes) == 0 {
		if traced := s.fromKeptTrace(ctx, request); traced != nil {
			return traced, nil
		}
	}
	return s.Pool.Compile(ctx, request)
}

// Node is the node that the site compiles for.
func (s *Site) Node() catalog.Node { return s.node }
