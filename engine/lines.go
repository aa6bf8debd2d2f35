package engine

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/synth"
	"repair/trace"
)

// lineDecision leaves some lines of a changed file out, or takes them in. A later one prevails.
type lineDecision struct {
	// lines is as diffmodel.NameParts spells it.
	lines   string
	leftOut bool
}

// omittedLines are lines that no patch has to capture. They are shown as a change of their own.
type omittedLines struct {
	of    diffmodel.Change
	parts []diffmodel.Part
	// byOperator is false where all are a daemon's own, and the operator has not decided on them.
	byOperator bool
}

const linesPrefix = "lines "

func (l omittedLines) name() string { return diffmodel.NameParts(l.of.Name, l.parts) }

// withoutOmittedLines returns the recording's changes with only the lines that count.
func withoutOmittedLines(recording *trace.Recording, decisions []lineDecision) ([]diffmodel.Change, []omittedLines, error) {
	changes := slices.Clone(recording.Changes)
	for _, decision := range decisions {
		if !slices.ContainsFunc(changes, func(c diffmodel.Change) bool { return c.NamedParts(decision.lines) != nil }) {
			return nil, nil, &source.Diagnostic{
				Summary: fmt.Sprintf("%q names lines that the hot-fix did not change", decision.lines),
				Remedy:  "Give their numbers in the fixed file, and for a removed line its old number: PATH:3,7-9,old4.",
			}
		}
	}
	var all []omittedLines
	for i, change := range changes {
		if left := decideLines(change, decisions); len(left.parts) > 0 {
			all = append(all, left)
			changes[i] = change.Without(left.parts)
		}
	}
	return changes, all, nil
}

func decideLines(change diffmodel.Change, decisions []lineDecision) omittedLines {
	left := omittedLines{of: change}
	isLeft := map[int]bool{}
	for _, number := range change.DaemonsLines {
		isLeft[number] = true
	}
	for _, decision := range decisions {
		for _, part := range change.NamedParts(decision.lines) {
			isLeft[part.Number()] = decision.leftOut
			left.byOperator = left.byOperator || decision.leftOut
		}
	}
	if len(isLeft) > 0 {
		left.parts = slices.DeleteFunc(change.Parts(), func(part diffmodel.Part) bool { return !isLeft[part.Number()] })
	}
	return left
}

// LeaveLinesOut says which of a change's lines are left out from now on. It takes the IDs of report.ChangedLine.
func (s *Session) LeaveLinesOut(leftOut map[string]bool) {
	s.decide(func() {
		for line, isLeft := range leftOut {
			s.lines = append(s.lines, lineDecision{s.unmaskedPath(line), isLeft})
		}
	})
}

// unmaskedPath undoes the masking of a secret in the path before some lines' numbers.
func (s *Session) unmaskedPath(lines string) string {
	at := strings.LastIndex(lines, ":")
	return strings.TrimPrefix(s.unmasked("file "+lines[:max(at, 0)]), "file ") + lines[max(at, 0):]
}

// listLines gives each changed file its lines, and adds those that are left out as changes of their own.
func (r *round) listLines(changes []report.Change) []report.Change {
	changes = slices.Clone(changes)
	for i, change := range r.site.recording.Changes {
		changes[i].Lines = nil
		parts := change.Parts()
		if len(parts) == 0 || r.site.hidesLines(change) {
			continue
		}
		for _, part := range parts {
			isLeft := slices.ContainsFunc(r.omittedLines, func(l omittedLines) bool {
				return l.of.Name == change.Name && slices.Contains(l.parts, part)
			})
			changes[i].Lines = append(changes[i].Lines, report.ChangedLine{
				ID: diffmodel.NameParts(change.Name, []diffmodel.Part{part}), Old: part.Old, New: part.New, LeftOut: isLeft,
			})
		}
	}
	for _, left := range r.omittedLines {
		why := reason.DaemonsOwnLines.With()
		if left.byOperator {
			why = reason.LeftOutByOperator.With()
		}
		changes = append(changes, report.Change{
			ID: linesPrefix + left.name(), Short: left.name(), Verb: "changed", Label: report.LeftOut, Reason: why.String(),
			Content: new(r.site.diffOf(left.of, left.of.Without(left.parts).After.Content, left.of.After.Content)),
		})
	}
	return changes
}

// hidesLines reports whether a file has a secret of several lines, which no single line would be masked for.
func (s *site) hidesLines(c diffmodel.Change) bool {
	text := string(c.Before.Content) + string(c.After.Content)
	return strings.Count(s.hide.Text(text), "\n") != strings.Count(text, "\n")
}

// daemonWarnings tell of the lines that are left out without the operator's word.
func (r *round) daemonWarnings() (warnings []reason.Reason) {
	for _, left := range r.omittedLines {
		if !left.byOperator {
			warnings = append(warnings, reason.DaemonLinesLeftOut.With(len(left.parts), left.of.Name, report.ShellWord(left.name())))
		}
	}
	return warnings
}

// linesLeft is what a patch leaves of a file whose other lines it captures.
type linesLeft struct {
	narrowed diffmodel.Change
	// lines names those that Puppet will still undo, and leaveOut those too that are left out already.
	lines, leaveOut string
}

func (r *round) remaindersOf(found []synth.Remainder) (remainders []linesLeft) {
	for _, left := range found {
		id := left.Narrowed.String()
		at := slices.IndexFunc(r.assessments, func(a diffmodel.Assessment) bool { return a.Change.String() == id })
		recorded := r.site.recording.Changes[at]
		all := diffmodel.PartsBetween(left.Narrowed, recorded)
		open := slices.DeleteFunc(slices.Clone(all), func(part diffmodel.Part) bool {
			return !slices.ContainsFunc(left.Left, func(other diffmodel.Part) bool { return other.Old == part.Old && other.New == part.New })
		})
		remainders = append(remainders, linesLeft{
			left.Narrowed, diffmodel.NameParts(recorded.Name, open), diffmodel.NameParts(recorded.Name, all),
		})
	}
	return remainders
}

// narrowed returns the assessments with only the lines that a patch captures.
func (p *proposal) narrowed(assessments []diffmodel.Assessment) []diffmodel.Assessment {
	assessments = slices.Clone(assessments)
	for i, a := range assessments {
		for _, left := range p.remainders {
			if left.narrowed.String() == a.Change.String() {
				assessments[i].Change = left.narrowed
			}
		}
	}
	return assessments
}

// tallyRemainders fails a patch that leaves lines of a file, once the lines that it claims have been checked.
func (t *trial) tallyRemainders(agrees report.Check) report.Check {
	var undone []string
	for _, left := range t.remainders {
		t.result.Captures = slices.DeleteFunc(slices.Clone(t.result.Captures), func(id string) bool { return id == left.narrowed.String() })
		undone = append(undone, reason.StillReverts.With(left.lines).String())
	}
	if undone == nil || agrees.Verdict == report.Failed {
		return agrees
	}
	return verdictOn(report.Agrees, "", undone)
}
