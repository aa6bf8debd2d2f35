package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"repair/cmd/repair/internal/remote"
	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/source"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newSSHCommand, newRemoteCommand) }

type sshFlags struct {
	rootFlags
	binary    string
	fetchOnly bool
}

func bindBinary(cmd *cobra.Command, binary *string) {
	cmd.Flags().StringVar(binary, "binary", "", "the build of repair to copy to a server of another architecture, as a `file`")
}

func newSSHCommand() *cobra.Command {
	var f sshFlags
	cmd := &cobra.Command{
		Use:   "ssh [-o FILE] HOST [-- COMMAND...]",
		Short: "Record a hot-fix on a server, and pick its patch here",
		Long: `Record a shell or a command on a server, and pick the patch here. The server needs nothing installed.

It uses your own ssh and its configuration, and sudo unless you log in as root. If the connection
drops, the recording is finished on the server, and the next call fetches it.`,
		Example: `  repair ssh web1 --ticket INC-4711
  repair ssh -o fix.rec web1 -- sed -i s/768/4096/ /etc/nginx/nginx.conf`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || len(args) > 1 && cmd.ArgsLenAtDash() != 1 {
				return errors.New("ssh takes a host, and then -- before a command")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0], args[1:]) },
	}
	f.record.bindCoverage(cmd)
	f.search.bind(cmd)
	bindBinary(cmd, &f.binary)
	cmd.Flags().BoolVar(&f.noPicker, "no-picker", false, "only record, even where the repo is available")
	cmd.Flags().BoolVar(&f.fetchOnly, "fetch", false, "record nothing, and fetch what a lost connection has left")
	return cmd
}

// passedOn spells the flags that were given, of those that the server has to know.
func passedOn(cmd *cobra.Command, names ...string) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			if slices.Contains(names, flag.Name) {
				args = append(args, "--"+flag.Name+"="+value)
			}
		}
	})
	return args
}

func (f *sshFlags) run(cmd *cobra.Command, name string, command []string) error {
	request := remote.Request{Operator: trace.Operator("")}
	if f.fetchOnly && len(command) > 0 {
		return errors.New("--fetch runs no command")
	} else if !f.fetchOnly {
		flags := passedOn(cmd, "ignore", "reveal", "withhold", "watch", "only", "no-hold", "ticket", "expires")
		request.Args = slices.Concat([]string{"--record", "--no-picker"}, flags, []string{"--"}, command)
	}
	if err := errors.Join(f.search.validate(cmd), trace.CheckOutput(f.record.output)); err != nil {
		return err
	}
	after := f.prepareSearch()
	defer after.close()
	paths, status, err := f.visit(cmd, name, request, after.engine)
	if err != nil {
		return err
	}
	return after.run(cmd, paths, status, "repair release "+report.ShellWord(name))
}

// visit records on a host, and returns the paths here of all that it had to hand over.
func (f *sshFlags) visit(
	cmd *cobra.Command, name string, request remote.Request, e *engine.Engine,
) (paths []string, status int, err error) {
	ctx, stop := interruptible(cmd)
	defer stop()
	host, err := remote.Connect(ctx, name, f.binary)
	if err != nil {
		return nil, 0, err
	}
	defer host.Close()
	stop()
	// Without a terminal on the server, Ctrl-C ends ssh. What was recorded until then is still fetched.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	ctx, stop = context.WithCancel(cmd.Context())
	defer stop()
	if e != nil && !f.fetchOnly {
		go func() {
			if preview := host.Preview(ctx); preview != nil {
				e.Warm(cmd.Context(), preview.Node, preview.Catalog)
			}
		}()
	}
	status, dropped := host.Run(request, isTerminal(os.Stdin))
	signal.Reset(os.Interrupt)
	var fetched []*trace.Recording
	err = host.Fetch(ctx, func(recording *trace.Recording) error {
		path, err := f.keep(cmd, recording, name)
		fetched = append(fetched, recording)
		paths = append(paths, path)
		return err
	})
	switch {
	case dropped != nil || err != nil:
		return nil, 0, errors.Join(err, &source.Diagnostic{
			Summary: "the connection to " + name + " was lost",
			Remedy:  "The server finishes the recording and keeps it. To fetch it: repair ssh --fetch " + report.ShellWord(name),
		})
	case len(paths) == 0 && f.fetchOnly:
		return nil, 0, show(os.Stderr, render.Paragraph(render.Plain, "No recording waits on "+name+"."))
	case len(paths) == 0:
		return nil, 0, &source.Diagnostic{Summary: "nothing was recorded on " + name, Remedy: "It takes a login as root, or sudo."}
	}
	return withEarlierNames(paths, fetched), status, nil
}

func (f *sshFlags) keep(cmd *cobra.Command, recording *trace.Recording, host string) (string, error) {
	path, err := trace.Keep(trace.Options{Output: f.record.output, Messages: cmd.ErrOrStderr()}, recording, host)
	if err == nil {
		summarize(&trace.Result{Recording: recording, Path: path})
	}
	return path, err
}

// withEarlierNames follows the recordings that a later one has moved out of the way of -o.
func withEarlierNames(paths []string, fetched []*trace.Recording) []string {
	ledger, _ := trace.Ledger() // It was written just now.
	for _, known := range ledger {
		for i, recording := range fetched[:len(fetched)-1] {
			if known.Fault == nil && known.Recording.ID() == recording.ID() {
				paths[i] = known.Path
			}
		}
	}
	return paths
}

// visitor is the workstation's user, in a copy that `repair ssh` has started.
type visitor struct {
	name string
	trace.Handover
}

type visitorKey struct{}

// visitorOf returns nil in any other process.
func visitorOf(cmd *cobra.Command) *visitor {
	v, _ := cmd.Context().Value(visitorKey{}).(*visitor)
	return v
}

func newRemoteCommand() *cobra.Command {
	return &cobra.Command{
		Use: remote.Command, Hidden: true, DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := remote.Decode(strings.Join(args, ""))
			handover, handoverErr := remote.Handover()
			if err = errors.Join(err, handoverErr); err != nil {
				return err
			}
			defer remote.RemoveCopy()
			if len(request.Args) == 0 && !trace.AwaitRecorders(cmd.Context(), 20*time.Second) {
				tell("a recording is still under way on the server. Fetch again once its shell has ended, or sshd has given its connection up.")
			}
			if len(request.Args) == 0 || request.Args[0] == "--record" {
				// An unfinished recording must not keep a new fix from being made.
				if err := handover.LeaveUnfinished(cmd.Context(), trace.Options{Messages: os.Stderr}); err != nil {
					tell(err.Error())
				}
			}
			if len(request.Args) == 0 {
				return nil
			}
			root := newRootCommand()
			root.SetArgs(request.Args)
			return root.ExecuteContext(context.WithValue(cmd.Context(), visitorKey{}, &visitor{request.Operator, handover}))
		},
	}
}
