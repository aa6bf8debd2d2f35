package worktree

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"repair/internal/source"
)

// Proposal is a change that someone wrote, laid out beside the repo. Close removes all that it made.
type Proposal struct {
	Title string
	// Base is a directory with the code before the change. It may be the repo itself.
	Base string
	// Patch holds a link as its target.
	Patch source.Patch
	// Links is whether the patch makes, changes or removes a symbolic link.
	Links bool
	// Submodules lists those whose commit changes. Both sides get the one that is checked out.
	Submodules []string
	Notes      []string

	checkout *Checkout
	// installed lists the directories that the work tree's Puppetfile fills.
	installed []string
	scratch   string
	// lay fills a new directory with the code after the change, and after is that directory once it is filled.
	lay   func(dir string) error
	after string
}

// Close removes the scratch directories.
func (p *Proposal) Close() { _ = os.RemoveAll(p.scratch) }

// propose runs fill on a proposal that has a scratch directory, and cleans up if that fails.
func (c *Checkout) propose(title string, installed []string, fill func(*Proposal) error) (*Proposal, error) {
	scratch, err := newScratch("review")
	if err != nil {
		return nil, err
	}
	p := &Proposal{Title: title, Base: c.Whole, checkout: c, installed: installed, scratch: scratch}
	if err := fill(p); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Patched returns a directory with the code after the change.
func (p *Proposal) Patched() (string, error) {
	if p.after == "" {
		dir := filepath.Join(p.scratch, "after")
		if err := p.lay(dir); err != nil {
			return "", err
		}
		p.after = dir
	}
	return p.after, nil
}

func (p *Proposal) compare(before, after string, paths []string) error {
	for _, path := range paths {
		old, wasLink, oldErr := readEntry(before, path)
		text, isLink, newErr := readEntry(after, path)
		if err := cmp.Or(oldErr, newErr); err != nil {
			return err
		}
		if !same(old, text) || wasLink != isLink {
			p.Patch = append(p.Patch, source.FileChange{Path: path, Old: old, New: text})
			p.Links = p.Links || wasLink || isLink
		}
	}
	return nil
}

// readEntry returns a file's text or a link's target, and nil for anything else.
func readEntry(dir, path string) (text []byte, link bool, err error) {
	info, err := os.Lstat(filepath.Join(dir, path))
	switch {
	case err != nil || info.IsDir():
		return nil, false, nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(filepath.Join(dir, path))
		return []byte(target), true, err
	}
	text, err = Read(dir, path)
	return text, false, err
}
