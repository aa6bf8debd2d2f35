package synth

import (
	"context"
	"maps"
	"slices"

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
		Title: p.title(), Why: p.why, Scope: r.scopeOf(p), Patch: p.tree.Patch(), Captures: p.changes, Catalog: p.catalog, Warnings: advice,
		Remainders: r.remaindersOf(p),
	}
	startsOwnFile := func(o *option) bool { return r.isOwn(o.Level) && r.tree.Read(o.Level.File) == nil }
	c.IsPrecaution = r.Scope == "" && slices.ContainsFunc(p.options, startsOwnFile) && !slices.ContainsFunc(p.options, (*option).grantsAccess)
	for _, file := range slices.Sorted(maps.Keys(r.tree.Unreadable)) {
		c.Warnings = append(c.Warnings, reason.FileNotConsidered.With(file, r.tree.Unreadable[file]).At(source.Location{File: file}))
	}
	if r.needsSharedEdit(p) {
		c.Why += "; it has to edit shared data, since the key's merge lets no override for this node make the change"
	}
	for _, o := range p.options {
		c.Edits = append(c.Edits, o.edit())
	}
	for _, comment := range comments {
		c.Comments = append(c.Comments, comment.text)
	}
	return c, nil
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
