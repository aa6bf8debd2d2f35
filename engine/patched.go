package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"repair/engine/internal/lazy"
	"repair/engine/internal/worktree"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
)

// scratch is what a trial makes only if the patch cannot be compiled from memory.
type scratch struct {
	footprint lazy.Value[catalog.Footprint]
	dir       lazy.Value[string]
	pool      lazy.Value[*puppet.Pool]
	// removeDir and closePool are set with the values above.
	removeDir, closePool func()
}

func (s *scratch) close() {
	for _, release := range []func(){s.closePool, s.removeDir} {
		if release != nil {
			release()
		}
	}
}

// footprintOf works out what a patch changes in the code in dir.
func footprintOf(dir string, patch source.Patch) catalog.Footprint {
	f := catalog.Footprint{Entries: patch.Paths()}
	removed := len(slices.DeleteFunc(slices.Clone(patch), func(file source.FileChange) bool { return file.New != nil }))
	for _, file := range patch {
		if file.Old != nil && file.New != nil {
			continue
		}
		parent := path.Dir(file.Path)
		for ; parent != "."; parent = path.Dir(parent) {
			entries, err := os.ReadDir(filepath.Join(dir, parent))
			mayGo := file.New == nil && len(entries) <= removed
			if err == nil && !mayGo {
				break
			}
			f.Entries = append(f.Entries, parent)
		}
		f.Listings = append(f.Listings, parent)
	}
	return f
}

func (t *trial) footprint() catalog.Footprint {
	f, _ := t.scratch.footprint.Get(context.Background(), func() (catalog.Footprint, error) {
		return footprintOf(t.site.base.code.Dir, t.summary.Files), nil
	})
	return f
}

// needsNewWorkers is whether the site's workers may have kept something that the patch changes.
func (t *trial) needsNewWorkers() bool {
	s := t.site
	return s.base.deployed == nil && (s.engine.options.AllNodes || s.base.pool.MayKeep(s.base.code, t.footprint()))
}

// mayChange is whether a catalog has to be compiled again with the patch.
func (t *trial) mayChange(compiled *catalog.Catalog) bool {
	return t.copied != nil || slices.ContainsFunc(t.footprint().Entries, compiled.DependsOn) || !t.trustsMemory(compiled)
}

// trustsMemory is whether a compile saw nothing on disk that the patch changes, so that a patch held in memory is as good as a real one.
func (t *trial) trustsMemory(compiled *catalog.Catalog) bool {
	return !compiled.Meets(t.footprint()) && !t.needsNewWorkers()
}

// compile gives a node's catalog with the patch.
func (t *trial) compile(ctx context.Context, n *node, request puppet.Request) (*catalog.Catalog, error) {
	request.Keys = len(t.addedKeys) > 0
	compiled, err := t.compileSomewhere(ctx, n, request)
	err = t.atData(err)
	if fault, isFault := errors.AsType[*puppet.CompileError](err); isFault {
		t.attempts.mutex.Lock()
		defer t.attempts.mutex.Unlock()
		if !slices.Contains(t.attempts.rejectedAt, fault.Location) {
			t.attempts.rejectedAt = append(t.attempts.rejectedAt, fault.Location)
		}
	}
	return compiled, err
}

// compileSomewhere does so from memory where that is seen to be enough, and else from a real copy.
func (t *trial) compileSomewhere(ctx context.Context, n *node, request puppet.Request) (*catalog.Catalog, error) {
	wasSeenOnDisk := n == t.site.recorded && t.compiled != nil && !t.trustsMemory(t.compiled)
	if t.copied == nil && !t.needsNewWorkers() && !wasSeenOnDisk {
		compiled, err := t.site.request(ctx, t.version(), n, request)
		// A fault may come from a patched file that was looked for on disk.
		if !rejected(err) && (err != nil || t.trustsMemory(compiled)) {
			return compiled, err
		}
	}
	v, err := t.onDisk(ctx)
	if err != nil {
		return nil, err
	}
	return t.site.request(ctx, v, n, request)
}

// onDisk is the patched code as a directory of its own, with workers that know nothing older.
func (t *trial) onDisk(ctx context.Context) (v version, err error) {
	v = *cmp.Or(t.copied, &t.site.base)
	if t.copied == nil {
		v.code.Checkout = cmp.Or(v.code.Checkout, v.code.Dir)
		v.code.DeployedAt = cmp.Or(v.code.DeployedAt, v.code.Dir)
		if v.code.Dir, err = t.scratch.dir.Get(ctx, func() (string, error) { return t.copyCode(ctx) }); err != nil {
			return v, err
		}
	}
	if v.pool == t.site.base.pool && t.needsNewWorkers() {
		v.pool, err = t.scratch.pool.Get(ctx, func() (*puppet.Pool, error) { return t.startWorkers(ctx, v.code) })
	}
	return v, err
}

func (t *trial) copyCode(ctx context.Context) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if t.layOut != nil {
		return t.layOut()
	}
	installed, _ := t.site.installed(ctx) // A fault in the Puppetfile is reported where modules are compared.
	dir, err := worktree.CopyPatched(t.site.base.code.Dir, t.site.base.pool.Scratch(), t.summary.Files, installed)
	if err == nil {
		t.scratch.removeDir = func() { _ = os.RemoveAll(dir) }
	}
	return dir, err
}

// startWorkers starts only one for a small fleet, since several trials run at once.
func (t *trial) startWorkers(ctx context.Context, code puppet.Code) (*puppet.Pool, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	jobs := 1
	if t.site.large() {
		jobs = t.site.engine.options.Jobs
	}
	pool, err := t.site.engine.newPool(jobs, code)
	if err == nil {
		t.scratch.closePool = pool.Close
	}
	return pool, err
}

// installed lists the directories that the Puppetfile fills.
func (s *site) installed(ctx context.Context) ([]string, error) {
	return s.moduleDirectories.Get(ctx, func() ([]string, error) {
		puppetfile, err := s.base.pool.Puppetfile(ctx, s.base.code)
		return puppetfile.Installed(), err
	})
}
