package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/config"
	"repair/internal/printable"
	"repair/internal/reason"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newInitCommand) }

func newInitCommand() *cobra.Command {
	var f commonFlags
	cmd := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Work out how the server compiles this repo, and keep that in " + config.RepoFile,
		Long: `Work out how the server compiles this repo: its global Hiera file, which of its paths are folders of the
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
	flags.Var(pathSetting{&f.site, "fleet"}, "fleet", "a `folder` of CERTNAME.json fact files, one for each node")
	flags.StringVar(&f.site.PuppetDB, "puppetdb", "", "PuppetDB's `URL`")
	flags.StringVar(&f.site.ServerURL, "server", "", "Puppet Server's `URL`")
	return cmd
}

func (f *commonFlags) initRepo(cmd *cobra.Command, args []string) error {
	ctx, stop := interruptible(cmd)
	defer stop()
	recording, err := namedOrLatest(args)
	if err != nil {
		return err
	}
	var ask func(question, usual string) string
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) && !f.json {
		ask = asker(bufio.NewScanner(os.Stdin))
	}
	options := f.options()
	options.ENC, options.Fleet, options.PuppetDB, options.Server = f.site.ENC, f.site.Fleet, f.site.PuppetDB, f.site.ServerURL
	outcome, err := engine.Init(ctx, options, recording, ask)
	switch {
	case err != nil && outcome != nil:
		found := theme().List("Found so far, and not written", render.Plain, append(outcome.Added, outcome.Own...))
		return errors.Join(show(os.Stderr, render.Sections(found, theme().List("Notes", render.Doubt, outcome.Notes))), err)
	case err != nil:
		return err
	case f.json:
		return json.NewEncoder(os.Stdout).Encode(struct {
			Format int `json:"format"`
			*report.Setup
		}{report.Format, outcome})
	}
	return show(os.Stdout, setUp(outcome))
}

// namedOrLatest returns nil if no recording is named and none was made here.
func namedOrLatest(args []string) (*trace.Recording, error) {
	if len(args) > 0 {
		return trace.Open(args[0])
	}
	if latest, err := trace.Latest(); err == nil {
		return trace.Open(latest)
	}
	return nil, nil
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

func setUp(o *report.Setup) []render.Line {
	t := theme()
	added := t.List("Added to "+o.File, render.Plain, o.Added)
	if len(o.Added) == 0 {
		added = render.Paragraph(render.Plain, o.File+" needs no further setting.")
	}
	return render.Sections(
		added,
		t.List("A repo cannot hold these. Add them to "+config.UserFile(), render.Doubt, o.Own),
		render.Paragraph(render.Plain, fmt.Sprintf("%s compiles, to %s.", o.Node, reason.Count(o.Resources, "resource"))),
		t.List("Notes", render.Doubt, o.Notes),
		[]render.Line{render.Next("Next", "commit "+config.RepoFile+", and open a recording with: repair FILE")},
	)
}
