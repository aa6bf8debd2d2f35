// Package propose lists the edits that could close the gaps between a catalog and a hot-fix.
// It follows what Puppet reported of its evaluation, and compiles nothing: its caller confirms.
package propose

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/code"
)

// Option is one way to write one decision.
type Option struct {
	Ops []code.Op
	// Does has a verb phrase for each thing that it does.
	Does []string
	Rank
	// Means is equal for options that are sure to give a Hiera key the same value, so that one compile tells of all.
	Means string
	// Level is the Hiera level that it writes to, if any. Override is set unless it edits a value where that is written.
	Level    *catalog.Level
	Override bool
	// Copies is set for an override that repeats a whole list or hash, which then no longer follows its source.
	Copies struct{ Key, From string }
	// Fresh is set for an override of a value that is written nowhere in the repo.
	Fresh bool
	// Opening is set where the edit may only make the resources or lines appear, and a further search has to finish them.
	Opening bool
	// Declares is set for a plain new resource. Elsewhere is its manifest, unless that is its nearest neighbour's.
	Declares  bool
	Elsewhere string
	// ForNode is set where it edits code, and yet changes no other node.
	ForNode bool
	// Tailored is set where it has no other merit, and so is offered only in a patch that aims at that.
	Tailored bool
	// EditsData is set where it writes to a data file. HardCodes names the data file whose value it puts a literal in place of.
	EditsData bool
	HardCodes string
	Path      []source.Step
}

// Key is equal for options that make the same edits.
func (o Option) Key() string {
	keys := make([]string, len(o.Ops))
	for i, op := range o.Ops {
		keys[i] = op.Key
	}
	return strings.Join(keys, "\n")
}

func single(op code.Op, kind Kind, title string, at source.Location) []Option {
	return []Option{{Ops: []code.Op{op}, Rank: Rank{Kind: kind, Edits: 1}, Does: []string{title}, Path: []source.Step{{Location: at, What: title}}}}
}

func each(options []Option, change func(*Option)) []Option {
	options = slices.Clone(options)
	for i := range options {
		change(&options[i])
	}
	return options
}

func keep[S ~[]T, T any](items S, wanted func(T) bool) S {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

func via(options []Option, at source.Location, what string) []Option {
	return each(options, func(o *Option) { o.Path = append([]source.Step{{Location: at, What: what}}, o.Path...) })
}

func cheapestFirst(options []Option) []Option {
	const most = 16
	options = slices.Clone(options)
	slices.SortStableFunc(options, func(a, b Option) int { return a.Compare(b.Rank) })
	seen := map[string]bool{}
	options = slices.DeleteFunc(options, func(o Option) bool {
		repeated := seen[o.Key()]
		seen[o.Key()] = true
		return repeated
	})
	kept := options[:min(len(options), most)]
	if i := slices.IndexFunc(options, func(o Option) bool { return o.ForNode }); i >= most {
		kept = append(kept, options[i])
	}
	return kept
}

// together pairs each option of one list with the one of the other that has the same scope, or else the cheapest.
func together(first, second []Option) []Option {
	if len(first) == 0 || len(second) == 0 {
		return nil
	}
	first = cheapestFirst(first)
	second = cheapestFirst(second)
	partner := func(o Option, among []Option) Option {
		at := slices.IndexFunc(among, func(p Option) bool {
			return p.Level == o.Level && p.ForNode == o.ForNode && p.Ops[0].File == o.Ops[0].File
		})
		if at < 0 {
			at = slices.IndexFunc(among, func(p Option) bool { return p.Level == o.Level })
		}
		return among[max(0, at)]
	}
	var joined []Option
	for _, a := range first {
		joined = append(joined, a.and(partner(a, second)))
	}
	for _, b := range second {
		joined = append(joined, partner(b, first).and(b))
	}
	return cheapestFirst(joined)
}

func (o Option) and(other Option) Option {
	if strings.Contains(o.Key(), other.Key()) {
		return o
	}
	o.Does = union(o.Does, other.Does)
	o.ForNode = o.ForNode && other.ForNode
	o.Tailored = o.Tailored || other.Tailored
	o.Means = ""
	if o.Level != other.Level {
		o.Level = nil
	}
	o.Ops = slices.Concat(o.Ops, other.Ops)
	o.Rank = o.Rank.and(other.Rank)
	o.Fresh = (o.Fresh || !o.Override) && (other.Fresh || !other.Override)
	o.EditsData = o.EditsData || other.EditsData
	o.HardCodes = cmp.Or(o.HardCodes, other.HardCodes)
	o.Override = o.Override || other.Override
	o.Opening = o.Opening || other.Opening
	return o
}

// all is together for any number of lists.
func all(lists [][]Option) []Option {
	if len(lists) == 0 {
		return nil
	}
	options := lists[0]
	for _, list := range lists[1:] {
		options = together(options, list)
	}
	return options
}
