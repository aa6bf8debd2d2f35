package main

// Standard output carries the result alone. Progress, hints and errors go to standard error.

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/printable"
	"repair/tui"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func canDraw(file *os.File) bool {
	return isTerminal(file) && os.Getenv("TERM") != "dumb" && os.Getenv("TERM") != ""
}

// interactive is whether the picker can run with its keys coming from input.
func interactive(input *os.File) bool { return isTerminal(input) && canDraw(os.Stdout) }

func theme() render.Theme { return render.Detect(os.Getenv) }

func show(w io.Writer, lines []render.Line) error { return theme().Print(w, lines) }

// rawUnlessTerminal keeps a patch exact for a pipe, and harmless for a screen.
func rawUnlessTerminal(patch string) string {
	if isTerminal(os.Stdout) {
		return printable.Text(report.Mask(patch))
	}
	return patch
}

// wait returns a session's final report. Meanwhile one line of a terminal shows the work, once that has taken a moment.
func wait(session *engine.Session) (*report.Report, error) {
	if !canDraw(os.Stderr) {
		return waitInLog(session)
	}
	const clearLine = "\r\x1b[K"
	finished, cleared := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(cleared)
		started := time.Now()
		ticks := time.Tick(200 * time.Millisecond)
		t := theme()
		for frame := 0; ; frame++ {
			select {
			case <-finished:
				fmt.Fprint(os.Stderr, clearLine)
				return
			case <-ticks:
			}
			width, _, _ := term.GetSize(int(os.Stderr.Fd()))
			fmt.Fprint(os.Stderr, clearLine+t.Progress(width, frame, session.Report(), time.Since(started)))
		}
	}()
	defer func() {
		close(finished)
		<-cleared
	}()
	return session.Wait()
}

// waitInLog returns a session's final report. Now and then it tells a log, such as that of CI, how far a large fleet has got.
func waitInLog(session *engine.Session) (*report.Report, error) {
	const interval = 15 * time.Second
	told := time.Now()
	for r := session.Report(); r != nil && r.Activity != ""; r = session.Next(r.Serial) {
		if r.Compared > 0 && time.Since(told) >= interval {
			told = time.Now()
			fmt.Fprintln(os.Stderr, "repair:", r.Activity)
		}
	}
	return session.Wait()
}

func pick(ctx context.Context, session *engine.Session, keys *os.File) (*report.Report, error) {
	defer debugLog.hold()()
	return tui.Run(ctx, session, keys, os.Stdout)
}

// tell writes a message whether or not the terminal is still there.
func tell(message string) {
	signal.Ignore(syscall.SIGPIPE)
	fmt.Fprintln(os.Stderr, "repair:", printable.Text(message))
}

// tellProgress keeps whoever waits at a terminal informed.
func tellProgress(activity string) {
	if isTerminal(os.Stderr) {
		fmt.Fprintln(os.Stderr, "repair:", printable.Line(report.Mask(activity)))
	}
}
