package propose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/synth/internal/guess"
)

// Lead is a guess at one or two values, worth a compile.
type Lead struct {
	settings []setting
	doubt    int
	refined  bool
}

type setting struct {
	origin *catalog.Origin
	value  any
}

// Probes try the lead with no edit. It returns nil for a lead that only an edit can try.
func (l Lead) Probes() []catalog.Probe {
	var probes []catalog.Probe
	for _, s := range l.settings {
		switch s.origin.Kind {
		case catalog.Parameter:
			probes = append(probes, catalog.Probe{Resource: s.origin.Resource, Name: s.origin.Name, Value: s.value})
		case catalog.Lookup:
			probes = append(probes, catalog.Probe{Key: s.origin.Name, Value: s.value})
		default:
			return nil
		}
	}
	return probes
}

func (l Lead) String() string {
	var parts []string
	for _, s := range l.settings {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s => %s", s.origin.Resource, s.origin.Name, brief(s.value))))
	}
	return strings.Join(parts, " with ")
}

// Key is equal for leads that set the same values.
func (l Lead) Key() string {
	var key strings.Builder
	for _, s := range l.settings {
		fmt.Fprintf(&key, "%p %#v ", s.origin, s.value)
	}
	return key.String()
}

// Refined corrects a lead whose value a probe has shown in got, by what stands in its place in want.
func (l Lead) Refined(got, want string) (Lead, bool) {
	guesses := guess.Between(got, want).Values(l.settings[0].value, nil)
	if l.refined || len(guesses) == 0 || guesses[0].Doubt >= guess.Patterned || value.Equal(guesses[0].Value, l.settings[0].origin.Value) {
		return l, false
	}
	l.settings, l.doubt, l.refined = slices.Clone(l.settings), guess.Seen, true
	l.settings[0].value = guesses[0].Value
	return l, true
}

// Blind reports whether nothing in the changed text speaks for the lead.
func (l Lead) Blind() bool { return l.doubt > guess.Blind+unrelated/3 }

// ByDoubt orders leads, the likeliest first.
func ByDoubt(a, b Lead) int { return cmp.Compare(a.doubt, b.doubt) }

// Write lists the edits that make a lead's values so.
func (p *Proposer) Write(l Lead) []Option {
	var lists [][]Option
	for _, s := range l.settings {
		lists = append(lists, p.follow(s.origin, want{value: s.value, name: cmp.Or(s.origin.Name, "the value")}))
	}
	return all(lists)
}

// Leads guesses which values could turn have into text in what a gap is about, the likeliest first.
func (p *Proposer) Leads(gap diffmodel.Gap, have, text string) []Lead {
	var roots []*catalog.Origin
	for _, r := range editorsOf(p.catalog, gap) {
		roots = slices.Concat(roots, p.around(r, "value"), p.around(r, "line"))
	}
	if r := gap.Resource; r != nil {
		roots = append(roots, p.around(r, gap.Attribute)...)
		if gap.Attribute == "content" && r.Content != nil {
			for _, ref := range r.Content.Fragments {
				roots = append(roots, p.around(p.catalog.Resource(ref), "content")...)
			}
		}
	}
	found := slots(roots)
	// A parameter that the traced compile never read may still be read once it is set.
	for _, s := range slices.Clone(found) {
		for _, sibling := range p.declaration(p.catalog.Resource(s.origin.Resource)).Parameters {
			if s.distance == 0 && !slices.ContainsFunc(found, func(known slot) bool { return known.origin == sibling }) {
				found = append(found, slot{sibling, 2})
			}
		}
	}
	change := guess.Between(have, text)
	lines := change.Texts()
	if gap.Attribute != "content" {
		lines = append(lines, gap.Attribute)
	}
	return append(p.readings(found, change), p.rank(found, change, lines, p.hints(found, lines))...)
}

func (p *Proposer) rank(found []slot, change *guess.Change, lines []string, hints map[string]int) []Lead {
	const guessesPerSlot, paired = 6, 4
	var leads, gates, values []Lead
	for _, s := range found {
		o := s.origin
		if !p.settable(o) || slices.Contains(o.Accepts, "sensitive") || secret.IsName(o.Name) && slices.Contains(o.Accepts, "string") {
			continue
		}
		accepts := o.Accepts
		if _, isFlag := o.Value.(bool); isFlag && accepts == nil {
			accepts = []string{"boolean"}
		}
		strangeness := min(nameDistance(o.Name, lines), hintDistance(o.Name, hints)) + 2*s.distance
		guesses := change.Values(o.Value, accepts)
		for _, g := range guesses[:min(len(guesses), guessesPerSlot)] {
			// A whole line in an unrelated parameter gives the right bytes by abuse.
			if text, ok := g.Value.(string); ok && !freeForm.MatchString(o.Name) && guess.Key(text) != text &&
				slices.ContainsFunc(change.Added, func(line guess.Line) bool { return strings.TrimSpace(line.Text) == text }) {
				continue
			}
			lead := Lead{settings: []setting{{o, g.Value}}, doubt: g.Doubt + strangeness}
			if g.Doubt < guess.Derived {
				lead.doubt = g.Doubt + strangeness/3
			}
			// A parameter that is called as the setting goes before a hash that takes any.
			if nameDistance(o.Name, lines) == 0 && g.Doubt >= guess.Derived {
				lead.doubt -= guess.Derived - 2
			}
			leads = append(leads, lead)
		}
	}
	slices.SortStableFunc(leads, ByDoubt)
	for _, lead := range leads {
		if on, isFlag := lead.settings[0].value.(bool); isFlag && on && len(gates) < paired {
			gates = append(gates, lead)
		} else if !isFlag && len(values) < paired {
			values = append(values, lead)
		}
	}
	// Some values are printed only while a flag is on.
	for _, gate := range gates {
		for _, v := range values {
			if gate.settings[0].origin != v.settings[0].origin {
				leads = append(leads, Lead{settings: slices.Concat(v.settings, gate.settings), doubt: max(gate.doubt, v.doubt) + 12})
			}
		}
	}
	slices.SortStableFunc(leads, ByDoubt)
	return leads
}
