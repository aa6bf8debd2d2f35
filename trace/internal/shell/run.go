package shell

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"repair/internal/child"

	"golang.org/x/sys/unix"
)

var fatalSignals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// Signals catches, until stop is called, those that would end the recorder. They are caught and not ignored, since
// the operator's commands would inherit that; one that is ignored already, as under nohup, stays so.
func Signals() (signals <-chan os.Signal, stop func()) {
	caught := make(chan os.Signal, 8)
	for _, s := range fatalSignals {
		if !signal.Ignored(s) {
			signal.Notify(caught, s)
		}
	}
	// A write to a closed pipe fails by itself, and is no one's wish to stop.
	brokenPipes := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGPIPE) {
		signal.Notify(brokenPipes, syscall.SIGPIPE)
	}
	return caught, func() {
		signal.Stop(caught)
		signal.Stop(brokenPipes)
	}
}

// Child is the running shell or command.
type Child struct {
	exited      <-chan int
	process     *os.Process
	interactive bool
}

// Start runs cmd on the recorder's own terminal. It is hung up on if the recorder is killed, so that nothing goes on unrecorded.
func Start(cmd *child.Cmd, interactive bool) (*Child, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGHUP}
	started, exited := make(chan error), make(chan int, 1)
	go func() {
		// The signal is sent when the thread that started the child ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		hadTerminal := inForeground()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait() // The exit status is all that counts.
		if hadTerminal && !inForeground() && interactive {
			takeTerminal()
		}
		status := cmd.ProcessState.Sys().(syscall.WaitStatus)
		if status.Signaled() {
			exited <- 128 + int(status.Signal())
		} else {
			exited <- status.ExitStatus()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &Child{exited: exited, process: cmd.Process, interactive: interactive}, nil
}

// Wait passes signals on until the child ends, and hangs up on it if ctx does first. It returns the exit status, which
// is 128 plus the signal's number if one ended it.
func (c *Child) Wait(ctx context.Context, signals <-chan os.Signal) int {
	for ended := ctx.Done(); ; {
		select {
		case status := <-c.exited:
			return status
		case s := <-signals:
			c.forward(s)
		case <-ended:
			ended = nil
			c.forward(syscall.SIGHUP)
		}
	}
}

func (c *Child) forward(s os.Signal) {
	switch {
	case (s == syscall.SIGINT || s == syscall.SIGQUIT) && inForeground(): // The terminal has sent it to the child as well.
	case s == syscall.SIGTERM && c.interactive: // An interactive shell ignores it.
		_ = c.process.Signal(syscall.SIGHUP)
	default:
		_ = c.process.Signal(s)
	}
}

func withTerminal(use func(fd int)) {
	if fd, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NOCTTY, 0); err == nil {
		use(fd)
		_ = unix.Close(fd)
	}
}

func inForeground() (foreground bool) {
	withTerminal(func(fd int) {
		group, err := unix.IoctlGetUint32(fd, unix.TIOCGPGRP)
		foreground = err == nil && int(group) == unix.Getpgrp()
	})
	return foreground
}

// takeTerminal does what a shell that was killed had no time for. It needs a locked thread.
func takeTerminal() {
	if unix.Getpgrp() == 0 { // Under nsenter the group lies outside the pid namespace, and has no number here.
		_ = unix.Setpgid(0, 0)
	}
	var stop, before unix.Sigset_t
	stop.Val[0] = 1 << (unix.SIGTTOU - 1)
	if unix.PthreadSigmask(unix.SIG_BLOCK, &stop, &before) == nil {
		withTerminal(func(fd int) { _ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, unix.Getpgrp()) })
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil)
	}
}
