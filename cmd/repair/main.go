// Command repair turns a hot-fix made by hand into a verified patch to the Puppet code.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"repair/internal/printable"
)

const (
	exitFindings exitStatus = 1
	exitError    exitStatus = 2
	exitUnknown  exitStatus = 3
)

// exitStatus ends the program with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() { os.Exit(run()) }

func run() int {
	// Memory that is never touched costs nothing, and spares the many collections that a small heap takes as it grows.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	err := newRootCommand().ExecuteContext(context.Background())
	var status exitStatus
	switch {
	case err == nil:
		return 0
	case errors.As(err, &status):
		return int(status)
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	fmt.Fprintln(os.Stderr, "repair:", printable.Text(err.Error()))
	return int(exitError)
}
