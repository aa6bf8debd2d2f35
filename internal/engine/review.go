package engine

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"repair/internal/puppet"
	"repair/internal/report"
	"repair/internal/source"
	"repair/internal/worktree"
	"repair/trace"
)

// ReviewRequest names a patch to review: Patch with its Name, or else Name as REV..REV.
type ReviewRequest struct {
	Name      string
	Patch     io.Reader
	Recording string
	// OldModules and NewModules are the folders that the Puppetfile installs before and after the patch.
	OldModules, NewModules string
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
	if e.server != nil {
		return s.startOnServer(request)
	}
	if request.Recording != "" {
		recording, err := trace.Open(request.Recording)
		if err != nil {
			return err
		}
		if err := s.open(request.Recording, recording); err != nil {
			return err
		}
		environment = recording.Node.Environment
	}
	code, err := e.code(environment)
	if err != nil {
		return err
	}
	s.report.Review, s.report.Repo = true, code.Dir
	change, err := s.readChange(code.Dir, request)
	if err != nil {
		return err
	}
	// Both sides are compiled as if they lay where the repo does, for templates that print their own path.
	if code.DeployedAt, err = realPath(code.Dir); err != nil {
		return err
	}
	code.Dir = change.Base
	patched, err := s.layOut(code, change, request.NewModules)
	if err != nil {
		return err
	}
	s.newSite = func(ctx context.Context) (site *site, warnings []string, err error) {
		if s.recording != nil {
			site, warnings, err = e.recordedSite(ctx, code, s.recording, nil)
		} else {
			site, warnings, err = e.reviewedSite(ctx, code)
		}
		return site, slices.Concat(change.Notes, warnings), err
	}
	s.propose = func(_ context.Context, current *round, _ func(*proposals)) (*proposals, error) {
		return &proposals{list: []*proposal{reviewed(change, patched, request, current)}}, nil
	}
	s.update(s.ctx, s.restart)
	return nil
}

func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func (s *Session) readChange(repo string, request ReviewRequest) (change *worktree.Proposal, err error) {
	if request.Patch != nil {
		change, err = worktree.ReadPatch(s.ctx, repo, request.Name, request.Patch)
	} else {
		change, err = worktree.ReadRange(s.ctx, repo, request.Name)
	}
	if err != nil {
		return nil, err
	}
	s.cleanup = append(s.cleanup, change.Close)
	if len(change.Patch) == 0 && len(change.Submodules) == 0 {
		change.Notes = append(change.Notes, request.Name+" changes no file's content.")
	}
	if request.OldModules != "" {
		err = change.UseModules(request.OldModules)
	}
	return change, err
}

// layOut returns the patched code as a folder of its own, or nil if it can be compiled from memory.
func (s *Session) layOut(code puppet.Code, change *worktree.Proposal, modules string) (patched *version, err error) {
	paths := change.Patch.Paths()
	// Ruby loads a file once for each process, so other Ruby code takes other workers.
	ruby := modules != "" || slices.ContainsFunc(paths, func(p string) bool { return strings.Contains("/"+p, "/lib/") })
	if !ruby && !change.Links && !slices.ContainsFunc(change.Patch, func(file source.FileChange) bool { return reshapes(code.Dir, file) }) {
		return nil, nil
	}
	patched = &version{pool: s.engine.pool, code: code}
	if patched.code.Dir, err = change.Patched(s.ctx, modules); err != nil || !ruby {
		return patched, err
	}
	if patched.pool, err = s.engine.newPool(s.engine.options); err == nil {
		s.cleanup = append(s.cleanup, patched.pool.Close)
	}
	return patched, err
}

// reshapes is whether a file's change may alter which modules there are. Puppet finds those on disk.
func reshapes(dir string, file source.FileChange) bool {
	_, err := os.Stat(filepath.Join(dir, path.Dir(file.Path)))
	return err != nil || file.New == nil || slices.Contains([]string{"environment.conf", "metadata.json"}, path.Base(file.Path))
}

func (e *Engine) reviewedSite(ctx context.Context, code puppet.Code) (*site, []string, error) {
	f, err := e.reviewedNodes(ctx, code)
	if err != nil {
		return nil, nil, err
	}
	nodes := f.outlines()
	return &site{base: version{pool: e.pool, code: code}, fleet: f, verifier: e.verifier(code, nil, nodes[0], nodes[1:]...)}, f.warnings, nil
}

// reviewed is the one proposal of a review. It has to capture every change of the recording.
func reviewed(change *worktree.Proposal, patched *version, request ReviewRequest, current *round) *proposal {
	card := report.Candidate{Title: change.Title}
	for _, a := range current.assessments {
		if a.NeedsCode() {
			card.Captures = append(card.Captures, a.Change.String())
		}
	}
	p := current.newProposal(card, change.Patch)
	if patched != nil {
		p.copied = new(*patched)
		p.copied.code.DeployedAt = current.site.base.code.DeployedAt
	}
	unseen := func(what, remedy string) {
		p.given = []report.Check{{Name: report.Modules, Verdict: report.Unknown, Summary: what + ", and both sides were compiled with the same modules", Details: []string{remedy}}}
	}
	switch {
	case len(change.Submodules) > 0:
		unseen("the patch moves the submodule "+report.Few(change.Submodules), "Review the submodule's own change.")
	case !slices.ContainsFunc(change.Patch, changesModules):
	case cmp.Or(request.OldModules, request.NewModules) != "":
		p.given = []report.Check{{Name: report.Modules, Verdict: report.Proved, Summary: "each side was compiled with its own modules"}}
	default:
		unseen("the patch changes the Puppetfile", "Install each side's modules, and give --old-modules and --new-modules.")
	}
	p.whole, p.otherModules = true, change.Links || cmp.Or(request.OldModules, request.NewModules) != ""
	p.given = append(p.given, pluginChecks(change.Patch.Paths())...)
	return p
}

// changesModules is whether a file is the Puppetfile, and changes in more than comments and blank lines.
func changesModules(file source.FileChange) bool {
	code := func(text []byte) (lines []string) {
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
				lines = append(lines, line)
			}
		}
		return lines
	}
	return file.Path == "Puppetfile" && !slices.Equal(code(file.Old), code(file.New))
}
