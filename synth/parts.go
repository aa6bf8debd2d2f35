package synth

import "slices"

// maxJoined is how many changes a forbidden set ties together. Z3's time grows much faster than their number.
const maxJoined = 12

// part is a share of the choice among edits that no other share bears on.
type part struct {
	options   []*option
	goalSets  []*goalSet
	forbidden [][]*option
}

// independentParts joins the changes that one edit or one forbidden set spans.
// Of a longer set, only the last edits are forbidden together, which forbids the whole too.
func independentParts(live []*option, goalSets []*goalSet, forbidden [][]*option) (parts []*part) {
	leaders, isLive := map[string]string{}, map[*option]bool{}
	leader := func(change string) string {
		for leaders[change] != "" {
			change = leaders[change]
		}
		return change
	}
	leaderOf := func(o *option) string { return leader(o.covers[0].goalSet.change()) }
	join := func(one, other string) {
		if one != other {
			leaders[other] = one
		}
	}
	for _, o := range live {
		isLive[o] = true
		for _, g := range o.covers {
			join(leaderOf(o), leader(g.goalSet.change()))
		}
	}
	var binding [][]*option
	for _, set := range forbidden {
		if len(set) == 0 || slices.ContainsFunc(set, func(o *option) bool { return !isLive[o] }) {
			continue
		}
		first := len(set) - 1
		for joined := 0; first > 0 && joined < maxJoined; first-- {
			if leaderOf(set[first-1]) != leaderOf(set[first]) {
				join(leaderOf(set[first]), leaderOf(set[first-1]))
				joined++
			}
		}
		binding = append(binding, set[first:])
	}
	byLeader := map[string]*part{}
	for _, o := range live {
		if byLeader[leaderOf(o)] == nil {
			byLeader[leaderOf(o)] = &part{}
			parts = append(parts, byLeader[leaderOf(o)])
		}
		own := byLeader[leaderOf(o)]
		own.options = append(own.options, o)
	}
	for _, s := range goalSets {
		if own := byLeader[leader(s.change())]; own != nil {
			own.goalSets = append(own.goalSets, s)
		}
	}
	for _, set := range binding {
		own := byLeader[leaderOf(set[0])]
		own.forbidden = append(own.forbidden, set)
	}
	return parts
}
