package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/report"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/synth"
	"repair/trace"
)

// Suggest starts to search for the patches that capture a recording.
func (e *Engine) Suggest(ctx context.Context, path string) (*Session, error) {
	recording, err := trace.Open(path)
	if err != nil {
		return nil, err
	}
	code, err := e.code(recording.Node.Environment)
	if err != nil {
		return nil, err
	}
	s := e.newSession(ctx)
	s.report.Repo = code.Dir
	if err := s.open(path, recording); err != nil {
		s.Close()
		return nil, err
	}
	s.newSite = func(ctx context.Context) (*site, []string, error) {
		return e.recordedSite(ctx, code, recording, e.ahead.Swap(nil))
	}
	s.propose = s.synthesize
	s.update(s.ctx, s.restart)
	return s, nil
}

// open shows what a recording holds, before anything is compiled.
func (s *Session) open(path string, recording *trace.Recording) error {
	s.recording = recording
	r := &s.report
	r.Node, r.Recording, r.Recorded, r.Warnings = recording.Node.Certname, path, recording.Ended, recording.Warnings
	for _, command := range recording.Commands {
		if command.Text != "" {
			r.Commands = append(r.Commands, command.Text)
		}
	}
	for _, change := range recording.Changes {
		r.Changes = append(r.Changes, describe(change))
	}
	return errors.Join(s.toggleNamed(s.engine.options.LeaveOut, false), s.toggleNamed(s.engine.options.TakeIn, true))
}

// recordedSite compiles the recorded node twice, and warns where the code is not what the server ran.
func (e *Engine) recordedSite(ctx context.Context, code puppet.Code, recording *trace.Recording, ahead *headStart) (*site, []string, error) {
	recorded, others, err := e.recordedNodes(ctx, recording)
	if err != nil {
		return nil, nil, err
	}
	warnings := others.warnings
	var cached *catalog.Catalog
	if recording.Catalog != nil {
		if cached, err = catalog.ReadCached(recording.Catalog); err != nil {
			cached, warnings = nil, append(warnings, "The recording's cached catalog cannot be read, so the checkout was not compared with it: "+err.Error())
		}
	}
	if deployed := puppet.DeployedAt(cached, code.Dir); deployed != "" {
		code.DeployedAt = deployed
	}
	var leftOut []string
	recorded.Collected, leftOut = e.collectedBy(ctx, code, recorded, cached)
	s := &site{base: version{pool: e.pool, code: code}, recorded: &node{Node: recorded}, fleet: others}
	s.verifier = e.verifier(code, recording, recorded, others.outlines()...)
	ahead.handOver(ctx, s)
	var compiles errgroup.Group
	compiles.Go(func() error { _, err := s.repeat(ctx, s.recorded); return err })
	baseline, err := s.baseline(ctx, s.recorded)
	if repeatErr := compiles.Wait(); err == nil {
		err = repeatErr
	}
	switch {
	case rejected(err):
		return nil, nil, fmt.Errorf("the code does not compile for %s\n%w", recorded.Certname, err)
	case err != nil:
		return nil, nil, err
	case empty(baseline):
		return nil, nil, emptyCatalog(recorded.Certname)
	}
	s.doubts = e.doubtsOf(recording.Changes, recorded, cached, baseline)
	return s, slices.Concat(warnings, leftOut, baseline.Notes, staleness(cached, baseline, catalog.Diff(baseline, s.recorded.repeat.value))), nil
}

