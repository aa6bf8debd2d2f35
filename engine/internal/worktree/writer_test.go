package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"repair/internal/source"
	"repair/internal/testutil/gittest"
)

func locked(ctx context.Context, dir string, do func(*Writer) (*Journal, error)) (*Journal, error) {
	w, err := Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer w.Close()
	return do(w)
}

func apply(dir, title string, patch source.Patch) (*Journal, error) {
	return locked(context.Background(), dir, func(w *Writer) (*Journal, error) { return w.Apply(title, patch) })
}

func commit(ctx context.Context, dir, branch, message string, patch source.Patch) (*Journal, error) {
	return locked(ctx, dir, func(w *Writer) (*Journal, error) { return w.Commit(branch, message, patch) })
}

func undo(ctx context.Context, dir string) (*Journal, error) { return locked(ctx, dir, (*Writer).Undo) }

func TestASecondWriterWaitsAndThenSeesTheFirstOnesChange(t *testing.T) {
	dir, patch := newRepo(t)
	first, err := Lock(t.Context(), dir)
	must(t, err)
	impatient, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	if _, err := Lock(impatient, dir); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("a second writer got in: %v", err)
	}
	second := make(chan error)
	go func() {
		_, err := apply(dir, "", source.Patch{{Path: "data/common.yaml", Old: []byte("a: 1\n"), New: []byte("a: 9\n")}})
		second <- err
	}()
	_, err = first.Apply("", patch)
	must(t, err)
	first.Close()
	refused(t, <-second, "has changed")
	holds(t, dir, "data/common.yaml", "a: 2\n")
}

func TestAFileThatIsSavedDuringTheWriteIsKept(t *testing.T) {
	realRename := rename
	t.Cleanup(func() { rename = realRename })
	for _, path := range []string{"data/common.yaml", "data/nodes/web[1].yaml", "old file.pp"} {
		dir, patch := newRepo(t)
		rename = func(from, to string, flags uint) error {
			if target := filepath.Join(dir, path); from == target || to == target {
				must(t, os.WriteFile(target, []byte("meanwhile\n"), 0o644))
			}
			return realRename(from, to, flags)
		}
		_, err := apply(dir, "", patch)
		refused(t, err, path+": has changed")
		holds(t, dir, path, "meanwhile\n")
	}
}

func TestNothingIsWrittenWhileGitIsInTheMiddleOfSomething(t *testing.T) {
	for name, begin := range map[string][]string{
		"a merge":          {"merge", "--no-commit", "--no-ff", "topic"},
		"a squashed merge": {"merge", "--squash", "topic"},
		"a revert":         {"revert", "--no-commit", "HEAD"},
		"a bisection":      {"bisect", "start"},
		"a rebase":         {"-c", "sequence.editor=sed -i 1s/pick/edit/", "rebase", "--interactive", "topic"},
	} {
		dir := committed(t, map[string]string{"data/common.yaml": "a: 1\n"})
		for _, branch := range [][]string{{"-b", "topic"}, {"production"}} {
			gittest.Run(t, dir, append([]string{"checkout", "--quiet"}, branch...)...)
			put(t, dir, branch[0]+".txt", "text\n")
			gittest.CommitAll(t, dir)
		}
		gittest.Run(t, dir, begin...)
		state := gitState(t, dir)
		_, err := commit(t.Context(), dir, "fix", "Title\n", raise)
		refused(t, err, "in the middle of "+name)
		if got := gitState(t, dir); got != state {
			t.Errorf("during %s: git says %q, want %q", name, got, state)
		}
	}
}

func TestASignalTakesACommitBack(t *testing.T) {
	for _, hook := range []string{"post-checkout", "pre-commit", "post-commit"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT} {
			dir := committed(t, map[string]string{"data/common.yaml": "a: 1\n"})
			files, state := tree(t, dir), gitState(t, dir)
			put(t, dir, ".git/hooks/"+hook, fmt.Sprintf("#!/bin/sh\nkill -%d %d\nexec sleep 5 >/dev/null 2>&1\n", signal, os.Getpid()))
			if _, err := commit(t.Context(), dir, "fix", "Title\n", raise); !errors.Is(err, context.Canceled) {
				t.Fatalf("%v in %s: %v", signal, hook, err)
			}
			sameTree(t, dir, files)
			if got := gitState(t, dir); got != state {
				t.Errorf("%v in %s: git says %q, want %q", signal, hook, got, state)
			}
			_, err := undo(t.Context(), dir)
			refused(t, err, "no applied patch")
		}
	}
}
