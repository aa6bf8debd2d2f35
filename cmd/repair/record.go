package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/trace"
)

const hookCommand = "__hook"

func init() {
	subcommands = append(subcommands, func() *cobra.Command {
		return &cobra.Command{
			Use: hookCommand, Hidden: true, DisableFlagParsing: true,
			Run: func(cmd *cobra.Command, args []string) { trace.Hook(args, cmd.InOrStdin(), cmd.ErrOrStderr()) },
		}
	})
}

// contentFlags are shared by the commands that make a recording.
type contentFlags struct {
	output                   string
	ignore, reveal, withhold []string
}

func (f *contentFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the recording to this `file`")
	bindIncident(cmd)
	flags.StringArrayVar(&f.ignore, "ignore", nil, "count changes that match this `pattern` as noise")
	flags.StringArrayVar(&f.reveal, "reveal", nil, "record paths that match this `pattern` with their secrets")
	flags.StringArrayVar(&f.withhold, "withhold", nil, "record paths that match this `pattern` without their content")
}

// options adds the flags to the configuration files' settings.
func (f *contentFlags) options(cmd *cobra.Command) (trace.Options, error) {
	settings, err := config.Load()
	for keyword, patterns := range map[string][]string{"ignore": f.ignore, "reveal": f.reveal, "withhold": f.withhold} {
		for _, pattern := range patterns {
			if fault := settings.Set(keyword, pattern); fault != nil && err == nil {
				err = fmt.Errorf("--%s: %w", keyword, fault)
			}
		}
	}
	return trace.Options{Output: f.output, Config: settings, Incident: incidentOf(cmd), Messages: cmd.ErrOrStderr()}, err
}

type recordFlags struct {
	contentFlags
	enabled, recover, only, noHold bool
	watch                          []string
	identified                     func(catalog.Node, []byte)
}

func (f *recordFlags) bind(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.enabled, "record", false, "record what a shell, or the command after --, changes")
	f.bindCoverage(cmd)
	cmd.Flags().BoolVar(&f.recover, "recover", false, "save the recording that a crash or a full disk left unfinished")
}

func (f *recordFlags) bindCoverage(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.contentFlags.bind(cmd)
	flags.StringArrayVar(&f.watch, "watch", nil, "also cover this `directory` or file")
	flags.BoolVar(&f.only, "only", false, "cover nothing but the --watch paths, and leave the agent alone")
	flags.BoolVar(&f.noHold, "no-hold", false, "do not hold the Puppet agent off")
}

// run records, and returns the recording's path and the exit status of what it wrapped.
func (f *recordFlags) run(cmd *cobra.Command, args []string) (path string, status int, err error) {
	options, err := f.options(cmd)
	switch {
	case err != nil:
		return "", 0, err
	case len(args) > 0 && cmd.ArgsLenAtDash() != 0:
		return "", 0, errors.New("put -- before the command to record, and -o before the file to write")
	case len(args) > 0 && f.recover:
		return "", 0, errors.New("--recover runs no command")
	}
	options.Command = args
	options.Watch = f.watch
	options.Only = f.only
	options.Config.LeaveAgent = options.Config.LeaveAgent || f.noHold
	options.Stdin = os.Stdin
	options.Stdout = os.Stdout
	options.Stderr = os.Stderr
	// Through /proc, the hook still works if the fix replaces or removes this program.
	options.Hook = []string{filepath.Join("/proc", selfInProc(), "exe"), hookCommand}
	options.Node = nodeSource(cmd, f.only)
	options.Identified = f.identified
	guest := visitorOf(cmd)
	if guest != nil {
		// It only saves time.
		options.Identified = func(node catalog.Node, cached []byte) { go func() { _ = guest.LeavePreview(options, node, cached) }() }
	}
	record := trace.Record
	if f.recover {
		record = trace.Recover
	}
	resume := debugLog.hold()
	result, err := record(cmd.Context(), options)
	resume()
	if err != nil {
		return "", 0, err
	}
	if guest == nil {
		summarize(result)
		return result.Path, result.Status, nil
	}
	if err := guest.Leave(result.Recording); err != nil {
		return "", 0, fmt.Errorf("the recording is at %s on the server, and cannot be handed over: %w", result.Path, err)
	}
	if result.Agent != "" {
		tell(result.Agent)
	}
	return result.Path, result.Status, nil
}

// selfInProc is this process's number as /proc counts it, which differs from its pid in some containers.
func selfInProc() string {
	number, _ := os.Readlink("/proc/self")
	return number
}

// nodeSource returns where the facts come from, or nil for the machine's agent.
func nodeSource(cmd *cobra.Command, only bool) func(context.Context) (catalog.Node, error) {
	factsFile, _ := cmd.Flags().GetString("facts")
	if factsFile == "" && !only {
		return nil
	}
	return func(ctx context.Context) (catalog.Node, error) {
		pool, err := puppet.NewPool(puppet.Options{Jobs: 1})
		if err != nil {
			return catalog.Node{}, err
		}
		defer pool.Close()
		if factsFile != "" {
			return pool.ReadFacts(ctx, factsFile)
		}
		return pool.LocalNode(ctx, puppet.Code{})
	}
}

func summarize(result *trace.Result) {
	// The recording is safe, whether or not the terminal is still there.
	_ = show(os.Stderr, render.RecordingSaved(engine.Show(result.Recording, false), result.Path, result.Agent))
}
