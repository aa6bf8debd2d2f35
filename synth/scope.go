package synth

import (
	"slices"
	"strings"
)

// The values of Problem.Scope, besides the names of Hiera levels.
const (
	askNode   = "node"
	askSource = "source"
)

// ScopeKind is the kind of place that a patch edits, which decides the nodes that it can change.
type ScopeKind int

// The kinds of scope.
const (
	// AtSource is for edits to code, or to several files. They can change all nodes that use those.
	AtSource ScopeKind = iota
	// AtLevel is for edits to one Hiera file that other nodes may read.
	AtLevel
	// AtNode is for edits that change no other node: to data that only this one reads, and to code that only such data turns on.
	AtNode
)

// Scope is where a patch makes its edits.
type Scope struct {
	Kind ScopeKind
	// Level is the name of the Hiera level, for AtLevel.
	Level string
}

func (s Scope) String() string {
	switch s.Kind {
	case AtNode:
		return "this node"
	case AtLevel:
		return "level " + s.Level
	default:
		return "source"
	}
}

// Meets compares a scope with Problem.Scope. A level that was asked for may be the node's own, or the one that holds the source.
func (s Scope) Meets(asked string) bool {
	switch strings.ToLower(asked) {
	case "":
		return true
	case askNode:
		return s.Kind == AtNode
	case askSource:
		return s.Kind != AtNode
	}
	return s.Kind != AtLevel || strings.EqualFold(s.Level, asked)
}

func (r *round) scopeOf(p *plan) Scope {
	level := p.options[0].Level
	switch {
	case !slices.ContainsFunc(p.options, func(o *option) bool { return !o.ForNode && !r.isOwn(o.Level) }):
		return Scope{Kind: AtNode}
	case slices.ContainsFunc(p.options, func(o *option) bool { return o.Level == nil || o.Level.File != level.File }):
		return Scope{Kind: AtSource}
	}
	return Scope{Kind: AtLevel, Level: level.Name}
}
