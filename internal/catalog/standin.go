package catalog

import (
	"slices"

	"repair/internal/source"
)

// StandIn is a value that a compile made up, since only the server has the real one.
type StandIn struct {
	Kind StandInKind `json:"kind"`
	Name string      `json:"name"`
	// Location is where the code asked for it.
	source.Location
	// Steers is set unless it is a token that the code only passes on. It may then decide what else the catalog holds.
	Steers bool `json:"steers"`
}

// StandInKind says what a stand-in takes the place of.
type StandInKind string

// The kinds of stand-in.
const (
	ForKey       StandInKind = "key"       // of a Hiera level that is not available
	ForEncrypted StandInKind = "encrypted" // named as "KEY in FILE"
	ForFile      StandInKind = "file"
	ForHost      StandInKind = "host"
	ForProgram   StandInKind = "program"  // its output
	ForResource  StandInKind = "resource" // one that the code refers to, and that a missing collection may declare
	ForCheck     StandInKind = "check"    // the outcome of the code's own test of a stand-in, named by its message
)

// Lacking is what a compile had to do without.
type Lacking struct {
	StandIns []StandIn `json:"stand_ins,omitempty"`
	// AbsentLevels are the Hiera directories and files that only the server has.
	AbsentLevels []string `json:"absent_levels,omitempty"`
}

// StoodInFor is whether a stand-in took the place of this.
func (l Lacking) StoodInFor(kind StandInKind, name string) bool {
	return slices.ContainsFunc(l.StandIns, func(s StandIn) bool { return s.Kind == kind && s.Name == name })
}

// Steered is whether some stand-in may have decided what the catalog holds.
func (l Lacking) Steered() bool {
	return slices.ContainsFunc(l.StandIns, func(s StandIn) bool { return s.Steers })
}

// Variant asks a compile for other stand-ins. What then differs depends on them.
type Variant string

// The variants. Both leave the tokens as they are.
const (
	// OtherValues changes numbers, addresses and whatever is computed from a token.
	OtherValues Variant = "values"
	// Contrary also turns flags and comparisons around, and fills collections.
	Contrary Variant = "contrary"
)

// CompileSettings are the settings of Puppet that change a compile, with the values that each takes.
var CompileSettings = map[string][]string{
	"strict":           {"off", "warning", "error"},
	"strict_variables": {"true", "false"},
	"digest_algorithm": {"md5", "sha224", "sha256", "sha384", "sha512"},
}
