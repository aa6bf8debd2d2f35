package worktree

import (
	"context"
	"path/filepath"
	"slices"
)

// ReadOnly returns the test for a file that something else puts in place and would overwrite, or that git would not keep:
// one in an installed folder, in a submodule or another repository, or one that git ignores. The file need not exist.
// installed lists the folders that the Puppetfile fills.
func (c *Checkout) ReadOnly(ctx context.Context, installed []string) func(path string) bool {
	var folders []string
	for _, folder := range slices.Concat(installed, c.submodules) {
		folders = append(folders, c.namesOf(folder)...)
	}
	return func(path string) bool {
		if !filepath.IsLocal(path) {
			return true
		}
		resolved, err := Resolve(c.Whole, path)
		if err != nil {
			return true
		}
		if slices.ContainsFunc(folders, func(folder string) bool { return within(path, folder) || within(resolved, folder) }) {
			return true
		}
		return !c.tracked[resolved] && (c.inOtherRepository(resolved) || c.ignores(ctx, resolved))
	}
}

// namesOf gives a folder's path in the repo, as it is written and with its links followed.
func (c *Checkout) namesOf(folder string) []string {
	if filepath.IsAbs(folder) {
		if followed, err := filepath.EvalSymlinks(folder); err == nil {
			folder = followed
		}
		if folder, _ = filepath.Rel(c.Dir, folder); !filepath.IsLocal(folder) {
			return nil
		}
	}
	if resolved, err := Resolve(c.Whole, folder); err == nil {
		return []string{folder, resolved}
	}
	return []string{folder}
}

// inOtherRepository is whether a file belongs to a clone within the checkout.
func (c *Checkout) inOtherRepository(path string) bool {
	if c.gitDir == "" {
		return false
	}
	for folder := filepath.Dir(path); folder != "."; folder = filepath.Dir(folder) {
		if exists(filepath.Join(c.Dir, folder, ".git")) {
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

// tracks is whether git holds a file in a folder.
func (c *Checkout) tracks(folder string) bool {
	for path := range c.tracked {
		if within(path, folder) {
			return true
		}
	}
	return false
}
