package puppet

import (
	"context"

	"repair/internal/catalog"
)

// ModulePath lists the directories in which Puppet finds the code's modules.
func (p *Pool) ModulePath(ctx context.Context, code Code, node catalog.Node) (dirs []string, err error) {
	err = p.run(ctx, "modulepath", Request{Code: code, Node: node}, &dirs)
	return dirs, err
}
