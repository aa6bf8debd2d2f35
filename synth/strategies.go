package synth

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/synth/internal/propose"
)

// strategy is one trade-off between how narrow and how central a patch is.
type strategy struct {
	name string
	// prefers marks the edits that fit the strategy. With only set, no others are allowed.
	prefers func(*option) bool
	only    bool
	// needs, if set, is what some edit of the cheapest plan must be for the strategy to be worth a patch.
	needs func(*option) bool
	// isLast is set where the patch is shown only if there is room after all others.
	isLast bool
	// isNarrow is set where it takes the edits that are tailored to this node.
	isNarrow bool
	why      string
}

const ownLevel = "own level"

func (s *search) isOwnData(o *option) bool {
	return s.isOwn(o.Level) && !o.ForNode && o.Kind < propose.Suspect
}

// isNarrow reports whether an edit changes no other node.
func (s *search) isNarrow(o *option) bool { return s.isOwnData(o) || o.ForNode }

// isInPlace is false for an override, unless there is no data to override. A default in the code then stays as it is.
func (s *search) isInPlace(o *option) bool {
	return !o.ForNode && (!o.Override || o.Fresh && !s.isOwn(o.Level))
}

// strategies lists the trade-offs in the order in which their patches are ranked.
func (r *round) strategies() ([]strategy, error) {
	isDefault := func(o *option) bool { return o.Kind == propose.ClassDefault }
	hasDefault := func(o *option) bool {
		isItsDefault := func(other *option) bool { return isDefault(other) && slices.Equal(other.covers, o.covers) }
		return o.Fresh && slices.ContainsFunc(r.options, isItsDefault)
	}
	forNode := strategy{name: askNode, prefers: r.isNarrow, only: true, isLast: true, isNarrow: true, why: "it changes no other node"}
	list := []strategy{
		{prefers: r.isOwnData, only: true, why: "data at this node's own level is enough, so no other node changes"},
		{
			prefers: func(o *option) bool {
				return r.isNarrow(o) && o.grantsAccess() || r.isOwnData(o) || !o.grantsAccess() && r.isInPlace(o)
			},
			needs: (*option).grantsAccess, isNarrow: true, why: "the access that it grants reaches no other node",
		},
		{name: askSource, prefers: r.isInPlace, why: "it changes each value where that is written"},
		{name: ownLevel, prefers: r.isOwnData, why: "it keeps to this node's own data as far as it can"},
	}
	levels, names := r.levelStrategies()
	list = append(list, levels...)
	list = slices.Insert(list, min(len(list), 4), strategy{
		prefers: func(o *option) bool { return isDefault(o) || !o.Override && !o.ForNode }, needs: hasDefault,
		why: "it changes the default, for every node that sets no value",
	})
	list = append(append(list, otherManifests(r.options)...), forNode)
	if r.Scope == "" {
		return list, nil
	}
	chosen := slices.IndexFunc(list, func(st strategy) bool { return strings.EqualFold(st.name, r.Scope) && st.name != ownLevel })
	if chosen < 0 {
		scopes := append([]string{askNode, askSource}, names...)
		return nil, fmt.Errorf("there is no scope %q: choose among %s", r.Scope, strings.Join(scopes, ", "))
	}
	first := list[chosen]
	first.only = false
	first.isLast = false
	first.why = "it keeps to the scope that was asked for, as far as any patch can"
	return append([]strategy{first}, list...), nil
}

// levelStrategies has the levels whose file exists before those that would need a new one.
func (r *round) levelStrategies() (list []strategy, names []string) {
	var unused []strategy
	for _, level := range r.levels {
		// A module's levels hold its defaults, and are no trade-off unless they are asked for.
		if slices.Contains(names, level.Name) || level.Module != "" && !strings.EqualFold(level.Name, r.Scope) {
			continue
		}
		names = append(names, level.Name)
		st := strategy{
			name: level.Name, why: "it holds for the nodes that read the level " + level.Name,
			prefers: func(o *option) bool { return o.Level != nil && o.Level.Name == level.Name && o.Kind < propose.Suspect },
		}
		isUsed := func(other catalog.Level) bool { return other.Name == level.Name && r.tree.Read(other.File) != nil }
		if slices.ContainsFunc(r.levels, isUsed) {
			list = append(list, st)
		} else {
			unused = append(unused, st)
		}
	}
	return append(list, unused...), names
}

// otherManifests are the trade-offs of declaring all new resources in another manifest.
func otherManifests(options []*option) []strategy {
	var list []strategy
	for _, o := range options {
		if manifest := o.Elsewhere; manifest != "" && !slices.ContainsFunc(list, func(st strategy) bool { return st.name == manifest }) {
			list = append(list, strategy{
				name: manifest, prefers: func(o *option) bool { return o.Elsewhere == manifest }, needs: func(o *option) bool { return o.Declares },
				why: "it declares what is new for the nodes that get " + manifest,
			})
		}
	}
	return list
}

// grantsAccess reports whether an edit captures a change that lets someone in.
func (o *option) grantsAccess() bool {
	return slices.ContainsFunc(o.covers, func(g *goal) bool { return g.gap.Change.GrantsAccess() })
}
