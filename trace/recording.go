// Package trace records what an operator changes on a machine, and reads and writes such recordings.
package trace

import (
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
)

// Recording is the net change of one machine, with all that is needed to work on it elsewhere.
type Recording struct {
	Host    string
	Started time.Time
	Ended   time.Time
	// Origin is "recorded", "recovered" after a crash, or "captured" from the drift against the cached catalog.
	Origin string
	// Node has no facts where Puppet could not give them; Warnings then says why.
	Node     catalog.Node `mask:"-"`
	Commands []Command
	// Revision is the commit that was deployed, where the node's code lies on the machine. A server names its own in the catalog.
	Revision string
	// Changes holds every change, noise included, with contents loaded.
	Changes []diffmodel.Change `mask:"-"`
	// Catalog is the agent's cached catalog with digests for its values, or nil.
	Catalog []byte
	// DigestKey keys the digests in Catalog, Changes and Commands. It is empty where there are none.
	DigestKey secret.Key `mask:"-"`
	// Packages are the managed and changed packages and what they depend on.
	Packages []catalog.Package `mask:"-"`
	// Watched are the trees that were covered.
	Watched []string
	// Warnings say where the recording may be incomplete.
	Warnings []string
}

// Command is one line that the operator typed, or the program that was wrapped. `repair show --json` prints it.
type Command struct {
	// Text has its secrets redacted. It is empty where the shell did not tell, or the line was kept from its history.
	Text      string    `json:"text"`
	Directory string    `json:"directory,omitempty"`
	Started   time.Time `json:"started"`
	// Status is the exit status, or -1 if the end was not seen.
	Status int `json:"status"`
	// Changes name, as Change.String does, what last changed during it.
	Changes []string `json:"changes,omitempty" mask:"-"`
}

// Meaningful returns the changes that need code: those that are neither noise, background nor a mere restart.
func (r *Recording) Meaningful() []diffmodel.Change {
	var changes []diffmodel.Change
	for _, change := range r.Changes {
		if change.Noise == "" && !change.Background && !onlyRefreshed(change) {
			changes = append(changes, change)
		}
	}
	return changes
}

func onlyRefreshed(c diffmodel.Change) bool {
	return c.Refreshed != "" && c.Before != nil &&
		c.Before.Attrs["running"] == c.After.Attrs["running"] && c.Before.Attrs["enabled"] == c.After.Attrs["enabled"]
}
