package engine

import (
	"context"
	"fmt"
	"regexp"

	"repair/engine/internal/puppetapi"
	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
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
	if e.options.Fleet == "" && e.options.Facts == "" && e.remote.Database == nil {
		return &source.Diagnostic{Summary: "--server needs nodes to compile", Remedy: "Give --puppetdb URL, --fleet DIR or --facts FILE."}
	}
	if e.options.Environment == "" {
		e.options.Environment = names[1]
	}
	before, after := puppetapi.Pair(e.remote.Server, names[1], names[2])
	s.report.Review = true
	s.report.Repo = "Puppet Server"
	s.newSite = func(ctx context.Context) (*site, []reason.Reason, error) {
		site, warnings, err := e.reviewedSite(ctx, puppet.Code{})
		if err == nil {
			site.base.deployed = before
		}
		return site, warnings, err
	}
	s.propose = func(ctx context.Context, current *round, _ func(*proposals)) (*proposals, error) {
		p := current.newProposal(report.Candidate{Title: fmt.Sprintf("From the environment %s to %s", names[1], names[2])}, nil)
		p.copied = &version{deployed: after}
		p.given = deployedPluginChecks(ctx, before, after)
		return &proposals{list: []*proposal{p}}, nil
	}
	s.update(s.ctx, s.restart)
	return nil
}
