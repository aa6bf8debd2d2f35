package puppet

import (
	"context"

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
