package trace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"repair/diffmodel"
	"repair/internal/config"
	"repair/internal/source"
	"repair/trace/internal/classify"
	"repair/trace/internal/redact"
	"repair/trace/internal/session"
)

func (o Options) trustedStateDirs() []string {
	return slices.DeleteFunc(o.stateDirs(), func(dir string) bool { return !ours(dir) })
}

// checkOutput finds out before the work, and not after it, that the recording could not be saved.
func checkOutput(output string) (string, error) {
	if output == "" {
		return "", nil
	}
	path, err := filepath.Abs(output)
	if err == nil {
		err = unix.Access(filepath.Dir(path), unix.W_OK|unix.X_OK)
	}
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = errors.New("it exists and is not a regular file")
	}
	if err != nil {
		return "", &source.Diagnostic{Summary: fmt.Sprintf("cannot write the recording to %s: %v", output, err), Remedy: "Give -o a file in a folder that you can write to."}
	}
	return path, nil
}

func (o Options) finish(ctx context.Context, s *session.Session, stateDir, origin string, signals <-chan os.Signal) (*Result, error) {
	hurry, skip := context.WithCancelCause(ctx)
	defer skip(nil)
	for len(signals) > 0 {
		<-signals // These were meant for the command.
	}
	go func() {
		for {
			select {
			case <-hurry.Done():
				return
			case got := <-signals:
				if got == os.Interrupt || got == syscall.SIGTERM {
					skip(errors.New("you did not want to wait for them"))
				}
			}
		}
	}()
	outcome := s.Finish(context.WithoutCancel(ctx), hurry, o.Node, func(text string) { o.say(text) })
	recording := assemble(outcome, s.Config)
	recording.Host, recording.Started, recording.Origin, recording.Watched = s.Host, s.Started, origin, s.Watched()
	o.say(s.Messages()...)

	s.MakeRoom()
	path, err := o.save(recording, s.Output, stateDir)
	_, running := session.List(o.trustedStateDirs())
	// Another recorder counts on the same lock, and a background change may be the fix, made in another terminal.
	needed := len(running) > 1 || err != nil || len(recording.Meaningful()) > 0 ||
		slices.ContainsFunc(outcome.Changes, func(c classify.Change) bool { return c.Background && c.Noise == "" })
	agent := s.SettleAgent(needed)
	if s.Close(err == nil); err != nil {
		o.say(agent)
		return nil, &source.Diagnostic{
			Summary: "the recording could not be saved: " + err.Error(),
			Remedy:  "Nothing is lost. Free some space and run `repair --record --recover`, with -o FILE to save it elsewhere.",
		}
	}
	return &Result{Recording: recording, Path: path, Agent: agent}, nil
}

// save writes the recording to output or, failing that, into a state folder.
func (o Options) save(recording *Recording, output, stateDir string) (path string, err error) {
	if output != "" {
		if err = recording.Save(output); err == nil {
			o.remember(stateDir, output)
			return output, nil
		}
		o.say(fmt.Sprintf("cannot write %s: %v. Saving it in the state folder instead.", output, err))
	}
	for _, dir := range append([]string{stateDir}, o.stateDirs()...) {
		if _, err = usableStateDir([]string{dir}); err != nil {
			continue
		}
		path = filepath.Join(dir, fmt.Sprintf("%s-%d.rec", recording.Started.Format("20060102-150405"), os.Getpid()))
		if err = recording.Save(path); err == nil {
			o.remember(dir, path)
			return path, nil
		}
	}
	return "", err
}

func (o Options) remember(stateDir, path string) {
	if o.StateDir == "" {
		remember(stateDir, path)
	}
}

// assemble applies the ignore rules, takes out the secrets and ties changes to commands.
func assemble(outcome session.Outcome, c config.Config) *Recording {
	for i := range outcome.Changes {
		change := &outcome.Changes[i].Change
		if rule, ignored := c.Ignored(config.Subject{Kind: string(change.Kind), Name: change.Name, From: change.From, In: change.In}); ignored {
			change.Noise = cmp.Or(change.Noise, "the rule `ignore "+rule.String()+"` matches it")
			for _, state := range []*diffmodel.State{change.Before, change.After} {
				if state != nil && state.Content != nil {
					state.Content, state.Withheld = nil, "it is ignored"
				}
			}
		}
	}
	redact.Outcome(&outcome, c)
	recording := &Recording{
		Ended: time.Now(), Node: outcome.Node, Revision: outcome.Revision,
		Catalog: outcome.RawCatalog, Packages: outcome.Packages, Warnings: outcome.Warnings,
	}
	for _, command := range outcome.Commands {
		recording.Commands = append(recording.Commands, Command{Text: command.Text, Directory: command.Directory, Started: command.Started, Status: command.Status})
	}
	for _, change := range outcome.Changes {
		if change.During != classify.NoCommand {
			command := &recording.Commands[change.During]
			change.Command, command.Changes = command.Text, append(command.Changes, change.String())
		}
		recording.Changes = append(recording.Changes, change.Change)
	}
	return recording
}
