package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/trace"
)

// describe shows a change as the recording has it. mask, which may be nil, hides the secrets that the recorder was asked to keep.
func describe(c diffmodel.Change, mask func(string) string) report.Change {
	shown := report.Change{ID: c.String(), Short: c.String(), Command: c.Command, Verb: "changed"}
	before := cmp.Or(c.Before, &diffmodel.State{})
	after := cmp.Or(c.After, &diffmodel.State{})
	switch c.Kind {
	case diffmodel.File, diffmodel.Link:
		shown.Short = c.Name
	case diffmodel.Directory:
		shown.Short = strings.TrimSuffix(c.Name, "/") + "/"
	default:
	}
	if c.Noise != "" {
		shown.Label = report.Noise
		shown.Reason = c.Noise
	}
	shown.Withheld = cmp.Or(after.Withheld, before.Withheld)
	was, is := attributes(before), attributes(after)
	switch {
	case c.Kind == diffmodel.Rename:
		shown.Verb = "moved"
	case after.Absent:
		shown.Verb = "removed"
		was = nil
	case before.Absent:
		shown.Verb = "created"
	case c.Refreshed != "" && maps.Equal(was, is):
		shown.Verb = c.Refreshed
	}
	names := slices.Concat(slices.Collect(maps.Keys(was)), slices.Collect(maps.Keys(is)))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if was[name] != is[name] {
			shown.Attributes = append(shown.Attributes, report.Value{Name: name, Old: was[name], New: is[name]})
		}
	}
	if c.Noise == "" || before.Content != nil && after.Content != nil {
		shown.Content = recordedContent(c.Name, before, after, mask)
	}
	return shown
}

// attributes lists what a recorded state says besides content, by name.
func attributes(state *diffmodel.State) map[string]string {
	if state.Absent {
		return nil
	}
	all := map[string]string{"type": string(state.Type), "owner": state.Owner, "group": state.Group, "target": state.Target}
	if state.Type == diffmodel.File || state.Type == diffmodel.Directory {
		all["mode"] = fmt.Sprintf("%04o", state.Mode)
	}
	maps.Copy(all, state.Attrs)
	return all
}

func recordedContent(path string, before, after *diffmodel.State, mask func(string) string) *report.FileDiff {
	if before.Type != diffmodel.File && after.Type != diffmodel.File || before.Digest != "" && before.Digest == after.Digest {
		return nil
	}
	if why := cmp.Or(after.Withheld, before.Withheld); why != "" {
		return &report.FileDiff{Path: path, Note: "the content was not recorded: " + why}
	}
	return new(report.CompareFile(path, before.Content, after.Content, mask))
}

// describeChanges shows the changes with the lines around them, where the code has given those back. recorded may be nil.
func (s *site) describeChanges(recorded *trace.Recording) (described []report.Change) {
	if recorded == nil {
		return nil
	}
	for i, change := range s.recording.Changes {
		if s.isPrivate(change) {
			change = recorded.Changes[i]
		}
		shown := describe(change, s.hide.Text)
		shown.ID = recorded.Changes[i].String()
		described = append(described, shown)
	}
	return described
}

// isPrivate is whether the code, or its mode, keeps a changed file from being shown.
func (s *site) isPrivate(c diffmodel.Change) bool {
	if c.Before == nil || len(c.Before.Content) == 0 {
		return false
	}
	return c.Before.Mode&0o004 == 0 || diffmodel.WriterOf(c, s.recorded.baseline.Known()).IsPrivate()
}

// diffOf compares two texts of a changed file. Of a private one it shows only the lines that differ.
func (s *site) diffOf(c diffmodel.Change, before, after []byte) report.FileDiff {
	shown := s.hide.Diff(c.Name, before, after)
	if s.isPrivate(c) {
		return shown.WithoutContext()
	}
	return shown
}

func labelOf(a diffmodel.Assessment) report.Label { return report.Label(a.Label) }

func labelled(changes []report.Change, assessments []diffmodel.Assessment) []report.Change {
	changes = slices.Clone(changes)
	for i, a := range assessments {
		changes[i].Label = labelOf(a)
		changes[i].Reason = a.Reason.String()
		changes[i].Resource = a.Resource
	}
	return changes
}

// assess labels the changes. Toggling includes one that was made in the background, and leaves out any other.
func assess(changes []diffmodel.Change, toggled map[string]bool, baseline diffmodel.Baseline) []diffmodel.Assessment {
	amended := slices.Clone(changes)
	for i, change := range changes {
		amended[i].Background = change.Background && !toggled[change.String()]
	}
	assessments := diffmodel.Compare(amended, baseline)
	for i, change := range changes {
		if toggled[change.String()] && !change.Background {
			assessments[i].Label = diffmodel.LeftOut
			assessments[i].Reason = reason.LeftOutByOperator.With()
		}
	}
	return assessments
}

// backgroundChanges finds those that were made in the background and would need code, unless the operator has decided on them.
// One that Puppet would revert is unexplained, and of the others there is a warning.
func backgroundChanges(
	changes []diffmodel.Change, toggled map[string]bool, baseline diffmodel.Baseline,
) (reverted []report.Unexplained, warnings []reason.Reason) {
	takenIn := map[string]bool{}
	for _, change := range changes {
		if _, decided := toggled[change.String()]; change.Background && !decided {
			takenIn[change.String()] = true
		}
	}
	if len(takenIn) == 0 {
		return nil, nil
	}
	var lost []string
	for _, a := range assess(changes, takenIn, baseline) {
		switch id := a.Change.String(); {
		case !takenIn[id] || !a.NeedsCode():
		case a.Label == diffmodel.Reverted:
			reverted = append(reverted, report.Unexplained{
				Change: id, Reason: reason.MadeInBackground.With().String(), Remedy: reason.DecideOnBackground.With(report.ShellWord(id)).String(),
				Reverted: true,
			})
		default:
			lost = append(lost, id)
		}
	}
	if lost != nil {
		warnings = append(warnings, reason.IdleChangesLeftOut.With(lost))
	}
	return reverted, warnings
}
