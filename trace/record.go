package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/config"
	"repair/internal/printable"
	"repair/internal/source"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// Options say what to record, and where to.
type Options struct {
	// Command is what to run. If it is empty, that is $SHELL.
	Command []string
	// Dir, Stdin, Stdout and Stderr are the command's, as in exec.Cmd.
	Dir            string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Messages gets what the operator should know. It may be nil.
	Messages io.Writer

	// Output is the file to write. If it is empty, a new one is made in the state folder.
	Output string
	// StateDir holds the journal while recording. If it is empty, that is the user's usual folder, and the result becomes the Latest.
	StateDir string
	// Watch lists further paths to cover.
	Watch []string
	// Only covers nothing but the watched paths, and leaves the agent, packages, services and mounts alone. It needs no root.
	Only   bool
	Config config.Config
	// Node, if set, gives the identity and facts in place of the machine's agent, which only adds what it leaves out.
	// With Only, the agent is not asked.
	Node func(context.Context) (catalog.Node, error)
	// Identified, if set, is given the node and its cached catalog as soon as they are known, with their secrets. It must not block.
	Identified func(node catalog.Node, cachedCatalog []byte)
	// Hook is the start of a command line that calls the function Hook. Without it, a shell's commands are not told apart.
	Hook []string
}

// Result is a finished recording.
type Result struct {
	Recording *Recording
	Path      string
	// Status is the exit status of the command.
	Status int
	// Agent says whether the Puppet agent is held off, and how to release it. It is empty if there is none.
	Agent string
}

// Hook is what a recorded shell runs around each command, with the arguments that follow Options.Hook.
func Hook(args []string, stdin io.Reader, stderr io.Writer) { shell.Call(args, stdin, stderr) }

func (o Options) say(messages ...string) {
	for _, message := range messages {
		if o.Messages != nil && message != "" {
			_, _ = fmt.Fprintln(o.Messages, "repair:", printable.Line(message)) // The terminal may be gone.
		}
	}
}

func (o Options) stateDirs() []string {
	if o.StateDir != "" {
		return []string{o.StateDir}
	}
	return stateDirs()
}

// Record runs the command, passing signals on to it, and saves what changed meanwhile.
func Record(ctx context.Context, o Options) (*Result, error) {
	cmd, interactive, err := o.command()
	if err != nil {
		return nil, err
	}
	stateDir, err := usableStateDir(o.stateDirs())
	if err != nil {
		return nil, err
	}
	header, err := o.header()
	if err != nil {
		return nil, err
	}
	crashed, _ := session.List(o.trustedStateDirs())
	s, err := session.New(stateDir, header)
	if err != nil {
		return nil, &source.Diagnostic{Summary: "cannot start a journal: " + err.Error(), Remedy: "Set REPAIR_STATE_DIR to a private folder on a disk with free space."}
	}
	s.Identified = o.Identified
	if len(crashed) > 0 {
		o.say(fmt.Sprintf("an earlier recording did not finish (%s). `repair --record --recover` saves it; this one goes on.", crashed[len(crashed)-1]))
	}
	hold := interactive && !o.Only && !o.Config.LeaveAgent && os.Geteuid() == 0
	o.announce(s, interactive, hold)

	signals, stopSignals := shell.Signals()
	defer stopSignals()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	status, err := o.supervise(ctx, s, cmd, interactive, hold, signals)
	if err != nil {
		s.SettleAgent(false)
		s.Close(true)
		return nil, err
	}
	result, err := o.finish(ctx, s, stateDir, "recorded", signals)
	if result != nil {
		result.Status = status
	}
	return result, err
}

// command finds the program, and whether it is a shell that someone types into.
func (o Options) command() (cmd *child.Cmd, interactive bool, err error) {
	argv := o.Command
	if len(argv) == 0 {
		argv = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
	}
	cmd = child.Lasting(argv[0], argv[1:]...) // The operator's command is never killed.
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = o.Dir, o.Stdin, o.Stdout, o.Stderr
	cmd.Env = append(cmd.Environ(), "REPAIR_RECORDING=1")
	if err = cmd.Err; err == nil && o.Dir == "" {
		_, err = exec.LookPath(cmd.Path)
	}
	if err != nil {
		return nil, false, &source.Diagnostic{Summary: fmt.Sprintf("cannot run %s: %v", argv[0], errors.Unwrap(err)), Remedy: "Check $SHELL, or the command after --."}
	}
	file, isFile := o.Stdin.(*os.File)
	return cmd, isFile && term.IsTerminal(int(file.Fd())) && (len(o.Command) == 0 || len(argv) == 1 && shell.IsShell(argv[0])), nil
}

