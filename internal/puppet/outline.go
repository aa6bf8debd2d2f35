package puppet

import (
	"context"

	"repair/internal/hiera"
	"repair/internal/manifest"
)

type textRequest struct {
	Text string `json:"text"`
}

// Outline parses a manifest for manifest.Open. A syntax error is a *CompileError.
func (p *Pool) Outline(ctx context.Context, text []byte) (outline manifest.Outline, err error) {
	if err = manifest.CheckEncoding(text); err == nil {
		err = p.Call(ctx, "outline", textRequest{string(text)}, &outline)
	}
	return outline, err
}

// Manifest parses a manifest and opens it for editing.
func (p *Pool) Manifest(ctx context.Context, text []byte) (*manifest.File, error) {
	outline, err := p.Outline(ctx, text)
	if err != nil {
		return nil, err
	}
	return manifest.Open(text, outline)
}

// YAML opens a Hiera data file for editing. Empty text is a YAML file yet to be made; a JSON object is edited as JSON.
// Data that Puppet cannot read, or that is past a limit, gives a *source.Diagnostic.
func (p *Pool) YAML(ctx context.Context, text []byte) (*hiera.Document, error) {
	if err := hiera.CheckFile(text); err != nil {
		return nil, err
	}
	if hiera.IsJSON(text) {
		return hiera.OpenJSON(text)
	}
	var nodes []hiera.Node
	if len(text) > 0 {
		if err := p.Call(ctx, "yaml", textRequest{string(text)}, &nodes); err != nil {
			return nil, err
		}
	}
	return hiera.Open(text, nodes)
}
