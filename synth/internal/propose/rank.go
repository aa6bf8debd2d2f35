package propose

import "cmp"

// Kind is a sort of edit. A maintainer would sooner write one of an earlier kind.
type Kind int

// The kinds.
const (
	// Value changes a value where it is written, or overrides it at a level of Hiera.
	Value Kind = iota
	// Argument gives a parameter that was left to its default.
	Argument
	// Default changes what a define takes where it is given nothing.
	Default
	// Attribute adds one to a resource.
	Attribute
	// ClassDefault changes what a class takes, though a key of Hiera would do.
	ClassDefault
	// Words changes literal text, or what one branch gives.
	Words
	// Instance declares one more of a define, or takes one title out of a list.
	Instance
	// Lines writes lines into a text, or cuts them from it, where its values might print them as well.
	Lines
	// LineResource declares a file_line or the like.
	LineResource
	// Suspect gives the right bytes for what is likely the wrong reason.
	Suspect
	// Parameter adds one to a class or a define.
	Parameter
	// DefineBody changes what every instance of a define gets, for the sake of one.
	DefineBody
	// Resource declares a plain one.
	Resource
	// OutOfScope is any edit that lies outside the scope that a patch aims at.
	OutOfScope
	// Freeze puts a literal in place of what was computed.
	Freeze
	// Collector overrides a resource from outside.
	Collector
	// WholeFile has Puppet write all of a text.
	WholeFile
	// ManyLines is a line resource in a file that would need too many of them.
	ManyLines
)

// Rank says how soon a maintainer would write an edit. Its fields are compared in order.
type Rank struct {
	Kind Kind
	// Equivalent is set where it gives the meaning of the hot-fix, but not its bytes.
	Equivalent bool
	// Edits counts the decisions in it, and Detours the steps by which they lie off the nearest way.
	Edits, Detours int
}

// Compare is negative if r is the better.
func (r Rank) Compare(other Rank) int {
	return cmp.Or(
		cmp.Compare(r.Kind, other.Kind), compareFlags(r.Equivalent, other.Equivalent), cmp.Compare(r.Edits, other.Edits),
		cmp.Compare(r.Detours, other.Detours),
	)
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

// and is the rank of two edits made together.
func (r Rank) and(other Rank) Rank {
	return Rank{max(r.Kind, other.Kind), r.Equivalent || other.Equivalent, r.Edits + other.Edits, r.Detours + other.Detours}
}

// atLeast demotes the options of a better kind.
func atLeast(kind Kind, options []Option) []Option {
	return each(options, func(o *Option) { o.Kind = max(o.Kind, kind) })
}

func detoured(steps int, options []Option) []Option {
	return each(options, func(o *Option) { o.Detours += steps })
}

// before leaves out the options of a kind or worse.
func before(kind Kind, options []Option) []Option {
	return keep(options, func(o Option) bool { return o.Kind < kind })
}
