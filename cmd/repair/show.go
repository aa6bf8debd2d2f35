package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"repair/diffmodel"
	"repair/engine"
	"repair/internal/printable"
	"repair/trace"
)

func init() { subcommands = append(subcommands, newShowCommand) }

func newShowCommand() *cobra.Command {
	var common commonFlags
	var all bool
	cmd := &cobra.Command{
		Use:   "show [FILE]",
		Short: "Print a recording's commands and what each changed",
		Args:  cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				latest, err := trace.Latest()
				if err != nil {
					return err
				}
				args = []string{latest}
			}
			recording, err := trace.Open(args[0])
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			if !common.json {
				showTimeline(out, recording, all)
			} else if err := showJSON(out, recording, all); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	common.bind(cmd, "json")
	cmd.Flags().BoolVar(&all, "all", false, "also list noise, and changes made while the prompt was idle")
	return cmd
}

func shownChanges(recording *trace.Recording, all bool) []diffmodel.Change {
	return slices.DeleteFunc(slices.Clone(recording.Changes), func(c diffmodel.Change) bool { return !all && (c.Noise != "" || c.Background) })
}

func showJSON(out io.Writer, recording *trace.Recording, all bool) error {
	type change struct {
		diffmodel.Change
		Diff string `json:"diff,omitempty"`
	}
	report := struct {
		Host        string          `json:"host"`
		Certname    string          `json:"certname"`
		Environment string          `json:"environment"`
		Puppet      string          `json:"puppet_version"`
		Server      string          `json:"server"`
		Revision    string          `json:"revision"`
		Origin      string          `json:"origin"`
		Started     time.Time       `json:"started"`
		Ended       time.Time       `json:"ended"`
		Commands    []trace.Command `json:"commands"`
		Changes     []change        `json:"changes"`
		Warnings    []string        `json:"warnings"`
	}{
		Host: recording.Host, Certname: recording.Node.Certname, Environment: recording.Node.Environment,
		Puppet: recording.PuppetVersion(), Server: recording.Server(), Revision: recording.DeployedRevision(),
		Origin: recording.Origin, Started: recording.Started, Ended: recording.Ended,
		Commands: append([]trace.Command{}, recording.Commands...), Changes: []change{}, Warnings: append([]string{}, recording.Warnings...),
	}
	shown := map[string]bool{}
	for _, c := range shownChanges(recording, all) {
		report.Changes, shown[c.String()] = append(report.Changes, change{c, contentDiff(c)}), true
	}
	for i, command := range report.Commands {
		report.Commands[i].Changes = slices.DeleteFunc(slices.Clone(command.Changes), func(name string) bool { return !shown[name] })
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(report)
}

func showTimeline(out io.Writer, recording *trace.Recording, all bool) {
	line := func(format string, args ...any) {
		_, _ = fmt.Fprintln(out, printable.Line(fmt.Sprintf(format, args...)))
	}
	line("%s: %s on %s, %s", cmp.Or(recording.Node.Certname, recording.Host), recording.Origin, recording.Started.Format("2006-01-02 15:04 -0700"), tally(recording))
	if setup := puppetSetup(recording); setup != "" {
		line("%s", setup)
	}
	for _, warning := range recording.Warnings {
		line("warning: %s", warning)
	}
	changes := shownChanges(recording, all)
	left := map[string]diffmodel.Change{}
	for _, change := range changes {
		left[change.String()] = change
	}
	show := func(name string) {
		change, found := left[name]
		if !found {
			return
		}
		delete(left, name)
		line("  %s", headline(change))
		for text := range strings.Lines(contentDiff(change)) {
			_, _ = fmt.Fprint(out, "    ", printable.Text(text))
		}
	}
	line("")
	for _, command := range recording.Commands {
		lines := strings.Split(cmp.Or(command.Text, "(the line is not known)"), "\n")
		if command.Status > 0 {
			lines[len(lines)-1] += fmt.Sprintf("    [exit %d]", command.Status)
		}
		line("%s $ %s", command.Started.Format(time.TimeOnly), lines[0])
		for _, more := range lines[1:] {
			line("         > %s", more)
		}
		for _, name := range command.Changes {
			show(name)
		}
	}
	for _, background := range []bool{false, true} {
		title := map[bool]string{false: "With no known command:", true: "In the background:"}[background]
		for _, change := range changes {
			if _, waiting := left[change.String()]; waiting && change.Background == background {
				if title != "" && len(recording.Commands) > 0 {
					line("%s", title)
				}
				title = ""
				show(change.String())
			}
		}
	}
}

// puppetSetup says what the node ran, as far as that is known.
func puppetSetup(recording *trace.Recording) string {
	var parts []string
	for _, part := range []struct{ label, text string }{
		{"Puppet", recording.PuppetVersion()},
		{"server", recording.Server()},
		{"environment", recording.Node.Environment},
		{"revision", recording.DeployedRevision()},
	} {
		if part.text != "" {
			parts = append(parts, part.label+" "+part.text)
		}
	}
	return strings.Join(parts, ", ")
}

// tally counts a recording's changes in words.
func tally(recording *trace.Recording) string {
	var noise, background int
	for _, change := range recording.Changes {
		if change.Noise != "" {
			noise++
		} else if change.Background {
			background++
		}
	}
	text := fmt.Sprintf("%d changes", len(recording.Meaningful()))
	if len(recording.Meaningful()) == 1 {
		text = "1 change"
	}
	var hidden []string
	if background > 0 {
		hidden = append(hidden, fmt.Sprintf("%d in the background", background))
	}
	if noise > 0 {
		hidden = append(hidden, fmt.Sprintf("%d noise", noise))
	}
	if hidden != nil {
		text += " (and " + strings.Join(hidden, ", ") + ": `repair show --all`)"
	}
	return text
}

// headline says in one line what happened to a thing.
func headline(c diffmodel.Change) string {
	var parts []string
	before, after := c.Before, c.After
	switch {
	case before == nil:
		parts = append([]string{"changed, with no before-image"}, facets(after)...)
	case after.Absent && after.Attrs["purged"] == "true":
		parts = []string{"purged"}
	case after.Absent && !before.Absent:
		parts = []string{"removed"}
	case before.Absent && !after.Absent:
		parts = append([]string{"added"}, facets(after)...)
	default:
		parts = differences(before, after)
	}
	parts = append(parts, c.Refreshed)
	if c.Noise != "" {
		parts = append(parts, "noise: "+c.Noise)
	} else if withheld := cmp.Or(after.Withheld, cmp.Or(before, after).Withheld); withheld != "" {
		parts = append(parts, "content withheld: "+withheld)
	}
	return strings.TrimSuffix(c.String()+": "+strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", "), ": ")
}

