package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/internal/config"
	"repair/internal/printable"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newInitCommand) }

func newInitCommand() *cobra.Command {
	var f commonFlags
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Work out how the server compiles this repo, and keep that in " + config.RepoFile,
		Long: `Work out how the server compiles this repo: its global Hiera file, which of its paths are directories of the
checkout, the module path, the ENC and where facts come from. FILE is a recording of one of its nodes; without
it, the latest is taken if there is one. The settings are added to ` + config.RepoFile + ` once a node has compiled
with them. At a terminal it asks for what it cannot find.

Exits 0 if the node compiles, and 2 if it does not. Nothing is written then.`,
		Example: `  repair init fix.rec
  repair init --facts web1.json --puppetdb https://puppet.example.com:8081`,
		Args: cobra.MaximumNArgs(1),
		RunE: f.initRepo,
	}
	f.bind(cmd, "repo", "node", "facts", "setup", "json", "timeout")
	flags := cmd.Flags()
	flags.Var(pathSetting{&f.site, "enc"}, "enc", "the `program` that classifies a node")
	flags.Var(pathSetting{&f.site, "fleet"}, "fleet", "a `directory` of CERTNAME.json fact files, one for each node")
	flags.StringVar(&f.site.PuppetDB, "puppetdb", "", "PuppetDB's `URL`")
	flags.StringVar(&f.site.ServerURL, "server", "", "Puppet Server's `URL`")
	return cmd
}

func (f *commonFlags) initRepo(cmd *cobra.Command, args []string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	var recording *trace.Recording
	if path, noneMade := namedOrLatest(args); noneMade == nil {
		var err error
		if recording, err = trace.Open(path); err != nil {
			return err
		}
	}
	var ask func(question, usual string) string
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) && !f.json {
		ask = asker(bufio.NewScanner(os.Stdin))
	}
	options := f.options()
	options.ENC = f.site.ENC
	options.Fleet = f.site.Fleet
	options.PuppetDB = f.site.PuppetDB
	options.Server = f.site.ServerURL
	outcome, err := engine.Init(ctx, options, recording, ask)
	switch {
	case err != nil && outcome != nil:
		return errors.Join(show(os.Stderr, theme().UnfinishedSetup(outcome)), err)
	case err != nil:
		return err
	case f.json:
		return outcome.WriteJSON(os.Stdout)
	}
	return show(os.Stdout, theme().Setup(outcome))
}

func asker(answers *bufio.Scanner) func(question, usual string) string {
	return func(question, usual string) string {
		if usual != "" {
			question += " [" + usual + "]"
		}
		fmt.Fprint(os.Stderr, printable.Line(question)+": ")
		answers.Scan()
		return cmp.Or(strings.TrimSpace(answers.Text()), usual)
	}
}
