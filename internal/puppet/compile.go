package puppet

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/source"
)

// Code is a control repo, or one manifest in a directory.
type Code struct {
	Dir string `json:"dir"`
	// Manifest is relative to Dir. It is empty for a control repo.
	Manifest string `json:"manifest,omitempty"`
	// DeployedAt is where the server keeps this code, for templates that print their own path.
	DeployedAt string `json:"deployed_at,omitempty"`
	// Checkout is the work tree of which Dir is a copy. A link that leads into it is followed into the copy.
	Checkout string `json:"checkout,omitempty"`
	// Outside lists the modules and data that it may read elsewhere. Nil leaves that as it was for the code before it.
	Outside []string `json:"-"`
	config.Server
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
	// KeepTrace has the worker trace the compile, so that a Site with this baseline can tell its provenance without another.
	KeepTrace bool `json:"keep_trace,omitempty"`
	// Keys asks for those that are looked up.
	Keys bool `json:"keys,omitempty"`
	// Masks hide some of the node's values, to see whether the code needs them.
	Masks *catalog.Masks `json:"masks,omitempty"`
	// Variant asks for other stand-ins.
	Variant catalog.Variant `json:"variant,omitempty"`
	// Like lends its Edges if the new catalog has its Shape. Building the graph takes longer than compiling.
	Like *catalog.Catalog `json:"-"`
}

// purpose names what the request asks beyond a plain catalog.
func (r Request) purpose() string {
	asked := map[string]bool{
		"patch": len(r.Overlay) > 0, "graph": r.Graph, "trace": r.Trace != nil || r.KeepTrace, "probes": len(r.Probes) > 0,
		"masks": r.Masks != nil, "variant": r.Variant != "",
	}
	maps.DeleteFunc(asked, func(_ string, is bool) bool { return !is })
	return strings.Join(slices.Sorted(maps.Keys(asked)), "+")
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
	if request.Code, err = p.admit(request.Code); err != nil {
		return nil, err
	}
	for path := range request.Overlay {
		if strings.Contains("/"+path, "/lib/") && strings.HasSuffix(path, ".rb") {
			return nil, fmt.Errorf("%s is Ruby code, which cannot be compiled from memory", path)
		}
	}
	return p.compileAndFit(ctx, request)
}

// send makes one compile. shapes has the type of some stand-ins, by name.
func (p *Pool) send(ctx context.Context, request Request, shapes map[string]string) (*catalog.Catalog, error) {
	var compiled catalog.Catalog
	like := cmp.Or(request.Like, &catalog.Catalog{})
	version := VersionOf(request.Node)
	if Major(version) < oldest {
		version = ""
	}
	c := &consultation{ctx: ctx, pool: p, code: request.Code, purpose: request.purpose()}
	if request.KeepTrace {
		c.traced = &compiled
	}
	err := p.consult(c, "compile", struct {
		Request
		TokenKey   string            `json:"token_key"`
		Database   bool              `json:"database"`
		KnownShape string            `json:"known_shape"`
		Version    string            `json:"version,omitempty"`
		Settings   map[string]string `json:"settings"`
		Shapes     map[string]string `json:"shapes"`
	}{request, catalog.TokenKey, p.database != nil, like.Shape, version, SettingsFor(request.Code, request.Node), shapes}, &compiled)
	if err != nil {
		return nil, err
	}
	compiled.Access = c.access
	compiled.MayVary = c.mayVary() || c.seen.missed
	if request.Graph && compiled.Shape == like.Shape {
		compiled.Edges = like.Edges
	}
	return &compiled, nil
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

// DeployedAt finds the directory in which the server keeps the code in dir, from the paths in a catalog that it compiled.
// It returns "" if none of them is a file of dir.
func DeployedAt(cached *catalog.Catalog, dir string) string {
	if cached == nil {
		return ""
	}
	votes := map[string]int{}
	seen := map[string]bool{}
	best := ""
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
				votes[r.File[:i]]++
				if votes[r.File[:i]] > votes[best] {
					best = r.File[:i]
				}
				break
			}
		}
	}
	return best
}
