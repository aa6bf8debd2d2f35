package engine

import (
	"context"
	"slices"

	"repair/engine/internal/rehearse"
	"repair/engine/report"
	"repair/internal/provider"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/verify"
	"repair/verify/learn"
)

// Evidence asks for real execution in a sandbox, as a second source beside the models.
type Evidence struct {
	Learn bool
	// Rehearse has the best patch rehearsed, and the next if that fails.
	Rehearse bool
	// Root is the system to run on, in place of this machine.
	Root string
}

// openSandbox starts a sandbox that has the modules of one version of the code.
func (s *site) openSandbox(ctx context.Context, v version, n *node) (*provider.Runner, error) {
	options := provider.Options{Root: s.engine.options.Root, Timeout: s.engine.options.Timeout, Offline: s.offline}
	if v.pool != nil && v.deployed == nil {
		var err error
		if options.Modules, err = v.pool.ModulePath(ctx, v.code, n.Node); err != nil {
			return nil, err
		}
	}
	return provider.Open(ctx, options)
}

// newVerifier learns what it cannot model, if that is asked for and its nodes are like the first, which the sandbox stands for.
func (s *site) newVerifier(options verify.Options, first *node, alike bool) nodeVerifier {
	e := s.engine
	options.Solver = e.solver
	if !e.options.Learn || !alike {
		return verify.New(options)
	}
	e.learning.Do(func() {
		e.learner = learn.New(learn.Options{
			Root: e.options.Root, Cache: learn.DefaultCache(), Progress: e.options.Progress,
			Stage: func(ctx context.Context) (*provider.Runner, error) { return s.openSandbox(ctx, s.base, first) },
		})
	})
	return e.learner.Verifier(options)
}

// Rehearse has a candidate tried with real Puppet, once it has been checked.
func (s *Session) Rehearse(candidate string) {
	s.update(s.ctx, func() {
		if c := s.report.Candidate(candidate); c != nil && !s.paused && !slices.Contains(s.toRehearse, candidate) {
			s.toRehearse = append(s.toRehearse, candidate)
			if !s.rehearsing {
				s.resume()
			}
		}
	})
}

// nextRehearsal returns the index of the candidate to rehearse now, or -1. The mutex is held.
func (s *Session) nextRehearsal() int {
	s.toRehearse = slices.DeleteFunc(s.toRehearse, func(id string) bool { return s.indexOf(id) < 0 })
	if len(s.toRehearse) > 0 {
		return s.indexOf(s.toRehearse[0])
	}
	ranked := s.report.Ranked()
	if !s.engine.options.Rehearse || len(ranked) == 0 {
		return -1
	}
	if ranked[0].Rehearsal == nil && (ranked[0].Verified || s.report.Review) {
		return s.indexOf(ranked[0].ID)
	}
	return -1
}

func (s *Session) rehearseAll(ctx context.Context, current *round) error {
	for {
		var t *trial
		s.update(ctx, func() {
			at := s.nextRehearsal()
			s.rehearsing = at >= 0
			if s.rehearsing {
				t = &trial{
					proposal: current.proposals[at], site: current.site, result: s.report.Candidates[at], introduced: current.proposals[at].faults,
				}
				s.report.Activity = "rehearsing with real Puppet"
			}
		})
		if t == nil {
			return ctx.Err()
		}
		t.publish = func(*trial) {}
		rehearsal := s.rehearse(ctx, t)
		t.result.Rehearsal = &rehearsal
		s.update(ctx, func() {
			s.toRehearse = slices.DeleteFunc(s.toRehearse, func(id string) bool { return id == t.summary.ID })
			*s.report.Candidate(t.summary.ID) = t.result
		})
	}
}

// rehearse replays the faults that a patch introduces, and then the patch itself. What keeps it from that is no fault of the patch.
func (s *Session) rehearse(ctx context.Context, t *trial) report.Rehearsal {
	impossible := func(err error) report.Rehearsal {
		return report.Rehearsal{Outcome: verify.NotRehearsed, Detail: err.Error()}
	}
	defer t.scratch.close()
	nodes := t.site.nodes()
	stage, err := t.site.openSandbox(ctx, t.version(), nodes[0])
	if err != nil {
		return impossible(err)
	}
	defer stage.Close()
	replayed, err := t.replayFaults(ctx, stage, nodes)
	switch {
	case err != nil:
		return impossible(err)
	case t.site.recorded == nil && replayed > 0:
		return report.Rehearsal{Outcome: report.FaultsReplayed, Detail: reason.Count(replayed, "fault") + " that the patch introduces"}
	case t.site.recorded == nil:
		return report.Rehearsal{
			Outcome: verify.NotRehearsed, Detail: "the patch introduces no fault to replay, and there is no recording to compare with",
		}
	}
	patched, err := t.compile(ctx, nodes[0], puppet.Request{Graph: true})
	if err != nil {
		return impossible(err)
	}
	verdict, err := rehearse.ReplayPatch(ctx, stage, rehearse.Patch{
		Before: nodes[0].baseline.Known(), After: patched, Changes: t.site.recording.Changes, Captures: t.meant(),
		Rewrites: len(t.result.Equivalents) > 0,
	})
	if err != nil {
		return impossible(err)
	}
	check := verdictOn(report.Rehearsed, "real Puppet leaves the hot-fix alone, and brings it to a machine that lacks it", verdict.Objections)
	t.decide(check)
	outcome := report.RehearsalPassed
	if check.Verdict == report.Failed {
		outcome = report.RehearsalFailed
	}
	return report.Rehearsal{Outcome: outcome, Detail: check.Summary, LeftOut: slices.Concat(verdict.LeftOut, stage.Notes)}
}

// meant lists the changes that the patch captures or, by its own claim, should.
func (t *trial) meant() []string {
	return withText(slices.Clone(t.summary.Captures), t.result.Captures...)
}

func (t *trial) replayFaults(ctx context.Context, stage *provider.Runner, nodes []*node) (replayed int, err error) {
	findings := slices.Clone(t.result.Findings.Introduced)
	for i, f := range t.introduced {
		at := slices.IndexFunc(nodes, func(n *node) bool { return n.Certname == f.nodes[0] })
		if !rehearse.Replayable(f.Finding) || at < 0 {
			continue
		}
		patched, err := t.compile(ctx, nodes[at], puppet.Request{Graph: true})
		if err != nil {
			return 0, err
		}
		f.Rehearsal = rehearse.ReplayFinding(ctx, stage, patched, f.Finding)
		findings[i].Witness = faultOf(f.Finding).Story()
		findings[i].Picture = faultOf(f.Finding).Picture()
		findings[i].Rehearsal = f.Rehearsal.Outcome
		replayed++
	}
	t.result.Findings.Introduced = findings
	return replayed, nil
}
