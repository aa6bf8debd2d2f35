package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"repair/engine/internal/puppetapi"
	"repair/engine/internal/worktree"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/verify"
)

// version is one state of the code, with the workers that may compile it.
type version struct {
	pool    *puppet.Pool
	code    puppet.Code
	overlay source.Overlay
	// deployed is set where the site's server compiles it instead.
	deployed *puppetapi.Environment
}

// site is the unpatched code with its nodes. It remembers what it has compiled and proved.
type site struct {
	base     version
	verifier analyzer
	// checkout is nil where the site's server holds the code.
	checkout *worktree.Checkout
	// recorded is nil in a review without a recording.
	recorded *node
	*roster
	localVersion lazy[string]

	mutex sync.Mutex
	// read has the state of each file that a compile has looked at, as it was then.
	read map[string]string
}

type node struct {
	catalog.Node
	baseline lazy[*catalog.Catalog]
	// repeat is a second compile of the same code, which shows the values that differ every time.
	repeat   lazy[*catalog.Catalog]
	verdicts lazy[*verify.Report]
	// variation is a compile with other stand-ins.
	variation lazy[variation]
	member
}

// compile returns a node's resources, without their graph.
func (s *site) compile(ctx context.Context, v version, n *node) (*catalog.Catalog, error) {
	return s.request(ctx, v, n, puppet.Request{})
}

// compileGraph also returns the graph. That of like, which may be nil, is taken over where it fits.
func (s *site) compileGraph(ctx context.Context, v version, n *node, like *catalog.Catalog) (*catalog.Catalog, error) {
	return s.request(ctx, v, n, puppet.Request{Graph: true, Like: like})
}

func (s *site) request(ctx context.Context, v version, n *node, request puppet.Request) (*catalog.Catalog, error) {
	whole, err := s.complete(ctx, n)
	if err != nil {
		return nil, err
	}
	if v.deployed != nil {
		return v.deployed.Compile(ctx, whole)
	}
	request.Code, request.Node, request.Overlay = v.code, whole, v.overlay
	compiled, err := v.pool.Compile(ctx, request)
	if err == nil {
		s.note(ctx, compiled)
	}
	return compiled, err
}

func (s *site) baseline(ctx context.Context, n *node) (*catalog.Catalog, error) {
	return n.baseline.get(ctx, func() (*catalog.Catalog, error) {
		compiled, err := s.compileGraph(ctx, s.base, n, nil)
		if err == nil && s.large() {
			s.shared.absorb(compiled)
		}
		return compiled, err
	})
}

func (s *site) repeat(ctx context.Context, n *node) (*catalog.Catalog, error) {
	return n.repeat.get(ctx, func() (*catalog.Catalog, error) { return s.compile(ctx, s.base, n) })
}

func (s *site) verdicts(ctx context.Context, n *node) (*verify.Report, error) {
	baseline, err := s.baseline(ctx, n)
	if err != nil {
		return nil, err
	}
	return n.verdicts.get(ctx, func() (*verify.Report, error) { return s.verifier.Analyze(ctx, baseline) })
}

// rejected tells a fault of the user's code from a failure of the tool.
func rejected(err error) bool {
	var fault *puppet.CompileError
	return errors.As(err, &fault)
}

// note keeps the state of the files that a catalog came from.
func (s *site) note(ctx context.Context, compiled *catalog.Catalog) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.read == nil {
		s.read = map[string]string{}
	}
	for _, path := range compiled.Read {
		if _, known := s.read[path]; known {
			continue
		}
		// Work is cancelled before a patch is written, so a state that is kept is never the patched one.
		if state := stateOf(s.base.code.Dir, path); ctx.Err() == nil {
			s.read[path] = state
		}
	}
}

// hasRead is whether some compile has read a file.
func (s *site) hasRead(path string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	_, read := s.read[path]
	return read
}

// stateOf sums up a file's content, or the names in a folder whose path ends in a slash.
func stateOf(dir, path string) string {
	if strings.HasSuffix(path, "/") {
		entries, _ := os.ReadDir(filepath.Join(dir, path))
		var names []string
		for _, entry := range entries {
			if name := entry.Name(); !strings.HasPrefix(name, ".") && !strings.HasSuffix(name, "~") && filepath.Ext(name) != ".patch" {
				names = append(names, name)
			}
		}
		return strings.Join(names, "/")
	}
	text, err := os.ReadFile(filepath.Join(dir, path))
	if err != nil {
		return errors.Unwrap(err).Error()
	}
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// unchanged fails if a file that some verdict rests on is no longer what it was.
func (s *site) unchanged() error { return s.unchangedIn(s.base.code.Dir) }

func (s *site) unchangedIn(dir string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.read)) {
		if stateOf(dir, path) != s.read[path] {
			return worktree.Changed(path)
		}
	}
	return nil
}

// overlaid is the code with a patch held in memory.
func (s *site) overlaid(patch source.Patch) version {
	patched := s.base
	patched.overlay = patch.Overlay()
	return patched
}

// followLinks names each file of a patch as git knows it.
func (s *site) followLinks(patch source.Patch) source.Patch {
	patch = slices.Clone(patch)
	for i, change := range patch {
		if resolved, err := worktree.Resolve(s.base.code.Dir, change.Path); err == nil {
			patch[i].Path = resolved
		}
	}
	slices.SortFunc(patch, func(a, b source.FileChange) int { return strings.Compare(a.Path, b.Path) })
	return patch
}
