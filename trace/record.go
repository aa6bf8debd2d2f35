package trace

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"

	"repair/diffmodel"
	"repair/internal/source"
	"repair/trace/internal/session"
	"repair/trace/internal/shell"
)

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

// Record runs the command, passing signals on to it, and saves what changed meanwhile.
func Record(ctx context.Context, o Options) (*Result, error) {
	command, err := o.command()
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
	if crashed, _ := session.List(o.trustedStateDirs()); len(crashed) > 0 {
		latest := crashed[len(crashed)-1]
		o.say("an earlier recording did not finish (" + latest + "). `repair --record --recover` saves it; this one goes on.")
	}
	signals, stopSignals := shell.Signals()
	defer stopSignals()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s, err := session.Start(stateDir, header)
	if err != nil {
		return nil, &source.Diagnostic{Summary: "cannot start a journal: " + err.Error(), Remedy: useOtherStateDir}
	}
	r := recorder{Options: o, session: s, signals: signals}
	r.announce(command)
	status, err := r.run(ctx, command)
	if err != nil {
		s.Discard()
		return nil, err
	}
	result, err := r.finish(ctx, "recorded")
	if err != nil {
		return nil, err
	}
	result.Status = status
	return result, nil
}

// recorder connects a session to the operator: the command, the terminal, signals and the output file.
type recorder struct {
	Options
	session *session.Session
	signals <-chan os.Signal
}

func (r recorder) announce(c command) {
	watched := strings.Join(r.session.Watched(), ", ")
	if r.Only {
		r.say("recording changes in " + watched + ", and nowhere else.")
		return
	}
	r.say("recording packages, accounts, services, mounts, " + watched + ", the paths that Puppet manages and those that you name.")
	r.say("the kernel, the firewall and databases are read only as far as Puppet manages them.")
	if os.Geteuid() != 0 {
		r.say("you are not root: files that only root can read are not covered, and the Puppet agent is not held off.")
	}
	if r.holdsAgent() {
		r.say("holding the Puppet agent off.")
	}
	if c.interactive {
		r.say("leave the shell to finish.")
	}
}

func (r recorder) holdsAgent() bool { return !r.Only && !r.Config.LeaveAgent && os.Geteuid() == 0 }

// finish works out the net change, saves it and ends the session.
func (r recorder) finish(ctx context.Context, origin string) (*Result, error) {
	s := r.session
	hurry, stop := r.untilInterrupted(ctx)
	defer stop(nil)
	outcome := s.Finish(context.WithoutCancel(ctx), hurry, r.Node, func(text string) { r.say(text) })
	recording := assemble(outcome, s.Config)
	recording.Host = s.Host
	recording.Started = s.Started
	recording.Origin = origin
	recording.Incident = Incident{Operator: s.Operator, Ticket: s.Ticket, Expires: s.Expires}
	recording.Watched = s.Watched()
	r.say(s.Messages()...)

	// A background change may be the fix, made in another terminal.
	mayBeFix := func(c diffmodel.Change) bool { return c.Background && c.Noise == "" }
	hasFix := len(recording.Meaningful()) > 0 || slices.ContainsFunc(recording.Changes, mayBeFix)
	if hasFix {
		recording.Hold = s.Hold()
	}
	var path string
	agent, err := s.Save(r.trustedStateDirs(), hasFix, func() (err error) {
		path, err = r.save(recording, s.Output)
		return err
	})
	if err != nil {
		r.say(agent)
		return nil, &source.Diagnostic{
			Summary: "the recording could not be saved: " + err.Error(),
			Remedy:  "Nothing is lost. Free some space and run `repair --record --recover`, with -o FILE to save it elsewhere.",
		}
	}
	return &Result{Recording: recording, Path: path, Agent: agent}, nil
}

// untilInterrupted returns a context that ends at the next Ctrl-C or SIGTERM.
func (r recorder) untilInterrupted(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	for len(r.signals) > 0 {
		<-r.signals // These were meant for the command.
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case got := <-r.signals:
				if got == os.Interrupt || got == syscall.SIGTERM {
					cancel(errors.New("gathering them was interrupted"))
				}
			}
		}
	}()
	return ctx, cancel
}
