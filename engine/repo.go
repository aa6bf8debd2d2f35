package engine

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"repair/engine/internal/worktree"
	"repair/internal/smt"
)

// FindRepo returns the control repo that was named, or else the one that is available here.
func FindRepo(given string) (dir string, err error) {
	dir, _, err = worktree.Find(given, "")
	return dir, err
}

// RepoState is what a checkout lacks.
type RepoState struct {
	Dir string
	// LeftOut are the paths that a sparse checkout leaves out, and MissingModules those of the Puppetfile that are not installed.
	LeftOut, MissingModules []string
	// PuppetfileUnread is set where there is a Puppetfile, and no Puppet to evaluate it.
	PuppetfileUnread bool
}

// InspectRepo asks git and the Puppetfile about the repo in dir.
func InspectRepo(ctx context.Context, dir string, timeout time.Duration) (RepoState, error) {
	checkout, err := worktree.Open(ctx, dir)
	if err != nil {
		return RepoState{}, err
	}
	defer checkout.Close()
	state := RepoState{Dir: checkout.Dir, LeftOut: checkout.LeftOut()}
	if _, err := os.Lstat(filepath.Join(checkout.Whole, "Puppetfile")); err != nil {
		return state, nil
	}
	pool, code, err := onePool(dir, timeout)
	if err != nil {
		state.PuppetfileUnread = true
		return state, nil
	}
	defer pool.Close()
	code.Dir = checkout.Whole
	puppetfile, err := pool.Puppetfile(ctx, code)
	state.MissingModules = puppetfile.Missing(checkout.Whole)
	return state, err
}

// CanSearch reports whether this machine has the solver that a search needs.
func CanSearch() bool {
	solver, err := smt.NewZ3(smt.Options{})
	if err == nil {
		solver.Close()
	}
	return err == nil
}

// nameOf is what people call the repo in dir.
func nameOf(dir string) string {
	absolute, _ := filepath.Abs(dir)
	return filepath.Base(absolute)
}
