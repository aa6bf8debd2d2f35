package synth

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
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
	// isAskedFor is set where a flag or a house rule puts it first.
	isAskedFor bool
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
	forNode := strategy{name: askNode, prefers: r.isNarrow, only: true, isLast: true, isNarrow: true}
	narrowAccess := strategy{
		prefers: func(o *option) bool {
			return r.isNarrow(o) && o.grantsAccess() || r.isOwnData(o) || !o.grantsAccess() && r.isInPlace(o)
		},
		needs: (*option).grantsAccess, isNarrow: true,
	}
	list := []strategy{
		{prefers: r.isOwnData, only: true},
		narrowAccess,
		{name: askSource, prefers: r.isInPlace},
		{name: ownLevel, prefers: r.isOwnData},
	}
	levels, names := r.levelStrategies()
	list = append(list, levels...)
	list = slices.Insert(list, min(len(list), 4), strategy{
		prefers: func(o *option) bool { return isDefault(o) || !o.Override && !o.ForNode }, needs: hasDefault,
	})
	list = append(append(list, otherManifests(r.options)...), forNode)
	if r.ForSeveral {
		shared := keep(levels, func(st strategy) bool {
			return slices.ContainsFunc(r.levels, func(level catalog.Level) bool { return level.Name == st.name && !r.isOwn(&level) })
		})
		list = slices.Concat(list[1:2], shared[:min(len(shared), mostShared)], list[2:3], list[:1], []strategy{forNode})
	}
	all := slices.Concat(list, levels, []strategy{forNode})
	if asked := cmp.Or(r.Scope, r.Preferred); asked != "" {
		first, err := named(asked, all, names)
		if err != nil {
			return nil, err
		}
		first.isAskedFor = true
		// Only a flag puts it before the patch that keeps access narrow.
		at := 0
		if r.Scope == "" {
			list = slices.Insert(list, 0, narrowAccess)
			at = 1
		}
		list = slices.Insert(list, at, first)
	}
	return r.withOwnScopes(list, all, names)
}

// mostShared levels are tried for several nodes.
const mostShared = 3

func named(scope string, all []strategy, levels []string) (strategy, error) {
	at := slices.IndexFunc(all, func(st strategy) bool { return strings.EqualFold(st.name, scope) && st.name != ownLevel })
	if at < 0 {
		scopes := append([]string{askNode, askSource}, levels...)
		return strategy{}, fmt.Errorf("there is no scope %q: choose among %s", scope, strings.Join(scopes, ", "))
	}
	st := all[at]
	st.only, st.isLast = false, false
	return st, nil
}

// withOwnScopes has every strategy follow the scopes that single changes were given.
func (r *round) withOwnScopes(list, all []strategy, levels []string) ([]strategy, error) {
	own := map[string]strategy{}
	for name, scope := range r.Scopes {
		at := slices.IndexFunc(r.Assessments, func(a diffmodel.Assessment) bool { return a.Change.String() == name || a.Change.Name == name })
		if at < 0 {
			return nil, fmt.Errorf("--scope names %q, and the recording holds no such change", name)
		}
		st, err := named(scope, all, levels)
		if err != nil {
			return nil, err
		}
		own[r.Assessments[at].Change.String()] = st
	}
	if len(own) == 0 {
		return list, nil
	}
	// One that allows only its own edits would leave the other changes out.
	list = keep(list, func(st strategy) bool { return !st.only })
	for i, st := range list {
		list[i].prefers = func(o *option) bool {
			for _, change := range o.changes() {
				if given, has := own[change]; has {
					return given.prefers(o)
				}
			}
			return st.prefers(o) && (st.isNarrow || !o.Tailored)
		}
		list[i].isNarrow = true
	}
	return list, nil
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
			name:    level.Name,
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
			})
		}
	}
	return list
}

// grantsAccess reports whether an edit captures a change that lets someone in.
func (o *option) grantsAccess() bool {
	return slices.ContainsFunc(o.covers, func(g *goal) bool { return g.gap.Change.GrantsAccess() })
}
