package main

import (
	"os"

	"github.com/spf13/cobra"

	"repair/trace"
)

func init() { subcommands = append(subcommands, newCaptureCommand) }

func newCaptureCommand() *cobra.Command {
	var flags contentFlags
	cmd := &cobra.Command{
		Use:   "capture",
		Short: "Make a recording after the fact, from the drift against the agent's cached catalog",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options, err := flags.options(cmd)
			if err != nil {
				return err
			}
			ctx, stop := interruptible(cmd)
			defer stop()
			result, err := trace.Capture(ctx, options)
			if err != nil {
				return err
			}
			summarize(result)
			if len(result.Recording.Meaningful()) == 0 {
				return nil
			}
			return show(os.Stderr, howToGoOn(cmd, []string{result.Path}, false, ""))
		},
	}
	flags.bind(cmd)
	return cmd
}
