package puppet

import (
	"context"

	"repair/internal/source"
)

type textRequest struct {
	Text string `json:"text"`
}

// Outline parses a manifest. A syntax error is a *CompileError.
func (p *Pool) Outline(ctx context.Context, text []byte) (outline source.Outline, err error) {
	if err = source.CheckManifest(text); err == nil {
		err = p.Call(ctx, "outline", textRequest{string(text)}, &outline)
	}
	return outline, err
}

// DataNodes parses YAML. It returns no nodes for an empty text or for JSON, which needs no Ruby.
// Data that Puppet cannot read, or that is past a limit, gives a *source.Diagnostic.
func (p *Pool) DataNodes(ctx context.Context, text []byte) (nodes []source.DataNode, err error) {
	if err = source.CheckData(text); err == nil && len(text) > 0 && !source.IsJSON(text) {
		err = p.Call(ctx, "yaml", textRequest{string(text)}, &nodes)
	}
	return nodes, err
}
