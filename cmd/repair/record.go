package main

import (
	"errors"

	"github.com/spf13/cobra"
)

type recordFlags struct {
	enabled bool
}

func (f *recordFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.enabled, "record", false, "record what a shell, or the command after --, changes")
}

// run records, and returns the recording's path and the exit status of what it wrapped.
func (f *recordFlags) run(*cobra.Command, []string) (path string, status int, err error) {
	return "", 0, errors.New("recording is not built yet")
}
