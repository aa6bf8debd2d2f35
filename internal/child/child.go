// Package child runs other programs, and logs each with its time.
package child

import (
	"context"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"time"

	"github.com/creack/pty"
)

// Cmd is an exec.Cmd that is logged when it starts in the background, and when it has ended.
// Arguments may hold secrets, so the log has only the program's name and Purpose.
type Cmd struct {
	*exec.Cmd
	// Purpose is a word of ours, such as git's subcommand.
	Purpose string
	started time.Time
}

// Command is killed when ctx ends.
func Command(ctx context.Context, program string, args ...string) *Cmd {
	return &Cmd{Cmd: exec.CommandContext(ctx, program, args...)}
}

// Lasting is a command that no context ends.
func Lasting(program string, args ...string) *Cmd {
	return &Cmd{Cmd: exec.Command(program, args...)}
}

// Start is that of exec.Cmd.
func (c *Cmd) Start() error {
	c.started = time.Now()
	err := c.Cmd.Start()
	slog.Debug("started", c.names()...)
	return err
}

// StartLasting is Start from a thread that is never ended. A child that dies with its parent dies with that thread.
func (c *Cmd) StartLasting() error {
	started := make(chan error)
	lastingThread() <- func() { started <- c.Start() }
	return <-started
}

var lastingThread = sync.OnceValue(func() chan<- func() {
	work := make(chan func())
	go func() {
		runtime.LockOSThread()
		for do := range work {
			do()
		}
	}()
	return work
})

// StartOnTerminal starts the command on a new pseudo-terminal, and returns the other end.
func (c *Cmd) StartOnTerminal() (*os.File, error) {
	c.started = time.Now()
	slog.Debug("started", c.names()...)
	return pty.Start(c.Cmd)
}

// Wait is that of exec.Cmd.
func (c *Cmd) Wait() error {
	defer c.logEnd(c.started)
	return c.Cmd.Wait()
}

// Run is that of exec.Cmd.
func (c *Cmd) Run() error {
	defer c.logEnd(time.Now())
	return c.Cmd.Run()
}

// Output is that of exec.Cmd.
func (c *Cmd) Output() ([]byte, error) {
	defer c.logEnd(time.Now())
	return c.Cmd.Output()
}

// CombinedOutput is that of exec.Cmd.
func (c *Cmd) CombinedOutput() ([]byte, error) {
	defer c.logEnd(time.Now())
	return c.Cmd.CombinedOutput()
}

func (c *Cmd) logEnd(started time.Time) {
	slog.Debug("ran", append(c.names(), "status", c.ProcessState.ExitCode(), "took", time.Since(started))...)
}

func (c *Cmd) names() []any {
	names := []any{"program", filepath.Base(c.Path)}
	if c.Purpose != "" {
		names = append(names, "purpose", c.Purpose)
	}
	return names
}
