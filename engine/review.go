package engine

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/reason"
)

// ReviewRequest names a patch to review: Patch with its Name, or else Name as REV..REV.
type ReviewRequest struct {
	Name      string
	Patch     io.Reader
	Recording string
	// OldModules and NewModules are the directories that the Puppetfile installs before and after the patch.
	OldModules, NewModules string

	// read takes the place of Name and Patch, and captures that of all the recording's changes.
	read     func(ctx context.Context, checkout *worktree.Checkout, installed []string) (*worktree.Proposal, error)
	captures []string
}

// Review starts the full analysis of a patch that anyone wrote. It only reads the repo.
func (e *Engine) Review(ctx context.Context, request ReviewRequest) (*Session, error) {
	s := e.newSession(ctx)
	if err := s.startReview(request); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) startReview(request ReviewRequest) error {
	e, environment := s.engine, s.engine.options.Environment
	if request.Recording != "" {
		if err := s.open(request.Recording); err != nil {
			return err
		}
		environment = s.recording.Node.Environment
	}
	if e.remote.Server != nil {
		return s.startOnServer(request)
	}
	return s.reviewCheckout(request, environment)
}

func (s *Session) reviewCheckout(request ReviewRequest, environment string) error {
	e := s.engine
	code, err := e.code(environment)
	if err != nil {
		return err
	}
	s.report.Review = true
	s.report.Repo, s.report.RepoName = code.Dir, nameOf(code.Dir)
	checkout, code, err := s.openCheckout(s.ctx, code)
	if err != nil {
		return err
	}
	s.report.Subdirectory = checkout.Subdirectory()
	change, err := s.readChange(checkout, code, request)
	if err != nil {
		return err
	}
	if code.Outside, err = e.outsideOf(change.Base, request); err != nil {
		return err
	}
	// Both sides are compiled as if they lay where the repo does, for templates that print their own path.
	code.DeployedAt = checkout.Dir
	modules, err := e.chooseModules(s.ctx, code, change, request)
	if err != nil {
		return err
	}
	code.Dir = change.Base
	patched, err := s.layOut(code, change, request)
	if err != nil {
		return err
	}
	s.newSite = func(ctx context.Context) (site *site, warnings []reason.Reason, err error) {
		if s.recording != nil {
			site, warnings, err = e.recordedSite(ctx, code, s.recording, forChecks, nil)
		} else {
			site, warnings, err = e.reviewedSite(ctx, code)
		}
		if err != nil {
			return nil, nil, err
		}
		site.checkout = checkout
		site.others = e.options.Shard.of(site.others)
		return site, slices.Concat(quoted(change.Notes), warnings), nil
	}
	s.propose = func(_ context.Context, current *round, _ func(*proposals)) (*proposals, error) {
		return &proposals{list: []*proposal{reviewed(change, patched, modules, request, current)}}, nil
	}
	s.update(s.ctx, s.restart)
	return nil
}

// outsideOf goes by the code before the patch alone. The work tree may hold the patch, as in CI.
func (e *Engine) outsideOf(base string, request ReviewRequest) ([]string, error) {
	site, err := setup.Load(base, config.Site{Server: e.options.Setup})
	var modules []string
	for _, given := range []string{request.OldModules, request.NewModules} {
		if directory, err := filepath.Abs(given); err == nil && given != "" {
			modules = append(modules, directory)
		}
	}
	return setup.Outside(base, site.Server, modules...), err
}

func (s *Session) readChange(checkout *worktree.Checkout, code puppet.Code, request ReviewRequest) (change *worktree.Proposal, err error) {
	// A fault in the Puppetfile is reported with the check of the modules.
	puppetfile, err := s.engine.sideOf(s.ctx, code, checkout.Whole, "")
	if err != nil {
		return nil, err
	}
	switch {
	case request.read != nil:
		change, err = request.read(s.ctx, checkout, puppetfile.Installed())
	case request.Patch != nil:
		change, err = checkout.ReadPatch(s.ctx, request.Name, request.Patch, puppetfile.Installed())
	default:
		change, err = checkout.ReadRange(s.ctx, request.Name, puppetfile.Installed())
	}
	if err != nil {
		return nil, err
	}
	s.cleanup = append(s.cleanup, change.Close)
	if len(change.Patch) == 0 && len(change.Submodules) == 0 {
		change.Notes = append(change.Notes, request.Name+" changes no file's content.")
	}
	return change, nil
}

// layOut returns the patched code as a directory of its own, or nil if it can be compiled from memory.
func (s *Session) layOut(code puppet.Code, change *worktree.Proposal, request ReviewRequest) (patched *version, err error) {
	paths := change.Patch.Paths()
	// Ruby loads a file once for each process, so other Ruby code takes other workers.
	ruby := cmp.Or(request.OldModules, request.NewModules) != "" ||
		slices.ContainsFunc(paths, func(p string) bool { return strings.Contains("/"+p, "/lib/") })
	if !ruby && !change.Links {
		return nil, nil
	}
	patched = &version{pool: s.engine.pool, code: code}
	if patched.code.Dir, err = change.Patched(); err != nil || !ruby {
		return patched, err
	}
	if patched.pool, err = s.engine.newPool(s.engine.options.Jobs, patched.code); err == nil {
		s.cleanup = append(s.cleanup, patched.pool.Close)
	}
	return patched, err
}

func (e *Engine) reviewedSite(ctx context.Context, code puppet.Code) (*site, []reason.Reason, error) {
	roster, err := e.sources().ForReview(ctx, code)
	if err != nil {
		return nil, nil, err
	}
	s := e.newSite(code, roster)
	s.chooseVerifiers(nil)
	return s, roster.Warnings, nil
}

// reviewed is the one proposal of a review. It has to capture every change of the recording.
func reviewed(change *worktree.Proposal, patched *version, modules []report.Check, request ReviewRequest, current *round) *proposal {
	p := current.newProposal(report.Candidate{Title: change.Title, Captures: request.capturesIn(current)}, change.Patch)
	if patched != nil {
		p.copied = new(*patched)
		p.copied.code.DeployedAt = current.site.base.code.DeployedAt
	}
	p.layOut = change.Patched
	p.isReviewed = true
	p.given = slices.Clone(modules)
	p.whole = request.captures == nil
	p.otherModules = change.Links || cmp.Or(request.OldModules, request.NewModules) != ""
	p.given = slices.Concat(p.given, current.site.doubtOfSetup(change.Patch), pluginChecks(change.Patch.Paths()))
	return p
}

func (r ReviewRequest) capturesIn(current *round) (changes []string) {
	for _, a := range current.assessments {
		if a.NeedsCode() && (r.captures == nil || slices.Contains(r.captures, a.Change.String())) {
			changes = append(changes, a.Change.String())
		}
	}
	return changes
}
