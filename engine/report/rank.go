package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// Ranked returns the candidates with the verified ones first, and otherwise in their order. A patch that gives the node
// a first file of its own yields to the next one, if that is known to change no other node either.
func (r *Report) Ranked() []Candidate {
	var verified, rest []Candidate
	for _, candidate := range r.Candidates {
		if candidate.Verified {
			verified = append(verified, candidate)
		} else {
			rest = append(rest, candidate)
		}
	}
	if len(verified) > 1 && verified[0].IsPrecaution && verified[1].changesNoOtherNode() &&
		len(verified[1].Captures) >= len(verified[0].Captures) {
		verified[0], verified[1] = verified[1], verified[0]
	}
	// Of the edits that serve several recorded nodes, the best is the one that changes the fewest others.
	if len(r.Nodes) > 1 && !r.IsScoped {
		reach := func(c Candidate) int {
			if c.IsForEach {
				return math.MaxInt
			}
			return len(c.AffectedNodes)
		}
		slices.SortStableFunc(verified, func(a, b Candidate) int {
			return cmp.Or(len(b.Captures)-len(a.Captures), cmp.Compare(reach(a), reach(b)))
		})
	}
	return append(verified, rest...)
}

func (c *Candidate) changesNoOtherNode() bool {
	return c.FleetSize > 0 && c.AffectedNodes != nil && len(c.AffectedNodes) == 0
}

// Headline is a candidate's title in a list. Of a patch with many edits, it names the one that fewest others have.
func (r *Report) Headline(c *Candidate) string {
	const mostInATitle = 2
	if len(c.Edits) <= mostInATitle || len(r.Candidates) == 1 {
		return c.Title
	}
	sharers := func(edit Edit) (count int) {
		for _, other := range r.Candidates {
			if slices.ContainsFunc(other.Edits, func(e Edit) bool { return e.Title == edit.Title }) {
				count++
			}
		}
		return count
	}
	rarest := slices.MinFunc(c.Edits, func(a, b Edit) int { return sharers(a) - sharers(b) })
	return fmt.Sprintf("%d edits: %s", len(c.Edits), rarest.Title)
}
