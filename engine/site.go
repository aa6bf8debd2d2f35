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
	"sync/atomic"
	"time"

	"repair/engine/internal/fleet"
	"repair/engine/internal/lazy"
	"repair/engine/internal/puppetapi"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth"
	"repair/trace"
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
	engine   *Engine
	base     version
	verifier analyzer
	// checkout is nil where the site's server holds the code.
	checkout *worktree.Checkout
	// recorded is the node of the recording, or the one to verify. It is nil in a review without a recording.
	recorded *node
	// recording is the session's, as far as the code restores it. secrets are words that it holds in clear.
	recording *trace.Recording
	secrets   []string
	rotations []synth.Rotation
	hide      *report.Masker
	// others are the roster's members.
	roster *fleet.Roster
	others []*node
	// peers are the certnames of those others that have a recording too.
	peers []string
	// providers are those of the first node.
	providers *providers
	// doubts stand against every patch.
	doubts  []report.Check
	untried []untried
	// serverOnly has, by change, the resource that governs it in the server's catalog alone.
	serverOnly map[string]string
	// offline keeps the sandbox from downloading packages.
	offline bool

	shared            fleet.Shared
	moduleDirectories lazy.Value[[]string]
	// steady holds the digests of the differences that a further compile has shown to be the patch's doing.
	steady sync.Map
	// masked has a *lazy.Value[*catalog.Catalog] of the unpatched code for the digest of each set of masks.
	masked       sync.Map
	localVersion lazy.Value[string]

	mutex sync.Mutex
	// read has the state of each file that a compile has looked at, as it was then.
	read map[string]string
}

type node struct {
	*fleet.Member
	baseline lazy.Value[*catalog.Catalog]
	// repeat is a second compile of the same code, which shows the values that differ every time.
	repeat   lazy.Value[*catalog.Catalog]
	verdicts lazy.Value[*verify.Report]
	// variation is a compile with other stand-ins.
	variation lazy.Value[variation]
	// volatile holds the []catalog.Difference that compiles of the same code have shown.
	volatile atomic.Value
	// isSearched is set where patches will be sought for the node, which takes the trace of its baseline.
	isSearched bool
	// fedFor is the node that this one is, but for the exports and answers that it is given.
	fedFor  *node
	exports []catalog.Export
	answers value.Hash
}

func newNode(whole catalog.Node) *node { return &node{Member: &fleet.Member{Node: whole}} }

func (e *Engine) newSite(code puppet.Code, roster *fleet.Roster) *site {
	s := &site{engine: e, base: version{pool: e.pool, code: code}, roster: roster}
	for _, member := range roster.Members {
		s.others = append(s.others, &node{Member: member})
	}
	return s
}

func (s *site) newMasker() *report.Masker {
	switch {
	case s.base.deployed != nil:
		hide := report.NewWaryMasker()
		hide.Insist(s.secrets...)
		return hide
	case s.recorded == nil:
		return report.NewMasker()
	}
	hide := report.NewMasker(s.recorded.baseline.Known())
	hide.Insist(s.secrets...)
	return hide
}

// nodes lists them all, the recorded one first.
func (s *site) nodes() []*node {
	if s.recorded == nil {
		return s.others
	}
	return append([]*node{s.recorded}, s.others...)
}

func (s *site) certnames() []string {
	names := make([]string, len(s.others))
	for i, n := range s.others {
		names[i] = n.Certname
	}
	return names
}

// complete returns the node with its facts and its classification.
func (s *site) complete(ctx context.Context, n *node) (catalog.Node, error) {
	if n.fedFor != nil {
		whole, err := s.complete(ctx, n.fedFor)
		whole.Exports, whole.Answers = n.exports, n.answers
		return whole, err
	}
	if n == s.recorded {
		return n.Node, nil
	}
	return s.roster.Complete(ctx, n.Member)
}

// compile returns a node's resources, without their graph.
func (s *site) compile(ctx context.Context, v version, n *node) (*catalog.Catalog, error) {
	return s.request(ctx, v, n, puppet.Request{})
}

func (s *site) request(ctx context.Context, v version, n *node, request puppet.Request) (*catalog.Catalog, error) {
	whole, err := s.complete(ctx, n)
	if err != nil {
		return nil, err
	}
	if v.deployed != nil {
		return v.deployed.Compile(ctx, whole)
	}
	request.Code = v.code
	request.Node = whole
	request.Overlay = v.overlay
	compiled, err := v.pool.Compile(ctx, request)
	if err == nil {
		s.note(ctx, compiled)
	}
	return compiled, err
}

func (s *site) baseline(ctx context.Context, n *node) (*catalog.Catalog, error) {
	return n.baseline.Get(ctx, func() (*catalog.Catalog, error) {
		compiled, err := s.request(ctx, s.base, n, puppet.Request{Graph: true, KeepTrace: n.isSearched})
		if err == nil && s.large() {
			s.shared.Absorb(compiled)
		}
		return compiled, err
	})
}

// repeat follows the baseline in a later second. It is the baseline where that was seen to rest on files alone.
func (s *site) repeat(ctx context.Context, n *node, compiled time.Time) (*catalog.Catalog, error) {
	return n.repeat.Get(ctx, func() (*catalog.Catalog, error) {
		first := n.baseline.Known()
		if first.RestsOnFiles() {
			return first, nil
		}
		if err := awaitNextSecond(ctx, compiled, first); err != nil {
			return nil, err
		}
		return s.compile(ctx, s.base, n)
	})
}

func (s *site) verdicts(ctx context.Context, n *node) (*verify.Report, error) {
	baseline, err := s.baseline(ctx, n)
	if err != nil {
		return nil, err
	}
	return n.verdicts.Get(ctx, func() (*verify.Report, error) { return s.verifier.Analyze(ctx, baseline) })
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
	for _, path := range slices.Concat(compiled.Read, compiled.Opened) {
		if _, known := s.read[path]; known {
			continue
		}
		// Work is cancelled before a patch is written, so a state that is kept is never the patched one.
		if state := stateOf(s.base.code.Dir, path); ctx.Err() == nil {
			s.read[path] = state
		}
	}
}

// stateOf sums up a file's content, or the names in a directory whose path ends in a slash.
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

// absolute takes a path as the worker gives it: relative to the code if it lies inside.
func (s *site) absolute(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(s.base.code.Dir, name)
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
