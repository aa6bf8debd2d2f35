package main

import "github.com/spf13/cobra"

// subcommands is filled by the file of each command.
var subcommands []func() *cobra.Command

func newRootCommand() *cobra.Command {
	var record recordFlags
	root := &cobra.Command{
		Use:           "repair",
		Short:         "Turn a hot-fix made by hand into a verified patch to the Puppet code",
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if !record.enabled {
				return cmd.Help()
			}
			_, status, err := record.run(cmd, args)
			if err != nil {
				return err
			}
			return exitStatus(status)
		},
	}
	record.bind(root)
	for _, subcommand := range subcommands {
		root.AddCommand(subcommand())
	}
	return root
}
