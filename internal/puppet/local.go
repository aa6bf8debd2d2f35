package puppet

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"repair/internal/catalog"
)

// LocalNode gathers this machine's certname and facts. Cloud metadata is left out.
// The facts of the code's own modules are gathered in confinement, where they see the other facts and little of the machine.
func (p *Pool) LocalNode(ctx context.Context, code Code) (catalog.Node, error) {
	node, searched, err := p.machineNode(ctx)
	if err != nil || code.Dir == "" {
		return node, err
	}
	directories, err := p.ModulePath(ctx, code, node)
	if err != nil || !slices.ContainsFunc(directories, func(dir string) bool { return !slices.Contains(searched, dir) && hasFacts(dir) }) {
		return node, err
	}
	var more catalog.Node
	if err := p.run(ctx, "local_node", Request{Code: code, Node: node}, &more); err != nil {
		return node, err
	}
	for _, fact := range more.Facts {
		if _, known := node.Facts.Get(fact.Key); !known {
			node.Facts = append(node.Facts, fact)
		}
	}
	return node, nil
}

func hasFacts(directory string) bool {
	modules, _ := os.ReadDir(directory)
	return slices.ContainsFunc(modules, func(module os.DirEntry) bool {
		return isDirectory(filepath.Join(directory, module.Name(), "lib/facter")) ||
			isDirectory(filepath.Join(directory, module.Name(), "facts.d"))
	})
}

// machineNode has a worker of its own, which sees the machine and is given no code. searched is its module path.
func (p *Pool) machineNode(ctx context.Context) (node catalog.Node, searched []string, err error) {
	w, err := startWorker(p.ruby, rubyEnvironment(p.ruby), startUnconfined)
	if err != nil {
		return node, nil, err
	}
	defer w.stop()
	defer context.AfterFunc(ctx, w.stop)()
	request, err := json.Marshal(map[string]any{"op": "local_node", "request": Request{Code: Code{Dir: p.confinement.scratch}}})
	if err != nil {
		return node, nil, err
	}
	answer, err := w.exchange(request, p.timeout, &consultation{})
	if err != nil {
		return node, nil, cmp.Or(ctx.Err(), err)
	}
	var reply struct {
		catalog.Node
		ModulePath []string
	}
	err = decodeAnswer(answer, &reply)
	return reply.Node, reply.ModulePath, err
}
