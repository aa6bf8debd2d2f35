package main

import (
	"os"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
)

func init() { subcommands = append(subcommands, newUndoCommand) }

func newUndoCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Take back the last patch that repair applied to a repo",
		Long: `Take back the last patch that repair applied to a repo, with its commit and branch if it made them.
It refuses if the files or the branch have changed since.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			undone, err := engine.Undo(cmd.Context(), flags.repo)
			if err != nil {
				return err
			}
			return show(os.Stdout, render.Undone(undone))
		},
	}
	flags.bind(cmd, "repo")
	return cmd
}
