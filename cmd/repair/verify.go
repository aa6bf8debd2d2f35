package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"repair/engine/audit"
	"repair/internal/ospkg"
	"repair/internal/source"
	"repair/verify"
)

func init() { subcommands = append(subcommands, newVerifyCommand) }

type verifyFlags struct {
	commonFlags
	request        audit.Request
	assume, assert []string
	dot            bool
	fix            int
}

func newVerifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify [MANIFEST.pp]",
		Short: "Decide whether a node's catalog is deterministic and idempotent",
		Long: `Decide whether every order that Puppet may take gives one outcome, and whether a second run
changes nothing. Each fault comes with a witness, and with a patch where an order mends it.
Nothing is applied to this machine, and the code is only read.

Exits 0 if there is no finding, 1 if there is one, and 2 on an error.`,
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
	bindEvidence(cmd, &f.request.Evidence, "each witness")
	flags := cmd.Flags()
	flags.StringVar(&f.request.Catalog, "catalog", "", "an agent's cached catalog `file`, in place of code")
	flags.StringArrayVar(&f.assume, "assume", nil, "a `condition` that holds before the run, or @FILE with one on each line")
	flags.StringArrayVar(&f.assert, "assert", nil, "a `condition` that has to hold after the run, or @FILE")
	flags.BoolVar(&f.dot, "dot", false, "print the findings as a Graphviz graph")
	flags.IntVar(&f.fix, "fix", 0, "print only the patch that mends the finding of this `number`")
	flags.BoolVar(&f.request.NoFixes, "no-fixes", false, "do not search for patches")
	flags.StringVar(&f.request.QueryDir, "smt", "", "keep the solver's queries in this `folder`")
	flags.BoolVar(&f.request.Lists.Offline, "offline", false, "download no package lists")
	bindArchive(cmd, &f.request.Lists)
	for _, exclusive := range [][]string{{"json", "dot", "fix"}, {"fix", "no-fixes"}, {"catalog", "repo"}, {"catalog", "node"}, {"catalog", "fix"}} {
		cmd.MarkFlagsMutuallyExclusive(exclusive...)
	}
	return cmd
}

func (f *verifyFlags) complete(args []string) (err error) {
	r := &f.request
	r.Code, r.Node, r.Facts, r.Timeout, r.Lists.Cache = f.repo, f.node, f.facts, f.timeout, ospkg.DefaultCache()
	r.Setup = f.site.Server
	if len(args) == 1 {
		if f.repo != "" || r.Catalog != "" {
			return errors.New("give a manifest, --repo or --catalog, and only one of them")
		}
		info, err := os.Stat(args[0])
		if err != nil {
			return &source.Diagnostic{Summary: fmt.Sprintf("cannot read %s: %v", args[0], errors.Unwrap(err)), Remedy: "Check the path."}
		}
		if r.Code = args[0]; !info.IsDir() && filepath.Ext(r.Code) != ".pp" {
			return &source.Diagnostic{Summary: r.Code + " is no manifest: its name does not end in .pp", Remedy: "A compiled catalog goes with --catalog."}
		}
	}
	if r.Assume, err = readConditions(f.assume); err == nil {
		r.Assert, err = readConditions(f.assert)
	}
	return err
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.complete(args); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	f.request.Progress = tellProgress
	result, err := audit.Run(ctx, f.request)
	switch {
	case err != nil:
		return err
	case cmd.Flags().Changed("fix"):
		return printFix(result, f.fix)
	case f.json:
		err = result.WriteJSON(os.Stdout)
	case f.dot:
		err = result.WriteDot(os.Stdout)
	default:
		err = show(os.Stdout, result.Lines(theme()))
	}
	if err == nil && len(result.Findings) > 0 {
		return exitFindings
	}
	return err
}

func printFix(result *audit.Result, number int) error {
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

const maxConditionsFile = 1 << 20

// readConditions takes each argument as one condition, or as @FILE.
func readConditions(arguments []string) ([]verify.Condition, error) {
	var conditions []verify.Condition
	for _, argument := range arguments {
		lines := []string{argument}
		file, isFile := strings.CutPrefix(argument, "@")
		if isFile {
			if info, err := os.Stat(file); err == nil && info.Size() > maxConditionsFile {
				return nil, fmt.Errorf("%s is larger than 1 MiB, which is too much for a file of conditions", file)
			}
			text, err := os.ReadFile(file)
			if err != nil {
				return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot read the conditions in %s: %v", file, errors.Unwrap(err)), Remedy: "Check the path."}
			}
			lines = strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n")
		}
		for i, line := range lines {
			if line = strings.TrimSpace(line); isFile && (line == "" || line[0] == '#') {
				continue
			}
			condition, err := verify.ParseCondition(line)
			if err != nil && isFile {
				return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
			} else if err != nil {
				return nil, err
			}
			conditions = append(conditions, condition)
		}
	}
	return conditions, nil
}
