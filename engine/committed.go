package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/internal/source"
)

// verifyAsCommitted runs the checks again on the last commit, if they have read a file with uncommitted edits.
func (s *Session) verifyAsCommitted(site *site, c *report.Candidate) error {
	edited, err := site.checkout.Edited(s.ctx)
	if err != nil {
		return s.ctx.Err() // The commit itself tells what is wrong with the checkout.
	}
	if at := slices.IndexFunc(edited, func(path string) bool { return slices.Contains(c.Files.Paths(), path) }); at >= 0 {
		return worktree.Uncommitted(edited[at])
	}
	edited = slices.DeleteFunc(edited, func(path string) bool { return !site.hasRead(path) })
	if len(edited) == 0 {
		return nil
	}
	again, err := s.reviewOnLastCommit(c)
	if err != nil && !rejected(err) {
		return err
	}
	why := "the last commit does not compile"
	if err == nil {
		obstacle := again.Obstacle()
		if obstacle == nil {
			return nil
		}
		why = obstacle.Name.Title() + ": " + obstacle.Summary
	}
	return &source.Diagnostic{
		Summary: "the patch is not verified without the uncommitted changes to " + reason.Few(edited) + "; nothing was written\n" + why,
		Remedy:  "Commit or stash them, and search again. Or apply the patch without committing.",
	}
}

// hasRead is whether some compile may depend on a file.
func (s *site) hasRead(path string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	// These are read outside a compile, or by Ruby itself.
	if slices.Contains([]string{"environment.conf", "Puppetfile"}, path) || strings.Contains("/"+path, "/lib/") {
		return true
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(s.read)), func(read string) bool {
		return read == path || strings.HasSuffix(read, "/") && strings.HasPrefix(path, read)
	})
}

// reviewOnLastCommit has the candidate capture what it captures here, with the operator's decisions.
func (s *Session) reviewOnLastCommit(c *report.Candidate) (*report.Candidate, error) {
	review := s.engine.newSession(s.ctx)
	defer review.Close()
	s.mutex.Lock()
	review.toggled = maps.Clone(s.toggled)
	review.lines = slices.Clone(s.lines)
	review.report.Changes = slices.Clone(s.report.Changes)
	s.mutex.Unlock()
	review.recording = s.recording
	request := ReviewRequest{captures: s.capturesOf(c.ID)}
	request.read = func(ctx context.Context, checkout *worktree.Checkout, installed []string) (*worktree.Proposal, error) {
		return checkout.OnLastCommit(ctx, c.Title, c.Files, installed)
	}
	if err := review.reviewCheckout(request, s.recording.Node.Environment); err != nil {
		return nil, err
	}
	r, err := review.Wait()
	if err != nil {
		return nil, err
	}
	return &r.Candidates[0], nil
}

// capturesOf lists a candidate's changes by their real IDs, which a report may mask.
func (s *Session) capturesOf(candidate string) []string {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.report.Candidate(candidate).Captures
}
