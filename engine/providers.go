package engine

import (
	"context"
	"path/filepath"
	"slices"

	"repair/engine/internal/lazy"
	"repair/engine/internal/worktree"
	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
)

// providers are those of one node, asked for as long as a session lasts.
type providers struct {
	ctx   context.Context
	site  *site
	node  *node
	asker lazy.Value[*provider.Asker]
}

// Ask starts a scratch machine for the first question.
func (p *providers) Ask(question catalog.Question) []catalog.Answer {
	if len(question.Steps) == 0 {
		return nil
	}
	asker, err := p.asker.Get(p.ctx, func() (*provider.Asker, error) { return p.site.askerFor(p.ctx, p.node) })
	if err != nil {
		return slices.Repeat([]catalog.Answer{{Unasked: err.Error()}}, len(question.Steps))
	}
	return asker.Ask(p.ctx, question)
}

// CanHold is whether a path can be put on a scratch machine.
func (p *providers) CanHold(path string) bool { return !sandbox.IsBorrowed(path) }

// askerFor returns the engine's asker for a node's modules and facts.
func (s *site) askerFor(ctx context.Context, n *node) (*provider.Asker, error) {
	options := provider.AskOptions{Ruby: s.engine.pool.Ruby(), Modules: map[string]string{}, Facts: n.Facts, Timeout: s.engine.options.Timeout}
	options.Cache = s.engine.options.Cache
	if s.base.deployed != nil {
		return s.engine.askers.For(options), nil
	}
	layout, err := s.base.pool.Layout(ctx, s.base.code, n.Environment)
	if err != nil {
		return nil, err
	}
	for name, dir := range layout.Modules {
		if plugins, err := worktree.RealPath(filepath.Join(s.absolute(dir), "lib")); err == nil {
			options.Modules[name] = plugins
		}
	}
	return s.engine.askers.For(options), nil
}
