package worktree

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"repair/internal/source"
)

// steadily runs git to its end, whatever signal comes.
func (w *Writer) steadily(args ...string) (string, error) {
	owner := w.owner
	owner.shielded = true
	return owner.git(context.WithoutCancel(w.ctx), w.dir, "", args...)
}

// commitOf is "" if there is no such commit.
func (w *Writer) commitOf(name string) string {
	commit, _ := w.steadily("rev-parse", "--verify", "--quiet", name+"^{commit}")
	return commit
}

// checkUnmoved fails if git's state is none that a commit, or taking one back, passes through.
func (w *Writer) checkUnmoved(j *Journal) error {
	branch := "refs/heads/" + j.Branch
	tip := w.commitOf(branch)
	parent := cmp.Or(j.parent, w.commitOf(j.Commit+"^"))
	head, err := w.steadily("symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		head = w.commitOf("HEAD")
	}
	unmoved := tip == j.Commit && head == branch
	if j.unfinished {
		isOurs := tip == "" || tip == parent || tip == j.Commit || w.commitOf(tip+"^") == parent && w.isPatch(tip, j)
		unmoved = isOurs && (head == branch || head == j.previous)
	}
	if unmoved && parent != "" && w.commitOf(j.previous) == parent {
		return nil
	}
	remedy := fmt.Sprintf("Take it back with git: git revert %.12s", j.Commit)
	if j.Commit == "" {
		remedy = "It was cut short. `git status` and `git log " + j.Branch + "` show what it has left."
	}
	return &source.Diagnostic{Summary: "the repo has moved on since the commit on " + j.Branch + "; nothing was undone", Remedy: remedy}
}

func (w *Writer) isPatch(commit string, j *Journal) bool {
	paths, err := resolveAll(w.dir, j.Paths())
	return err == nil &&
		w.owner.with("core.safecrlf=warn").checkCommitted(context.WithoutCancel(w.ctx), w.dir, commit, j.patch(), paths) == nil
}

// leaveBranch goes back to where the commit began, and deletes its branch. It touches the index, and no file.
func (w *Writer) leaveBranch(j *Journal) error {
	if w.commitOf("refs/heads/"+j.Branch) == "" {
		return nil
	}
	paths, err := resolveAll(w.dir, j.Paths())
	if err != nil {
		return err
	}
	back := []string{"update-ref", "--no-deref", "HEAD", j.previous}
	if strings.HasPrefix(j.previous, "refs/") {
		back = []string{"symbolic-ref", "HEAD", j.previous}
	}
	for _, args := range [][]string{back, literal([]string{"reset", "--quiet"}, paths), {"branch", "--quiet", "-D", j.Branch}} {
		if _, err := w.steadily(args...); err != nil {
			return err
		}
	}
	return nil
}
