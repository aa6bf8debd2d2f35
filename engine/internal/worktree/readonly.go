package worktree

import (
	"context"
	"os"
	"path/filepath"
	"slices"
)

// ReadOnly returns the test for a file that something else puts in place and would overwrite, or that git would not keep:
// one in an installed directory, in a submodule or another repository, or one that git ignores. The file need not exist.
// installed lists the directories that the Puppetfile fills.
func (c *Checkout) ReadOnly(ctx context.Context, installed []string) func(path string) bool {
	var subdirs []string
	for _, subdir := range slices.Concat(installed, c.submodules) {
		subdirs = append(subdirs, c.namesOf(subdir)...)
	}
	return func(path string) bool {
		if !filepath.IsLocal(path) {
			return true
		}
		resolved, err := Resolve(c.Whole, path)
		if err != nil {
			return true
		}
		if slices.ContainsFunc(subdirs, func(subdir string) bool { return within(path, subdir) || within(resolved, subdir) }) {
			return true
		}
		return !c.tracked[resolved] && (c.inOtherRepository(resolved) || c.ignores(ctx, resolved))
	}
}

// Ignored lists those of the paths that are files of the work tree which git ignores, and so no deploy has.
// Installed modules and submodules are left out. installed lists the directories that the Puppetfile fills.
func (c *Checkout) Ignored(ctx context.Context, paths, installed []string) []string {
	var subdirs []string
	for _, subdir := range slices.Concat(installed, c.submodules, []string{"modules"}) {
		subdirs = append(subdirs, c.namesOf(subdir)...)
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		if c.tracked[path] || slices.ContainsFunc(subdirs, func(subdir string) bool { return within(path, subdir) }) {
			return true
		}
		info, err := os.Stat(filepath.Join(c.Dir, path))
		if err != nil || info.IsDir() {
			return true
		}
		resolved, err := Resolve(c.Dir, path)
		return err != nil || !c.ignores(ctx, resolved)
	})
}

// namesOf gives a directory's path in the repo, as it is written and with its links followed.
func (c *Checkout) namesOf(subdir string) []string {
	if filepath.IsAbs(subdir) {
		if followed, err := filepath.EvalSymlinks(subdir); err == nil {
			subdir = followed
		}
		subdir, _ = filepath.Rel(c.Dir, subdir)
		if !filepath.IsLocal(subdir) {
			return nil
		}
	}
	if resolved, err := Resolve(c.Whole, subdir); err == nil {
		return []string{subdir, resolved}
	}
	return []string{subdir}
}

// inOtherRepository is whether a file belongs to a clone within the checkout.
func (c *Checkout) inOtherRepository(path string) bool {
	if c.gitDir == "" {
		return false
	}
	for subdir := filepath.Dir(path); subdir != "."; subdir = filepath.Dir(subdir) {
		if exists(filepath.Join(c.Dir, subdir, ".git")) {
			return true
		}
	}
	return false
}

// ignores is also true of a path that git gives no answer about.
func (c *Checkout) ignores(ctx context.Context, path string) bool {
	if c.gitDir == "" || c.whollyIgnored {
		return false
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ignored, known := c.ignored[path]
	if !known {
		_, err := c.owner.git(context.WithoutCancel(ctx), c.Dir, "", "check-ignore", "--quiet", "--", "./"+path)
		ignored = !answeredNo(err)
		c.ignored[path] = ignored
	}
	return ignored
}

// tracks is whether git holds a file in a directory.
func (c *Checkout) tracks(subdir string) bool {
	for path := range c.tracked {
		if within(path, subdir) {
			return true
		}
	}
	return false
}
