package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"repair/engine"
	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/puppet"
	"repair/internal/source"
)

// subject is the node and its catalog, with the code if there is any.
type subject struct {
	pool    *puppet.Pool
	code    puppet.Code
	node    catalog.Node
	catalog *catalog.Catalog
	notes   []string
	// checkout is nil for a cached catalog.
	checkout *worktree.Checkout
}

func (s *subject) close() {
	if s.pool != nil {
		s.pool.Close()
	}
	if s.checkout != nil {
		s.checkout.Close()
	}
}

func (s *subject) load(ctx context.Context, request Request) (err error) {
	if request.Catalog != "" {
		err = s.loadCached(ctx, request)
	} else {
		err = s.loadCode(ctx, request)
	}
	if err == nil && natives(s.catalog) == 0 {
		return &source.Diagnostic{Summary: "the catalog of " + s.catalog.Certname + " is empty, so there is nothing to verify",
			Remedy: "Check that the node is classified, or that the manifest declares the classes which it defines."}
	}
	return err
}

func (s *subject) loadCached(ctx context.Context, request Request) error {
	data, err := os.ReadFile(request.Catalog)
	if err != nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot read the catalog %s: %v", request.Catalog, errors.Unwrap(err)), Remedy: "Check the path."}
	}
	if s.catalog, err = catalog.ReadCached(data); err != nil {
		return fmt.Errorf("%s: %w", request.Catalog, err)
	}
	if request.Facts == "" {
		s.notes = append(s.notes, fmt.Sprintf("The node is taken to run %s, as this machine does. Otherwise give its facts with --facts.", ospkg.DistributionOf(nil)))
		return nil
	}
	s.node, err = ReadFacts(ctx, request.Facts)
	return err
}

// ReadFacts reads a node's facts, and starts Ruby only for YAML.
func ReadFacts(ctx context.Context, path string) (node catalog.Node, err error) {
	var pool *puppet.Pool
	if filepath.Ext(path) != ".json" {
		if pool, err = puppet.NewPool(puppet.Options{Jobs: 1}); err != nil {
			return node, err
		}
		defer pool.Close()
	}
	return pool.ReadFacts(ctx, path)
}

func (s *subject) loadCode(ctx context.Context, request Request) (err error) {
	if s.code, err = setup.Code(request.Code, "", request.Setup); err != nil {
		return err
	}
	if s.checkout, err = worktree.Open(ctx, s.code.Dir); err != nil {
		return err
	}
	s.code = engine.Whole(s.code, s.checkout)
	if s.pool, err = puppet.NewPool(puppet.Options{Jobs: 1, Timeout: request.Timeout}); err != nil {
		return err
	}
	if request.Facts != "" {
		s.node, err = s.pool.ReadFacts(ctx, request.Facts)
	} else if s.node, err = s.pool.LocalNode(ctx, s.code); request.Node != "" && request.Node != s.node.Certname {
		s.notes = append(s.notes, request.Node+" was compiled with this machine's facts. Give its own with --facts.")
	}
	if err != nil {
		return err
	}
	s.node.Certname = cmp.Or(request.Node, s.node.Certname)
	if s.node, err = setup.Classified(ctx, s.pool, s.code, s.node, request.Timeout); err != nil {
		return err
	}
	if s.catalog, err = s.compile(ctx, nil); err != nil {
		return setup.Explain(ctx, s.pool, s.code, s.node, err)
	}
	s.notes = append(s.notes, setup.Lacks(s.catalog.Lacking)...)
	return nil
}

func (s *subject) compile(ctx context.Context, overlay source.Overlay) (*catalog.Catalog, error) {
	return s.pool.Compile(ctx, puppet.Request{Code: s.code, Node: s.node, Overlay: overlay, Graph: true})
}

// read returns a file of the code as the overlay has it, or nil.
func (s *subject) read(overlay source.Overlay, path string) []byte {
	if text, ok := overlay[path]; ok {
		return text
	}
	text, _ := os.ReadFile(filepath.Join(s.code.Dir, path))
	return text
}
