package main

import (
	"os"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newShowCommand) }

func newShowCommand() *cobra.Command {
	var common commonFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print a recording's commands and what each changed",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := namedOrLatest(args)
			if err != nil {
				return err
			}
			recording, err := trace.Open(path)
			if err != nil {
				return err
			}
			if common.json {
				return engine.Show(recording, all).WriteJSON(os.Stdout)
			}
			return render.Timeline(os.Stdout, engine.Show(recording, all))
		},
	}
	common.bind(cmd, "json")
	cmd.Flags().BoolVar(&all, "all", false, "also list noise, and changes made while the prompt was idle")
	return cmd
}

// namedOrLatest returns the path of the recording that args name, or else of the latest.
func namedOrLatest(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	return trace.Latest()
}