func (o Options) header() (session.Header, error) {
	header := session.Header{Only: o.Only, Config: o.Config, Own: o.stateDirs(), Operator: cmp.Or(os.Getenv("SUDO_USER"), classify.UserName(uint32(os.Getuid())))}
	header.Host, _ = os.Hostname()
	header.Home, _ = os.UserHomeDir()
	header.Config.Watch = nil
	watch := o.Watch
	if !o.Only {
		watch = append(watch, o.Config.Watch...)
	} else if len(watch) == 0 {
		return header, &source.Diagnostic{Summary: "there is nothing to record", Remedy: "Name a folder with --watch."}
	}
	for _, path := range watch {
		absolute, err := filepath.Abs(path)
		if err != nil {
			return header, err
		}
		resolved, err := filepath.EvalSymlinks(absolute)
		if err != nil {
			resolved = snapshot.Resolve(absolute)
			o.say(path + " does not exist; it is watched in case it appears.")
		}
		header.Config.Watch = append(header.Config.Watch, resolved)
	}
	var err error
	header.Output, err = checkOutput(o.Output)
	return header, err
}

func (o Options) announce(s *session.Session, interactive, hold bool) {
	if o.Only {
		o.say("recording changes in " + strings.Join(s.Watched(), ", ") + ", and nowhere else.")
		return
	}
	o.say("recording packages, accounts, services, mounts, "+strings.Join(s.Watched(), ", ")+", the paths that Puppet manages and those that you name.",
		"not covered: the rest of /home, /usr and /var, other mounts, databases, kernel and firewall state. --watch DIR adds a folder.")
	if os.Geteuid() != 0 {
		o.say("you are not root: files that only root can read are not covered, and the Puppet agent is not held off.")
	}
	if hold {
		o.say("holding the Puppet agent off. Leave the shell to finish.")
	} else if interactive {
		o.say("leave the shell to finish.")
	}
}

// supervise takes the baseline and runs the command to its end.
func (o Options) supervise(ctx context.Context, s *session.Session, cmd *child.Cmd, interactive, hold bool, signals <-chan os.Signal) (int, error) {
	s.CoverCore()
	var events <-chan shell.Event
	hooked := interactive && len(o.Hook) > 0 && shell.HasHooks(cmd.Path)
	if hooked {
		var err error
		if events, err = addHooks(ctx, cmd, s.Dir(), o.Hook); err != nil {
			hooked = false
			o.say("commands will not be told apart: " + err.Error())
		}
	} else if interactive {
		o.say("only bash, zsh and fish tell their commands apart; in " + filepath.Base(cmd.Path) + " all changes are recorded as one.")
	}

	ready, stop, served := make(chan struct{}), make(chan struct{}), make(chan struct{})
	prepare := func() {
		s.Prepare(ctx, hold, o.Node)
		close(ready)
	}
	if o.say(s.Messages()...); hooked {
		go prepare() // The hook holds the first command back until this is done.
	} else {
		prepare()
		dir, _ := filepath.Abs(o.Dir)
		s.Begin(ctx, shell.Quote(cmd.Args), dir, cmd.Env)
		o.say(s.Messages()...)
		if len(signals) > 0 {
			return 0, context.Canceled
		}
	}
	child, err := shell.Start(cmd, interactive)
	if err != nil {
		<-ready
		return 0, fmt.Errorf("cannot run %s: %w", cmd.Args[0], err)
	}
	go func() {
		s.Serve(ctx, events, filepath.Base(cmd.Path) == "bash", ready, stop)
		close(served)
	}()
	status := child.Wait(ctx, signals)
	close(stop)
	<-served
	s.Exited(status, cmd.Env)
	return status, nil
}

func addHooks(ctx context.Context, cmd *child.Cmd, dir string, hook []string) (<-chan shell.Event, error) {
	address, events, err := shell.Listen(ctx)
	if err != nil {
		return nil, err
	}
	argv, env, err := shell.WithHooks(cmd.Args[0], dir, append(hook[:len(hook):len(hook)], address))
	if err != nil {
		return nil, err
	}
	cmd.Args, cmd.Env = argv, append(cmd.Env, env...)
	return events, nil
}
