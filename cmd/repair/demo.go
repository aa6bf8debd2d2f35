package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"repair/cmd/repair/internal/demo"
	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/internal/reason"
)

func init() { subcommands = append(subcommands, newDemoCommand) }

func newDemoCommand() *cobra.Command {
	var flags commonFlags
	var keep bool
	cmd := &cobra.Command{
		Use:   "demo [" + strings.Join(demo.Names(), "|") + "]",
		Short: "Play an incident from hot-fix to release, in a temporary directory",
		Long: `Play an incident from hot-fix to release, with a real recording, real Puppet and real Z3.
All of it happens in a temporary directory, and needs no root. Without a terminal, the best patch is taken.`,
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: demo.Names(),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := interruptible(cmd)
			defer stop()
			flags.repo = demo.Repo
			flags.fleet = demo.Fleet
			e, err := engine.Start(flags.options())
			if err != nil {
				return err
			}
			defer e.Close()
			dir, err := enterScratch()
			if dir != "" && !keep {
				defer os.RemoveAll(dir)
			}
			if err == nil {
				err = play(ctx, e, append(args, "vimrc")[0], dir)
			}
			if err != nil {
				return err
			}
			if keep {
				return say(render.Faint, "The demo's files are in "+dir)
			}
			return say(render.Faint, "The demo's directory is now removed; --keep keeps it.")
		},
	}
	flags.bind(cmd, "jobs", "timeout")
	cmd.Flags().BoolVar(&keep, "keep", false, "keep the temporary directory")
	return cmd
}

// enterScratch moves into a new directory, which also takes what would be kept in the user's home.
func enterScratch() (string, error) {
	made, err := os.MkdirTemp("", "repair-demo-")
	if err != nil {
		return "", err
	}
	dir, err := filepath.Abs(made)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return made, err
	}
	state := filepath.Join(dir, "state")
	return dir, errors.Join(os.Chdir(dir), os.Setenv("XDG_STATE_HOME", state), os.Setenv("REPAIR_STATE_DIR", state))
}

func say(role render.Role, text string) error { return show(os.Stdout, render.Paragraph(role, text)) }

func play(ctx context.Context, e *engine.Engine, name, dir string) error {
	stage, err := demo.LayOut(ctx, name, dir)
	if err != nil {
		return err
	}
	if err := playHotfix(ctx, stage); err != nil {
		return err
	}
	if err := playStatus(ctx, e, "Until the code has the fix, it is open:"); err != nil {
		return err
	}
	r, err := pickInDemo(ctx, e)
	if err != nil || r.Applied == nil {
		return err
	}
	if err := playStatus(ctx, e, "With the patch:"); err != nil {
		return err
	}
	return playRelease(ctx, stage)
}

func playHotfix(ctx context.Context, stage *demo.Stage) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	setUp := "\nPuppet sets up " + stage.Node.Certname + ", which here is a temporary directory."
	if err := errors.Join(say(render.Plain, stage.Story), say(render.Heading, setUp)); err != nil {
		return err
	}
	if _, err := stage.RunPuppet(ctx); err != nil {
		return err
	}
	heading := "\nThe operator fixes it by hand, in a recorded shell. On a real server that is `repair ssh " + stage.Host() +
		"`, which also holds the agent."
	commands := "  $ " + strings.ReplaceAll(strings.TrimSpace(stage.Hotfix), "\n", "\n  $ ")
	if err := errors.Join(say(render.Heading, heading), say(render.Plain, commands)); err != nil {
		return err
	}
	return stage.Record(ctx, self)
}

func playStatus(ctx context.Context, e *engine.Engine, heading string) error {
	status, err := e.Status(ctx, demo.Recording)
	if err != nil {
		return err
	}
	lines := render.Indent(2, append(render.Paragraph(render.Plain, "$ repair status"), theme().Overview(status, time.Now())...)...)
	return errors.Join(say(render.Heading, "\n"+heading), show(os.Stdout, append(lines, render.Line{})))
}

func playRelease(ctx context.Context, stage *demo.Stage) error {
	changes, err := stage.RunPuppet(ctx)
	if err != nil {
		return err
	}
	if len(changes) > 0 {
		return say(render.Doubt, fmt.Sprintf("Puppet runs again with the patch, and makes %s:\n  %s", reason.Count(len(changes), "change"),
			strings.Join(changes, "\n  ")))
	}
	return errors.Join(say(render.Good, "Puppet runs again with the patch, and changes nothing: the fix stays."),
		say(render.Plain, "On a real server `repair release "+stage.Host()+"` checks that first, and then enables the agent."))
}

func pickInDemo(ctx context.Context, e *engine.Engine) (*report.Report, error) {
	session, err := e.Suggest(ctx, demo.Recording)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if interactive(os.Stdin) {
		return pick(ctx, session, os.Stdin)
	}
	r, err := wait(session)
	if err != nil {
		return nil, err
	}
	if err := show(os.Stdout, theme().Report(r)); err != nil {
		return nil, err
	}
	best, err := engine.Pick(r, 1)
	if err == nil {
		err = session.Apply(best.ID, false)
	}
	if err != nil {
		return nil, err
	}
	return session.Report(), say(render.Heading, "\nThere is no terminal to pick on, so patch 1 is applied.")
}
