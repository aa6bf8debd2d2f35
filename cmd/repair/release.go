package main

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"repair/cmd/repair/internal/remote"
	"repair/engine"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newReleaseCommand) }

type releaseFlags struct {
	commonFlags
	leaveOut, recordings []string
	// leaveOutOf has the workstation's decisions, each after the ID of its recording.
	leaveOutOf []string
	binary     string
}

func newReleaseCommand() *cobra.Command {
	var f releaseFlags
	cmd := &cobra.Command{
		Use:   "release [HOST]",
		Short: "Enable the Puppet agent again, if the deployed code keeps the fix",
		Long: `Enable the Puppet agent that a recording holds, on this machine or over ssh. The agent first gets its
catalog and changes nothing. If that run would revert a fix, or the lock is someone else's, it stays disabled.

Exits 0 if the agent is enabled, 1 if it stays disabled, and 2 on an error.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			err := refuseIdleFlags(cmd,
				mode{len(args) > 0, []string{"recording"}, "does not go with a host", "The server checks its own recordings."},
				mode{len(args) == 0, []string{"binary"}, "needs a host", "Leave it out."})
			switch {
			case err != nil:
				return err
			case len(args) > 0:
				return f.overSSH(cmd, args[0])
			}
			return f.here(cmd)
		},
	}
	f.bind(cmd, "json")
	bindLeaveOut(cmd, &f.leaveOut)
	bindBinary(cmd, &f.binary)
	cmd.Flags().StringArrayVar(&f.recordings, "recording", nil, "also check this `file`, which is not where it was saved")
	cmd.Flags().StringArrayVar(&f.leaveOutOf, "leave-out-of", nil, "")
	_ = cmd.Flags().MarkHidden("leave-out-of")
	return cmd
}

func (f *releaseFlags) here(cmd *cobra.Command) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	caller := ""
	if v := visitorOf(cmd); v != nil {
		caller = v.name
	}
	request := trace.ReleaseRequest{Operator: trace.Operator(caller), LeftOut: f.leaveOut, LeftOutOf: map[string][]string{}}
	for _, decision := range f.leaveOutOf {
		id, change, _ := strings.Cut(decision, " ")
		request.LeftOutOf[id] = append(request.LeftOutOf[id], change)
	}
	tellProgress("asking Puppet what its next run would change")
	result, err := engine.Release(ctx, request, f.recordings)
	switch {
	case err != nil:
		return err
	case f.json:
		err = result.WriteJSON(os.Stdout)
	default:
		err = show(os.Stdout, theme().Release(result))
	}
	if !result.Enabled {
		return cmp.Or(err, error(exitFindings))
	}
	return err
}

func (f *releaseFlags) overSSH(cmd *cobra.Command, name string) error {
	ledger, err := trace.Ledger()
	if err != nil {
		return err
	}
	ledger = slices.DeleteFunc(ledger, func(known trace.Known) bool {
		if known.Fault != nil || known.Released {
			return true
		}
		return !slices.Contains([]string{known.SSH, known.Recording.Host, known.Recording.NodeName()}, name)
	})
	request := remote.Request{Operator: trace.Operator(""), Args: append([]string{"release"}, passedOn(cmd, "json", "leave-out")...)}
	for _, known := range ledger {
		for _, change := range known.LeftOut {
			request.Args = append(request.Args, "--leave-out-of="+known.Recording.ID()+" "+change)
		}
	}
	host, err := remote.Connect(cmd.Context(), name, f.binary)
	if err != nil {
		return err
	}
	defer host.Close()
	status, err := host.Run(request, isTerminal(os.Stdin))
	if err != nil || status != 0 {
		return cmp.Or(err, error(exitStatus(status)))
	}
	for _, known := range ledger {
		known.Released = true
		err = errors.Join(err, known.Save())
	}
	return err
}
