package worktree

import (
	"context"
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
	var words []string
	for _, word := range strings.Fields(notInSlug.ReplaceAllString(strings.ToLower(text), " ")) {
		if len(words) > 0 && len(strings.Join(words, "_")+"_"+word) > maxLength {
			break
		}
		words = append(words, word[:min(len(word), maxLength)])
	}
	for len(words) > 1 && slices.Contains(strings.Fields("to in of and with from for the a by set add"), words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return strings.Join(words, "_")
}

var ticketName = regexp.MustCompile(`[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*`)

// TicketSlug is the last name in a ticket or its address, in its own case.
func TicketSlug(ticket string) string {
	names := append([]string{""}, ticketName.FindAllString(ticket, -1)...)
	return fmt.Sprintf("%.48s", names[len(names)-1])
}

// Commit applies a patch and commits its files, and nothing else, on a new branch. If git refuses, all is as before.
// It returns both a journal and an error if a hook made the commit something other than the patch.
func (w *Writer) Commit(branch, message string, patch source.Patch) (*Journal, error) {
	// A new file has LF line ends, which git would refuse to add where it checks files out with CRLF.
	owner := w.owner.with("core.safecrlf=warn")
	title, _, _ := strings.Cut(message, "\n")
	planned := &Journal{Title: title, Branch: branch}
	paths, err := resolveAll(w.dir, patch.Paths())
	if err != nil {
		return nil, err
	}
	if err := owner.readyToCommit(w.ctx, w.dir, planned, paths); err != nil {
		return nil, err
	}
	journal, err := w.journaled(planned, patch, func() error {
		if _, err := owner.git(w.ctx, w.dir, "", "checkout", "--quiet", "-b", branch); err != nil {
			return err
		}
		refusal := owner.commit(w.ctx, w.dir, message, paths)
		if tip := w.commitOf("refs/heads/" + branch); tip != planned.parent {
			planned.Commit = tip // An interrupted git may have made it all the same.
		}
		return refusal
	})
	if err != nil {
		return nil, err
	}
	return journal, owner.checkCommitted(context.WithoutCancel(w.ctx), w.dir, journal.Commit, patch, paths)
}

func resolveAll(dir string, paths []string) (resolved []string, err error) {
	resolved = make([]string, len(paths))
	for i, path := range paths {
		if resolved[i], err = Resolve(dir, path); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

func (r runner) commit(ctx context.Context, dir, message string, paths []string) error {
	// A new file may lie outside the directories of a sparse checkout, where git adds nothing.
	whole := r.with("core.sparseCheckout=false")
	if _, err := whole.git(ctx, dir, "", literal([]string{"add"}, paths)...); err != nil {
		return err
	}
	_, err := r.git(ctx, dir, message, literal([]string{"commit", "--quiet", "--cleanup=whitespace", "--file=-", "--only"}, paths)...)
	if err != nil && ctx.Err() == nil {
		return &source.Diagnostic{Summary: err.Error(),
			Remedy: "No commit was made. Fix the hook, signing key or setting that git names, or apply the patch without committing."}
	}
	return err
}

// checkCommitted fails if a commit is not the patch, as after a hook that formats files or adds some.
// paths has each file of the patch as git names it.
func (r runner) checkCommitted(ctx context.Context, dir, commit string, patch source.Patch, paths []string) error {
	out, err := r.git(ctx, dir, "", "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--relative", commit+"^", commit)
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
		committed, _ := r.git(ctx, dir, "", "rev-parse", "--verify", "--quiet", commit+":./"+paths[i])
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

// readyToCommit also notes in the journal where the branch starts.
func (r runner) readyToCommit(ctx context.Context, dir string, j *Journal, paths []string) (err error) {
	if j.parent, err = r.git(ctx, dir, "", "rev-parse", "--verify", "HEAD"); err != nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot make a branch in %s: %v", dir, err),
			Remedy: "This needs a git repo with at least one commit. Apply the patch, or write it to a file."}
	}
	if _, err := r.git(ctx, dir, "", "check-ref-format", "refs/heads/"+j.Branch); err != nil || strings.HasPrefix(j.Branch, "-") {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("git does not take %q as a branch's name", j.Branch), Remedy: "Use letters, digits and underscores.",
		}
	}
	if _, err := r.git(ctx, dir, "", "rev-parse", "--verify", "refs/heads/"+j.Branch); err == nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("the branch %s exists already", j.Branch), Remedy: "Give another name."}
	}
	for _, path := range paths {
		status, err := r.git(ctx, dir, "", literal([]string{"status", "--porcelain", "--untracked-files=all"}, []string{path})...)
		if err != nil {
			return err
		}
		if status != "" {
			return Uncommitted(path)
		}
	}
	if j.previous, err = r.git(ctx, dir, "", "symbolic-ref", "--quiet", "HEAD"); err != nil {
		j.previous = j.parent
	}
	return ctx.Err()
}

// Uncommitted reports a file of a patch that has other edits too.
func Uncommitted(path string) error {
	return &source.Diagnostic{Location: source.Location{File: path}, Summary: "has uncommitted changes, which the commit would include",
		Remedy: "Commit them first, or apply the patch without committing."}
}
