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
	// A fact that is taken away could make up for one that is added, so the two kinds never share a compile.
	var present, missing []lateFact
	for _, fact := range facts {
		if _, isSet := v.node.Facts.Get(fact.name); isSet {
			present = append(present, fact)
		} else {
			missing = append(missing, fact)
		}
	}
	if _, err := v.suspectAmong(ctx, found, present, volatile); err != nil {
		return err
	}
	_, err = v.suspectAmong(ctx, found, missing, volatile)
	return err
}

// suspectAmong reports the facts on which the catalog depends. One compile clears many, since most have no bearing on it.
func (v *verification) suspectAmong(
	ctx context.Context, found *verify.Report, facts []lateFact, volatile []string,
) (isReported bool, err error) {
	if len(facts) == 0 {
		return false, nil
	}
	differences, compiles, err := v.dependingOn(ctx, facts)
	differences = slices.DeleteFunc(differences, func(d catalog.Difference) bool { return slices.Contains(volatile, d.Ref) })
	if err != nil || compiles && len(differences) == 0 {
		return false, err
	}
	if half := len(facts) / 2; half > 0 {
		for _, some := range [][]lateFact{facts[:half], facts[half:]} {
			among, err := v.suspectAmong(ctx, found, some, volatile)
			if err != nil {
				return false, err
			}
			isReported = isReported || among
		}
	}
	if !isReported && len(differences) > 0 {
		v.suspect(found, facts, differences)
	}
	return isReported || len(differences) > 0, nil
}

// dependingOn lists what a run with some facts changes, after one without them. The node has all of them, or none.
func (v *verification) dependingOn(ctx context.Context, facts []lateFact) (differences []catalog.Difference, compiles bool, err error) {
	turned := v.node.Facts
	if _, isSet := turned.Get(facts[0].name); isSet {
		for _, fact := range facts {
			turned = turned.Without(fact.name)
		}
		without, err := v.compileWith(ctx, turned)
		if without == nil {
			return nil, false, err
		}
		return changedAgain(without, v.catalog), true, nil
	}
	for try := range samplesOfAFact {
		for _, fact := range facts {
			turned = turned.With(fact.name, fact.samples[try])
		}
		with, err := v.compileWith(ctx, turned)
		if err != nil {
			return nil, false, err
		} else if with != nil {
			return changedAgain(v.catalog, with), true, nil
		}
	}
	return nil, false, nil
}

// suspect reports facts that make a difference together.
func (v *verification) suspect(found *verify.Report, facts []lateFact, differences []catalog.Difference) {
	var names, causes []string
	var start []verify.Fact
	for _, fact := range facts {
		names = append(names, fact.name)
		causes = append(causes, fmt.Sprintf("fact %s appears only once %s is applied", fact.name, fact.maker))
		start = append(start, verify.Fact{
			Kind: "other", Name: fact.name, Property: "state", Value: "absent", Text: "the fact " + fact.name + " is not set",
		})
	}
	f := verify.Finding{
		Kind: verify.LateFact, Key: string(verify.LateFact) + ": " + strings.Join(names, ", "), Locations: []source.Location{},
		Summary: fmt.Sprintf("The %s, so on a new machine the second run gives %s another %s",
			strings.Join(causes, ", and the "), differences[0].Ref, whatDiffers(differences[0])),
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
	f.Witness.Start = start
	found.Suspect(f, here...)
}
