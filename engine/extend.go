package engine

import (
	"context"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/synth"
)

// A search is for one node's code and data. A patch that spans nodes is found in turns, each on top of the one before.

// searchAcrossNodes also captures the changes that other nodes export, and those that were recorded on other nodes.
func (s *Session) searchAcrossNodes(ctx context.Context, current *round, problem synth.Problem) (*synth.Result, error) {
	exporters, err := current.exporters(ctx)
	if err != nil {
		return nil, err
	}
	first := problem
	for _, x := range exporters {
		first.Assessments = keepingOnly(first.Assessments, func(change string) bool { return !slices.Contains(x.changes, change) })
	}
	if len(exporters)+len(current.peers) > 0 {
		first.Early = nil
	}
	if len(current.peers) > 0 {
		first.ForSeveral = true
		first.Limit = mostLevels
	}
	result, err := synth.Search(ctx, first)
	for _, x := range exporters {
		if err == nil {
			result, err = s.searchAtExporter(ctx, result, problem, x)
		}
	}
	if err != nil || len(current.peers) == 0 {
		return result, err
	}
	return s.searchForPeers(ctx, current, result, problem.Limit)
}

// mostLevels are tried for one edit that serves several nodes.
const mostLevels = 6

// keepingOnly leaves the other changes out.
func keepingOnly(assessments []diffmodel.Assessment, isKept func(change string) bool) []diffmodel.Assessment {
	assessments = slices.Clone(assessments)
	for i, a := range assessments {
		if a.NeedsCode() && !isKept(a.Change.String()) {
			assessments[i].Label = diffmodel.LeftOut
		}
	}
	return assessments
}

// searchOn searches on top of a candidate, which may be the zero one. The changes are labelled anew.
func searchOn(ctx context.Context, from synth.Candidate, problem synth.Problem) (*synth.Result, error) {
	problem.Early = nil
	if problem.Overlay = from.Patch.Overlay(); len(from.Patch) == 0 {
		return synth.Search(ctx, problem)
	}
	compiled, err := problem.Puppet.Compile(ctx, problem.Overlay, catalog.Options{Graph: true})
	if err != nil {
		return &synth.Result{}, unlessRejected(err)
	}
	problem.Baseline.Catalog = compiled
	earlier := problem.Assessments
	var changes []diffmodel.Change
	for _, a := range earlier {
		changes = append(changes, a.Change)
	}
	problem.Assessments = keepingOnly(diffmodel.Compare(changes, problem.Baseline), func(change string) bool {
		return slices.ContainsFunc(earlier, func(a diffmodel.Assessment) bool { return a.Change.String() == change && a.NeedsCode() })
	})
	return synth.Search(ctx, problem)
}

// onTopOf makes one candidate of two, of which the later was found on top of the earlier.
func onTopOf(earlier, later synth.Candidate) synth.Candidate {
	later.Catalog = nil
	later.IsPrecaution = false
	if len(earlier.Patch) == 0 {
		return later
	}
	if later.Scope != earlier.Scope {
		later.Scope = synth.Scope{Kind: synth.AtSource}
	}
	later.Title = earlier.Title + "; " + strings.ToLower(later.Title[:1]) + later.Title[1:]
	later.Edits = slices.Concat(earlier.Edits, later.Edits)
	later.Captures = withText(slices.Clone(earlier.Captures), later.Captures...)
	later.Remainders = earlier.Remainders
	later.Warnings = slices.Concat(earlier.Warnings, later.Warnings)
	later.Comments = withText(slices.Clone(earlier.Comments), later.Comments...)
	return later
}

func bestOf(result *synth.Result) (best synth.Candidate) {
	if len(result.Candidates) > 0 {
		best = result.Candidates[0]
	}
	return best
}

