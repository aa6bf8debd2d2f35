package worktree

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"repair/internal/source"
)

// ReadRange compares two revisions as `git diff` does: A..B their trees, and A...B from where B left A.
func ReadRange(ctx context.Context, repo, revisions string) (*Proposal, error) {
	from, to, _ := strings.Cut(revisions, "..")
	to, fromFork := strings.CutPrefix(to, ".")
	if _, err := git(ctx, repo, "", "rev-parse", "--git-dir"); err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot read revisions in %s: %v", repo, err), Remedy: "Give a git checkout with --repo, or review a patch file."}
	}
	var commits [2]string
	for i, name := range []string{cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD")} {
		var err error
		if commits[i], err = git(ctx, repo, "", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}"); err != nil {
			return nil, cmp.Or(ctx.Err(), error(&source.Diagnostic{Summary: fmt.Sprintf("%s has no revision %s", repo, name),
				Remedy: "Check the name. A shallow clone, as in CI, has to fetch it first."}))
		}
	}
	fork, err := git(ctx, repo, "", "merge-base", commits[0], commits[1])
	if fromFork && err != nil {
		return nil, &source.Diagnostic{Summary: revisions + " have no common ancestor", Remedy: "In a shallow clone, run: git fetch --unshallow"}
	}
	if fromFork {
		commits[0] = fork
	}
	return propose(revisions, "", func(p *Proposal) error {
		if err == nil && fork != commits[0] && fork != commits[1] {
			p.Notes = []string{fmt.Sprintf("%s has commits that %s lacks, and they show as taken back. %[1]s...%[2]s leaves them out.", cmp.Or(from, "HEAD"), cmp.Or(to, "HEAD"))}
		}
		return p.layRange(ctx, repo, commits)
	})
}

func (p *Proposal) layRange(ctx context.Context, repo string, commits [2]string) error {
	changed, err := git(ctx, repo, "", "diff-tree", "-r", "-z", "--raw", "--no-renames", "--relative", commits[0], commits[1])
	if err != nil {
		return err
	}
	var paths []string
	for entry := range slices.Chunk(strings.Split(changed, "\x00"), 2) {
		if len(entry) < 2 {
			break
		}
		paths = append(paths, entry[1])
		if strings.HasPrefix(entry[0], ":"+submodule) || strings.HasPrefix(entry[0][8:], submodule) {
			p.Submodules = append(p.Submodules, entry[1])
		}
	}
	after := filepath.Join(p.scratch, "revision")
	p.Base, p.lay = filepath.Join(p.scratch, "before"), func(_ context.Context, dir string) error { return os.Rename(after, dir) }
	for i, dir := range []string{p.Base, after} {
		if err := checkOut(ctx, repo, commits[i], dir); err != nil {
			return err
		}
	}
	if err := p.compare(p.Base, after, paths); err != nil {
		return err
	}
	return cmp.Or(linkInstalled(ctx, repo, p.Base, paths), linkInstalled(ctx, repo, after, paths))
}

// submodule is the mode that git gives one.
const submodule = "160000"

// checkOut writes a commit's files to dir through an index of its own, so that the repo is only read.
func checkOut(ctx context.Context, repo, commit, dir string) error {
	gitDir, err := git(ctx, repo, "", "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	tree, err := git(ctx, repo, "", "rev-parse", "--verify", commit+":./")
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	env := []string{"GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + dir, "GIT_INDEX_FILE=" + dir + ".index"}
	if _, err := gitWith(ctx, dir, "", env, "read-tree", "--no-sparse-checkout", tree); err != nil {
		return err
	}
	_, err = gitWith(ctx, dir, "", env, "checkout-index", "--all")
	return err
}

// linkInstalled lends a checked-out revision what git does not hold: ignored files, installed modules and submodules.
func linkInstalled(ctx context.Context, repo, dir string, changed []string) error {
	repo, err := filepath.Abs(repo)
	if err != nil {
		return err
	}
	var paths []string
	for _, args := range [][]string{{"--others", "--ignored", "--exclude-standard", "--directory"}, {"--others", "--directory", "--", "modules"}, {"--stage"}} {
		out, err := git(ctx, repo, "", append([]string{"ls-files", "-z"}, args...)...)
		if err != nil {
			return err
		}
		for path := range strings.SplitSeq(out, "\x00") {
			if args[0] == "--stage" {
				if !strings.HasPrefix(path, submodule) {
					continue
				}
				_, path, _ = strings.Cut(path, "\t")
			}
			if path = strings.TrimSuffix(path, "/"); path != "" && path != "." {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		if slices.ContainsFunc(changed, func(c string) bool { return strings.HasPrefix(c, path+"/") }) {
			continue
		}
		// Resolving refuses a path below an earlier link, which would lead into the repo itself.
		if _, err := Resolve(dir, path); err == nil {
			link := filepath.Join(dir, path)
			// A submodule is checked out as an empty folder. Whatever else the revision has there stays.
			_ = syscall.Rmdir(link)
			_ = os.Symlink(filepath.Join(repo, path), link)
		}
	}
	return nil
}
