package synth

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"repair/diffmodel"
	"repair/synth/internal/propose"
)

// option is a proposed edit with what is known of it.
type option struct {
	propose.Option
	// covers is what it was proposed for, until a compile has shown what it does.
	covers              []*goal
	confirmed, rejected bool
	// measured is set where a compile with its values has met those goals.
	measured bool
	// moves is set where it gives a resource another path, and so may declare one that is missing.
	moves bool
	// detail is set for an edit that only adjusts a new resource, and so is left out of titles.
	detail bool
}

func (o *option) id() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(o.Key()))) }

func (o *option) changes() []string {
	var names []string
	for _, g := range o.covers {
		if !slices.Contains(names, g.goalSet.change()) {
			names = append(names, g.goalSet.change())
		}
	}
	return names
}

// add records proposals for some goals. An edit that is proposed for several is expected to close them all.
func (r *round) add(proposed []propose.Option, covers []*goal, loose bool) []*option {
	var added []*option
	for _, p := range proposed {
		// A follow-up search only sets values, and removes what is no longer declared.
		if r.depth > 0 && p.Kind >= propose.Instance && (covers[0].gap.Want != "absent" || p.Tailored) {
			continue
		}
		p.Equivalent = loose
		o := r.byKey[p.Key()]
		if o == nil {
			o = &option{Option: p}
			r.byKey[p.Key()] = o
			r.options = append(r.options, o)
		}
		if p.Compare(o.Rank) < 0 {
			o.Rank = p.Rank
		}
		o.Opening = o.Opening || p.Opening
		added = append(added, o)
		for _, g := range covers {
			if !o.confirmed && !slices.Contains(o.covers, g) {
				o.covers = append(o.covers, g)
			}
		}
	}
	return added
}

// proposeDirectly lists the edits that following the provenance finds.
func (r *round) proposeDirectly(s *goalSet) {
	gap := s.gaps[0]
	switch s.kind {
	case attributes:
		for _, g := range s.goals {
			if g.gap.Attribute != "path" {
				r.add(r.proposer.Attribute(g.gap), []*goal{g}, false)
			}
		}
		r.proposeForResource(s)
	case missing:
		r.add(r.proposer.Missing(s.gaps), s.goals, false)
	case wholeText:
		for _, group := range s.groups {
			text := s.with(group...)
			r.add(r.proposer.Content(gap.Resource, gap.Name, s.have(), text), group, false)
			if plain := s.withoutComments(text); plain != text {
				r.add(r.proposer.Content(gap.Resource, gap.Name, s.have(), plain), substantial(group), true)
			}
		}
	case someLines:
		var heading []*goal
		for _, g := range s.goals {
			if g.isHeading() {
				heading = []*goal{g}
				continue
			}
			r.add(r.proposer.Lines(gap, s.with(heading...), s.with(append(heading, g)...)), []*goal{g}, false)
		}
		for _, h := range s.hunks {
			if heading == nil {
				r.add(r.proposer.Block(gap, h.edit), h.goals, false)
			}
		}
		r.add(r.proposer.WholeFile(gap), s.goals, false)
	}
}

// proposeForResource adds the edits to a whole resource. One that moves it also declares the new path.
func (r *round) proposeForResource(s *goalSet) {
	for _, o := range r.add(r.proposer.Resource(s.gaps), s.goals, false) {
		if s.gaps[0].Change.Kind == diffmodel.Rename || s.gaps[0].Attribute == "path" {
			o.moves = true
			o.Opening = true
		}
	}
}

func substantial(goals []*goal) []*goal {
	return slices.DeleteFunc(slices.Clone(goals), func(g *goal) bool { return g.cosmetic })
}

// cheapest is the best edit that may yet close a goal, or nil.
func (r *round) cheapest(g *goal) (best *option) {
	for _, o := range r.options {
		if !o.rejected && slices.Contains(o.covers, g) && !o.Tailored && (best == nil || o.Compare(best.Rank) < 0) {
			best = o
		}
	}
	return best
}

// needlessLiteral is whether an edit hard-codes a value of the site's data, while an edit of data may still do its work.
func (r *round) needlessLiteral(o *option) bool {
	if o.HardCodes == "" || !r.tree.Writable(o.HardCodes) {
		return false
	}
	return !slices.ContainsFunc(substantial(o.covers), func(g *goal) bool {
		return !slices.ContainsFunc(r.options, func(other *option) bool {
			return other.EditsData && other.HardCodes == "" && !other.rejected && slices.Contains(other.covers, g)
		})
	})
}