func (s *Session) searchAtExporter(ctx context.Context, soFar *synth.Result, problem synth.Problem, x *exporter) (*synth.Result, error) {
	problem.Puppet = x
	problem.Assessments = keepingOnly(problem.Assessments, func(change string) bool { return slices.Contains(x.changes, change) })
	found, err := searchOn(ctx, bestOf(soFar), problem)
	if err != nil {
		return nil, err
	}
	for i, c := range found.Candidates {
		c.Why = x.Node().Certname + " exports what you changed, so the patch is to its code or data"
		if c.Scope.Kind == synth.AtNode {
			c.Scope = synth.Scope{Kind: synth.AtLevel, Level: "of " + x.Node().Certname}
		}
		found.Candidates[i] = onTopOf(bestOf(soFar), c)
	}
	if len(found.Candidates) == 0 {
		found.Candidates = soFar.Candidates
	}
	found.Unexplained = slices.Concat(soFar.Unexplained, found.Unexplained)
	found.NotTried = slices.Concat(soFar.NotTried, found.NotTried)
	return found, nil
}

// searchForPeers puts first the candidates that serve every node as they are. Then comes the best, with more for each other node.
func (s *Session) searchForPeers(ctx context.Context, current *round, own *synth.Result, limit int) (*synth.Result, error) {
	s.doing(ctx, "trying the patches on the other nodes")
	result := *own
	result.Candidates = nil
	start := synth.Candidate{}
	for _, c := range own.Candidates {
		servesAll := true
		for _, peer := range current.peers {
			keeps, err := peer.keeps(ctx, c.Patch)
			if err != nil {
				return nil, err
			}
			if servesAll = servesAll && keeps; keeps {
				c.Captures = slices.Concat(c.Captures, peer.needed())
			}
		}
		if servesAll && len(c.Captures) >= len(bestOf(own).Captures) {
			c.Why = "one edit serves all the recorded nodes: " + c.Why
			c.IsPrecaution = false
			result.Candidates = append(result.Candidates, c)
		}
		if len(start.Patch) == 0 || c.Scope.Kind == synth.AtNode && start.Scope.Kind != synth.AtNode {
			start = c
		}
	}
	if limit > 0 && len(result.Candidates) >= limit {
		result.Candidates = result.Candidates[:limit]
		return &result, nil
	}
	each, unexplained, err := s.extendToPeers(ctx, current, start)
	if len(result.Candidates) == 0 {
		result.Unexplained = append(result.Unexplained, unexplained...)
	}
	isKnown := func(c synth.Candidate) bool { return c.Patch.Unified() == each.Patch.Unified() }
	if len(each.Patch) > 0 && !slices.ContainsFunc(result.Candidates, isKnown) {
		each.Why = "each recorded node gets its own fix"
		each.IsForEach = true
		result.Candidates = append(result.Candidates, each)
	}
	return &result, err
}

func (s *Session) extendToPeers(
	ctx context.Context, current *round, c synth.Candidate,
) (extended synth.Candidate, unexplained []synth.Unexplained, err error) {
	for _, peer := range current.peers {
		isCaptured := func(change string) bool { return slices.Contains(c.Captures, change) }
		if !slices.ContainsFunc(peer.needed(), func(change string) bool { return !isCaptured(change) }) {
			continue
		}
		problem, err := s.problemOf(ctx, peer)
		if err != nil {
			return c, nil, err
		}
		problem.Limit, problem.Scopes, problem.Preferred = 1, nil, "node"
		problem.Others = append(current.site.certnames(), current.certname())
		problem.Others = slices.DeleteFunc(problem.Others, func(name string) bool { return name == peer.certname() })
		found, err := searchOn(ctx, c, problem)
		if err != nil {
			return c, nil, err
		}
		more := bestOf(found)
		more.Captures = peer.needed()
		for _, u := range found.Unexplained {
			u.Change = onNode(u.Change, peer.certname())
			unexplained = append(unexplained, u)
			more.Captures = slices.DeleteFunc(more.Captures, func(change string) bool { return change == u.Change })
		}
		if more.Remainders = nil; len(more.Patch) > 0 {
			c = onTopOf(c, more)
		}
	}
	return c, unexplained, nil
}
