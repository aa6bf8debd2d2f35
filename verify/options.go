// Package verify decides whether a catalog is deterministic and idempotent, with a witness where it is not.
package verify

import (
	"context"

	"repair/internal/catalog"
	"repair/internal/smt"
	"repair/verify/internal/model"
)

// Options configures a Verifier.
type Options struct {
	// Solver is required.
	Solver smt.Solver
	// Packages supplies file lists. Without it every package is unknown.
	Packages Packages
	// OSFamily is the node's fact os.family, which selects the base system. Anything but "RedHat" means Debian's.
	OSFamily string
	// Known is what a recording shows of the machine. A path that is known to be a directory may be one even if the catalog
	// declares it absent without force, and cron, if known to be installed, is not taken to arrive in mid-run.
	Known []Condition
	// ForPatch leaves out, by a listed assumption, the starting states from which no code is idempotent.
	ForPatch bool
	// Assume narrows the starting states.
	Assume []Condition
	// Assert must hold after every run that succeeds.
	Assert []Condition
	// QueryDir, if set, receives each query as an SMT-LIB file.
	QueryDir string
	// Script, if set, may supply what has been learned of an exec's command or of a package's install scripts:
	// a shell script of simple file operations with the same effect. It returns "" where it knows nothing.
	Script func(*catalog.Resource) string
	// Guard is the same for an exec whose onlyif or unless has no model: a test that passes where they let it run.
	Guard func(*catalog.Resource) string
	// Footprints, if set, may tell what the real providers do with resources of types that have no model.
	Footprints func(context.Context, []*catalog.Resource) map[*catalog.Resource]Footprint
}

// Footprint is what a real provider did with one resource on a scratch machine.
type Footprint = model.Footprint

// Packages knows the packages of the node's distribution and release. It must be safe for concurrent use.
type Packages interface {
	// Lookup returns the named packages and those that they need, by name. It leaves out those for which it has no list.
	Lookup(ctx context.Context, names []string) (map[string]*catalog.Package, error)
	// Lacks is whether a Lookup has shown that the distribution has no package of this name.
	Lacks(name string) bool
}

// PackageName is the name under which the system's package manager knows a resource, or "" if another tool installs it.
func PackageName(r *catalog.Resource) string { return model.PackageName(r) }
