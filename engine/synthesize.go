package engine

import (
	"context"
	"iter"
	"slices"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/synth"
)

func (s *Session) synthesize(ctx context.Context, current *round, early func(*proposals)) (*proposals, error) {
	if !slices.ContainsFunc(append([]*round{current}, current.peers...), func(r *round) bool { return r.needed() != nil }) {
		return &proposals{}, nil
	}
	site, scope := current.site, s.engine.options.Scope
	// Whoever needs the baseline's verdicts meets their error again.
	s.working.Go(func() { _, _ = site.verdicts(ctx, site.recorded) })
	s.doing(ctx, "searching for patches")
	problem, err := s.problemOf(ctx, current)
	if err != nil {
		return nil, err
	}
	problem.Early = func(result *synth.Result) { early(current.proposalsOf(result, scope)) }
	result, err := s.searchAcrossNodes(ctx, current, problem)
	if err != nil {
		return nil, err
	}
	return current.proposalsOf(result, scope), nil
}

func (s *Session) problemOf(ctx context.Context, r *round) (synth.Problem, error) {
	site, options, rules := r.site, s.engine.options, s.engine.rules
	compiler := site.base.pool.Site(site.base.code, site.recorded.Node)
	compiler.Baseline = r.baseline.Catalog
	readOnly, err := site.readOnly(ctx)
	return synth.Problem{
		Puppet: compiler, Solver: s.engine.solver, Dir: site.base.code.Dir, ReadOnly: readOnly,
		Baseline: r.baseline, Assessments: r.assessments, Pinned: slices.Compact(r.pinned),
		Others: site.certnames(), Rotations: site.rotations, Fields: r.fields,
		Scope: options.Scope, Scopes: options.Scopes, Preferred: rules.Prefer, Limit: options.Limit, Budget: options.Budget,
		Progress: func(activity string) { s.searching(ctx, activity) },
	}, err
}

func (r *round) proposalsOf(result *synth.Result, scope string) *proposals {
	found := &proposals{notTried: reason.Words(result.NotTried), choices: map[string][]report.Choice{}}
	for _, c := range result.Candidates {
		p := r.newProposal(summaryOf(c), r.site.followLinks(c.Patch))
		if c.Catalog != nil && c.Catalog.Edges != nil {
			p.compiled = c.Catalog
		}
		p.mayGetOrderings = true
		p.remainders = r.remaindersOf(c.Remainders)
		found.list = append(found.list, p)
	}
	if len(found.list) > 0 && !result.Candidates[0].Scope.Meets(scope) {
		best := &found.list[0].summary
		best.Warnings = append(best.Warnings, reason.ScopeNotMet.With(scope, result.Candidates[0].Scope).String())
	}
	for _, q := range result.Questions {
		found.questions = append(found.questions, report.Question{Change: q.Change, Collection: q.Collection, Field: q.Field})
	}
	for _, p := range found.list[:min(len(found.list), 1)] {
		for _, change := range p.summary.Captures {
			p.summary.Warnings = withText(p.summary.Warnings, reason.Words(found.fieldsFor(change))...)
		}
	}
	for _, u := range result.Unexplained {
		u.Remedies = append(found.waysOn(u.Change), u.Remedies...)
		found.unexplained = append(found.unexplained, report.Unexplained{
			Change: u.Change, Reason: u.Explanation(), Remedy: u.Advice(), Reverted: u.Reverted,
		})
	}
	r.blameExporters(found.unexplained)
	for change, edits := range result.Choices {
		for _, edit := range edits {
			found.choices[change] = append(found.choices[change], report.Choice{ID: edit.ID, Title: edit.Title})
		}
	}
	return found
}

func (found *proposals) fieldsFor(change string) (asked []reason.Reason) {
	for _, q := range found.questions {
		if q.Change == change {
			asked = append(asked, reason.GiveField.With(q.Collection, q.Field, report.ShellWord(q.Field)))
		}
	}
	return asked
}

// waysOn names the flags with which the operator can get a patch for a change.
func (found *proposals) waysOn(change string) []reason.Reason {
	ways := found.fieldsFor(change)
	for _, p := range found.list {
		if i := slices.IndexFunc(p.remainders, func(left linesLeft) bool { return left.narrowed.String() == change }); i >= 0 {
			return append(ways, reason.LeaveLinesOut.With(report.ShellWord(p.remainders[i].leaveOut)))
		}
	}
	return ways
}

// searching shows the search's own account of its work, unless that comes late.
func (s *Session) searching(ctx context.Context, activity string) {
	s.update(ctx, func() {
		if !s.round.searched() && activity != "" && s.report.Activity != "" {
			s.report.Activity = activity
		}
	})
}

// leftBy lists the changes that the best patch leaves, whatever the search claimed for it, so that none is lost in silence.
func (r *round) leftBy(ranked []report.Candidate) []report.Unexplained {
	left := slices.Concat(r.unexplained, r.background)
	for _, peer := range r.peers {
		for _, u := range peer.background {
			u.Change = onNode(u.Change, peer.certname())
			left = append(left, u)
		}
	}
	for id, a := range r.ofAllNodes() {
		listed := slices.ContainsFunc(left, func(u report.Unexplained) bool { return u.Change == id })
		if !a.NeedsCode() || listed || len(ranked) > 0 && ranked[0].Captured(id) {
			continue
		}
		why := reason.NoPatchCaptures.With()
		if slices.ContainsFunc(ranked, func(c report.Candidate) bool { return c.Captured(id) }) {
			why = reason.OnlyLowerPatchCaptures.With()
		}
		left = append(left, report.Unexplained{Change: id, Reason: why.String(), Reverted: a.Label == diffmodel.Reverted})
	}
	for _, fix := range r.earlier {
		if !fix.leftOut && (len(ranked) == 0 || !ranked[0].Captured(fix.id())) {
			left = append(left, fix.unexplained())
		}
	}
	return left
}

// ofAllNodes gives the changes of the first node and of its peers, by their names in the report.
func (r *round) ofAllNodes() iter.Seq2[string, diffmodel.Assessment] {
	return func(yield func(string, diffmodel.Assessment) bool) {
		for _, own := range append([]*round{r}, r.peers...) {
			for _, a := range own.assessments {
				id := a.Change.String()
				if own != r {
					id = onNode(id, own.certname())
				}
				if !yield(id, a) {
					return
				}
			}
		}
	}
}

func summaryOf(c synth.Candidate) report.Candidate {
	summary := report.Candidate{Title: c.Title, Why: c.Why, Scope: c.Scope.String(), Captures: c.Captures, Comments: c.Comments}
	summary.NodeOnly = c.Scope.Kind == synth.AtNode
	summary.IsPrecaution, summary.IsForEach = c.IsPrecaution, c.IsForEach
	summary.Warnings = reason.Words(c.Warnings)
	for _, edit := range c.Edits {
		summary.Edits = append(summary.Edits, report.Edit{Title: edit.Title, Changes: edit.Changes, Path: slices.Clone(edit.Path)})
	}
	return summary
}
