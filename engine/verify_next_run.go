package engine

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"repair/internal/catalog"
	"repair/internal/ospkg"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/value"
	"repair/verify"
)

// movingFact matches the paths of the core facts that no two runs report alike.
var movingFact = regexp.MustCompile(`^(uptime_seconds|system_uptime\.seconds|load_averages\..*|memoryfree(_mb)?|` +
	`memory\.system\.(available|used)(_bytes)?)$`)

var firstNumber = regexp.MustCompile(`\d+`)

// movedOn gives those facts other values.
func movedOn(facts value.Hash) value.Hash {
	var moved any = facts
	for path, v := range value.Walk(facts) {
		if !value.IsScalar(v) || !movingFact.MatchString(strings.Join(value.Texts([]any(path)), ".")) {
			continue
		}
		text := value.Text(v)
		if at := firstNumber.FindStringIndex(text); at != nil {
			number, _ := strconv.Atoi(text[at[0]:at[1]])
			moved = value.Set(moved, path, value.Like(v, text[:at[0]]+strconv.Itoa(number+1)+text[at[1]:]))
		}
	}
	return moved.(value.Hash)
}

// compileWith returns the node's catalog for other facts, or nil if Puppet rejects the code with them.
func (v *verification) compileWith(ctx context.Context, facts value.Hash) (*catalog.Catalog, error) {
	n := v.node.Node
	n.Facts = facts
	compiled, err := v.base.pool.Compile(ctx, puppet.Request{Code: v.base.code, Node: n})
	if rejected(err) {
		return nil, nil
	}
	return compiled, err
}

// compileNextRun returns the catalog of a run a little later than one that was compiled by then.
func (v *verification) compileNextRun(ctx context.Context, then time.Time) (*catalog.Catalog, error) {
	if err := awaitNextSecond(ctx, then, v.catalog); err != nil {
		return nil, err
	}
	return v.compileWith(ctx, movedOn(v.node.Facts))
}

// addNextRun reports what the second run changes because it gets another catalog. next may be nil.
func (v *verification) addNextRun(ctx context.Context, found *verify.Report, next *catalog.Catalog, lists *ospkg.Source) error {
	var volatile []string
	if next != nil {
		// A resource whose name changes is told under the name that this catalog gives it.
		for _, d := range changedAgain(next, v.catalog) {
			found.Refute(d.New, volatileFinding(d))
			volatile = append(volatile, d.Ref)
		}
	}
	facts, err := v.lateFacts(ctx, lists)
	if err != nil {
		return err
	}
	return v.suspectAmong(ctx, found, facts, volatile)
}

// suspectAmong reports the facts on which the catalog depends. One compile clears many, since most have no bearing on it.
func (v *verification) suspectAmong(ctx context.Context, found *verify.Report, facts []lateFact, volatile []string) error {
	isVolatile := func(d catalog.Difference) bool { return slices.Contains(volatile, d.Ref) }
	switch len(facts) {
	case 0:
		return nil
	case 1:
		differences, err := v.dependingOn(ctx, facts[0])
		if differences = slices.DeleteFunc(differences, isVolatile); len(differences) > 0 {
			v.suspect(found, facts[0], differences)
		}
		return err
	}
	turned := v.node.Facts
	for _, fact := range facts {
		if _, isKnown := turned.Get(fact.name); isKnown {
			turned = turned.Without(fact.name)
		} else {
			turned = turned.With(fact.name, fact.samples[0])
		}
	}
	other, err := v.compileWith(ctx, turned)
	if err != nil || other != nil && len(slices.DeleteFunc(catalog.Diff(v.catalog, other), isVolatile)) == 0 {
		return err
	}
	half := len(facts) / 2
	if err := v.suspectAmong(ctx, found, facts[:half], volatile); err != nil {
		return err
	}
	return v.suspectAmong(ctx, found, facts[half:], volatile)
}

// dependingOn lists what a run with a fact changes, after one without it.
func (v *verification) dependingOn(ctx context.Context, fact lateFact) ([]catalog.Difference, error) {
	if _, isKnown := v.node.Facts.Get(fact.name); isKnown {
		without, err := v.compileWith(ctx, v.node.Facts.Without(fact.name))
		if without == nil {
			return nil, err
		}
		return changedAgain(without, v.catalog), nil
	}
	for _, sample := range fact.samples {
		with, err := v.compileWith(ctx, v.node.Facts.With(fact.name, sample))
		if err != nil {
			return nil, err
		} else if with != nil {
			return changedAgain(v.catalog, with), nil
		}
	}
	return nil, nil
}

func (v *verification) suspect(found *verify.Report, fact lateFact, differences []catalog.Difference) {
	f := verify.Finding{
		Kind: verify.LateFact, Key: string(verify.LateFact) + ": " + fact.name, Locations: []source.Location{},
		Summary: fmt.Sprintf("The fact %s appears only once %s is applied, so on a new machine the second run gives %s another %s",
			fact.name, fact.maker, differences[0].Ref, whatDiffers(differences[0])),
		Remedy: "Put the value in Hiera, or give the code a default that is the same as the fact will be.",
	}
	var here []*catalog.Resource
	for _, d := range differences {
		f.Resources = append(f.Resources, d.Ref)
		f.Locations = append(f.Locations, d.New.Location)
		if r := v.catalog.Resource(d.Ref); r != nil {
			here = append(here, r)
		}
	}
	f.Witness = runsThatChange(f.Resources...)
	f.Witness.Start = []verify.Fact{
		{Kind: "other", Name: fact.name, Property: "state", Value: "absent", Text: "the fact " + fact.name + " is not set"},
	}
	found.Suspect(f, here...)
}
