// Package trace records what an operator changes on a machine, and reads and writes such recordings.
package trace

import (
	"cmp"
	"crypto/sha256"
	"fmt"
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
	Incident
	// Hold is the reason in the lock that held the agent as the recording ended, if repair set that lock.
	Hold string `mask:"-"`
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
	// UnaffectedTypes are the resource types whose providers showed on the server that they keep no state in the changed files.
	UnaffectedTypes []string `mask:"-"`
	// Watched are the trees that were covered.
	Watched []string
	// Warnings say where the recording may be incomplete.
	Warnings []string
	// Conflicts say where one of the Sessions overrules an earlier one.
	Conflicts []string
	sessions  []*Recording
}

// Incident is who made a fix, and why. Any of it may be empty.
type Incident struct {
	Operator, Ticket string
	// Expires is when the fix should be gone again.
	Expires time.Time
}

// ID is the same for every copy of a recording.
func (r *Recording) ID() string {
	return fmt.Sprintf("%s-%.4x", r.Started.UTC().Format("20060102-150405"), sha256.Sum256(fmt.Append(nil, r.Host, r.Started.UnixNano())))
}

// NodeName is the node's certname, or else its host name.
func (r *Recording) NodeName() string { return cmp.Or(r.Node.Certname, r.Host) }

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