// prepare compiles the baseline, if no earlier round has, and labels the changes.
func (s *Session) prepare(ctx context.Context) (*round, error) {
	current := &round{}
	var toggled map[string]bool
	s.update(ctx, func() {
		current.site, toggled = s.site, maps.Clone(s.toggled)
		current.pinned = slices.DeleteFunc(slices.Sorted(maps.Values(s.chosen)), func(id string) bool { return id == "" })
		s.report.Activity = "compiling the code as it is"
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if current.site == nil {
		site, warnings, err := s.newSite(ctx)
		if err != nil {
			return nil, err
		}
		current.site = site
		s.update(ctx, func() {
			s.site, s.report.Warnings = site, newMasker(nil).texts(warnings)
			if site.recorded != nil {
				s.report.Node = site.recorded.Certname
				s.report.Warnings = slices.Concat(s.recording.Warnings, overheard(s.recording.Changes, toggled, site.recorded.baseline.value), s.report.Warnings)
			} else if len(site.others) == 1 {
				s.report.Node = site.others[0].Certname
			}
		})
	}
	if n := current.site.recorded; n != nil {
		current.baseline = diffmodel.Baseline{Catalog: n.baseline.value, Volatile: catalog.Diff(n.baseline.value, n.repeat.value)}
		current.assessments = assess(s.recording.Changes, toggled, n.baseline.value)
		hide := newMasker(nil, n.baseline.value)
		s.update(ctx, func() { s.report.Changes = labelled(s.report.Changes, current.assessments, hide) })
	}
	return current, ctx.Err()
}

// assess labels the changes. Toggling takes in one that was made in the background, and leaves out any other.
func assess(changes []diffmodel.Change, toggled map[string]bool, baseline *catalog.Catalog) []diffmodel.Assessment {
	amended := slices.Clone(changes)
	for i, change := range changes {
		amended[i].Background = change.Background && !toggled[change.String()]
	}
	assessments := diffmodel.Compare(amended, baseline)
	for i, change := range changes {
		if toggled[change.String()] && !change.Background {
			assessments[i].Label, assessments[i].Reason = diffmodel.LeftOut, "you left it out as temporary"
		}
	}
	return assessments
}

// overheard warns of the changes that were made in the background and would need code: someone may have used a second terminal.
func overheard(changes []diffmodel.Change, toggled map[string]bool, baseline *catalog.Catalog) []string {
	takenIn := map[string]bool{}
	for _, change := range changes {
		if change.Background && !toggled[change.String()] {
			takenIn[change.String()] = true
		}
	}
	if len(takenIn) == 0 {
		return nil
	}
	var lost []string
	for _, a := range assess(changes, takenIn, baseline) {
		if takenIn[a.Change.String()] && a.NeedsCode() {
			lost = append(lost, a.Change.String())
		}
	}
	if lost == nil {
		return nil
	}
	return []string{"Changed while the prompt was idle, and so left out: " + report.Few(lost) + ".\nIf that is part of the fix, press space on it in the picker, or give --take-in."}
}

func (s *Session) synthesize(ctx context.Context, current *round) (*proposals, error) {
	if !slices.ContainsFunc(current.assessments, diffmodel.Assessment.NeedsCode) {
		return &proposals{}, nil
	}
	site, options := current.site, s.engine.options
	// Whoever needs the baseline's verdicts meets their error again.
	s.working.Go(func() { _, _ = site.verdicts(ctx, site.recorded) })
	s.doing(ctx, "searching for patches")
	compiler := site.base.pool.Site(site.base.code, site.recorded.Node)
	compiler.Baseline = current.baseline.Catalog
	result, err := synth.Search(ctx, synth.Problem{
		Puppet: compiler, Solver: s.engine.solver, Dir: site.base.code.Dir,
		Baseline: current.baseline, Assessments: current.assessments, Pinned: slices.Compact(current.pinned),
		Scope: options.Scope, Limit: options.Limit, Budget: options.Budget,
		Progress: func(activity string) { s.searching(ctx, activity) },
	})
	if err != nil {
		return nil, err
	}
	hide := newMasker(nil, current.baseline.Catalog)
	found := &proposals{notTried: hide.texts(result.NotTried), choices: map[string][]report.Choice{}}
	for _, c := range result.Candidates {
		p := current.newProposal(cardOf(c), site.followLinks(c.Patch))
		if c.Catalog != nil && c.Catalog.Edges != nil {
			p.compiled = c.Catalog
		}
		found.list = append(found.list, p)
	}
	if len(found.list) > 0 && !atScope(found.list[0].card.Scope, options.Scope) {
		best := &found.list[0].card
		best.Warnings = append(best.Warnings, fmt.Sprintf("No patch was found that keeps to --scope %s. This one's scope is: %s.", options.Scope, best.Scope))
	}
	for _, u := range result.Unexplained {
		found.unexplained = append(found.unexplained, report.Unexplained{Change: u.Change, Reason: hide.text(u.Reason), Remedy: hide.text(u.Remedy), Reverted: u.Reverted})
	}
	current.blameExporters(found.unexplained)
	for change, edits := range result.Choices {
		for _, edit := range edits {
			found.choices[change] = append(found.choices[change], report.Choice{ID: edit.ID, Title: hide.text(edit.Title)})
		}
	}
	return found, nil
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
		if s.round == nil && activity != "" && s.report.Activity != "" {
			s.report.Activity = secret.Mask(activity)
		}
	})
}

// leftBy lists the changes that the best patch leaves, whatever the search claimed for it, so that none is lost in silence.
func (r *round) leftBy(ranked []report.Candidate) []report.Unexplained {
	left := slices.Clone(r.unexplained)
	for _, a := range r.assessments {
		id, reason := a.Change.String(), "no patch was found that captures it"
		if !a.NeedsCode() || len(ranked) > 0 && ranked[0].Captured(id) || slices.ContainsFunc(left, func(u report.Unexplained) bool { return u.Change == id }) {
			continue
		}
		if slices.ContainsFunc(ranked, func(c report.Candidate) bool { return c.Captured(id) }) {
			reason = "only a patch that is ranked lower captures it"
		}
		left = append(left, report.Unexplained{Change: id, Reason: reason, Reverted: a.Label == diffmodel.Reverted})
	}
	return left
}

func cardOf(c synth.Candidate) report.Candidate {
	card := report.Candidate{Title: c.Title, Why: c.Why, Scope: c.Scope, Captures: c.Captures, Comments: c.Comments}
	card.Warnings = c.Warnings
	for _, edit := range c.Edits {
		shown := report.Edit{Title: edit.Title, Changes: edit.Changes}
		for _, step := range edit.Path {
			shown.Path = append(shown.Path, report.Step{Location: step.Location, What: step.What})
		}
		card.Edits = append(card.Edits, shown)
	}
	return card
}

// Pick returns the candidate of that rank in a finished report.
func Pick(r *report.Report, rank int) (*report.Candidate, error) {
	ranked := r.Ranked()
	if rank >= 1 && rank <= len(ranked) {
		return &ranked[rank-1], nil
	}
	if len(ranked) == 0 {
		return nil, errors.New("there is no patch to pick")
	}
	return nil, &source.Diagnostic{Summary: fmt.Sprintf("there is no patch %d", rank), Remedy: fmt.Sprintf("Pick one from 1 to %d.", len(ranked))}
}
