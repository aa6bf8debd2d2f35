package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"repair/internal/child"
	"repair/internal/source"
)

// runner is a way to run git. The zero value runs it as this process's user, with its environment.
type runner struct {
	env []string
	// settings overrule git's configuration, each as NAME=VALUE.
	settings []string
	user     *syscall.Credential
	// inherited stay open in git.
	inherited []*os.File
	// shielded keeps the terminal's Ctrl-C from git.
	shielded bool
}

// gitError is what git said when it failed.
type gitError struct {
	command, message string
	status           int
}

func (e *gitError) Error() string { return fmt.Sprintf("git %s: %s", e.command, e.message) }

var errNoGit = &source.Diagnostic{Summary: "git is not on PATH", Remedy: "Install it: apt-get install git"}

// git runs git in dir, and returns its output without the final newline.
func git(ctx context.Context, dir, stdin string, args ...string) (string, error) {
	return runner{}.git(ctx, dir, stdin, args...)
}

func (r runner) git(ctx context.Context, dir, stdin string, args ...string) (string, error) {

	var options []string
	for _, setting := range r.settings {
		options = append(options, "-c", setting)
	}
	cmd := child.Command(ctx, "git", append(options, args...)...)
	cmd.Purpose = args[0]
	cmd.Dir = dir
	cmd.WaitDelay = time.Second
	cmd.Env = slices.Concat(os.Environ(), []string{"GIT_OPTIONAL_LOCKS=0", "GIT_TERMINAL_PROMPT=0"}, r.env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: r.user, Setpgid: r.shielded}
	cmd.ExtraFiles = r.inherited
	// On this signal git removes its lock files.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	var stdout, stderr bytes.Buffer
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	err := cmd.Run()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errNoGit
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		message := strings.TrimSpace(cmp.Or(stderr.String(), stdout.String(), err.Error()))
		return "", &gitError{command: args[0], message: message, status: cmd.ProcessState.ExitCode()}
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// with returns a runner that also overrules one setting.
func (r runner) with(setting string) runner {
	r.settings = append(slices.Clone(r.settings), setting)
	return r
}

// foundNoRepository is whether git, run in English, says that a directory lies in no checkout. Its status does not tell.
func foundNoRepository(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.message, "not a git repository (or any")
}

// answeredNo tells a question that git answered with no from one that it could not answer.
func answeredNo(err error) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && failure.status == 1
}

// literal keeps git from reading paths as patterns.
func literal(args []string, paths []string) []string {
	args = append(args, "--")
	for _, path := range paths {
		args = append(args, ":(literal)"+path)
	}
	return args
}

// records splits what git prints under -z.
func records(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}
