package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"golang.org/x/term"

	"repair/internal/child"
	"repair/internal/source"
	"repair/trace/internal/session"
	"repair/trace/internal/shell"
)

// command is the program that is recorded.
type command struct {
	*child.Cmd
	// interactive is set for a shell that someone types into.
	interactive bool
}

func (o Options) command() (command, error) {
	argv := o.Command
	if len(argv) == 0 {
		argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	cmd := child.Lasting(argv[0], argv[1:]...) // The operator's command is never killed.
	cmd.Dir = o.Dir
	cmd.Stdin = o.Stdin
	cmd.Stdout = o.Stdout
	cmd.Stderr = o.Stderr
	cmd.Env = append(cmd.Environ(), "REPAIR_RECORDING=1")
	err := cmd.Err
	if err == nil && o.Dir == "" {
		_, err = exec.LookPath(cmd.Path)
	}
	if err != nil {
		return command{}, &source.Diagnostic{
			Summary: fmt.Sprintf("cannot run %s: %v", argv[0], errors.Unwrap(err)),
			Remedy:  "Check $SHELL, or the command after --.",
		}
	}
	file, isFile := o.Stdin.(*os.File)
	isShell := len(o.Command) == 0 || len(argv) == 1 && shell.IsShell(argv[0])
	return command{Cmd: cmd, interactive: isShell && isFile && term.IsTerminal(int(file.Fd()))}, nil
}

// run completes the baseline, runs the command to its end, and returns its exit status.
func (r recorder) run(ctx context.Context, c command) (int, error) {
	s := r.session
	events := r.addHooks(ctx, c)
	r.say(s.Messages()...)
	ready := make(chan struct{})
	stop := make(chan struct{})
	served := make(chan struct{})
	prepare := func() {
		s.Prepare(ctx, session.Preparation{HoldAgent: r.holdsAgent(), Hooked: events != nil, Source: r.Node, Identified: r.Identified})
		close(ready)
	}
	if events == nil {
		prepare()
		dir, _ := filepath.Abs(r.Dir)
		s.Begin(ctx, shell.Quote(c.Args), dir, c.Env)
		r.say(s.Messages()...)
		if len(r.signals) > 0 {
			return 0, context.Canceled
		}
	}
	running, err := shell.Start(c.Cmd, c.interactive)
	if err != nil {
		return 0, fmt.Errorf("cannot run %s: %w", c.Args[0], err)
	}
	if events != nil {
		go prepare() // The hook holds the first command back until this is done.
	}
	go func() {
		s.Serve(ctx, events, filepath.Base(c.Path) == "bash", ready, stop)
		close(served)
	}()
	status := running.Wait(ctx, r.signals)
	close(stop)
	<-served
	s.Exited(status, c.Env)
	return status, nil
}

// addHooks has a shell report each command. It returns nil where the whole run has to count as one command.
func (r recorder) addHooks(ctx context.Context, c command) <-chan shell.Event {
	if !c.interactive {
		return nil
	}
	if len(r.Hook) == 0 || !shell.HasHooks(c.Path) {
		r.say("only bash, zsh and fish tell their commands apart; in " + filepath.Base(c.Path) + " all changes are recorded as one.")
		return nil
	}
	var argv, env []string
	address, events, err := shell.Listen(ctx)
	if err == nil {
		argv, env, err = shell.WithHooks(c.Args[0], r.session.Dir(), append(slices.Clip(r.Hook), address))
	}
	if err != nil {
		r.say("cannot hook into the shell, so all changes are recorded as one: " + err.Error())
		return nil
	}
	c.Args = argv
	c.Env = append(c.Env, env...)
	return events
}
