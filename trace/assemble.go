package trace

import (
	"cmp"
	"crypto/rand"
	"time"

	"repair/diffmodel"
	"repair/internal/config"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/trace/internal/classify"
	"repair/trace/internal/redact"
	"repair/trace/internal/session"
)

// assemble applies the ignore rules, takes out the secrets and ties changes to commands.
func assemble(outcome session.Outcome, c config.Config) *Recording {
	for i := range outcome.Changes {
		applyIgnoreRules(&outcome.Changes[i].Change, c)
	}
	outcome.DigestKey = secret.Key(rand.Text())
	hide := redact.Outcome(&outcome, c)
	recording := &Recording{
		Ended: time.Now(), Node: outcome.Node, Revision: outcome.Revision, DigestKey: outcome.DigestKey,
		Catalog: outcome.RawCatalog, Packages: outcome.Packages, UnaffectedTypes: outcome.UnaffectedTypes,
		Warnings: reason.Words(outcome.Warnings),
	}
	for _, c := range outcome.Commands {
		recording.Commands = append(recording.Commands, Command{Text: c.Text, Directory: c.Directory, Started: c.Started, Status: c.Status})
	}
	for _, change := range outcome.Changes {
		if change.During != classify.NoCommand {
			command := &recording.Commands[change.During]
			change.Command = command.Text
			command.Changes = append(command.Changes, change.String())
		}
		recording.Changes = append(recording.Changes, change.Change)
	}
	return secret.Everywhere(recording, hide)
}

func applyIgnoreRules(change *diffmodel.Change, c config.Config) {
	rule, ignored := c.Ignored(config.Subject{Kind: string(change.Kind), Name: change.Name, From: change.From, In: change.In})
	if !ignored {
		return
	}
	change.Noise = cmp.Or(change.Noise, reason.NoiseIgnored.With(rule).String())
	for _, state := range []*diffmodel.State{change.Before, change.After} {
		if state != nil && state.Content != nil {
			state.Content = nil
			state.Withheld = reason.WithheldIgnored.With().String()
		}
	}
}
