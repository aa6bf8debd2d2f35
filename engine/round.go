package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/internal/source"
)

// round is one search, with the verification of what it found.
type round struct {
	site         *site
	assessments  []diffmodel.Assessment
	baseline     diffmodel.Baseline
	earlier      []earlierFix
	omittedLines []omittedLines
	// peers are the rounds of the other recorded nodes.
	peers     []*round
	pinned    []string
	fields    map[string]string
	proposals []*proposal
	// unexplained is what the search gave up on.
	unexplained []report.Unexplained
	// background are the changes that are left out, though Puppet would revert them.
	background []report.Unexplained
	// final is false while only the best patch is known.
	final bool
}

func (r *round) searched() bool { return r != nil && r.final }

// proposals is the outcome of a search.
type proposals struct {
	list        []*proposal
	unexplained []report.Unexplained
	notTried    []string
	questions   []report.Question
	choices     map[string][]report.Choice
}

// work finishes a round, or begins another if current is nil.
func (s *Session) work(ctx context.Context, current *round) (err error) {
	var ahead *earlyTrial
	if current == nil {
		if current, ahead, err = s.search(ctx); err != nil {
			return err
		}
	}
	if err := s.verifyAll(ctx, current, ahead); err != nil {
		return err
	}
	return s.rehearseAll(ctx, current)
}

// search also returns the trial of the best patch, if that has begun already.
func (s *Session) search(ctx context.Context) (current *round, ahead *earlyTrial, err error) {
	if current, err = s.prepare(ctx); err != nil {
		return nil, nil, err
	}
	s.working.Go(func() { current.site.prefetch(ctx) })
	found, err := s.propose(ctx, current, func(best *proposals) { ahead = s.tryEarly(ctx, current, best) })
	s.update(ctx, func() {
		if err != nil || !ahead.leads(found) {
			ahead.withdraw()
			ahead = nil
			current.proposals = nil
			s.round = nil
			s.report.Candidates = nil
		}
		if err != nil {
			return
		}
		current.final = true
		s.present(current, found)
		for _, p := range s.edited {
			s.offer(p.within(current))
		}
	})
	return current, ahead, cmp.Or(err, ctx.Err())
}

// present shows what a search has found. The mutex is held.
func (s *Session) present(current *round, found *proposals) {
	s.round = current
	current.unexplained = found.unexplained
	for _, p := range found.list {
		s.offer(p)
	}
	s.report.Unexplained = found.unexplained
	s.report.NotTried = found.notTried
	s.report.Questions = found.questions
	s.report.Changes = withChoices(s.report.Changes, found.choices, s.chosen)
}

