package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"repair/cmd/repair/internal/doctor"
	"repair/engine/report"
)

func init() { subcommands = append(subcommands, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to fix it",
		Long: `Check the installation: compile a manifest with Puppet, solve a query with Z3, record a change, and look
at the repo, the configuration and the shell. It writes only to temporary directories.

Exits 0 if nothing is broken, and 1 if something is.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			parts := doctor.Examine(ctx, doctor.Options{Repo: flags.repo, Timeout: flags.timeout})
			if ctx.Err() != nil {
				return ctx.Err()
			}
			diagnosis := report.Diagnosis{Version: version(), Parts: parts}
			var err error
			if flags.json {
				err = diagnosis.WriteJSON(os.Stdout)
			} else {
				err = show(os.Stdout, theme().Diagnosis(diagnosis))
			}
			if err == nil && slices.ContainsFunc(parts, func(part report.Part) bool { return part.Status == report.Broken }) {
				return exitFindings
			}
			return err
		},
	}
	flags.bind(cmd, "repo", "json", "timeout")
	return cmd
}
