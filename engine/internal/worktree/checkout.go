package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"repair/internal/source"
)

// submoduleMode stands in git's index where a file has its permissions.
const submoduleMode = "160000"

// Checkout is a directory of Puppet code, with what git knows of it. The directory need not be under git.
// Close removes all that it made.
type Checkout struct {
	// Dir is the directory, as an absolute path without links.
	Dir string
	// Whole is a directory with all of the code: Dir, or a completed copy if a sparse checkout leaves files out.
	Whole string

	// gitDir and top are "" outside git. prefix leads from top to Dir, and ends in a slash unless it is empty.
	gitDir, top, prefix string
	// tracked has the files and submodules of git's index, relative to Dir.
	tracked    map[string]bool
	submodules []string
	leftOut    []string
	// whollyIgnored is set where the checkout around Dir ignores all of it, as one of /etc or of a home directory may.
	whollyIgnored bool
	owner         runner
	scratch       string

	mutex   sync.Mutex
	ignored map[string]bool
}

// Open asks git about dir. It fails if dir is in a checkout that git refuses, since nothing is then known of it.
func Open(ctx context.Context, dir string) (*Checkout, error) {
	dir, err := RealPath(dir)
	if err != nil {
		return nil, err
	}
	c := &Checkout{Dir: dir, Whole: dir, tracked: map[string]bool{}, ignored: map[string]bool{}}
	if err := c.locate(ctx); err != nil {
		return nil, err
	}
	if c.gitDir == "" {
		return c, c.readGitmodules(ctx)
	}
	if err := c.readIndex(ctx); err != nil {
		return nil, refusal(dir, err)
	}
	c.owner = asOwner(ctx, dir)
	if len(c.tracked) == 0 && c.prefix != "" {
		_, err := c.owner.git(ctx, c.top, "", "check-ignore", "--quiet", "--", "./"+strings.TrimSuffix(c.prefix, "/"))
		c.whollyIgnored = err == nil
	}
	if c.whollyIgnored {
		return c, c.readGitmodules(ctx)
	}
	if err := c.complete(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Close removes the completed copy, if there is one.
func (c *Checkout) Close() { _ = os.RemoveAll(c.scratch) }

// locate finds the checkout around Dir, if there is one.
func (c *Checkout) locate(ctx context.Context) error {
	inEnglish := runner{env: []string{"LC_ALL=C"}}
	out, err := inEnglish.git(ctx, c.Dir, "", "rev-parse", "--absolute-git-dir", "--show-toplevel", "--show-prefix")
	switch {
	case errors.Is(err, errNoGit) && !insideGitCheckout(c.Dir):
		return nil
	case foundNoRepository(err) && !has(c.Dir, ".git"):
		return nil
	case err != nil:
		return refusal(c.Dir, err)
	}
	c.gitDir, out, _ = strings.Cut(out, "\n")
	c.top, c.prefix, _ = strings.Cut(out, "\n")
	return nil
}

func insideGitCheckout(dir string) bool {
	return has(dir, ".git") || dir != "/" && insideGitCheckout(filepath.Dir(dir))
}

func refusal(dir string, err error) error {
	failure, ok := errors.AsType[*gitError](err)
	if !ok {
		return err
	}
	remedy := "Fix the checkout until `git status` works in it."
	if strings.Contains(failure.message, "safe.directory") {
		remedy = "Run repair as the checkout's owner, or tell git to trust it with the command above."
	}
	return &source.Diagnostic{
		Summary: fmt.Sprintf("git refuses %s, so it is not known which files are the repo's own\n%s", dir, failure.message),
		Remedy:  remedy,
	}
}

func (c *Checkout) readIndex(ctx context.Context) error {
	entries, err := listIndex(ctx, c.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		c.tracked[entry.path] = true
		if entry.mode == submoduleMode {
			c.submodules = append(c.submodules, entry.path)
		} else if entry.skipped && !exists(filepath.Join(c.Dir, entry.path)) {
			c.leftOut = append(c.leftOut, entry.path)
		}
	}
	return nil
}

// readGitmodules finds the submodules of code that was exported from its repository.
func (c *Checkout) readGitmodules(ctx context.Context) error {
	if !has(c.Dir, ".gitmodules") {
		return nil
	}
	out, err := git(ctx, c.Dir, "", "config", "--null", "--file", ".gitmodules", "--list")
	if err != nil {
		return fmt.Errorf("cannot tell the submodules of %s: %w", c.Dir, err)
	}
	for _, setting := range records(out) {
		if name, path, _ := strings.Cut(setting, "\n"); strings.HasSuffix(name, ".path") {
			c.submodules = append(c.submodules, filepath.Clean(path))
		}
	}
	return nil
}

// indexEntry is one file or submodule of git's index.
type indexEntry struct {
	mode, object, path string
	// skipped is whether git keeps it out of the work tree.
	skipped bool
}

// listIndex lists the entries below dir, or those that match the patterns, by their paths from dir.
func listIndex(ctx context.Context, dir string, patterns ...string) ([]indexEntry, error) {
	out, err := git(ctx, dir, "", append([]string{"ls-files", "-z", "-t", "--stage", "--"}, patterns...)...)
	var entries []indexEntry
	for _, record := range records(out) {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 4 {
			entries = append(entries, indexEntry{mode: fields[1], object: fields[2], path: path, skipped: fields[0] == "S"})
		}
	}
	return entries, err
}

// exists is also true of a link that leads nowhere.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// within is whether path is directory or lies below it.
func within(path, subdir string) bool {
	return path == subdir || subdir == "." || strings.HasPrefix(path, subdir+"/")
}

// inScratch returns the way to run git with the checkout's objects and settings on a work tree and an index of its own,
// so that the checkout is only read.
func (c *Checkout) inScratch(workTree string) runner {
	env := []string{"GIT_DIR=" + c.gitDir, "GIT_WORK_TREE=" + workTree, "GIT_INDEX_FILE=" + workTree + ".index"}
	return runner{env: env, settings: []string{
		"core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=" + os.DevNull,
	}}
}