// prepare compiles the baseline, if no earlier round has, and labels the changes.
func (s *Session) prepare(ctx context.Context) (*round, error) {
	current := &round{}
	var toggled map[string]bool
	var lines []lineDecision
	s.update(ctx, func() {
		current.site = s.site
		toggled = maps.Clone(s.toggled)
		lines = slices.Clone(s.lines)
		current.fields = maps.Clone(s.fields)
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
		site.providers = &providers{ctx: s.ctx, site: site, node: site.nodes()[0]}
		current.site = site
		var idle []reason.Reason
		if site.recorded != nil {
			_, idle = backgroundChanges(site.recording.Changes, toggled, site.compared())
		}
		site.hide = site.newMasker()
		described := site.describeChanges(s.recording)
		s.update(ctx, func() {
			s.site = site
			s.hide = site.hide
			s.report.Changes = described
			s.report.Warnings = withText(nil, reason.Words(slices.Concat(s.engine.warnings, warnings))...)
			if site.recorded != nil {
				s.report.Node = site.recorded.Certname

				s.report.Warnings = slices.Concat(site.recording.Conflicts, s.recording.Warnings, reason.Words(idle), s.report.Warnings)
			} else if len(site.others) == 1 {
				s.report.Node = site.others[0].Certname
			}
		})
	}
	if current.site.recorded == nil {
		return current, ctx.Err()
	}
	if err := s.label(ctx, current, toggled, lines); err != nil {
		return nil, err
	}
	return current, s.labelPeers(ctx, current)
}

// label compares the changes that count with the code.
func (s *Session) label(ctx context.Context, current *round, toggled map[string]bool, lines []lineDecision) error {
	recorded, left, err := withoutOmittedLines(current.site.recording, lines)
	if err != nil {
		return err
	}
	current.omittedLines = left
	current.baseline = current.site.compared()
	current.baseline.Lenses = current.site.base.pool.Lenses(s.ctx)
	var changes []diffmodel.Change
	changes, current.earlier = current.site.withEarlierFixes(recorded, current.baseline, toggled)
	current.assessments = assess(changes, toggled, current.baseline)
	current.site.relabelServerOnly(current.assessments)
	current.background, _ = backgroundChanges(recorded, toggled, current.baseline)
	shown := current.assessments
	if len(current.earlier) > 0 {
		shown = withOwnLabels(shown, assess(recorded, toggled, current.baseline))
	}
	s.update(ctx, func() {
		s.report.Changes = current.listLines(current.listEarlierFixes(labelled(s.report.Changes, shown)))
	})
	return ctx.Err()
}

// offer lists a proposal, unless the round has the same patch already. The mutex is held.
func (s *Session) offer(p *proposal) {
	if s.report.Candidate(p.summary.ID) == nil {
		p.summary.Checks = s.round.site.pendingChecks(p.given)
		p.summary.Conclude()
		s.round.proposals = append(s.round.proposals, p)
		s.report.Candidates = append(s.report.Candidates, p.summary)
	}
}

// newProposal describes a patch.
func (r *round) newProposal(summary report.Candidate, patch source.Patch) *proposal {
	hide := r.site.hide.ForPatch(patch)
	summary.Files = patch
	summary.Warnings = withText(slices.Clone(summary.Warnings), reason.Words(r.daemonWarnings())...)
	summary.Diff = nil
	for _, change := range patch {
		summary.Diff = append(summary.Diff, hide.Diff(change.Path, change.Old, change.New))
	}
	printed := hide.Unified(patch, r.site.checkout.ForApply)
	summary.Patch = printed.Text
	summary.PatchInUTF8 = printed.InUTF8
	if printed.Binary != nil && summary.Scope != "" {
		summary.Warnings = append(slices.Clone(summary.Warnings), reason.BinaryPatch.With(printed.Binary).String())
	}
	summary.ID = fmt.Sprintf("%.6x", sha256.Sum256([]byte(summary.Patch)))
	return &proposal{summary: summary, hide: hide}
}

// verifyAll runs the trials that are still open, the preferred one first.
func (s *Session) verifyAll(ctx context.Context, current *round, ahead *earlyTrial) error {
	taken := map[string]bool{}
	take := func() (next *proposal) {
		s.update(ctx, func() {
			open := 0
			for i, c := range s.report.Candidates {
				if c.Verdict == report.Checking {
					open++
					if !taken[c.ID] && (next == nil || c.ID == s.preferred) {
						next = current.proposals[i]
					}
				}
			}
			if next != nil {
				taken[next.summary.ID] = true
			}
			if total := len(s.report.Candidates); open > 0 {
				s.report.Compared = 0
				s.report.Activity = fmt.Sprintf("verifying patch %d of %d", total-open+1, total)
			}
		})
		return next
	}
	group, trialCtx := errgroup.WithContext(ctx)
	if ahead != nil {
		taken[ahead.summary.ID] = true
		context.AfterFunc(trialCtx, ahead.withdraw)
		group.Go(func() error { return <-ahead.ended })
	}
	for range s.engine.pool.Jobs() {
		group.Go(func() error {
			for p := take(); p != nil; p = take() {
				if err := s.try(trialCtx, current, p); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	if replaced, err := s.addOrderings(ctx, current); err != nil {
		return err
	} else if replaced {
		return s.verifyAll(ctx, current, nil)
	}
	s.update(ctx, func() {
		if !s.report.Review {
			s.report.Unexplained = current.leftBy(s.report.Ranked())
		}
	})
	return nil
}

func (r *round) newTrial(p *proposal) *trial {
	return &trial{proposal: p, site: r.site, assessments: p.narrowed(r.assessments), baseline: r.baseline, earlier: r.earlier, peers: r.peers}
}

func (s *Session) try(ctx context.Context, current *round, p *proposal) error {
	t := current.newTrial(p)
	t.publish = func(t *trial) { s.update(ctx, func() { s.showTrial(t) }) }
	t.progress = func(activity string, share float64) {
		s.update(ctx, func() {
			s.report.Activity = activity
			s.report.Compared = share
		})
	}
	return t.run(ctx)
}

func (s *Session) showTrial(t *trial) {
	*s.report.Candidate(t.summary.ID) = t.result
	t.faults = t.introduced
	if s.report.Review {
		s.report.Unexplained = t.missed
	}
}
