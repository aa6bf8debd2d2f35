package synth

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/secret"
	"repair/synth/internal/propose"
)

func (o *option) edit() Edit {
	edit := Edit{ID: o.id(), Title: propose.Title(o.Option), Changes: o.changes()}
	for _, step := range o.Path {
		if !slices.Contains(edit.Path, Step(step)) {
			edit.Path = append(edit.Path, Step(step))
		}
	}
	return edit
}

func (r *round) choices() map[string][]Edit {
	const most = 8
	options := slices.Clone(r.options)
	slices.SortStableFunc(options, func(a, b *option) int { return cmp.Compare(a.cost(), b.cost()) })
	choices := map[string][]Edit{}
	for _, o := range options {
		for _, change := range o.changes() {
			if !o.rejected && !r.needlessLiteral(o) && len(choices[change]) < most {
				choices[change] = append(choices[change], o.edit())
			}
		}
	}
	return choices
}

func (r *round) candidate(ctx context.Context, p *plan) (Candidate, error) {
	advice, err := r.refreshServices(ctx, p, false)
	if err != nil {
		return Candidate{}, err
	}
	c := Candidate{
		Title: p.title(), Why: p.why, Scope: r.scopeOf(p), Patch: p.tree.Patch(), Captures: p.changes, Catalog: p.catalog, Warnings: advice,
	}
	for _, file := range slices.Sorted(maps.Keys(r.tree.Unreadable)) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("No edit to %s was considered: %v", file, r.tree.Unreadable[file]))
	}
	if only := r.onlyShared(p); only != "" {
		c.Why += "; " + only
	}
	for _, o := range p.options {
		c.Edits = append(c.Edits, o.edit())
	}
	for _, outcome := range r.target.Check(p.catalog).Outcomes {
		if e := outcome.Equivalent; e != nil && slices.Contains(p.changes, outcome.Change) {
			for _, comment := range conffile.AddedComments(string(e.Rewritten), string(e.Fixed)) {
				c.Comments = append(c.Comments, secret.Mask(comment))
			}
		}
	}
	return c, nil
}

// onlyShared says so where a patch edits shared data because no override for this node alone gives the value.
func (r *round) onlyShared(p *plan) string {
	own := func(o *option) bool { return r.isOwn(o.Level) }
	if len(r.tree.Unreadable) > 0 || !slices.ContainsFunc(r.levels, func(level catalog.Level) bool { return r.isOwn(&level) }) {
		return ""
	}
	for _, o := range p.options {
		if o.Level == nil || own(o) || len(o.covers) == 0 {
			continue
		}
		if !slices.ContainsFunc(r.options, func(other *option) bool {
			return own(other) && !other.rejected && slices.Contains(other.covers, o.covers[0])
		}) {
			return "only a shared edit does it, as no data of this node's own can make that change through the key's merge"
		}
	}
	return ""
}

func (r *round) scopeOf(p *plan) string {
	level := p.options[0].Level
	switch {
	case slices.ContainsFunc(p.options, func(o *option) bool { return o.Level == nil || o.Level.File != level.File }):
		return "source"
	case r.isOwn(level):
		return "this node"
	}
	return "level " + level.Name
}

// unexplained accounts for each change, or part of one, that the best candidate does not capture.
func (r *round) unexplained(gaps []diffmodel.Gap, candidates []Candidate) []Unexplained {
	var list []Unexplained
	for _, a := range r.Assessments {
		name := a.Change.String()
		captured := len(candidates) > 0 && slices.Contains(candidates[0].Captures, name)
		blocked := slices.IndexFunc(gaps, func(gap diffmodel.Gap) bool { return gap.Blocked != "" && gap.Change.String() == name })
		if !a.NeedsCode() || captured && blocked < 0 {
			continue
		}
		u := Unexplained{Change: name, Reverted: a.Label == diffmodel.Reverted && !captured}
		if blocked >= 0 {
			u.Reason, u.Remedy = gaps[blocked].Blocked, r.remedyFor(gaps[blocked])
		} else {
			u.Reason, u.Remedy = r.whyNot(name)
		}
		u.Reason = secret.Mask(u.Reason)
		list = append(list, u)
	}
	return list
}

