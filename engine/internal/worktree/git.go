package worktree

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/source"
)

// IsGit is whether dir lies in a git work tree.
func IsGit(ctx context.Context, dir string) bool {
	out, err := git(ctx, dir, "", "rev-parse", "--is-inside-work-tree")
	return err == nil && out == "true"
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes a name for a branch or a file. A branch becomes a Puppet environment, whose name has only word characters.
func Slug(text string) string {
	const maxLength = 48
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if len(slug) > maxLength {
		slug = slug[:maxLength+1]
		slug = slug[:max(strings.LastIndexByte(slug, '_'), maxLength/2)]
	}
	return slug
}

// Commit applies a patch and commits its files, and nothing else, on a new branch. If git refuses, all is as before.
// It returns both a journal and an error if a hook made the commit something other than the patch.
func Commit(ctx context.Context, dir, branch, message string, patch source.Patch) (*Journal, error) {
	// A new file has LF line ends, which git would refuse to add where it checks files out with CRLF.
	owner := asOwner(ctx, dir).with("core.safecrlf=warn")
	paths, previous, err := owner.readyToCommit(ctx, dir, branch, patch)
	if err != nil {
		return nil, err
	}
	title, _, _ := strings.Cut(message, "\n")
	journal, err := journaled(dir, title, patch, func(journal *Journal) error {
		_, err := owner.git(ctx, dir, "", "checkout", "--quiet", "-b", branch)
		if err == nil {
			err = owner.commit(ctx, dir, message, paths)
		} else if head, _ := owner.git(context.WithoutCancel(ctx), dir, "", "symbolic-ref", "HEAD"); head != "refs/heads/"+branch {
			return err // A post-checkout hook fails only after the branch was made.
		}
		ctx := context.WithoutCancel(ctx)
		if err != nil {
			return errors.Join(err, owner.leaveBranch(ctx, dir, branch, previous, paths))
		}
		journal.Branch = branch
		journal.previous = previous
		journal.Commit, err = owner.git(ctx, dir, "", "rev-parse", "HEAD")
		return err
	})
	if err != nil {
		return journal, err
	}
	return journal, owner.checkCommitted(context.WithoutCancel(ctx), dir, patch, paths)
}

func (r runner) commit(ctx context.Context, dir, message string, paths []string) error {
	// A new file may lie outside the directories of a sparse checkout, where git adds nothing.
	whole := r.with("core.sparseCheckout=false")
	if _, err := whole.git(ctx, dir, "", literal([]string{"add"}, paths)...); err != nil {
		return err
	}
	_, err := r.git(ctx, dir, message, literal([]string{"commit", "--quiet", "--cleanup=whitespace", "--file=-", "--only"}, paths)...)
	if err != nil {
		return &source.Diagnostic{Summary: err.Error(),
			Remedy: "No commit was made. Fix the hook, signing key or setting that git names, or apply the patch without committing."}
	}
	return nil
}

// checkCommitted fails if the last commit is not the patch, as after a hook that formats files or adds some.
// paths has each file of the patch as git names it.
func (r runner) checkCommitted(ctx context.Context, dir string, patch source.Patch, paths []string) error {
	out, err := r.git(ctx, dir, "", "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", "HEAD^", "HEAD")
	if err != nil {
		return err
	}
	altered := slices.DeleteFunc(records(out), func(path string) bool { return slices.Contains(paths, path) })
	for i, change := range patch {
		var verified string
		if change.New != nil {
			if verified, err = r.git(ctx, dir, string(change.New), "hash-object", "--stdin", "--path="+paths[i]); err != nil {
				return err
			}
		}
		committed, _ := r.git(ctx, dir, "", "rev-parse", "--verify", "--quiet", "HEAD:./"+paths[i])
		if committed != verified && !r.holds(ctx, dir, committed, change.New) {
			altered = append(altered, paths[i])
		}
	}
	if len(altered) == 0 {
		return nil
	}
	return &source.Diagnostic{
		Summary: "the commit was made, but it is not the patch that was verified: a git hook changed " + strings.Join(altered, ", "),
		Remedy:  "Check it with: repair review HEAD~..HEAD",
	}
}

// holds is whether an object is a text as it stands. git leaves the line ends alone in a file that was committed with CRLF.
func (r runner) holds(ctx context.Context, dir, object string, text []byte) bool {
	id, err := r.git(ctx, dir, string(text), "hash-object", "--stdin", "--no-filters")
	return err == nil && id == object
}

func (r runner) readyToCommit(ctx context.Context, dir, branch string, patch source.Patch) (paths []string, previous string, err error) {
	head, err := r.git(ctx, dir, "", "rev-parse", "--verify", "HEAD")
	if err != nil {
		return nil, "", &source.Diagnostic{Summary: fmt.Sprintf("cannot make a branch in %s: %v", dir, err),
			Remedy: "This needs a git repo with at least one commit. Apply the patch, or write it to a file."}
	}
	if _, err := r.git(ctx, dir, "", "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") {
		return nil, "", &source.Diagnostic{
			Summary: fmt.Sprintf("git does not take %q as a branch's name", branch), Remedy: "Use letters, digits and underscores.",
		}
	}
	if _, err := r.git(ctx, dir, "", "rev-parse", "--verify", "refs/heads/"+branch); err == nil {
		return nil, "", &source.Diagnostic{Summary: fmt.Sprintf("the branch %s exists already", branch), Remedy: "Give another name."}
	}
	for _, change := range patch {
		path, err := Resolve(dir, change.Path)
		if err != nil {
			return nil, "", err
		}
		status, err := r.git(ctx, dir, "", literal([]string{"status", "--porcelain", "--untracked-files=all"}, []string{path})...)
		if err != nil {
			return nil, "", err
		}
		if status != "" {
			return nil, "", &source.Diagnostic{Location: source.Location{File: path},
				Summary: "has uncommitted changes, which the commit would include",
				Remedy:  "Commit them first, or apply the patch without committing."}
		}
		paths = append(paths, path)
	}
	if previous, err = r.git(ctx, dir, "", "symbolic-ref", "--quiet", "HEAD"); err != nil {
		previous = head
	}
	return paths, previous, nil
}

// leaveBranch goes back to previous and deletes branch. It touches the index, and no file.
func (r runner) leaveBranch(ctx context.Context, dir, branch, previous string, paths []string) error {
	back := []string{"update-ref", "--no-deref", "HEAD", previous}
	if strings.HasPrefix(previous, "refs/") {
		back = []string{"symbolic-ref", "HEAD", previous}
	}
	for _, args := range [][]string{back, literal([]string{"reset", "--quiet"}, paths), {"branch", "--quiet", "-D", branch}} {
		if _, err := r.git(ctx, dir, "", args...); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) uncommit(ctx context.Context, dir string) error {
	owner := asOwner(ctx, dir)
	state, err := owner.git(ctx, dir, "", "rev-parse", "HEAD", "HEAD^", j.previous, "--symbolic-full-name", "HEAD")
	fields := strings.Fields(state)
	unmoved := len(fields) == 4 && fields[0] == j.Commit && fields[1] == fields[2] && fields[3] == "refs/heads/"+j.Branch
	if err != nil || !unmoved {
		return &source.Diagnostic{Summary: fmt.Sprintf("the repo has moved on since the commit on %s; nothing was undone", j.Branch),
			Remedy: fmt.Sprintf("Take it back with git: git revert %.12s", j.Commit)}
	}
	var paths []string
	for _, file := range j.files {
		path, err := Resolve(dir, file.Path)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	if err := j.revert(dir); err != nil {
		return err
	}
	return owner.leaveBranch(context.WithoutCancel(ctx), dir, j.Branch, j.previous, paths)
}
