package synth

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/smt"
	"repair/synth/internal/propose"
)

// Weights of the soft constraints, in the units of an edit's cost.
const (
	weightChange   = 100000
	weightCosmetic = 25
	weightScope    = 50
)

// strategy is one trade-off between how narrow and how central a patch is.
type strategy struct {
	name string
	// prefers marks the edits that fit the strategy. With only set, no others are allowed.
	prefers func(*option) bool
	only    bool
	// optional is set where the patch is shown only if no existing code or data can take the change.
	optional bool
	why      string
}

// strategies lists the trade-offs in the order in which their patches are ranked.
func (s *search) strategies(levels []catalog.Level) ([]strategy, error) {
	own := func(o *option) bool { return s.isOwn(o.Level) && o.Cost < propose.Doubtful }
	inPlace := func(o *option) bool { return !o.Override || o.Fresh && !own(o) }
	list := []strategy{
		{name: askNode, prefers: own, only: true, why: "data at this node's own level is enough, so no other node changes"},
		{name: askSource, prefers: inPlace, why: "it changes each value where that is written"},
	}
	var names []string
	for _, level := range levels {
		// A module's levels hold its defaults, and are no trade-off unless they are asked for.
		if !slices.Contains(names, level.Name) && (level.Module == "" || strings.EqualFold(level.Name, s.Scope)) {
			names = append(names, level.Name)
			list = append(list, strategy{
				name: level.Name, why: "it holds for the nodes that read the level " + level.Name,
				prefers: func(o *option) bool { return o.Level != nil && o.Level.Name == level.Name && o.Cost < propose.Doubtful },
			})
		}
	}
	if s.Scope == "" {
		return list, nil
	}
	chosen := slices.IndexFunc(list, func(st strategy) bool { return strings.EqualFold(st.name, s.Scope) })
	if chosen < 0 {
		scopes := append([]string{askNode, askSource}, names...)
		return nil, fmt.Errorf("there is no scope %q: choose among %s", s.Scope, strings.Join(scopes, ", "))
	}
	first := list[chosen]
	first.only = false
	first.why = "it keeps to the scope that was asked for, as far as any patch can"
	return append([]strategy{first}, list...), nil
}

// otherManifests are the trade-offs of declaring all new resources in another manifest.
func otherManifests(options []*option) []strategy {
	var list []strategy
	for _, o := range options {
		if manifest := o.Elsewhere; manifest != "" && !slices.ContainsFunc(list, func(st strategy) bool { return st.name == manifest }) {
			list = append(list, strategy{
				name: manifest, prefers: func(o *option) bool { return o.Elsewhere == manifest }, optional: true,
				why: "it declares what is new for the nodes that get " + manifest,
			})
		}
	}
	return list
}

// choose has Z3 find the cheapest set of edits that captures the most changes, and holds none of the forbidden sets.
func (r *round) choose(ctx context.Context, st strategy, forbidden [][]*option) ([]*option, error) {
	var script strings.Builder
	emit := func(format string, args ...any) { fmt.Fprintf(&script, format+"\n", args...) }
	changes, names := map[string]string{}, map[*option]string{}
	for _, s := range r.goalSets {
		if changes[s.change()] == "" {
			changes[s.change()] = fmt.Sprintf("c%d", len(changes))
			emit("(declare-const %s Bool) (assert-soft %[1]s :weight %d)", changes[s.change()], weightChange*len(r.options)+1)
		}
	}
	var live []*option
	closers := map[*goal][]string{}
	for i, o := range r.options {
		if st.only && !st.prefers(o) && !o.rejected && slices.Contains(r.Pinned, o.id()) {
			return nil, nil
		}
		if o.rejected || len(o.covers) == 0 || r.needlessLiteral(o) || st.only && !st.prefers(o) {
			continue
		}
		live = append(live, o)
		names[o] = fmt.Sprintf("e%d", i)
		cost := o.cost()
		if st.prefers != nil && !st.prefers(o) {
			cost += weightScope * len(substantial(o.covers))
		}
		// Of several files that hold parts of a merged value, the node's own is not the source.
		if st.name == askSource && r.isOwn(o.Level) {
			cost++
		}
		// The place in the list breaks ties, so that the answer does not depend on the solver.
		emit("(declare-const %s Bool) (assert-soft (not %[1]s) :weight %d)", names[o], cost*len(r.options)+i)
		for _, g := range o.covers {
			closers[g] = append(closers[g], names[o])
			emit("(assert (=> %s %s))", names[o], changes[g.goalSet.change()])
		}
		if slices.Contains(r.Pinned, o.id()) {
			emit("(assert %s)", names[o])
		}
	}
	if len(live) == 0 {
		return nil, nil
	}
	for _, s := range r.goalSets {
		for _, g := range s.goals {
			closing := strings.Join(closers[g], " ")
			if g.cosmetic {
				emit("(assert-soft (or false %s) :weight %d)", closing, weightCosmetic*len(r.options))
			} else {
				emit("(assert (=> %s (or false %s)))", changes[s.change()], closing)
			}
			emit("(assert ((_ at-most 1) false %s))", closing)
		}
	}
	for _, set := range forbidden {
		var terms []string
		for _, o := range set {
			terms = append(terms, cmp.Or(names[o], "false"))
		}
		emit("(assert (not (and true %s)))", strings.Join(terms, " "))
	}
	query := smt.Query{Script: script.String()}
	for _, o := range live {
		query.Values = append(query.Values, names[o])
	}
	result, err := r.Solver.Check(ctx, query)
	if err != nil {
		return nil, err
	}
	if result.Status == smt.Unknown {
		return nil, fmt.Errorf("Z3 could not combine the edits: %s", result.Reason) //nolint:staticcheck // a name
	}
	return slices.DeleteFunc(live, func(o *option) bool { return !result.Bool(names[o]) }), nil
}
