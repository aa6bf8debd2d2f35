package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"repair/engine"
	"repair/internal/source"
)

// The groups of flags that apply only in some modes.
var (
	recordOnlyFlags = []string{"output", "ignore", "reveal", "withhold", "watch", "only", "no-hold", "recover", "no-picker"}
	pickFlags       = []string{"apply", "patch", "commit", "allow-unverified", "pull-request"}
	setupFlags      = []string{"hiera-config", "map", "modulepath"}
	selectionFlags  = []string{"leave-out", "take-in"}
)

// mode is a way of calling a command, with the flags that do nothing in it.
type mode struct {
	inUse bool
	idle  []string
	// problem follows the flag's name.
	problem, remedy string
}

// refuseIdleFlags fails for a flag that would be ignored.
func refuseIdleFlags(cmd *cobra.Command, modes ...mode) error {
	for _, m := range modes {
		if i := slices.IndexFunc(m.idle, cmd.Flags().Changed); m.inUse && i >= 0 {
			return &source.Diagnostic{Summary: "--" + m.idle[i] + " " + m.problem, Remedy: m.remedy}
		}
	}
	return nil
}

// flagsBesides lists a command's own flags, without some.
func flagsBesides(cmd *cobra.Command, except ...string) []string {
	var names []string
	cmd.LocalNonPersistentFlags().VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(except, flag.Name) {
			names = append(names, flag.Name)
		}
	})
	return names
}

func withoutSandbox(e engine.Evidence) mode {
	return mode{!e.Learn && !e.Rehearse, []string{"root"}, "needs --learn or --rehearse", "Add one of them, or leave --root out."}
}
