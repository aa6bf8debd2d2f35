package catalog

import (
	"slices"

	"repair/internal/source"
)

// Observed is what a compile was seen to do, besides the files that Puppet itself read.
type Observed struct {
	Access `json:"-"`
	// Unrun has, by file, the branches, loops and definitions that the compile never entered. It comes with the graph.
	Unrun map[string][]source.Span `json:"unrun,omitempty"`
	// Keys are those that Hiera was asked for, if the request wants them.
	Keys []string `json:"keys,omitempty"`
	// MayVary is set where the code may have used more than files, such as the time, so that a later compile may differ for that alone.
	MayVary bool `json:"-"`
	// Queries are those to PuppetDB, in PQL or as JSON.
	Queries []string `json:"queries,omitempty"`
}

// Access lists the repo's paths that a compile gave to the kernel, past the patch that it held in memory. They need not exist.
type Access struct {
	// Watched is whether the lists are complete.
	Watched bool
	// Opened are files that were read or run, and directories that were listed. Of Tested, only the status was asked.
	Opened, Tested []string
	// InCheckout were opened in the work tree, although a copy of it was being compiled.
	InCheckout []string
}

// Footprint is all that looks different on disk with a patch.
type Footprint struct {
	// Entries are the patched files, and the directories that come or go with them.
	Entries []string
	// Listings are the directories that gain or lose an entry.
	Listings []string
}

// Shows is whether opening a path can give something else with the patch.
func (f Footprint) Shows(path string) bool {
	return slices.Contains(f.Entries, path) || slices.Contains(f.Listings, path)
}

// Meets is whether the compile may have seen, on disk, something that the patch changes.
func (a Access) Meets(f Footprint) bool {
	changed := func(path string) bool { return slices.Contains(f.Entries, path) }
	return !a.Watched || slices.ContainsFunc(a.Opened, f.Shows) || slices.ContainsFunc(a.InCheckout, f.Shows) ||
		slices.ContainsFunc(a.Tested, changed)
}

// RestsOnFiles is whether the compile was seen to use nothing but files, so that another would give the same.
func (c *Catalog) RestsOnFiles() bool { return c.Watched && !c.MayVary }