func (r *round) remedyFor(gap diffmodel.Gap) string {
	if r.proposer != nil {
		if places := r.proposer.Secrets(gap); len(places) > 0 {
			return "Set the new secret yourself: " + strings.Join(places, ", ") + "."
		}
	}
	if gap.Change.After.Withheld != "" || strings.Contains(gap.Blocked, "secret") {
		return "Bring it to the node by hand or from your store of secrets, such as eyaml data."
	}
	return "Write this part by hand, and check the patch with `repair review --recording`."
}

// whyNot names the goals of a change that no edit closes, and the nearest way out.
func (r *round) whyNot(change string) (reason, remedy string) {
	remedy = "Write it by hand, and check the patch with `repair review --recording`."
	for _, s := range r.subjects {
		open := slices.DeleteFunc(substantial(s.goals), func(g *goal) bool { return r.cheapest(g) != nil })
		if s.change() != change || len(open) == 0 {
			continue
		}
		reason = "no edit was found for: " + open[0].gap.String()
		if s.isText() {
			reason = "no edit was found that would " + s.describe(open[0])
		}
		if r.proposer.Collected(open[0].gap.Resource) {
			return "another node exports " + open[0].gap.Resource.Ref(), "Change it in the code or data of the node that exports it."
		}
		if module, wayOut := r.proposer.Foreign(open[0].gap); module != "" {
			reason = strings.Replace(reason, "no edit was found", "the module "+module+" is not the site's to edit, and no parameter of it was found", 1)
			remedy = wayOut
		}
		if places := r.proposer.Secrets(open[0].gap); s.isText() && r.proposer.TouchesSecret(open[0].gap, s.with(open[0])) {
			return "a secret in it changed, and secrets are never written to the code", "Set the new secret yourself: " + strings.Join(places, ", ") + "."
		}
		if others := len(substantial(s.goals)) - len(open); others > 0 && s.isText() {
			remedy += " Its other changed lines can be captured once this one is settled."
		}
		if s.nearMiss != "" {
			reason += "; the nearest, " + s.nearMiss
		}
		for _, file := range slices.Sorted(maps.Keys(r.tree.Unreadable)) {
			reason += fmt.Sprintf("; %s could not be edited: %v", file, r.tree.Unreadable[file])
		}
		return reason, remedy
	}
	if r.untried[""] != "" {
		return "the search ran out of time", "Raise --timeout, or leave out some changes."
	}
	return "the edits that would capture it do not work together, or not with those for the other changes", remedy
}

// describe says what a goal does to its line.
func (s *subject) describe(g *goal) string {
	start := strings.LastIndex(s.have()[:g.edit.Start], "\n") + 1
	line := func(text string) string {
		first, _, _ := strings.Cut(text[min(start, len(text)):], "\n")
		return first
	}
	if g.edit.Text == "" && strings.HasSuffix(s.have()[:g.edit.End], "\n") {
		return fmt.Sprintf("remove the line %q", line(s.have()))
	}
	return fmt.Sprintf("print the line %q", line(s.with(g)))
}

// warnOfRemainder marks the patches that name something which no patch provides.
func warnOfRemainder(result *Result, assessments []diffmodel.Assessment) {
	for _, a := range assessments {
		c := a.Change
		missed := slices.ContainsFunc(result.Unexplained, func(u Unexplained) bool { return u.Change == c.String() })
		if !missed && a.Label != diffmodel.LeftOut || c.After.Absent || c.Before != nil && !c.Before.Absent {
			continue
		}
		for i, candidate := range result.Candidates {
			for _, file := range candidate.Patch {
				if strings.Count(string(file.New), c.Name) > strings.Count(string(file.Old), c.Name) && !slices.Contains(candidate.Captures, c.String()) {
					result.Candidates[i].Warnings = append(result.Candidates[i].Warnings,
						fmt.Sprintf("The patch refers to %s, which it does not provide: other nodes need that first.", c.Name))
					break
				}
			}
		}
	}
}
