package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/source"
)

func init() { subcommands = append(subcommands, newReviewCommand) }

type reviewFlags struct {
	commonFlags
	selection
	request             engine.ReviewRequest
	markdown, text, all bool
	format              string
	evidence            engine.Evidence
}

func newReviewCommand() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review PATCH|-|REV..REV",
		Short: "Run the full analysis on a patch that anyone wrote",
		Long: `Run the full analysis on a patch that anyone wrote: what it changes on each node, what it
restarts, and which faults it introduces or fixes. The work tree is only read.

Exits 0 if the patch is verified, 1 if it is not, and 2 on an error.`,
		Example: `  git diff | repair review - --fleet facts/
  repair review origin/production...HEAD --fleet facts/ --markdown
  repair review fix.patch --recording fix.rec
  repair review production..my_branch --server https://puppet:8140 --puppetdb https://puppet:8081`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("review takes one patch file, - for standard input, or REV..REV")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, args[0]) },
	}
	f.bind(cmd)
	f.bindSelection(cmd)
	bindEvidence(cmd, &f.evidence, "the patch, and the faults that it introduces,")
	flags := cmd.Flags()
	flags.StringVar(&f.request.Recording, "recording", "", "a recording `file` whose hot-fix the patch has to capture")
	flags.StringVar(&f.request.OldModules, "old-modules", "", "the `directory` that the Puppetfile installs without the patch")
	flags.StringVar(&f.request.NewModules, "new-modules", "", "the `directory` that the Puppetfile installs with the patch")
	flags.BoolVar(&f.markdown, "markdown", false, "print the result as a comment for a pull request")
	flags.BoolVar(&f.text, "text", false, "print the result as text, even on a terminal")
	f.bindServer(cmd)
	flags.StringVar(&f.format, "format", "", "print the result as text, json, markdown or sarif")
	flags.BoolVar(&f.all, "all", false, "also list the faults that were there before, and what was assumed")
	flags.Var((*shardFlag)(&f.services.Shard), "shard", "compile only this share of the fleet, and print a part for --merge")
	flags.StringVar(&f.services.Merge, "merge", "", "finish a review from the parts in this `directory`")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown", "text", "format", "shard")
	cmd.MarkFlagsMutuallyExclusive("shard", "merge")
	cmd.MarkFlagsMutuallyExclusive("shard", "rehearse")
	return cmd
}

// open reads what a name stands for. A file goes before a range of the same name.
func (f *reviewFlags) open(name string) error {
	f.request.Name = name
	if name == "-" {
		f.request.Name = "standard input"
		f.request.Patch = os.Stdin
		return nil
	}
	if f.services.Server != "" || f.services.OnServer {
		return nil
	}
	file, err := os.Open(name)
	switch {
	case err == nil:
		f.request.Patch = file
	case !errors.Is(err, fs.ErrNotExist) || !strings.Contains(name, "..") || strings.Contains(name, "../"):
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot read the patch %s: %v", name, errors.Unwrap(err)),
			Remedy: "Give a patch file, - for standard input, or a range such as HEAD~1..HEAD."}
	}
	return nil
}

func (f *reviewFlags) run(cmd *cobra.Command, name string) error {
	onServer := f.services.Server != "" || f.services.OnServer
	err := refuseIdleFlags(cmd, withoutSandbox(f.evidence),
		mode{f.request.Recording == "", selectionFlags, "needs --recording", "Name the recording whose changes you mean."},
		mode{onServer, []string{"shard", "merge"}, "is for reviews without a server", "Give --server several compilers to share the work."},
		mode{onServer, setupFlags, "does nothing where the server compiles", "Leave it out, or review a patch in a checkout."})
	if err != nil {
		return err
	}
	for format, isAsked := range map[string]bool{"json": f.json, "markdown": f.markdown, "text": f.text} {
		if isAsked {
			f.format = format
		}
	}
	if !slices.Contains([]string{"", "text", "json", "markdown", "sarif"}, f.format) {
		return fmt.Errorf("--format is text, json, markdown or sarif, not %q", f.format)
	}
	if name == "-" && isTerminal(os.Stdin) {
		return &source.Diagnostic{Summary: "standard input is a terminal", Remedy: "Pipe a patch in: git diff | repair review -"}
	}
	if err := f.open(name); err != nil {
		return err
	}
	ctx, stop := interruptible(cmd)
	defer stop()
	options := f.options()
	options.LeaveOut = f.leaveOut
	options.TakeIn = f.takeIn
	options.Evidence = f.evidence
	e, err := engine.Start(options)
	if err != nil {
		return err
	}
	defer e.Close()
	session, err := e.Review(ctx, f.request)
	if err != nil {
		return err
	}
	defer session.Close()
	if f.services.Shard.Count > 0 {
		return printPart(session)
	}
	var r *report.Report
	if keys := keyboard(name); f.format == "" && interactive(keys) {
		r, err = pick(ctx, session, keys)
	} else if r, err = wait(session); err == nil {
		err = f.print(r)
	}
	if err == nil && (len(r.Candidates) == 0 || !r.Candidates[0].Verified) {
		return exitFindings
	}
	return err
}

// keyboard is the terminal itself where standard input carries the patch.
func keyboard(patch string) *os.File {
	if patch == "-" {
		if tty, err := os.Open("/dev/tty"); err == nil {
			return tty
		}
	}
	return os.Stdin
}

func (f *reviewFlags) print(r *report.Report) error {
	switch f.format {
	case "json":
		return r.WriteJSON(os.Stdout)
	case "markdown":
		return render.Markdown(os.Stdout, r, f.all)
	case "sarif":
		return render.SARIF(os.Stdout, r, version())
	}
	return show(os.Stdout, theme().Review(r, f.all))
}