func facets(s *diffmodel.State) []string {
	var parts []string
	all := engine.Attributes(s)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key] != "" && key != "type" {
			parts = append(parts, key+" "+all[key])
		}
	}
	return parts
}

func differences(before, after *diffmodel.State) []string {
	var parts []string
	if before.Type == after.Type && (before.Digest != after.Digest || !bytes.Equal(before.Content, after.Content)) {
		parts = []string{"edited"}
	}
	old, now := engine.Attributes(before), engine.Attributes(after)
	keys := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		if old[key] != now[key] {
			parts = append(parts, fmt.Sprintf("%s %s -> %s", key, cmp.Or(old[key], "none"), cmp.Or(now[key], "none")))
		}
	}
	return parts
}

// contentDiff returns the hunks of a text file's change, or "".
func contentDiff(c diffmodel.Change) string {
	before := cmp.Or(c.Before, &diffmodel.State{})
	if c.Noise != "" || c.After.Withheld != "" || before.Withheld != "" || bytes.Equal(before.Content, c.After.Content) {
		return ""
	}
	if bytes.IndexByte(before.Content, 0) >= 0 || bytes.IndexByte(c.After.Content, 0) >= 0 {
		return fmt.Sprintf("binary content, %d bytes before and %d after\n", len(before.Content), len(c.After.Content))
	}
	diff := udiff.Unified("a", "b", string(before.Content), string(c.After.Content))
	return strings.TrimPrefix(diff, "--- a\n+++ b\n")
}
