package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/source"
)

var errGone = &source.Diagnostic{Summary: "that patch is no longer on offer"}

var errUnverified = errors.New("the patch is not verified")

// Apply writes a candidate to the repo. One that is not verified needs override.
func (s *Session) Apply(candidate string, override bool) error {
	return s.write(candidate, override, func(w *worktree.Writer, _ *site, _ *report.Report, c *report.Candidate) (*worktree.Journal, error) {
		return w.Apply(c.Title, c.Files)
	})
}

// Commit applies a candidate and commits it on a new branch, with its story in the message.
func (s *Session) Commit(candidate, branch string, override bool) error {
	return s.write(candidate, override,
		func(w *worktree.Writer, site *site, r *report.Report, c *report.Candidate) (*worktree.Journal, error) {
			if c.Verified {
				if err := s.verifyAsCommitted(site, c); err != nil {
					return nil, err
				}
			}
			return w.Commit(branch, r.CommitMessage(s.subject(r, c), c), c.Files)
		})
}

// writeStep changes the repo, once it is locked and known to be what was verified.
type writeStep func(*worktree.Writer, *site, *report.Report, *report.Candidate) (*worktree.Journal, error)

func (s *Session) write(candidate string, override bool, do writeStep) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	r, site, err := s.pause(candidate, override)
	if err != nil {
		return err
	}
	c := r.Candidate(candidate)
	journal, err := withLock(s.ctx, r.Repo, func(w *worktree.Writer) (*worktree.Journal, error) {
		if err := site.readyToWrite(s.ctx, c.Files.Paths()); err != nil {
			return nil, err
		}
		return do(w, site, r, c)
	})
	if journal == nil {
		s.unpause()
		return err
	}
	applied := &report.Applied{
		Candidate: c.ID, Title: c.Title, Paths: journal.Paths(), Branch: journal.Branch, Commit: journal.Commit, Base: journal.Base(),
		Git: worktree.IsGit(s.ctx, r.Repo),
	}
	s.update(context.WithoutCancel(s.ctx), func() { s.report.Applied = applied })
	s.noteDecisions()
	return err
}

func withLock(ctx context.Context, dir string, do func(*worktree.Writer) (*worktree.Journal, error)) (*worktree.Journal, error) {
	w, err := worktree.Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	return do(w)
}

// pause stops the other trials before a write, since they would compile the patched code.
func (s *Session) pause(candidate string, override bool) (r *report.Report, paused *site, err error) {
	err = context.Canceled
	s.update(s.ctx, func() {
		switch c := s.report.Candidate(candidate); {
		case s.report.Review:
			err = &source.Diagnostic{Summary: "a review changes nothing"}
		case s.paused:
			err = &source.Diagnostic{Summary: "a patch is applied already", Remedy: "Undo it first."}
		case c == nil:
			err = errGone
		case !c.Verified && !override:
			err = errUnverified
		default:
			s.stop()
			s.paused = true
			s.report.Activity = ""
			r = s.snapshot().shown()
			paused = s.site
			err = nil
		}
	})
	return r, paused, err
}

func (s *Session) unpause() {
	s.update(context.WithoutCancel(s.ctx), func() {
		s.paused = false
		s.report.Applied = nil
		s.resume()
	})
}

// Undo takes back this session's apply or commit.
func (s *Session) Undo() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	r := s.Report()
	if r.Applied == nil {
		return &source.Diagnostic{Summary: "nothing has been applied"}
	}
	if _, err := withLock(s.ctx, r.Repo, (*worktree.Writer).Undo); err != nil {
		return err
	}
	s.unpause()
	return nil
}

// Undo takes back the last patch that any session applied to a repo.
func Undo(ctx context.Context, repo string) (*report.Applied, error) {
	dir, _, err := worktree.Find(repo, "")
	if err != nil {
		return nil, err
	}
	journal, err := withLock(ctx, dir, (*worktree.Writer).Undo)
	if journal == nil {
		return nil, err
	}
	return &report.Applied{Title: journal.Title, Paths: journal.Paths(), Branch: journal.Branch, Commit: journal.Commit}, err
}

// Save writes a candidate as a patch file, and never over an existing one. It returns the file's path.
func (s *Session) Save(candidate, path string) (string, error) {
	c := s.Report().Candidate(candidate)
	if c == nil {
		return "", errGone
	}
	if rest, ok := strings.CutPrefix(path, "~/"); ok && os.Getenv("HOME") != "" {
		path = filepath.Join(os.Getenv("HOME"), rest)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return "", &source.Diagnostic{Summary: path + " exists already", Remedy: "Give another name, or remove it."}
	}
	if err != nil {
		return "", &source.Diagnostic{Summary: fmt.Sprintf("cannot write %s: %v", path, errors.Unwrap(err)), Remedy: "Give another path."}
	}
	_, err = file.WriteString(c.Patch)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(path))
	}
	return filepath.Abs(path)
}
