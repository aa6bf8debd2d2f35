// Package verify decides whether a catalog is deterministic and idempotent, with a witness where it is not.
package verify

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/smt"
)

// Options configures a Verifier.
type Options struct {
	// Solver is required.
	Solver smt.Solver
	// Packages supplies file lists. Without it every package is unknown.
	Packages Packages
	// Known is what a recording shows of the machine. It widens the starting states and never narrows them:
	// a path that is known to be a directory may be one even if the catalog declares it absent without force.
	Known []Condition
	// Assume narrows the starting states.
	Assume []Condition
	// Assert must hold after every run that succeeds.
	Assert []Condition
	// QueryDir, if set, receives each query as an SMT-LIB file.
	QueryDir string
}

// Packages knows the packages of the node's distribution and release. It must be safe for concurrent use.
type Packages interface {
	// Lookup returns the named packages and those that they need, by name. It leaves out those for which it has no list.
	Lookup(ctx context.Context, names []string) (map[string]*catalog.Package, error)
}

// Condition is a statement about a path, a package, a user, a group or a service.
type Condition struct {
	// Kind is "path", "package", "user", "group" or "service".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Test is "exists", "directory", "file", "link", "mode", "owner", "group", "installed" or "running".
	Test string `json:"test"`
	// Value goes with "mode", "owner" and "group".
	Value string `json:"value,omitempty"`
	Not   bool   `json:"not,omitempty"`
}

// IsDirectory is the condition that a path is a directory.
func IsDirectory(path string) Condition {
	return Condition{Kind: "path", Name: path, Test: "directory"}
}
