package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/source"
)

// Proposal is a change that someone wrote, laid out beside the repo. Close removes all that it made.
type Proposal struct {
	Title string
	// Base is a folder with the code before the change. It may be the repo itself.
	Base string
	// Patch holds a link as its target.
	Patch source.Patch
	// Links is whether the patch makes, changes or removes a symbolic link.
	Links bool
	// Submodules lists those whose commit changes. Both sides get the one that is checked out.
	Submodules []string
	Notes      []string

	scratch string
	// lay fills a new folder with the code after the change.
	lay func(ctx context.Context, dir string) error
}

// Close removes the scratch folders.
func (p *Proposal) Close() { _ = os.RemoveAll(p.scratch) }

// propose runs fill on a proposal that has a scratch folder, and cleans up if that fails.
func propose(title, base string, fill func(*Proposal) error) (*Proposal, error) {
	scratch, err := os.MkdirTemp("", "repair-review-")
	if err != nil {
		return nil, err
	}
	p := &Proposal{Title: title, Base: base, scratch: scratch}
	if err := fill(p); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Patched lays out the code after the change, with the given folder of modules unless that is "".
func (p *Proposal) Patched(ctx context.Context, modules string) (string, error) {
	dir := filepath.Join(p.scratch, "after")
	if err := p.lay(ctx, dir); err != nil {
		return "", err
	}
	return dir, useModules(dir, modules)
}

// UseModules makes Base a copy that has the given folder of modules.
func (p *Proposal) UseModules(modules string) error {
	dir := filepath.Join(p.scratch, "before-modules")
	if err := copyTree(p.Base, dir, nil); err != nil {
		return err
	}
	p.Base = dir
	return useModules(dir, modules)
}

func useModules(dir, modules string) error {
	if modules == "" {
		return nil
	}
	modules, err := filepath.Abs(modules)
	if err != nil {
		return err
	}
	if info, err := os.Stat(modules); err != nil || !info.IsDir() {
		return &source.Diagnostic{Summary: modules + " is not a folder of modules", Remedy: "Make one with: r10k puppetfile install --moduledir FOLDER"}
	}
	link := filepath.Join(dir, "modules")
	return errors.Join(os.RemoveAll(link), os.Symlink(modules, link))
}

func (p *Proposal) compare(before, after string, paths []string) error {
	for _, path := range paths {
		old, wasLink, oldErr := readEntry(before, path)
		text, isLink, newErr := readEntry(after, path)
		if err := cmp.Or(oldErr, newErr); err != nil {
			return err
		}
		if !same(old, text) || wasLink != isLink {
			p.Patch, p.Links = append(p.Patch, source.FileChange{Path: path, Old: old, New: text}), p.Links || wasLink || isLink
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

func copyEntry(from, to, path string) error {
	info, err := os.Lstat(filepath.Join(from, path))
	if err != nil {
		return err
	}
	text, link, err := readEntry(from, path)
	if !link && !info.Mode().IsRegular() || err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Join(to, path)), 0o700); err != nil {
		return err
	}
	if link {
		return os.Symlink(string(text), filepath.Join(to, path))
	}
	return os.WriteFile(filepath.Join(to, path), text, info.Mode().Perm()|0o600)
}

// copyTree copies a repo without its history. Installed modules that hold none of the paths are linked, being most of the bytes.
func copyTree(from, to string, paths []string) error {
	from, err := filepath.Abs(from)
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		touched := func(p string) bool { return p == path || strings.HasPrefix(p, path+"/") }
		switch {
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case entry.IsDir() && filepath.Dir(path) == "modules" && !slices.ContainsFunc(paths, touched):
			return cmp.Or(os.Symlink(filepath.Join(from, path), filepath.Join(to, path)), fs.SkipDir)
		case entry.IsDir():
			return os.Mkdir(filepath.Join(to, path), 0o700)
		case entry.Type()&fs.ModeSymlink != 0 && !slices.Contains(paths, path):
			if target, _ := os.Readlink(filepath.Join(from, path)); !filepath.IsLocal(filepath.Join(filepath.Dir(path), target)) {
				return os.Symlink(filepath.Join(from, path), filepath.Join(to, path))
			}
		}
		return copyEntry(from, to, path)
	})
}
