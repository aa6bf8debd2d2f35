// Package stored has the parts of format 1 that the recording file and the journal share.
// The JSON names are the format, and so are the Go names of Package's fields, which gob writes. Rename none of them.
package stored

import (
	"slices"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Node is a catalog.Node.
type Node struct {
	Certname    string      `json:"certname"`
	Environment string      `json:"environment,omitempty"`
	Facts       value.Hash  `json:"facts,omitempty"`
	Extensions  value.Hash  `json:"extensions,omitempty"`
	External    value.Hash  `json:"external,omitempty"`
	ServerFacts value.Hash  `json:"server_facts,omitempty"`
	Settings    value.Hash  `json:"settings,omitempty"`
	Collected   []collected `json:"collected,omitempty"`
	Classes     value.Hash  `json:"classes,omitempty"`
	Parameters  value.Hash  `json:"parameters,omitempty"`
}

type collected struct {
	Type       string     `json:"type"`
	Title      string     `json:"title"`
	Parameters value.Hash `json:"parameters"`
	Container  string     `json:"container"`
}

// NodeOf returns the stored form.
func NodeOf(n catalog.Node) Node {
	return Node{
		Certname: n.Certname, Environment: n.Environment, Facts: n.Facts, Extensions: n.Extensions, External: n.External,
		ServerFacts: n.ServerFacts, Settings: n.Settings, Classes: n.Classes, Parameters: n.Parameters,
		Collected: Slice(n.Collected, func(c catalog.Collected) collected {
			return collected{Type: c.Type, Title: c.Title, Parameters: c.Params, Container: c.Container}
		}),
	}
}

// Load returns the working form.
func (n Node) Load() catalog.Node {
	return catalog.Node{
		Certname: n.Certname, Environment: n.Environment, Facts: n.Facts, Extensions: n.Extensions, External: n.External,
		ServerFacts: n.ServerFacts, Settings: n.Settings, Classes: n.Classes, Parameters: n.Parameters,
		Collected: Slice(n.Collected, func(c collected) catalog.Collected {
			return catalog.Collected{Type: c.Type, Title: c.Title, Params: c.Parameters, Container: c.Container}
		}),
	}
}

// Package is a catalog.Package, without its programs.
type Package struct {
	Name        string     `json:"name"`
	Version     string     `json:"version,omitempty"`
	Files       []string   `json:"files,omitempty"`
	Directories []string   `json:"directories,omitempty"`
	Conffiles   []string   `json:"conffiles,omitempty"`
	Depends     [][]string `json:"depends,omitempty"`
	Provides    []string   `json:"provides,omitempty"`
	Conflicts   []string   `json:"conflicts,omitempty"`
	Made        *made      `json:"made,omitempty"`
}

type made struct {
	Users       []string `json:"users,omitempty"`
	Groups      []string `json:"groups,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Files       []string `json:"files,omitempty"`
	Lasting     []string `json:"lasting,omitempty"`
}

// PackageOf returns the stored form.
func PackageOf(p catalog.Package) Package {
	return Package{
		Name: p.Name, Version: p.Version, Files: p.Files, Directories: p.Directories, Conffiles: p.Conffiles,
		Depends: p.Depends, Provides: p.Provides, Conflicts: p.Conflicts, Made: (*made)(p.Made),
	}
}

// Load returns the working form, in which each requirement names a package.
func (p Package) Load() catalog.Package {
	depends := slices.DeleteFunc(slices.Clone(p.Depends), func(alternatives []string) bool { return len(alternatives) == 0 })
	return catalog.Package{
		Name: p.Name, Version: p.Version, Files: p.Files, Directories: p.Directories, Conffiles: p.Conffiles,
		Depends: depends, Provides: p.Provides, Conflicts: p.Conflicts, Made: (*catalog.Made)(p.Made),
	}
}

// Slice converts each item. Nil stays nil.
func Slice[A, B any](items []A, convert func(A) B) []B {
	if items == nil {
		return nil
	}
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// Map converts each value. Nil stays nil.
func Map[A, B any](items map[string]A, convert func(A) B) map[string]B {
	if items == nil {
		return nil
	}
	converted := make(map[string]B, len(items))
	for key, item := range items {
		converted[key] = convert(item)
	}
	return converted
}
