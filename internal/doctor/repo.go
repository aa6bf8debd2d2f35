package doctor

import (
	"context"
	"os"
	"path/filepath"

	"repair/internal/puppet"
	"repair/internal/report"
	"repair/internal/worktree"
)

func (o Options) repo(ctx context.Context) Result {
	dir, _, err := worktree.Find(o.Repo, "")
	switch {
	case err != nil && o.Repo != "":
		return failure(Broken, err)
	case err != nil:
		result := failure(Limited, err)
		result.Summary += "; recording needs none"
		return result
	}
	checkout, err := worktree.Open(ctx, dir)
	if err != nil {
		return failure(Broken, err)
	}
	defer checkout.Close()
	if result := o.modules(ctx, checkout); result.Status != Fine {
		return result
	}
	if leftOut := checkout.LeftOut(); len(leftOut) > 0 {
		return Result{
			Status:  Limited,
			Summary: checkout.Dir + " is a sparse checkout: repair reads these from git's index, and cannot write to them: " + report.Few(leftOut),
			Remedy:  "To apply a patch to one, first run: git sparse-checkout add FOLDER",
		}
	}
	return fine("%s", checkout.Dir)
}

// modules looks for each module of the Puppetfile.
func (o Options) modules(ctx context.Context, checkout *worktree.Checkout) Result {
	if _, err := os.Lstat(filepath.Join(checkout.Whole, "Puppetfile")); err != nil {
		return Result{Status: Fine}
	}
	pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Timeout: o.Timeout})
	if err != nil {
		return Result{Status: Limited, Summary: "the Puppetfile of " + checkout.Dir + " was not read, since that takes Puppet", Remedy: "See the check of Puppet."}
	}
	defer pool.Close()
	puppetfile, err := pool.Puppetfile(ctx, checkout.Whole)
	if err != nil {
		return failure(Broken, err)
	}
	if missing := puppetfile.Missing(checkout.Whole); missing != nil {
		return Result{
			Status:  Limited,
			Summary: checkout.Dir + " lacks modules of its Puppetfile: " + report.Few(missing),
			Remedy:  "In the repo, run: r10k puppetfile install",
		}
	}
	return Result{Status: Fine}
}
