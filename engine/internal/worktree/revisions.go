package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"repair/internal/source"
)

// ReadRange compares two revisions as `git diff` does: A..B their trees, and A...B from where B left A.
// installed lists the directories that the work tree's Puppetfile fills.
func (c *Checkout) ReadRange(ctx context.Context, revisions string, installed []string) (*Proposal, error) {
	repo := c.Dir
	from, to, _ := strings.Cut(revisions, "..")
	to, fromFork := strings.CutPrefix(to, ".")
	if c.gitDir == "" {
		return nil, &source.Diagnostic{
			Summary: fmt.Sprintf("cannot read revisions in %s: it is not a git checkout", repo),
			Remedy:  "Give a git checkout with --repo, or review a patch file.",
		}
	}
	var commits [2]string
	for i, name := range []string{cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD")} {
		var err error
		if commits[i], err = git(ctx, repo, "", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); err != nil {
			return nil, cmp.Or(ctx.Err(), error(&source.Diagnostic{Summary: fmt.Sprintf("%s has no revision %s", repo, name),
				Remedy: "Check the name. A shallow clone, as in CI, has to fetch it first."}))
		}
	}
	fork, err := git(ctx, repo, "", "merge-base", commits[0], commits[1])
	if fromFork && err != nil {
		return nil, &source.Diagnostic{Summary: revisions + " have no common ancestor", Remedy: "In a shallow clone, run: git fetch --unshallow"}
	}
	if fromFork {
		commits[0] = fork
	}
	return c.propose(revisions, installed, func(p *Proposal) error {
		if err == nil && fork != commits[0] && fork != commits[1] {
			p.Notes = []string{fmt.Sprintf("%s has commits that %s lacks, and they show as reverted. %[1]s...%[2]s leaves them out.",
				cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD"))}
		}
		return p.layRange(ctx, commits)
	})
}

func (p *Proposal) layRange(ctx context.Context, commits [2]string) error {
	c := p.checkout
	changed, err := git(ctx, c.Dir, "", "diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none", "--relative",
		commits[0], commits[1])
	if err != nil {
		return err
	}
	var paths []string
	for entry := range slices.Chunk(records(changed), 2) {
		about, path := entry[0], entry[1]
		paths = append(paths, path)
		if modes := strings.Fields(strings.TrimPrefix(about, ":"))[:2]; slices.Contains(modes, submoduleMode) {
			p.Submodules = append(p.Submodules, path)
		}
	}
	p.Base = filepath.Join(p.scratch, "before")
	p.after = filepath.Join(p.scratch, "after")
	for i, dir := range []string{p.Base, p.after} {
		if err := c.checkOut(ctx, commits[i], dir); err != nil {
			return err
		}
	}
	if err := p.compare(p.Base, p.after, paths); err != nil {
		return err
	}
	lent, err := p.notInGit(ctx)
	if err != nil {
		return err
	}
	for _, path := range lent {
		if !slices.ContainsFunc(paths, func(changed string) bool { return strings.HasPrefix(changed, path+"/") }) {
			lend(c.Dir, p.Base, path)
			lend(c.Dir, p.after, path)
		}
	}
	return nil
}

// checkOut writes a commit's files to dir.
func (c *Checkout) checkOut(ctx context.Context, commit, dir string) error {
	tree, err := git(ctx, c.Dir, "", "rev-parse", "--verify", commit+":"+c.prefix)
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	scratch := c.inScratch(dir)
	if _, err := scratch.git(ctx, dir, "", "read-tree", tree); err != nil {
		return err
	}
	_, err = scratch.git(ctx, dir, "", "checkout-index", "--all")
	return err
}

// notInGit lists what a revision has to borrow from the work tree: ignored files, installed modules and submodules.
func (p *Proposal) notInGit(ctx context.Context) ([]string, error) {
	c := p.checkout
	others := []string{"ls-files", "-z", "--others", "--directory"}
	ignored, err := c.owner.git(ctx, c.Dir, "", append(others, "--ignored", "--exclude-standard")...)
	if err != nil {
		return nil, err
	}
	// Puppet's own place for modules is lent too, since `puppet module install` fills it without a Puppetfile.
	subdirs := []string{"modules"}
	for _, subdir := range p.installed {
		if filepath.IsLocal(subdir) {
			subdirs = append(subdirs, subdir)
		}
	}
	installed, err := git(ctx, c.Dir, "", literal(others, subdirs)...)
	if err != nil {
		return nil, err
	}
	// git lists nothing that lies behind a link, so each module is also lent by its name.
	paths := slices.Concat(records(ignored), records(installed), c.submodules)
	for _, subdir := range subdirs[1:] {
		if !c.tracks(subdir) && exists(filepath.Join(c.Dir, subdir)) {
			paths = append(paths, subdir)
		}
	}
	for i, path := range paths {
		paths[i] = filepath.Clean(path)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "." }), nil
}

// lend links a path of the work tree into a checked-out revision, unless that has something of its own there.
func lend(workTree, revision, path string) {
	// Resolving refuses a path below an earlier link, which would lead into the work tree itself.
	if _, err := Resolve(revision, path); err != nil {
		return
	}
	link := filepath.Join(revision, path)
	_ = syscall.Rmdir(link) // A submodule is checked out as an empty directory.
	_ = os.MkdirAll(filepath.Dir(link), 0o700)
	_ = os.Symlink(filepath.Join(workTree, path), link)
}
