package engine

import (
	"slices"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/trace"
)

// Show describes a recording. With all, it also lists noise and the changes that were made while the prompt was idle.
func Show(recording *trace.Recording, all bool) *report.Recording {
	shown := &report.Recording{
		Host: recording.Host, Certname: recording.Node.Certname, Environment: recording.Node.Environment,
		Puppet: recording.PuppetVersion(), Server: recording.Server(), Revision: recording.DeployedRevision(),
		Origin: recording.Origin, Started: recording.Started, Ended: recording.Ended, Warnings: recording.Warnings,
		Person: recording.Operator, Ticket: recording.Ticket, Expires: recording.Expires,
	}
	meaningful := map[string]bool{}
	for _, change := range recording.Meaningful() {
		meaningful[change.String()] = true
	}
	listed := map[string]bool{}
	for _, change := range recording.Changes {
		switch {
		case change.Noise != "":
			shown.Noise++
		case change.Background:
			shown.Background++
		}
		if !all && (change.Noise != "" || change.Background) {
			continue
		}
		recorded := recordedChange(change)
		listed[change.String()] = true
		shown.Changes = append(shown.Changes, recorded)
		if meaningful[change.String()] {
			shown.Meaningful = append(shown.Meaningful, recorded)
		}
	}
	for _, command := range recording.Commands {
		shown.Commands = append(shown.Commands, report.RecordedCommand{
			Text: command.Text, Directory: command.Directory, Started: command.Started, Status: command.Status,
			Changes: slices.DeleteFunc(slices.Clone(command.Changes), func(name string) bool { return !listed[name] }),
		})
	}
	return shown
}

func recordedChange(c diffmodel.Change) report.RecordedChange {
	recorded := report.RecordedChange{
		Shown: describe(c, nil), Kind: string(c.Kind), Name: c.Name, From: c.From, In: c.In,
		Before: recordedState(c.Before), After: recordedState(c.After),
		Command: c.Command, Noise: c.Noise, Background: c.Background, Refreshed: c.Refreshed,
	}
	if content := recorded.Shown.Content; content != nil && c.Noise == "" && recorded.Shown.Withheld == "" {
		recorded.Diff = content.String()
	}
	return recorded
}

func recordedState(s *diffmodel.State) *report.State {
	if s == nil {
		return nil
	}
	return &report.State{
		Absent: s.Absent, Type: string(s.Type), Mode: s.Mode, Owner: s.Owner, Group: s.Group, Target: s.Target,
		Withheld: s.Withheld, Digest: s.Digest, Package: s.Package, Shipped: s.Shipped, Attrs: s.Attrs,
	}
}
