package main

import (
	"os"
	"slices"

	"github.com/spf13/cobra"

	"repair/engine"
	"repair/engine/render"
	"repair/engine/report"
	"repair/trace"
)

// afterRecording is the search that may follow a recording. Nothing that it needs may keep the recording from being made.
type afterRecording struct {
	flags *searchFlags
	// engine loads Puppet while the operator works. It is nil if no search follows, and unready then says why, if one should.
	engine  *engine.Engine
	unready error
	// isAskedFor is set where a flag calls for the search.
	isAskedFor bool
}

func (f *rootFlags) prepareSearch() *afterRecording {
	a := &afterRecording{flags: &f.search}
	canPick := interactive(os.Stdin) && !f.noPicker
	a.isAskedFor = f.search.pick > 0 || f.search.json || canPick && f.search.repo != ""
	if canPick || a.isAskedFor {
		a.engine, a.unready = f.search.start(nil)
	}
	return a
}

func (a *afterRecording) close() {
	if a.engine != nil {
		a.engine.Close()
	}
}

// run searches, or says how to go on. release is the command that enables the agent again.
func (a *afterRecording) run(cmd *cobra.Command, paths []string, status int, release string) error {
	held := false
	changed := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		recording, err := trace.Open(path)
		held = held || err == nil && recording.Hold != ""
		return err == nil && len(recording.Meaningful()) == 0 && !a.flags.json
	})
	switch {
	case len(changed) == 0:
	case a.engine != nil:
		ctx, stop := interruptible(cmd)
		defer stop()
		if err := a.flags.search(ctx, a.engine, changed, true); err != nil {
			return err
		}
	case a.isAskedFor:
		return a.unready
	default:
		_ = show(os.Stderr, howToGoOn(cmd, changed, held, release)) // The recording is safe, whether or not the terminal is still there.
	}
	return exitStatus(status)
}

func howToGoOn(cmd *cobra.Command, paths []string, held bool, release string) (lines []render.Line) {
	pick := "repair " + report.ShellWords(paths)
	if _, err := engine.FindRepo(""); err != nil || !engine.CanSearch() {
		pick += " --repo CONTROL-REPO"
		if cmd.Name() != "ssh" {
			lines = []render.Line{render.Next("Carry it to a workstation", carryCommand(paths[0]))}
			pick = "repair fix.rec --repo CONTROL-REPO"
		}
	}
	lines = append(lines, render.Next("Pick a patch", pick))
	if held {
		lines = append(lines, render.Next("Once that is deployed", release))
	}
	return lines
}

// carryCommand is for the workstation's shell, which hands the path on to this machine's.
func carryCommand(path string) string {
	host, _ := os.Hostname()
	return "ssh " + report.ShellWord(host) + " sudo cat " + report.ShellWord(report.ShellWord(path)) + " >fix.rec"
}
