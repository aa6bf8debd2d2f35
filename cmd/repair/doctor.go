package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"repair/cmd/repair/internal/doctor"
	"repair/engine/render"
	"repair/engine/report"
)

func init() { subcommands = append(subcommands, newDoctorCommand) }

func newDoctorCommand() *cobra.Command {
	var flags commonFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend it",
		Long: `Check the installation: compile a manifest with Puppet, solve a query with Z3, record a change, and look
at the repo, the configuration and the shell. It writes only to temporary folders.

Exits 0 if nothing is broken, and 1 if something is.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			results := doctor.Examine(ctx, doctor.Options{Repo: flags.repo, Timeout: flags.timeout})
			err := ctx.Err()
			if err == nil && flags.json {
				err = json.NewEncoder(os.Stdout).Encode(map[string]any{"format": report.Format, "version": version(), "checks": results})
			} else if err == nil {
				err = show(os.Stdout, diagnosis(results))
			}
			if err == nil && slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Status == doctor.Broken }) {
				return exitFindings
			}
			return err
		},
	}
	flags.bind(cmd, "repo", "json", "timeout")
	return cmd
}

func diagnosis(results []doctor.Result) []render.Line {
	const column = 17
	t := theme()
	signs := map[doctor.Status]render.Span{doctor.Fine: t.Symbol(report.Proved), doctor.Limited: render.Doubt.Of("!"), doctor.Broken: t.Symbol(report.Failed)}
	lines := []render.Line{render.Join(render.Heading.Of("repair " + version()))}
	for _, r := range results {
		about := slices.Concat(render.Paragraph(render.Plain, r.Summary), render.Paragraph(render.Accent, r.Remedy))
		lead := signs[r.Status].Role.Of(fmt.Sprintf("%s %-*s", signs[r.Status].Text, column-2, r.Name))
		lines = append(append(lines, render.Hanging(lead, about[0].Spans...)), render.Indent(column, about[1:]...)...)
	}
	return lines
}
