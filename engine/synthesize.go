package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/secret"
	"repair/synth"
)

func (s *Session) synthesize(ctx context.Context, current *round, early func(*proposals)) (*proposals, error) {
	if !slices.ContainsFunc(current.assessments, diffmodel.Assessment.NeedsCode) {
		return &proposals{}, nil
	}
	site, options := current.site, s.engine.options
	// Whoever needs the baseline's verdicts meets their error again.
	s.working.Go(func() { _, _ = site.verdicts(ctx, site.recorded) })
	s.doing(ctx, "searching for patches")
	compiler := site.base.pool.Site(site.base.code, site.recorded.Node)
	compiler.Baseline = current.baseline.Catalog
	readOnly, err := site.readOnly(ctx)
	if err != nil {
		return nil, err
	}
	result, err := synth.Search(ctx, synth.Problem{
		Puppet: compiler, Solver: s.engine.solver, Dir: site.base.code.Dir, ReadOnly: readOnly,
		Baseline: current.baseline, Assessments: current.assessments, Pinned: slices.Compact(current.pinned),
		Others: site.certnames(),
		Scope:  options.Scope, Limit: options.Limit, Budget: options.Budget,
		Progress: func(activity string) { s.searching(ctx, activity) },
		Early:    func(result *synth.Result) { early(current.proposalsOf(result, options.Scope)) },
	})
	if err != nil {
		return nil, err
	}
	return current.proposalsOf(result, options.Scope), nil
}

func (r *round) proposalsOf(result *synth.Result, scope string) *proposals {
	hide := report.NewMasker(nil, r.baseline.Catalog)
	found := &proposals{notTried: hide.Texts(result.NotTried), choices: map[string][]report.Choice{}}
	for _, c := range result.Candidates {
		p := r.newProposal(summaryOf(c), r.site.followLinks(c.Patch))
		if c.Catalog != nil && c.Catalog.Edges != nil {
			p.compiled = c.Catalog
		}
		found.list = append(found.list, p)
	}
	if len(found.list) > 0 && !atScope(found.list[0].summary.Scope, scope) {
		best := &found.list[0].summary
		best.Warnings = append(best.Warnings,
			fmt.Sprintf("No patch was found that keeps to --scope %s. This one's scope is: %s.", scope, best.Scope))
	}
	for _, u := range result.Unexplained {
		found.unexplained = append(found.unexplained,
			report.Unexplained{Change: u.Change, Reason: hide.Text(u.Reason), Remedy: hide.Text(u.Remedy), Reverted: u.Reverted})
	}
	r.blameExporters(found.unexplained)
	for change, edits := range result.Choices {
		for _, edit := range edits {
			found.choices[change] = append(found.choices[change], report.Choice{ID: edit.ID, Title: hide.Text(edit.Title)})
		}
	}
	return found
}

// atScope compares a candidate's scope with --scope. A level may also be the node's own, or the one that holds the source.
func atScope(scope, asked string) bool {
	level, isLevel := strings.CutPrefix(scope, "level ")
	switch strings.ToLower(asked) {
	case "":
		return true
	case "node":
		return scope == "this node"
	case "source":
		return scope != "this node"
	}
	return !isLevel || strings.EqualFold(level, asked)
}

// searching shows the search's own account of its work, unless that comes late.
func (s *Session) searching(ctx context.Context, activity string) {
	s.update(ctx, func() {
		if !s.round.searched() && activity != "" && s.report.Activity != "" {
			s.report.Activity = secret.Mask(activity)
		}
	})
}

// leftBy lists the changes that the best patch leaves, whatever the search claimed for it, so that none is lost in silence.
func (r *round) leftBy(ranked []report.Candidate) []report.Unexplained {
	left := slices.Clone(r.unexplained)
	for _, a := range r.assessments {
		id := a.Change.String()
		reason := "no patch was found that captures it"
		if !a.NeedsCode() || len(ranked) > 0 && ranked[0].Captured(id) ||
			slices.ContainsFunc(left, func(u report.Unexplained) bool { return u.Change == id }) {
			continue
		}
		if slices.ContainsFunc(ranked, func(c report.Candidate) bool { return c.Captured(id) }) {
			reason = "only a patch that is ranked lower captures it"
		}
		left = append(left, report.Unexplained{Change: id, Reason: reason, Reverted: a.Label == diffmodel.Reverted})
	}
	return left
}

func summaryOf(c synth.Candidate) report.Candidate {
	summary := report.Candidate{Title: c.Title, Why: c.Why, Scope: c.Scope, Captures: c.Captures, Comments: c.Comments}
	summary.Warnings = c.Warnings
	for _, edit := range c.Edits {
		shown := report.Edit{Title: edit.Title, Changes: edit.Changes}
		for _, step := range edit.Path {
			shown.Path = append(shown.Path, report.Step{Location: step.Location, What: step.What})
		}
		summary.Edits = append(summary.Edits, shown)
	}
	return summary
}
