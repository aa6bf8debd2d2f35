package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"repair/engine/report"
	"repair/internal/printable"
	"repair/internal/reason"
)

// maxSummarized bounds the changes that are named when a recording ends.
const maxSummarized = 10

func plain(format string, args ...any) Line {
	return Line{Spans: []Span{Plain.Of(fmt.Sprintf(format, args...))}, Whole: true}
}

// RecordingSaved says where a recording went, and what it holds. agent is what became of the agent, or "".
func RecordingSaved(r *report.Recording, path, agent string) []Line {
	lines := []Line{plain("repair: saved %s with %s.", path, countChanges(r))}
	for _, change := range r.Meaningful[:min(len(r.Meaningful), maxSummarized)] {
		lines = append(lines, plain("  %s", headline(change)))
	}
	if more := len(r.Meaningful) - maxSummarized; more > 0 {
		lines = append(lines, plain("  and %d more; `repair show` lists them all", more))
	}
	if agent != "" {
		lines = append(lines, plain("repair: %s", agent))
	}
	return lines
}

// Timeline writes a recording's commands, each with what it changed. Diffs keep their tabs, so that they can be copied.
func Timeline(w io.Writer, r *report.Recording) error {
	t := timeline{waiting: map[string]report.RecordedChange{}}
	for _, change := range r.Changes {
		t.waiting[change.Shown.ID] = change
	}
	t.line("%s: %s on %s, %s", cmp.Or(r.Certname, r.Host), r.Origin, report.Moment(r.Started), countChanges(r))
	if incident := incidentOf(r); incident != "" {
		t.line("%s", incident)
	}
	if setup := puppetSetup(r); setup != "" {
		t.line("%s", setup)
	}
	for _, warning := range r.Warnings {
		t.line("warning: %s", warning)
	}
	t.line("")
	for _, command := range r.Commands {
		t.command(command)
	}
	t.rest(r, "With no known command:", false)
	t.rest(r, "In the background:", true)
	_, err := io.WriteString(w, t.text.String())
	return err
}

type timeline struct {
	text strings.Builder
	// waiting has the changes that have not been listed yet.
	waiting map[string]report.RecordedChange
}

func (t *timeline) line(format string, args ...any) {
	t.text.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n")
}

func (t *timeline) command(command report.RecordedCommand) {
	lines := strings.Split(cmp.Or(command.Text, "(the line is not known)"), "\n")
	if command.Status > 0 {
		lines[len(lines)-1] += fmt.Sprintf("    [exit %d]", command.Status)
	}
	t.line("%s $ %s", command.Started.Format(time.TimeOnly), lines[0])
	for _, more := range lines[1:] {
		t.line("         > %s", more)
	}
	for _, id := range command.Changes {
		t.change(id)
	}
}

func (t *timeline) change(id string) {
	change, found := t.waiting[id]
	if !found {
		return
	}
	delete(t.waiting, id)
	t.line("  %s", headline(change))
	for line := range strings.Lines(change.Diff) {
		t.text.WriteString("    " + printable.Text(line))
	}
}

// rest lists the changes that belong to no command.
func (t *timeline) rest(r *report.Recording, title string, background bool) {
	needsTitle := len(r.Commands) > 0
	for _, change := range r.Changes {
		if _, waiting := t.waiting[change.Shown.ID]; !waiting || change.Background != background {
			continue
		}
		if needsTitle {
			t.line("%s", title)
		}
		needsTitle = false
		t.change(change.Shown.ID)
	}
}

func incidentOf(r *report.Recording) string {
	parts := map[string]string{"by ": r.Person, "ticket ": r.Ticket}
	if !r.Expires.IsZero() {
		parts["until "] = report.Moment(r.Expires)
	}
	var known []string
	for _, word := range slices.Sorted(maps.Keys(parts)) {
		if parts[word] != "" {
			known = append(known, word+parts[word])
		}
	}
	return strings.Join(known, ", ")
}

// puppetSetup says what the node ran, as far as that is known.
func puppetSetup(r *report.Recording) string {
	var parts []string
	for _, part := range [][2]string{{"Puppet", r.Puppet}, {"server", r.Server}, {"environment", r.Environment}, {"revision", r.Revision}} {
		if part[1] != "" {
			parts = append(parts, part[0]+" "+part[1])
		}
	}
	return strings.Join(parts, ", ")
}

func countChanges(r *report.Recording) string {
	var hidden []string
	if r.Background > 0 {
		hidden = append(hidden, fmt.Sprintf("%d in the background", r.Background))
	}
	if r.Noise > 0 {
		hidden = append(hidden, fmt.Sprintf("%d noise", r.Noise))
	}
	text := reason.Count(len(r.Meaningful), "change")
	if hidden != nil {
		text += " (and " + strings.Join(hidden, ", ") + ": `repair show --all`)"
	}
	return text
}

// headline says in one line what happened to a thing.
func headline(c report.RecordedChange) string {
	var parts []string
	switch {
	case c.Before == nil:
		parts = append([]string{"changed, with no before-image"}, newValues(c.Shown.Attributes)...)
	case c.After.Absent && c.After.Attrs["purged"] == "true":
		parts = []string{"purged"}
	case c.After.Absent && !c.Before.Absent:
		parts = []string{"removed"}
	case c.Before.Absent && !c.After.Absent:
		parts = append([]string{"added"}, newValues(c.Shown.Attributes)...)
	default:
		if c.Before.Type == c.After.Type && (c.Before.Digest != c.After.Digest || c.Diff != "") {
			parts = []string{"edited"}
		}
		for _, v := range c.Shown.Attributes {
			parts = append(parts, fmt.Sprintf("%s %s -> %s", v.Name, cmp.Or(v.Old, "none"), cmp.Or(v.New, "none")))
		}
	}
	if c.Refreshed != "" {
		parts = append(parts, c.Refreshed)
	}
	if c.Noise != "" {
		parts = append(parts, "noise: "+c.Noise)
	} else if c.Shown.Withheld != "" {
		parts = append(parts, "content withheld: "+c.Shown.Withheld)
	}
	return strings.TrimSuffix(c.Shown.ID+": "+strings.Join(parts, ", "), ": ")
}

func newValues(values []report.Value) []string {
	var parts []string
	for _, v := range values {
		if v.Name != "type" {
			parts = append(parts, v.Name+" "+v.New)
		}
	}
	return parts
}
