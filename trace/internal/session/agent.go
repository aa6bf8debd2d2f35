package session

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"time"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/trace/internal/agent"
)

// puppetAgent is the machine's agent: its settings, its cached catalog and its lock. All are empty where there is none.
type puppetAgent struct {
	notices    *notices
	holdReason string
	settings   agent.Settings
	rawCatalog []byte
	catalog    *catalog.Catalog
	// lastRun is when the last run before the session ended, if that is known.
	lastRun time.Time
}

// holdReason is unique to the session, which is how it knows its own lock.
func holdReason(operator, since string) string {
	return fmt.Sprintf("repair: %s is recording a hot-fix since %s; enable once it is in the code", operator, since)
}

var ownLock = regexp.MustCompile(`^repair: (.*) is recording a hot-fix since [^;]+; enable once it is in the code$`)

// Holder tells from a lock's reason who recorded, if it was repair that set the lock.
func Holder(reason string) (operator string, isOurs bool) {
	if found := ownLock.FindStringSubmatch(reason); found != nil {
		return found[1], true
	}
	return "", false
}

// Hold is the reason in the lock that holds the agent now, if repair set that lock.
func (s *Session) Hold() string {
	reason, _ := s.agent.settings.Held()
	if _, isOurs := Holder(reason); isOurs {
		return reason
	}
	return ""
}

// find reads the settings and the catalog, and reports whether there is an agent.
func (a *puppetAgent) find(ctx context.Context) bool {
	settings, err := agent.ReadSettings(ctx)
	if err != nil {
		a.notices.warn(reason.RecordingNoAgent.With(err))
		return false
	}
	a.settings = settings
	a.lastRun = settings.LastRun()
	a.readCatalog()
	return true
}

func (a *puppetAgent) exists() bool { return a.settings.Certname != "" }

func (a *puppetAgent) readCatalog() {
	var cached *catalog.Catalog
	data, err := a.settings.ReadCatalog()
	if err == nil {
		cached, err = catalog.ReadCached(data)
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a.notices.warn(reason.RecordingNoCatalog.With(a.settings.CatalogPath()))
	case err != nil:
		a.notices.warn(reason.RecordingBadCatalog.With(err))
	default:
		a.rawCatalog = data
		a.catalog = cached
	}
}

func (a *puppetAgent) hold() {
	if why, held := a.settings.Held(); held {
		a.notices.say("the Puppet agent was disabled already (%q); that lock is left alone.", why)
		return
	}
	if err := a.settings.Hold(a.holdReason); err != nil {
		a.notices.say("the Puppet agent could NOT be held off, and may revert the fix: %v. Run `puppet agent --disable`.", err)
	}
}

// settle releases the agent if this session holds it and keep is not set. It returns the agent's state, for the operator.
func (a *puppetAgent) settle(keep bool) string {
	const release = "`puppet agent --enable`"
	switch why, held := a.settings.Held(); {
	case a.settings.DisabledLock == "":
		return ""
	case keep && a.settings.IsMasterless():
		return "This node runs `puppet apply`, which no lock stops: its next run may revert the fix. " +
			"Pause whatever starts it until the patch is deployed." + heldToo(held && why == a.holdReason)
	case !held && keep:
		return "The Puppet agent is not held off: its next run may revert the fix."
	case !held:
		return "The Puppet agent is not held off."
	case why != a.holdReason && ownLock.MatchString(why):
		return "The Puppet agent is STILL HELD OFF, by an earlier recording."
	case why != a.holdReason:
		return fmt.Sprintf("The Puppet agent is still disabled by a lock that this recording did not set (%q). %s releases it.", why, release)
	case keep:
		return "The Puppet agent is STILL HELD OFF, so that it does not revert the fix."
	}
	if err := a.settings.Release(a.holdReason); err != nil {
		return fmt.Sprintf("The Puppet agent is STILL HELD OFF (%v). Release it with %s.", err, release)
	}
	return "Nothing needs protecting, so the Puppet agent is released."
}

func heldToo(held bool) string {
	if held {
		return " The agent is STILL HELD OFF."
	}
	return ""
}
