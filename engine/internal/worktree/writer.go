package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"repair/internal/source"
)

// maxLockWait is how long a writer waits for another.
const maxLockWait = 10 * time.Second

// Writer is the right to change a repo. One process has it at a time.
type Writer struct {
	dir string
	// ctx also ends on a signal. The write is then taken back, and no further signal cuts that short.
	ctx         context.Context
	stopSignals context.CancelFunc
	lock        *os.File
	owner       runner
}

// Lock waits for any other writer. It fails while git is in the middle of something that a changed file would disturb.
func Lock(ctx context.Context, dir string) (*Writer, error) {
	lock, err := lockDirectory(ctx, dir)
	if err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, lock: lock, owner: asOwner(ctx, dir)}
	// A git that outlives a killed writer keeps the lock, so that undo waits for it.
	w.owner.inherited = []*os.File{lock}
	w.ctx, w.stopSignals = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	if err := w.refuseBusyGit(); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close lets the next writer in.
func (w *Writer) Close() {
	w.stopSignals()
	// A daemon that a hook has started may still have the descriptor.
	_ = syscall.Flock(int(w.lock.Fd()), syscall.LOCK_UN)
	_ = w.lock.Close()
}

func lockDirectory(ctx context.Context, dir string) (*os.File, error) {
	lock, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(maxLockWait); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return lock, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", dir, err), lock.Close())
		}
	}
	_ = lock.Close()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return nil, &source.Diagnostic{
		Summary: "another repair, or a git that it started, is writing to " + dir + "; nothing was written",
		Remedy:  "Try again once it has ended.",
	}
}

// gitOperations are what git may be in the middle of, each with the file that it then keeps in its directory.
var gitOperations = []struct{ marker, name, remedy string }{
	{"rebase-merge", "a rebase", "Finish it with `git rebase --continue`, or give it up with `git rebase --abort`."},
	{"rebase-apply", "a rebase or `git am`", "Finish it, or give it up with --abort."},
	{"MERGE_HEAD", "a merge", "Finish it with `git commit`, or give it up with `git merge --abort`."},
	{"SQUASH_MSG", "a squashed merge", "Finish it with `git commit`, or give it up with `git reset --merge`."},
	{"CHERRY_PICK_HEAD", "a cherry-pick", "Finish it with `git cherry-pick --continue`, or give it up with --abort."},
	{"REVERT_HEAD", "a revert", "Finish it with `git revert --continue`, or give it up with --abort."},
	{"sequencer", "a cherry-pick or a revert", "Finish it with --continue, or give it up with --abort."},
	{"BISECT_LOG", "a bisection", "End it with `git bisect reset`."},
	{"index.lock", "another command", "Wait for it. If none runs, remove index.lock from git's directory."},
}

func (w *Writer) refuseBusyGit() error {
	gitDir, err := git(w.ctx, w.dir, "", "rev-parse", "--absolute-git-dir")
	if err != nil {
		return w.ctx.Err() // The code need not be under git.
	}
	for _, operation := range gitOperations {
		if exists(filepath.Join(gitDir, operation.marker)) {
			return &source.Diagnostic{
				Summary: fmt.Sprintf("git is in the middle of %s in %s; nothing was written", operation.name, strings.TrimSuffix(gitDir, "/.git")),
				Remedy:  operation.remedy,
			}
		}
	}
	return nil
}
