package engine

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"repair/engine/internal/puppetapi"
	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/trace"
)

var environmentPair = regexp.MustCompile(`^(\w+)\.\.(\w+)$`)

// startOnServer reviews the step from one deployed environment to another. It needs no checkout.
func (s *Session) startOnServer(request ReviewRequest) error {
	e := s.engine
	names := environmentPair.FindStringSubmatch(request.Name)
	if names == nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("%q does not name two environments", request.Name),
			Remedy: "With --server, give them as the server knows them: production..my_branch"}
	}
	if e.options.Fleet == "" && e.options.Facts == "" && e.remote.Database == nil && s.recording == nil {
		return &source.Diagnostic{Summary: "--server needs nodes to compile", Remedy: "Give --puppetdb URL, --fleet DIR or --facts FILE."}
	}
	if e.options.Environment == "" {
		e.options.Environment = names[1]
	}
	before, after := puppetapi.Pair(e.remote.Server, names[1], names[2])
	s.report.Review = true
	s.report.Repo, s.report.RepoName = "Puppet Server", "Puppet Server"
	s.newSite = func(ctx context.Context) (*site, []reason.Reason, error) {
		if s.recording != nil {
			return e.recordedSiteOn(ctx, before, s.recording)
		}
		site, warnings, err := e.reviewedSite(ctx, puppet.Code{})
		if err == nil {
			site.base.deployed = before
		}
		return site, warnings, err
	}
	s.propose = func(ctx context.Context, current *round, _ func(*proposals)) (*proposals, error) {
		title := fmt.Sprintf("From the environment %s to %s", names[1], names[2])
		p := current.newProposal(report.Candidate{Title: title, Captures: request.capturesIn(current)}, nil)
		p.whole = true
		p.copied = &version{deployed: after}
		p.given = deployedPluginChecks(ctx, before, after)
		return &proposals{list: []*proposal{p}}, nil
	}
	s.update(s.ctx, s.restart)
	return nil
}

// recordedSiteOn has the server compile the recorded node, with its secrets, in the environment that lacks the fix.
func (e *Engine) recordedSiteOn(
	ctx context.Context, environment *puppetapi.Environment, recording *trace.Recording,
) (*site, []reason.Reason, error) {
	recorded, others, err := e.sources().ForRecording(ctx, recording)
	if err != nil {
		return nil, nil, err
	}
	s := e.newSite(puppet.Code{}, others)
	s.base.deployed = environment
	s.recorded = newNode(recorded)
	s.chooseVerifiers(recording)
	if _, err := s.baseline(ctx, s.recorded); err != nil {
		return nil, nil, err
	}
	if _, err := s.repeat(ctx, s.recorded, time.Now()); err != nil {
		return nil, nil, err
	}
	return s, others.Warnings, s.restore(ctx, recording)
}
