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

// Thresholds of cost.
const (
	// Restructuring is the cost from which an edit adds or moves declarations.
	Restructuring = 22
	// Doubtful is the cost from which it is worth probing for something better.
	Doubtful = 40
	// Hopeless is the cost from which an edit is not worth a probe.
	Hopeless = 70
)

// What each kind of edit costs. Lower is what a maintainer would sooner write.
const (
	costValue        = 10
	costArgument     = 12
	costDefault      = 14
	costAttribute    = 16
	costSplit        = Restructuring
	costInstance     = 24
	costLineResource = 30
	costDeleteLine   = 32
	// costFallback is for a literal in a template's code, where a parameter may do better.
	costFallback  = Doubtful
	costParameter = 45
	costResource  = 50
	costFreeze    = 60
	costCollector = 75
	costWholeFile = 90
)

// What is added to the cost of an edit.
const (
	costGuessedStep = 2
	costBlunt       = 8
	// costSuspect is for an edit that gives the right bytes for what is likely the wrong reason.
	costSuspect = 35
)

// Option is one way to write one decision.
type Option struct {
	Ops []code.Op
	// Does has a verb phrase for each thing that it does.
	Does []string
	Cost int
	// Means is equal for options that are sure to give a Hiera key the same value, so that one compile tells of all.
	Means string
	// Level is the Hiera level that it writes to, if any. Override is set unless it edits a value where that is written.
	Level    *catalog.Level
	Override bool
	// Fresh is set for an override of a value that is written nowhere in the repo.
	Fresh bool
	// Opening is set where the edit may only make the resources or lines appear, and a further search has to finish them.
	Opening bool
	// Declares is set for a plain new resource. Elsewhere is its manifest, unless that is its nearest neighbour's.
	Declares  bool
	Elsewhere string
	// Blunt is set where lines are written into, or cut from, a text whose values might print them as well.
	Blunt bool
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

func single(op code.Op, cost int, title string, at source.Location) []Option {
	return []Option{{Ops: []code.Op{op}, Cost: cost, Does: []string{title}, Path: []source.Step{{Location: at, What: title}}}}
}

func each(options []Option, change func(*Option)) []Option {
	options = slices.Clone(options)
	for i := range options {
		change(&options[i])
	}
	return options
}

func dearer(options []Option, cost int) []Option {
	return each(options, func(o *Option) { o.Cost += cost })
}

func via(options []Option, at source.Location, what string) []Option {
	return each(options, func(o *Option) { o.Path = append([]source.Step{{Location: at, What: what}}, o.Path...) })
}

func cheapestFirst(options []Option) []Option {
	const most = 16
	slices.SortStableFunc(options, func(a, b Option) int { return cmp.Compare(a.Cost, b.Cost) })
	seen := map[string]bool{}
	options = slices.DeleteFunc(options, func(o Option) bool {
		repeated := seen[o.Key()]
		seen[o.Key()] = true
		return repeated
	})
	return options[:min(len(options), most)]
}

// together pairs each option of one list with the one of the other that has the same scope, or else the cheapest.
func together(first, second []Option) []Option {
	if len(first) == 0 || len(second) == 0 {
		return nil
	}
	partner := func(o Option, among []Option) Option {
		among = cheapestFirst(slices.Clone(among))
		return among[max(0, slices.IndexFunc(among, func(p Option) bool { return p.Level == o.Level }))]
	}
	join := func(a, b Option) Option {
		if strings.Contains(a.Key(), b.Key()) {
			return a
		}
		a.Does, a.Means = union(a.Does, b.Does), ""
		if a.Level != b.Level {
			a.Level = nil
		}
		a.Ops, a.Cost = slices.Concat(a.Ops, b.Ops), a.Cost+b.Cost-costValue/2
		a.Fresh = (a.Fresh || !a.Override) && (b.Fresh || !b.Override)
		a.EditsData = a.EditsData || b.EditsData
		a.HardCodes = cmp.Or(a.HardCodes, b.HardCodes)
		a.Override, a.Opening, a.Blunt = a.Override || b.Override, a.Opening || b.Opening, a.Blunt || b.Blunt
		return a
	}
	var joined []Option
	for _, a := range first {
		joined = append(joined, join(a, partner(a, second)))
	}
	for _, b := range second {
		joined = append(joined, join(partner(b, first), b))
	}
	return cheapestFirst(joined)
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
