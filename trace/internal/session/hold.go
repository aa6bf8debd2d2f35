package session

import (
	"fmt"
	"time"
)

// holdReason is unique to the session, which is how it knows its own lock.
func (s *Session) holdReason() string {
	return fmt.Sprintf("repair: %s is recording a hot-fix since %s; enable once it is in the code", s.Operator, s.Started.Format(time.RFC3339Nano))
}

func (s *Session) holdAgent() {
	if reason, held := s.settings.Held(); held {
		s.say("the Puppet agent was disabled already (%q); that lock is left alone.", reason)
	} else if err := s.settings.Hold(s.holdReason()); err != nil {
		s.say("the Puppet agent could NOT be held off, and may revert the fix: %v", err)
	}
}

// SettleAgent releases the agent if this session holds it and keep is not set, and says how things stand.
func (s *Session) SettleAgent(keep bool) string {
	const release = "`puppet agent --enable`"
	reason, held := s.settings.Held()
	switch ours := reason == s.holdReason(); {
	case s.settings.DisabledLock == "":
		return ""
	case !held && keep:
		return "The Puppet agent is not held off: its next run may revert the fix."
	case !held:
		return "The Puppet agent is not held off."
	case !ours:
		return fmt.Sprintf("The Puppet agent is still disabled by a lock that this recording did not set (%q). %s releases it.", reason, release)
	case keep:
		return "The Puppet agent is STILL HELD OFF, so that it does not revert the fix. Once the patch is deployed, run " + release + "."
	}
	if err := s.settings.Release(s.holdReason()); err != nil {
		return fmt.Sprintf("The Puppet agent is STILL HELD OFF (%v). Release it with %s.", err, release)
	}
	return "Nothing needs protecting, so the Puppet agent is released."
}
