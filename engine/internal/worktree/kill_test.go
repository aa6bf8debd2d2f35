package worktree

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/internal/testutil/gittest"
)

const killedRepo = "REPAIR_TEST_KILLED_REPO"

// TestMain is the writer that gets killed, when it is given a repo. strace counts the calls of each thread, so it keeps to one.
func TestMain(m *testing.M) {
	dir := os.Getenv(killedRepo)
	if dir == "" {
		os.Exit(m.Run())
	}
	var err error
	switch os.Args[1] {
	case "apply":
		_, err = apply(dir, "Title", threeFiles)
	case "commit":
		_, err = commit(context.Background(), dir, "fix", "Title\n", threeFiles)
	case "undo":
		_, err = undo(context.Background(), dir)
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(2)
	}
}

func init() { runtime.LockOSThread() }

// killedAt runs a command, and kills it as it enters the nth of a system call. It reports whether there were that many.
func killedAt(t *testing.T, dir, command, call string, nth int) bool {
	t.Helper()
	if _, err := exec.LookPath("strace"); err != nil {
		t.Fatal("strace is missing: apt-get install strace")
	}
	inject := fmt.Sprintf("inject=%s:signal=KILL:when=%d", call, nth)
	cmd := exec.Command("strace", "-o", os.DevNull, "-e", "trace="+call, "-e", inject, os.Args[0], command)
	cmd.Env = append(os.Environ(), killedRepo+"="+dir)
	out, err := cmd.CombinedOutput()
	if err != nil && !strings.Contains(err.Error(), "killed") {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	return err != nil
}

func TestUndoRestoresEverythingAfterAKillAtAnyWrite(t *testing.T) {
	// A kill at waitid leaves git running.
	calls := strings.Fields("mkdirat write fsync fchmodat fchownat renameat renameat2 unlinkat waitid")
	for _, commands := range [][]string{{"apply"}, {"commit"}, {"commit", "undo"}} {
		dir, _ := newRepo(t)
		gittest.Init(t, dir)
		files, state, kills := tree(t, dir), gitState(t, dir), 0
		for _, call := range calls {
			for nth, killed := 1, true; killed; nth++ {
				if len(commands) > 1 {
					_, err := commit(t.Context(), dir, "fix", "Title\n", threeFiles)
					must(t, err)
				}
				if killed = killedAt(t, dir, commands[len(commands)-1], call, nth); killed {
					kills++
				}
				if _, err := undo(t.Context(), dir); err != nil && !strings.Contains(err.Error(), "no applied patch") {
					t.Fatalf("%s, killed at %s %d: %v", commands, call, nth, err)
				}
				sameTree(t, dir, files)
				if got := gitState(t, dir); got != state {
					t.Fatalf("%s, killed at %s %d: git says %q, want %q", commands, call, nth, got, state)
				}
			}
		}
		if kills < 20 {
			t.Errorf("%s was killed only %d times", commands, kills)
		}
	}
}

func TestNoPatchIsAppliedOnTopOfHalfOfAnother(t *testing.T) {
	dir, _ := newRepo(t)
	if !killedAt(t, dir, "apply", "renameat2", 2) {
		t.Fatal("the writer was not killed")
	}
	_, err := apply(dir, "", source.Patch{{Path: "new.pp", New: []byte("x")}})
	refused(t, err, "repair undo")
}
