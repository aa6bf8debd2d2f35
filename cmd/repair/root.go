package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"repair/internal/catalog"
	"repair/internal/source"
)

// subcommands is filled by the file of each command.
var subcommands []func() *cobra.Command

type rootFlags struct {
	record   recordFlags
	search   searchFlags
	noPicker bool
}

func newRootCommand() *cobra.Command {
	var f rootFlags
	root := &cobra.Command{
		Use:   "repair [FILE...]",
		Short: "Turn a hot-fix made by hand into a verified patch to the Puppet code",
		Long: `Turn a hot-fix made by hand into a verified patch to the Puppet code.

repair ssh HOST starts a shell on a server, and records what you change in it. The picker follows.
repair --record does that on this machine. repair FILE... opens the picker on recordings, and repair on the latest.`,
		Example: `  repair ssh web1
  repair --record
  repair --record -o fix.rec -- sed -i s/768/4096/ /etc/nginx/nginx.conf
  repair fix.rec --repo control-repo --fleet facts/`,
		Version:                    version(),
		Args:                       cobra.ArbitraryArgs,
		SilenceErrors:              true,
		SilenceUsage:               true,
		SuggestionsMinimumDistance: 2,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseIdleFlags(cmd, f.modes(cmd)...); err != nil {
				return err
			}
			if f.record.enabled {
				return f.recordThenPick(cmd, args)
			}
			if err := checkRecordingArgs(cmd, args); err != nil {
				return err
			}
			return f.search.run(cmd, args, true)
		},
	}
	bindDebug(root)
	f.record.bind(root)
	f.search.bind(root)
	root.Flags().BoolVar(&f.noPicker, "no-picker", false, "with --record: only record, even where the repo is available")
	root.Flags().Bool("version", false, "print the version")
	root.SetVersionTemplate("repair {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return &source.Diagnostic{Summary: err.Error(), Remedy: fmt.Sprintf("See `%s --help`.", cmd.CommandPath())}
	})
	for _, subcommand := range subcommands {
		root.AddCommand(subcommand())
	}
	return root
}

func (f *rootFlags) modes(cmd *cobra.Command) []mode {
	onlyRecords := f.noPicker && f.search.pick == 0 && !f.search.json
	searchOnly := flagsBesides(cmd, slices.Concat(recordOnlyFlags, []string{"record", "facts", "ticket", "expires"})...)
	return []mode{
		{!f.record.enabled, recordOnlyFlags, "needs --record", "Add --record, or leave it out to open a recording."},
		{f.record.recover, []string{"watch", "no-hold"}, "does not go with --recover", "What was covered was settled when the recording began."},
		{onlyRecords, searchOnly, "does nothing with --no-picker", "Give it later, to `repair FILE` or `repair suggest`."},
	}
}

func checkRecordingArgs(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	if cmd.ArgsLenAtDash() == 0 && len(args) > 1 {
		return &source.Diagnostic{Summary: "a command after -- needs --record", Remedy: "repair --record -- COMMAND"}
	}
	if _, err := os.Stat(args[0]); err != nil && !strings.ContainsAny(args[0], "./") {
		remedy := "See `repair --help`."
		if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
			remedy = fmt.Sprintf("Did you mean `repair %s`?", near[0])
		}
		return &source.Diagnostic{Summary: fmt.Sprintf("%q is neither a command nor a recording", args[0]), Remedy: remedy}
	}
	return nil
}

// recordThenPick warms Puppet while the operator works.
func (f *rootFlags) recordThenPick(cmd *cobra.Command, args []string) error {
	if err := f.search.validate(cmd); err != nil {
		return err
	}
	after := f.prepareSearch()
	defer after.close()
	if after.engine != nil {
		f.record.identified = func(node catalog.Node, cachedCatalog []byte) { after.engine.Warm(cmd.Context(), node, cachedCatalog) }
	}
	path, status, err := f.record.run(cmd, args)
	switch {
	case err != nil:
		return err
	case visitorOf(cmd) != nil:
		return exitStatus(status)
	}
	return after.run(cmd, []string{path}, status, "repair release")
}
