package soak

import (
	"strings"
	"testing"

	"repair/diffmodel"
	"repair/engine/report"
)

// The judge is shown false claims about one edit, so that a soak without contradictions means something.
func TestJudgeFindsFalseClaims(t *testing.T) {
	machineWith := func(text string, mode uint32) tree { return tree{"/srv/a": {kind: file, data: text, mode: mode}} }
	before, fixed := machineWith("port 1\nlevel 1\n", 0o644), machineWith("port 2\nlevel 1\n", 0o644)
	edit := diffmodel.Change{Kind: diffmodel.File, Name: "/srv/a"}
	always := func(left tree) func(tree) run { return func(tree) run { return run{left: left} } }
	changesAlways := func(tree) run { return run{left: fixed, Changed: []string{"File[/srv/a]"}} }
	shorter := machineWith("port 2\n", 0o644)
	declared := report.Equivalent{Rewrite: report.CompareFile("/srv/a", []byte(fixed["/srv/a"].data), []byte("port 2\n"), nil)}
	for _, c := range []struct {
		want        string
		label       report.Label
		next        tree
		patched     func(tree) run
		equivalents []report.Equivalent
	}{
		{want: "", label: report.Reverted, next: before, patched: always(fixed)},
		{want: "a change is not listed", next: before},
		{want: "will be reverted, but Puppet leaves it", label: report.Reverted, next: fixed},
		{want: "unmanaged, but Puppet undoes it", label: report.Unmanaged, next: before},
		{want: "already agreed, but a second machine does not get it", label: report.Agreed, next: fixed},
		{want: "the fixed machine lacks the fix", label: report.Reverted, next: before, patched: always(before)},
		{want: "a second machine lacks the fix", label: report.Reverted, next: before, patched: func(state tree) run { return run{left: state} }},
		{want: "a text that was not declared", label: report.Reverted, next: before, patched: always(shorter)},
		{want: "loses a setting", label: report.Reverted, next: before, patched: always(shorter), equivalents: []report.Equivalent{declared}},
		{want: "something else changes", label: report.Reverted, next: before, patched: always(machineWith("port 2\nlevel 1\n", 0o666))},
		{want: "the run fails", label: report.Reverted, next: before, patched: func(tree) run { return run{Failures: []string{"no"}} }},
		{want: "does not settle", label: report.Reverted, next: before, patched: changesAlways},
	} {
		patch := report.Candidate{Captures: []string{edit.String()}, Analysis: report.Analysis{Equivalents: c.equivalents}}
		r := &report.Report{Candidates: []report.Candidate{patch}}
		if c.label != "" {
			r.Changes = []report.Change{{ID: edit.String(), Label: c.label}}
		}
		j := &judge{report: r, before: before, fixed: fixed, onBefore: run{left: before}, onFixed: run{left: c.next}}
		j.checkReport([]diffmodel.Change{edit})
		if c.patched != nil {
			j.checkPatch(&patch, c.patched)
		}
		if (c.want == "") != (len(j.found) == 0) || c.want != "" && !strings.Contains(j.found[0].Signature, c.want) {
			t.Errorf("want %q, got %q", c.want, j.found)
		}
	}
}
