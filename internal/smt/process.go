package smt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"syscall"
	"time"

	"repair/internal/child"
	"repair/internal/source"
)

const (
	endOfAnswer    = "end-of-answer"
	maxAnswerBytes = 64 << 20
)

var errOverdue = errors.New("the solver is past its deadline")

// process is one running solver. Its standard error is mixed into its answers.
type process struct {
	cmd     *child.Cmd
	in      io.WriteCloser
	out     io.ReadCloser
	lines   *bufio.Scanner
	stopped sync.Once
	// scopedLogic is the logic of the last query, if a pop takes that query back.
	scopedLogic string
}

func start(program string) (*process, error) {
	cmd := child.Lasting(program, "-in", "-smt2") // The process outlives each query; stop ends it.
	// Its own group, so that a wrapper script's children end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, maxAnswerBytes)
	return &process{cmd: cmd, in: in, out: out, lines: lines}, nil
}

// stop kills and reaps the process, which also ends any read or write on its pipes.
func (p *process) stop() {
	p.stopped.Do(func() {
		_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
		_ = p.cmd.Wait()
	})
}

// exchange sends commands and returns all that they print. After an error the process is of no more use.
func (p *process) exchange(ctx context.Context, commands string, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOverdue)
	defer cancel()
	cancelStop := context.AfterFunc(ctx, p.stop)
	// Written beside the read, since a solver that prints errors stops reading once its output is full.
	go func() { _, _ = io.WriteString(p.in, commands+"(echo \""+endOfAnswer+"\")\n") }()

	var answer strings.Builder
	complete := false
	for !complete && answer.Len() < maxAnswerBytes && p.lines.Scan() {
		complete = strings.Trim(p.lines.Text(), "\"\r") == endOfAnswer
		if !complete {
			answer.WriteString(p.lines.Text() + "\n")
		}
	}
	text := strings.TrimSpace(answer.String())
	switch {
	case !cancelStop():
		return "", context.Cause(ctx)
	case complete:
		return text, nil
	}
	p.stop()
	summary := fmt.Sprintf("the solver %s died (%s)", p.cmd.Path, p.cmd.ProcessState)
	if text != "" {
		summary += fmt.Sprintf(": %.300s", text)
	}
	return "", &source.Diagnostic{Summary: summary, Remedy: checkZ3}
}
