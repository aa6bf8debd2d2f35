package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/source"
)

func init() { subcommands = append(subcommands, newVerifyCommand) }

type verifyFlags struct {
	commonFlags
	request  engine.VerifyRequest
	evidence engine.Evidence
	catalog  string
	dot      bool
	fix      int
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [MANIFEST.pp]",
		Short: "Decide whether a node's catalog is deterministic and idempotent",
		Long: `Decide whether every order that Puppet may take gives one outcome, and whether a second run
changes nothing. Each fault comes with a witness, and with a patch where an order fixes it.
Nothing is applied to this machine, and the code is only read.

Exits 0 if both are proved, 1 if there is a finding, 2 on an error, and 3 if there is no
finding but a question is left open.`,
		Example: `  repair verify site.pp
  repair verify --repo control-repo --facts facts/web1.example.com.json
  repair verify --catalog "$(puppet config print client_datadir)/catalog/$(hostname -f).json"
  repair verify site.pp --assume 'package nginx is installed' --assert '/srv/www has owner www-data'
  repair verify site.pp --fix 1 | git apply`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("verify takes one manifest")
			}
			return nil
		},
		RunE: f.run,
	}
	f.bind(cmd, "repo", "node", "facts", "setup", "json", "timeout")
	f.bindENC(cmd)
	bindEvidence(cmd, &f.evidence, "each witness")
	flags := cmd.Flags()
	flags.StringVar(&f.catalog, "catalog", "", "an agent's cached catalog `file`, in place of code")
	flags.StringArrayVar(&f.request.Assume, "assume", nil, "a `condition` that holds before the run, or @FILE with one on each line")
	flags.StringArrayVar(&f.request.Assert, "assert", nil, "a `condition` that has to hold after the run, or @FILE")
	flags.BoolVar(&f.dot, "dot", false, "print the findings as a Graphviz graph")
	flags.IntVar(&f.fix, "fix", 0, "print only the patch that fixes the finding of this `number`")
	flags.BoolVar(&f.request.NoFixes, "no-fixes", false, "do not search for patches")
	flags.StringVar(&f.request.QueryDir, "smt", "", "keep the solver's queries in this `directory`")
	flags.BoolVar(&f.request.Lists.Offline, "offline", false, "download no package lists")
	bindArchive(cmd, &f.request.Lists)
	for _, exclusive := range [][]string{
		{"json", "dot", "fix"}, {"fix", "no-fixes"}, {"catalog", "repo"}, {"catalog", "node"}, {"catalog", "fix"}, {"catalog", "enc"},
	} {
		cmd.MarkFlagsMutuallyExclusive(exclusive...)
	}
	return cmd
}

// manifest checks the argument, and makes it the code to verify.
func (f *verifyFlags) manifest(path string) error {
	if f.services.ENC != "" {
		return errors.New("--enc classifies the nodes of a control repo, so it goes with --repo and not with a manifest")
	}
	if f.repo != "" || f.catalog != "" {
		return errors.New("give a manifest, --repo or --catalog, and only one of them")
	}
	info, err := os.Stat(path)
	if err != nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot read %s: %v", path, errors.Unwrap(err)), Remedy: "Check the path."}
	}
	if !info.IsDir() && filepath.Ext(path) != ".pp" {
		return &source.Diagnostic{
			Summary: path + " is no manifest: its name does not end in .pp", Remedy: "A compiled catalog goes with --catalog.",
		}
	}
	f.repo = path
	return nil
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	cached := mode{f.catalog != "", setupFlags, "does nothing with --catalog, which is compiled already", "Leave it out."}
	err := refuseIdleFlags(cmd, cached, withoutSandbox(f.evidence))
	if err == nil && len(args) == 1 {
		err = f.manifest(args[0])
	}
	if err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	options := f.options()
	options.Jobs = 1
	options.Catalog = f.catalog
	options.Evidence = f.evidence
	options.Progress = tellProgress
	e, err := engine.Start(options)
	if err != nil {
		return err
	}
	defer e.Close()
	result, err := e.Verify(ctx, f.request)
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("fix"):
		return printFix(result, f.fix)
	case f.json:
		err = result.WriteJSON(os.Stdout)
	case f.dot:
		err = render.Dot(os.Stdout, result)
	default:
		err = show(os.Stdout, theme().Verification(result))
	}
	if err != nil {
		return err
	}
	return verdictStatus(result)
}

// verdictStatus also counts an open assertion, which bears on neither verdict.
func verdictStatus(result *report.Verification) error {
	proved := result.Deterministic.Verdict() == report.Proved && result.Idempotent.Verdict() == report.Proved
	switch {
	case len(result.Findings) > 0:
		return exitFindings
	case !proved || slices.ContainsFunc(result.Unknowns, func(f report.Fault) bool { return f.Kind == report.UndecidedFault }):
		return exitUnknown
	}
	return nil
}

func printFix(result *report.Verification, number int) error {
	if number < 1 || number > len(result.Findings) {
		return fmt.Errorf("there is no finding %d: the code has %d", number, len(result.Findings))
	}
	finding := result.Findings[number-1]
	if finding.Fix == "" {
		return &source.Diagnostic{Summary: fmt.Sprintf("finding %d has no fix", number), Remedy: finding.Remedy}
	}
	_, err := fmt.Print(rawUnlessTerminal(finding.Fix))
	return err
}
