package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"repair/internal/source"
)

// git runs git in dir, and returns its output without the final newline.
func git(ctx context.Context, dir, stdin string, args ...string) (string, error) {
	return gitWith(ctx, dir, stdin, nil, args...)
}

func gitWith(ctx context.Context, dir, stdin string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = append(append(os.Environ(), "GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"), env...)
	var stdout, stderr bytes.Buffer
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", &source.Diagnostic{Summary: "git is not on PATH", Remedy: "Install it: apt-get install git"}
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", fmt.Errorf("git %s: %s", args[0], strings.TrimSpace(cmp.Or(stderr.String(), stdout.String(), err.Error())))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// literal keeps git from reading paths as patterns.
func literal(args []string, paths []string) []string {
	args = append(args, "--")
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	return args
}

// IsGit is whether dir lies in a git work tree.
func IsGit(ctx context.Context, dir string) bool {
	out, err := git(ctx, dir, "", "rev-parse", "--is-inside-work-tree")
	return err == nil && out == "true"
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes a name for a branch or a file. A branch becomes a Puppet environment, whose name has only word characters.
func Slug(text string) string {
	const longest = 48
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "_"), "_")
	if len(slug) > longest {
		slug = slug[:longest+1]
		slug = slug[:max(strings.LastIndexByte(slug, '_'), longest/2)]
	}
	return slug
}

// Commit applies a patch and commits its files, and nothing else, on a new branch. If git refuses, all is as before.
func Commit(ctx context.Context, dir, branch, message string, patch source.Patch) (*Journal, error) {
	paths, previous, err := readyToCommit(ctx, dir, branch, patch)
	if err != nil {
		return nil, err
	}
	title, _, _ := strings.Cut(message, "\n")
	return journaled(dir, title, patch, func(journal *Journal) error {
		_, err := git(ctx, dir, "", "checkout", "--quiet", "-b", branch)
		if err == nil {
			_, err = git(ctx, dir, "", literal([]string{"add"}, paths)...)
		} else if head, _ := git(context.WithoutCancel(ctx), dir, "", "symbolic-ref", "HEAD"); head != "refs/heads/"+branch {
			return err // A post-checkout hook fails only after the branch was made.
		}
		if err == nil {
			_, err = git(ctx, dir, message, literal([]string{"commit", "--quiet", "--cleanup=whitespace", "--file=-", "--only"}, paths)...)
		}
		ctx := context.WithoutCancel(ctx)
		if err != nil {
			return errors.Join(err, leaveBranch(ctx, dir, branch, previous, paths))
		}
		journal.Branch, journal.Previous = branch, previous
		journal.Commit, err = git(ctx, dir, "", "rev-parse", "HEAD")
		return err
	})
}

func readyToCommit(ctx context.Context, dir, branch string, patch source.Patch) (paths []string, previous string, err error) {
	head, err := git(ctx, dir, "", "rev-parse", "--verify", "HEAD")
	if err != nil {
		return nil, "", &source.Diagnostic{Summary: fmt.Sprintf("cannot make a branch in %s: %v", dir, err),
			Remedy: "It takes a git repo with a commit. Apply the patch, or write it to a file."}
	}
	if _, err := git(ctx, dir, "", "check-ref-format", "refs/heads/"+branch); err != nil || strings.HasPrefix(branch, "-") {
		return nil, "", &source.Diagnostic{Summary: fmt.Sprintf("git does not take %q as a branch's name", branch), Remedy: "Use letters, digits and underscores."}
	}
	if _, err := git(ctx, dir, "", "rev-parse", "--verify", "refs/heads/"+branch); err == nil {
		return nil, "", &source.Diagnostic{Summary: fmt.Sprintf("the branch %s exists already", branch), Remedy: "Give another name."}
	}
	for _, change := range patch {
		path, err := Resolve(dir, change.Path)
		if err != nil {
			return nil, "", err
		}
		status, err := git(ctx, dir, "", literal([]string{"status", "--porcelain", "--untracked-files=all"}, []string{path})...)
		if err != nil {
			return nil, "", err
		}
		if status != "" {
			return nil, "", &source.Diagnostic{Location: source.Location{File: path}, Summary: "has uncommitted changes, which the commit would take along",
				Remedy: "Commit them first, or apply the patch without committing."}
		}
		paths = append(paths, path)
	}
	if previous, err = git(ctx, dir, "", "symbolic-ref", "--quiet", "HEAD"); err != nil {
		previous = head
	}
	return paths, previous, nil
}

// leaveBranch goes back to previous and deletes branch. It touches the index, and no file.
func leaveBranch(ctx context.Context, dir, branch, previous string, paths []string) error {
	back := []string{"update-ref", "--no-deref", "HEAD", previous}
	if strings.HasPrefix(previous, "refs/") {
		back = []string{"symbolic-ref", "HEAD", previous}
	}
	for _, args := range [][]string{back, literal([]string{"reset", "--quiet"}, paths), {"branch", "--quiet", "-D", branch}} {
		if _, err := git(ctx, dir, "", args...); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) uncommit(ctx context.Context, dir string) error {
	state, err := git(ctx, dir, "", "rev-parse", "HEAD", "HEAD^", j.Previous, "--symbolic-full-name", "HEAD")
	if fields := strings.Fields(state); err != nil || len(fields) != 4 || fields[0] != j.Commit || fields[1] != fields[2] || fields[3] != "refs/heads/"+j.Branch {
		return &source.Diagnostic{Summary: fmt.Sprintf("the repo has moved on since the commit on %s; nothing was undone", j.Branch),
			Remedy: fmt.Sprintf("Take it back with git: git revert %.12s", j.Commit)}
	}
	var paths []string
	for _, file := range j.Files {
		path, err := Resolve(dir, file.Path)
		if err != nil {
			return err
		}
		paths = append(paths, path)
	}
	if err := j.revert(dir); err != nil {
		return err
	}
	return leaveBranch(context.WithoutCancel(ctx), dir, j.Branch, j.Previous, paths)
}
