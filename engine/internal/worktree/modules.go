package worktree

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"repair/internal/source"
)

// StandIn is a directory of modules that takes the place of what the Puppetfile installs on one side of a proposal.
type StandIn struct {
	Directory string
	// Moduledir is where that side's Puppetfile installs, relative to the repo.
	Moduledir string
	// Installed and Local list the directories of the modules that it installs, and of those that it leaves to the repo.
	Installed, Local []string
}

// UseOldModules makes Base a copy that has other modules.
func (p *Proposal) UseOldModules(modules StandIn) error {
	if !within(p.Base, p.scratch) {
		p.Base = filepath.Join(p.scratch, "before")
		if err := p.copyOfWorkTree(p.Base); err != nil {
			return err
		}
	}
	return p.useModules(p.Base, modules)
}

// UseNewModules gives the patched code other modules.
func (p *Proposal) UseNewModules(modules StandIn) error {
	dir, err := p.Patched()
	if err != nil {
		return err
	}
	return p.useModules(dir, modules)
}

func (p *Proposal) useModules(dir string, modules StandIn) error {
	subdir, err := RealPath(modules.Directory)
	var given []os.DirEntry
	if err == nil {
		given, err = os.ReadDir(subdir)
	}
	if err != nil {
		return &source.Diagnostic{
			Summary: modules.Directory + " is not a directory of modules", Remedy: "Make one with: r10k puppetfile install --moduledir DIR",
		}
	}
	if !filepath.IsLocal(modules.Moduledir) {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("%s cannot stand in for %s, where the Puppetfile installs: that lies outside the repo", modules.Directory,
				modules.Moduledir),
			Remedy: "Review without it, or give the Puppetfile a moduledir inside the repo.",
		}
	}
	moduledir, err := makeWritable(dir, modules.Moduledir)
	if err != nil {
		return err
	}
	present, err := os.ReadDir(moduledir)
	if err != nil {
		return err
	}
	for _, entry := range present {
		if p.isReposOwn(filepath.Join(modules.Moduledir, entry.Name()), modules) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(moduledir, entry.Name())); err != nil {
			return err
		}
	}
	for _, entry := range given {
		link := filepath.Join(moduledir, entry.Name())
		if exists(link) {
			continue
		}
		if err := os.Symlink(filepath.Join(subdir, entry.Name()), link); err != nil {
			return err
		}
	}
	return nil
}

// isReposOwn tells a module that the repo keeps among the installed ones, and that no other directory stands in for.
func (p *Proposal) isReposOwn(module string, modules StandIn) bool {
	if slices.Contains(modules.Installed, module) {
		return false
	}
	patched := slices.ContainsFunc(p.Patch.Paths(), func(path string) bool { return within(path, module) })
	return patched || slices.Contains(modules.Local, module) || p.checkout.tracks(module)
}
