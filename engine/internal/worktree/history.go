package worktree

import (
	"context"
	"regexp"
	"strings"
	"time"
)

// Tracked lists the files that git holds, or nil if dir is no checkout.
func Tracked(ctx context.Context, dir string) []string {
	out, _ := git(ctx, dir, "", "ls-files", "-z")
	return records(out)
}

// CommitNamed returns the commit that a revision names, or "".
func CommitNamed(ctx context.Context, dir, revision string) string {
	commit, _ := git(ctx, dir, "", "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return commit
}

// CommitAt returns the commit that a branch had reached at some time, or its tip if the time is zero. It is "" if there is none.
func CommitAt(ctx context.Context, dir, branch string, at time.Time) string {
	args := []string{"rev-list", "--max-count=1", "--first-parent"}
	if !at.IsZero() {
		args = append(args, "--before="+at.Format(time.RFC3339))
	}
	commit, _ := git(ctx, dir, "", append(args, "--end-of-options", branch, "--")...)
	return commit
}

// notInEnvironment matches what r10k replaces in the name of a branch.
var notInEnvironment = regexp.MustCompile(`\W`)

// BranchesOf lists the branches that are deployed as an environment, those of remotes first.
func BranchesOf(ctx context.Context, dir, environment string) []string {
	var branches []string
	for _, kind := range [][2]string{{"refs/remotes", "3"}, {"refs/heads", "2"}} {
		out, _ := git(ctx, dir, "", "for-each-ref", "--format=%(refname:short) %(refname:lstrip="+kind[1]+")", kind[0])
		for line := range strings.Lines(out) {
			branch, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			if notInEnvironment.ReplaceAllString(name, "_") == environment {
				branches = append(branches, branch)
			}
		}
	}
	return branches
}

// Branch is the one that is checked out, or "".
func Branch(ctx context.Context, dir string) string {
	branch, _ := git(ctx, dir, "", "symbolic-ref", "--quiet", "--short", "HEAD")
	return branch
}

// ChangedSince lists the files in which the work tree differs from a commit, new ones included.
func ChangedSince(ctx context.Context, dir, commit string) ([]string, error) {
	changed, err := git(ctx, dir, "", "diff", "--name-only", "--no-renames", "--relative", "--no-ext-diff", "-z", commit, "--")
	if err != nil {
		return nil, err
	}
	added, err := git(ctx, dir, "", "ls-files", "-z", "--others", "--exclude-standard")
	return append(records(changed), records(added)...), err
}
