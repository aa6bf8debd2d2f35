// Package readonly runs a program on this machine so that it can write to no file system. It needs root, and no other program.
package readonly

import (
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"repair/internal/child"
)

// Command is a program to run.
type Command struct {
	Argv, Env      []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Files are what the program sees at these paths, in place of what is there. A path directly below / is left as it is.
	Files map[string]File
}

// Run waits for the program, and then ends every process that it started. The program shares the machine's network,
// cannot signal the machine's processes, and can write only to a $TMPDIR of its own.
func Run(ctx context.Context, c Command) error {
	return onOwnThread(func() error {
		if err := enterView(c.Files); err != nil {
			return fmt.Errorf("cannot make a read-only view of the file systems, which takes root: %w", err)
		}
		cmd := child.Command(ctx, c.Argv[0], c.Argv[1:]...)
		cmd.Dir = "/"
		cmd.Env = append(slices.Clip(c.Env), "TMPDIR="+scratch)
		cmd.Stdin = c.Stdin
		cmd.Stdout = c.Stdout
		cmd.Stderr = c.Stderr
		cmd.WaitDelay = time.Second
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Cloneflags: unix.CLONE_NEWPID, Pdeathsig: unix.SIGKILL}
		return cmd.Run()
	})
}

// onOwnThread runs work on a thread that ends with it, and takes its namespaces along.
func onOwnThread(work func() error) error {
	done := make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			done <- work()
			return
		}
		// The first thread never ends, and /proc/self shows its mounts. While it is held here, the next goroutine gets another.
		defer runtime.UnlockOSThread()
		done <- onOwnThread(work)
	}()
	return <-done
}
