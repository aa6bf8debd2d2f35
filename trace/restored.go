package trace

import (
	"repair/diffmodel"
	"repair/trace/internal/restore"
)

// Code is what a workstation has to put in place of a recording's digests.
type Code = restore.Code

// Restored returns the recording with the code's text in place of the digests that it can tell, and with the code's tokens
// in place of secrets. secrets are the words that were recorded in clear and have turned out to be secret.
func (r *Recording) Restored(code Code) (restored *Recording, secrets []string) {
	if r.sessions != nil {
		var sessions []*Recording
		for _, one := range r.sessions {
			restored, own := one.Restored(code)
			sessions = append(sessions, restored)
			secrets = append(secrets, own...)
		}
		return join(sessions, diffmodel.Change.Then), secrets
	}
	result := restore.Recording(r.DigestKey, r.Changes, r.Catalog, code)
	restored = new(*r)
	restored.Changes = result.Changes
	order := map[string]int{}
	for i, command := range r.Commands {
		for _, name := range command.Changes {
			order[name] = i + 1
		}
	}
	for i, change := range r.Changes {
		restored.Changes[i].Order = order[change.String()]
	}
	restored.Catalog = result.Catalog
	return restored, result.Secrets
}
