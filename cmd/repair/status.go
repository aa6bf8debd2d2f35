package main

import (
	"cmp"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newStatusCommand) }

func newStatusCommand() *cobra.Command {
	var common commonFlags
	var leaveOut []string
	var dismiss bool
	cmd := &cobra.Command{
		Use:   "status [FILE...]",
		Short: "List the fixes that the code still lacks, and the agents that are held",
		Long: `List the fixes that the code still lacks, and the agents that are held for them. It compiles the
code to decide, so a fix counts however it was written. Without FILE it takes all of your recordings.

Exits 1 while any fix is open, and 2 on an error.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dismiss {
				return dismissAll(args)
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			options := common.options()
			options.LeaveOut = leaveOut
			options.Progress = tellProgress
			status, err := engine.Status(ctx, options, args)
			switch {
			case err != nil:
				return err
			case common.json:
				err = status.WriteJSON(os.Stdout)
			default:
				err = show(os.Stdout, theme().Overview(status, time.Now()))
			}
			if status.HasOpenFix() {
				return cmp.Or(err, error(exitFindings))
			}
			return err
		},
	}
	common.bind(cmd, "repo", "setup", "fleet", "json", "jobs", "timeout")
	bindLeaveOut(cmd, &leaveOut)
	cmd.Flags().BoolVar(&dismiss, "dismiss", false, "stop listing the named recordings")
	return cmd
}

func dismissAll(paths []string) (err error) {
	if len(paths) == 0 {
		return errors.New("--dismiss needs the recordings to stop listing")
	}
	for _, path := range paths {
		err = errors.Join(err, trace.Dismiss(path))
	}
	return err
}
