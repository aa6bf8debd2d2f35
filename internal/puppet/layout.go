package puppet

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Layout is where Puppet looks for code. A path is relative to the repo if it lies inside.
type Layout struct {
	// Modules has the directory of each module on the module path, by name.
	Modules map[string]string
}

// Layout reads an environment's settings, and compiles nothing.
func (p *Pool) Layout(ctx context.Context, code Code, environment string) (layout Layout, err error) {
	err = p.run(ctx, "layout", Request{Code: code, Node: catalog.Node{Environment: environment}}, &layout)
	return layout, err
}

// ReadHash reads a YAML document that is a hash. A fault in it is a *CompileError.
func (p *Pool) ReadHash(ctx context.Context, text []byte) (hash value.Hash, err error) {
	var document value.JSON
	err = p.Call(ctx, "facts_yaml", map[string]string{"text": string(text)}, &document)
	hash, _ = document.Value.(value.Hash)
	return hash, err
}
