package synth

import (
	"fmt"
	"maps"
	"slices"

	"repair/diffmodel"
	"repair/internal/value"
	"repair/synth/internal/measure"
	"repair/synth/internal/propose"
)

// thingsOf describes some gaps for measuring. proposer, which may be nil, knows the neighbours of what is missing.
func thingsOf(gaps []diffmodel.Gap, proposer *propose.Proposer) []measure.Thing {
	var things []measure.Thing
	places := map[string]int{}
	for _, gap := range gaps {
		if gap.Resource == nil && (gap.Change.After.Absent || gap.Want == "absent") || gap.Blocked.Given() {
			continue
		}
		key := gap.Change.String() + gap.Name
		if _, known := places[key]; !known {
			places[key] = len(things)
			things = append(things, thingOf(gap, proposer))
		}
		thing := &things[places[key]]
		if gap.Attribute == "ensure" && gap.Want == "absent" {
			thing.Texts = append(thing.Texts, measure.Text{Attribute: "title", Have: measure.LinesOf(gap.Name)})
			if gap.Resource.Content != nil {
				thing.Texts = append(thing.Texts, measure.Text{Attribute: "content", Have: string(gap.Resource.Content.Bytes)})
			}
		}
		thing.Texts = append(keep(thing.Texts, func(t measure.Text) bool { return t.Attribute != gap.Attribute }), textOf(gap))
	}
	return append(things, renamings(gaps)...)
}

func thingOf(gap diffmodel.Gap, proposer *propose.Proposer) measure.Thing {
	thing := measure.Thing{Type: gap.Type, Name: gap.Name, New: gap.Resource == nil && gap.Attribute == "ensure"}
	if gap.Resource != nil {
		thing.Ref = gap.Resource.Ref()
	}
	if !thing.New {
		return thing
	}
	thing.Name = propose.TitleFor(gap)
	if proposer != nil {
		thing.Neighbours = proposer.Neighbours(gap)
	}
	state := gap.Change.After
	incidental := maps.Clone(state.Attrs)
	if state.Type != "" {
		incidental = map[string]string{"owner": state.Owner, "group": state.Group, "mode": fmt.Sprintf("%04o", state.Mode)}
	}
	for _, name := range slices.Sorted(maps.Keys(incidental)) {
		thing.Texts = append(thing.Texts, measure.Text{Attribute: name, Want: measure.LinesOf(incidental[name]), Incidental: true})
	}
	return thing
}

func textOf(gap diffmodel.Gap) measure.Text {
	text := measure.Text{Attribute: gap.Attribute, Want: measure.LinesOf(gap.Want)}
	switch {
	case gap.Attribute == "content":
		text.Have = gap.Have
		text.Want = value.Text(gap.Want)
	case gap.Attribute == "path":
		text.Have = measure.LinesOf(gap.Name)
	case gap.Resource != nil:
		text.Have = measure.LinesOf(gap.Resource.Param(gap.Attribute))
	}
	return text
}

// renamings takes a thing that went and one of its type that came for one thing with a new name.
func renamings(gaps []diffmodel.Gap) (things []measure.Thing) {
	const most = 4
	gone := keep(gaps, func(gap diffmodel.Gap) bool { return gap.Resource != nil && gap.Want == "absent" })
	came := keep(gaps, func(gap diffmodel.Gap) bool {
		return gap.Resource == nil && gap.Attribute == "ensure" && gap.Want != "absent"
	})
	for _, old := range gone {
		for _, fresh := range came {
			if old.Type == fresh.Type && len(things) < most {
				name := measure.Text{Attribute: "title", Have: measure.LinesOf(old.Name), Want: measure.LinesOf(fresh.Name)}
				things = append(things, measure.Thing{Type: old.Type, Name: old.Name, Texts: []measure.Text{name}})
			}
		}
	}
	return things
}

// gapsOfHunks returns a goal set's gaps. Of a text, they ask only for the runs of lines that hold some goals.
func (s *goalSet) gapsOfHunks(goals []*goal, now []diffmodel.Gap) []diffmodel.Gap {
	if !s.isText() || len(now) == 0 || len(s.hunks) == 0 {
		return now
	}
	var wanted []*goal
	for _, h := range s.hunks {
		if slices.ContainsFunc(h.goals, func(g *goal) bool { return slices.Contains(goals, g) }) {
			wanted = append(wanted, h.goals...)
		}
	}
	gap := now[0]
	gap.Want = s.with(wanted...)
	return keep([]diffmodel.Gap{gap}, func(gap diffmodel.Gap) bool { return gap.Have != gap.Want })
}

// gapsFor picks, of the gaps that a catalog leaves, those around some goals.
func (r *round) gapsFor(goals []*goal, gaps []diffmodel.Gap) (picked []diffmodel.Gap) {
	bySet := gapsBySet(r.goalSets, gaps)
	for _, s := range r.goalSets {
		if slices.ContainsFunc(goals, func(g *goal) bool { return g.goalSet == s }) {
			picked = append(picked, s.gapsOfHunks(goals, bySet[s.key])...)
		}
	}
	return picked
}
