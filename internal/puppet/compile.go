package puppet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
)

// tokenKey makes the tokens of secrets equal throughout one run, and useless outside it.
var tokenKey = rand.Text()

// Code is a control repo, or one manifest in a folder.
type Code struct {
	Dir string `json:"dir"`
	// Manifest is relative to Dir. It is empty for a control repo.
	Manifest string `json:"manifest,omitempty"`
	// DeployedAt is where the server keeps this code, for templates that print their own path.
	DeployedAt string `json:"deployed_at,omitempty"`
	// Checkout is the real work tree, where Dir is a copy.
	Checkout string `json:"checkout,omitempty"`
}

// Request is one compile.
type Request struct {
	Code Code         `json:"code"`
	Node catalog.Node `json:"node"`
	// Overlay cannot add a module or change Ruby code under lib/: compile a copy in a new Pool for those.
	Overlay source.Overlay `json:"overlay,omitempty"`
	// Graph asks for Edges, and has the resources validated as an agent would.
	Graph  bool            `json:"graph,omitempty"`
	Trace  *catalog.Query  `json:"trace,omitempty"`
	Probes []catalog.Probe `json:"probes,omitempty"`
	// Like lends its Edges if the new catalog has its Shape. Building the graph takes longer than compiling.
	Like *catalog.Catalog `json:"-"`
}

// Compile returns the node's catalog, or a *CompileError if Puppet rejects the code.
func (p *Pool) Compile(ctx context.Context, request Request) (*catalog.Catalog, error) {
	if err := p.supported(ctx); err != nil {
		return nil, err
	}
	return p.compile(ctx, request)
}

func (p *Pool) compile(ctx context.Context, request Request) (*catalog.Catalog, error) {
	var err error
	if request.Code, err = request.Code.resolved(); err != nil {
		return nil, err
	}
	for path := range request.Overlay {
		if strings.Contains("/"+path, "/lib/") && strings.HasSuffix(path, ".rb") {
			return nil, fmt.Errorf("%s is Ruby code, which cannot be compiled from memory", path)
		}
	}
	var compiled catalog.Catalog
	like := cmp.Or(request.Like, &catalog.Catalog{})
	err = p.Call(ctx, "compile", struct {
		Request
		TokenKey   string `json:"token_key"`
		Database   bool   `json:"database"`
		KnownShape string `json:"known_shape"`
	}{request, tokenKey, p.database != nil, like.Shape}, &compiled)
	if err != nil {
		return nil, err
	}
	if request.Graph && compiled.Shape == like.Shape {
		compiled.Edges = like.Edges
	}
	return &compiled, nil
}

// LocalNode gathers this machine's certname and facts, those of the code's modules included. Cloud metadata is left out.
func (p *Pool) LocalNode(ctx context.Context, code Code) (node catalog.Node, err error) {
	if code, err = code.resolved(); err == nil {
		err = p.Call(ctx, "local_node", Request{Code: code}, &node)
	}
	return node, err
}

func (c Code) resolved() (Code, error) {
	dir, err := filepath.Abs(c.Dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err == nil && c.Manifest != "" {
		_, err = os.Stat(filepath.Join(dir, c.Manifest))
	}
	if err != nil {
		return c, &source.Diagnostic{Summary: "cannot read the Puppet code: " + err.Error(), Remedy: "Check the path."}
	}
	c.Dir = dir
	return c, nil
}

// DeployedAt finds the folder in which the server keeps the code in dir, from the paths in a catalog that it compiled.
// It returns "" if none of them is a file of dir.
func DeployedAt(cached *catalog.Catalog, dir string) string {
	if cached == nil {
		return ""
	}
	votes, seen, best := map[string]int{}, map[string]bool{}, ""
	for _, r := range cached.Resources {
		if seen[r.File] {
			continue
		}
		seen[r.File] = true
		for i := 1; i < len(r.File); i++ {
			if r.File[i] != '/' {
				continue
			}
			if _, err := os.Stat(dir + r.File[i:]); err == nil {
				if votes[r.File[:i]]++; votes[r.File[:i]] > votes[best] {
					best = r.File[:i]
				}
				break
			}
		}
	}
	return best
}
