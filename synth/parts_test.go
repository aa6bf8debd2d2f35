package synth

import (
	"fmt"
	"slices"
	"testing"

	"repair/diffmodel"
)

func TestChangesAreChosenForApartUnlessSomethingJoinsThem(t *testing.T) {
	const count = 3 * maxJoined
	var sets []*goalSet
	var edits []*option
	for i := range count {
		set := &goalSet{}
		set.goals = []*goal{{goalSet: set}}
		set.gaps = []diffmodel.Gap{{Change: diffmodel.Change{Kind: diffmodel.File, Name: fmt.Sprint("/etc/", i)}}}
		sets = append(sets, set)
		edits = append(edits, &option{covers: set.goals})
	}
	both, rejected := &option{covers: slices.Concat(sets[0].goals, sets[1].goals)}, &option{covers: sets[0].goals}
	for name, c := range map[string]struct {
		live              []*option
		forbidden         []*option
		parts, forbidding int
	}{
		"nothing":                    {edits, nil, count, 0},
		"an edit":                    {append([]*option{both}, edits...), nil, count - 1, 0},
		"a set":                      {edits, edits[:3], count - 2, 1},
		"a long set":                 {edits, edits, count - maxJoined, 1},
		"a set that cannot be taken": {edits, []*option{rejected, edits[1]}, count, 0},
	} {
		parts := independentParts(c.live, sets, [][]*option{c.forbidden})
		forbidding := 0
		for _, p := range parts {
			for _, set := range p.forbidden {
				forbidding++
				if slices.ContainsFunc(set, func(o *option) bool { return !slices.Contains(p.options, o) }) {
					t.Errorf("%s: a forbidden set reaches out of its part", name)
				}
			}
		}
		if len(parts) != c.parts || forbidding != c.forbidding {
			t.Errorf("%s: %d parts, with %d forbidden sets", name, len(parts), forbidding)
		}
	}
}
