package synth

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/synth/internal/propose"
)

// maxChoices is the number of edits that are offered for one change.
const maxChoices = 8

func (o *option) edit() Edit {
	edit := Edit{ID: o.id(), Title: propose.Title(o.Option), Changes: o.changes()}
	for _, step := range o.Path {
		if !slices.Contains(edit.Path, step) {
			edit.Path = append(edit.Path, step)
		}
	}
	return edit
}

func (r *round) choices() map[string][]Edit {
	options := slices.Clone(r.options)
	slices.SortStableFunc(options, func(a, b *option) int { return a.Compare(b.Rank) })
	choices := map[string][]Edit{}
	for _, o := range options {
		for _, change := range o.changes() {
			if !o.rejected && !r.needlessLiteral(o) && len(choices[change]) < maxChoices {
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
	comments := r.unprintedComments(p)
	if err := r.keepComments(ctx, p, comments); err != nil {
		return Candidate{}, err
	}
	c := Candidate{
		Title: p.title(), Why: cmp.Or(p.why, r.describe(p)), Scope: r.scopeOf(p), Patch: p.tree.Patch(),
		Captures: p.changes, Catalog: p.catalog, Warnings: advice, Remainders: r.remaindersOf(p),
	}
	startsOwnFile := func(o *option) bool { return r.isOwn(o.Level) && r.tree.Read(o.Level.File) == nil }
	isScoped := r.Scope+r.Preferred != "" || len(r.Scopes) > 0
	c.IsPrecaution = !isScoped && slices.ContainsFunc(p.options, startsOwnFile) && !slices.ContainsFunc(p.options, (*option).grantsAccess)
	for _, file := range slices.Sorted(maps.Keys(r.tree.Unreadable)) {
		c.Warnings = append(c.Warnings, reason.FileNotConsidered.With(file, r.tree.Unreadable[file]).At(source.Location{File: file}))
	}
	if r.needsSharedEdit(p) {
		c.Why += "; it has to edit shared data, since the key's merge lets no override for this node make the change"
	}
	for _, o := range p.options {
		c.Edits = append(c.Edits, o.edit())
		if o.Copies.Key != "" {
			warning := reason.OverrideCopiesAll.With(o.Level.File, o.Copies.Key, o.Copies.From).At(source.Location{File: o.Level.File})
			c.Warnings = append(keep(c.Warnings, func(other reason.Reason) bool { return other.String() != warning.String() }), warning)
		}
	}
	for _, comment := range comments {
		c.Comments = append(c.Comments, comment.text)
	}
	return c, nil
}

// describe says in a sentence where a plan writes, and so which nodes it holds for.
func (r *round) describe(p *plan) string {
	var phrases []string
	for _, o := range p.options {
		if phrase := r.phraseFor(o); !o.detail && !slices.Contains(phrases, phrase) {
			phrases = append(phrases, phrase)
		}
	}
	sentence := "it " + strings.Join(phrases, ", and ")
	switch grants := keep(p.options, (*option).grantsAccess); {
	case r.scopeOf(p).Kind == AtNode:
		sentence += ", so no other node changes"
	case len(grants) > 0 && len(keep(grants, r.isNarrow)) == len(grants):
		sentence += "; the access that it grants reaches no other node"
	}
	return sentence
}

func (r *round) phraseFor(o *option) string {
	switch {
	case o.ForNode:
		return "adds code that holds for this node alone"
	case r.isOwn(o.Level):
		return "writes to this node's own data"
	case o.Level != nil && o.Override:
		return "sets data for the nodes that read the level " + o.Level.Name
	case o.EditsData:
		return "changes the data in " + o.Ops[0].File + ", for the nodes that read it"
	case o.Kind == propose.ClassDefault:
		return "changes a default, for every node that sets no value"
	case o.Declares:
		return "declares what is new for the nodes that get " + o.Ops[0].File
	}
	return "edits " + o.Ops[0].File + ", for the nodes that run that part of it"
}

// needsSharedEdit reports whether a patch edits shared data because no override for this node alone gives the value.
func (r *round) needsSharedEdit(p *plan) bool {
	own := func(o *option) bool { return r.isOwn(o.Level) }
	if len(r.tree.Unreadable) > 0 || !slices.ContainsFunc(r.levels, func(level catalog.Level) bool { return r.isOwn(&level) }) {
		return false
	}
	for _, o := range p.options {
		if o.Level == nil || own(o) || len(o.covers) == 0 {
			continue
		}
		if !slices.ContainsFunc(r.options, func(other *option) bool {
			return own(other) && !other.rejected && slices.Contains(other.covers, o.covers[0])
		}) {
			return true
		}
	}
	return false
}
