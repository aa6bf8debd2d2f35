package main

import (
	"github.com/spf13/cobra"

	"repair/engine"
)

// bindEvidence adds the flags that run things for real, in a sandbox. rehearsed says what --rehearse replays in this command.
func bindEvidence(cmd *cobra.Command, e *engine.Evidence, rehearsed string) {
	flags := cmd.Flags()
	flags.BoolVar(&e.Learn, "learn", false, "run opaque execs and packages' scripts in a sandbox, to learn models of them")
	flags.BoolVar(&e.Rehearse, "rehearse", false, "try "+rehearsed+" with real Puppet, in a sandbox")
	flags.StringVar(&e.Root, "root", "", "a `directory` that holds the system to copy for the sandbox, in place of this machine")
	_ = cmd.MarkFlagDirname("root")
}
