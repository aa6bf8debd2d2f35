package engine

import (
	"context"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/trace"
)

// A session works on the first node of its recordings. Each other node has a session of its own, a peer, that only labels
// its changes. The first one searches, and checks each patch against them all.

// onNode names a peer's change among those of all nodes.
func onNode(change, certname string) string { return change + " on " + certname }

// peerOf returns the peer that a change belongs to, or nil, with the name that it has there.
func (s *Session) peerOf(change string) (*Session, string) {
	for _, peer := range s.peers {
		if own, isOwn := strings.CutSuffix(change, onNode("", peer.recording.NodeName())); isOwn {
			return peer, own
		}
	}
	return nil, change
}

func (s *Session) addPeer(recording *trace.Recording) error {
	code, err := s.engine.code(recording.Node.Environment)
	if err != nil {
		return err
	}
	peer := s.engine.newSession(s.ctx)
	peer.show(recording)
	peer.newSite = func(ctx context.Context) (*site, []reason.Reason, error) {
		site, warnings, err := peer.checkedOutSite(ctx, code, recording, forSearch)
		if err == nil {
			site.others = nil
		}
		return site, warnings, err
	}
	s.peers = append(s.peers, peer)
	s.cleanup = append(s.cleanup, peer.Close)
	return nil
}

// labelPeers lists the other nodes' changes after the first one's.
func (s *Session) labelPeers(ctx context.Context, current *round) error {
	var changes []report.Change
	var warnings []string
	for _, peer := range s.peers {
		own, err := peer.prepare(ctx)
		if err != nil {
			return err
		}
		current.peers = append(current.peers, own)
		shown := peer.Report()
		for _, change := range shown.Changes {
			change.ID, change.Short, change.Lines = onNode(change.ID, own.certname()), onNode(change.Short, own.hostname()), nil
			changes = append(changes, change)
		}
		warnings = slices.Concat(warnings, shown.Warnings, reason.Words(current.conflictsWith(own)))
	}
	s.update(ctx, func() {
		s.report.Changes = slices.Concat(s.report.Changes, changes)
		s.report.Warnings = withText(slices.Clone(s.report.Warnings), warnings...)
	})
	return ctx.Err()
}

func (r *round) certname() string { return r.site.recording.NodeName() }

func (r *round) hostname() string {
	host, _, _ := strings.Cut(r.certname(), ".")
	return host
}

// conflictsWith finds the things that two nodes had alike, and that were changed in two ways.
func (r *round) conflictsWith(peer *round) (conflicts []reason.Reason) {
	for _, a := range r.assessments {
		for _, b := range peer.assessments {
			if a.Change.String() == b.Change.String() && a.NeedsCode() && b.NeedsCode() && a.Change.ConflictsWith(b.Change) {
				conflicts = append(conflicts, reason.NodesDisagree.With(a.Change, peer.certname(), r.certname()))
			}
		}
	}
	return conflicts
}

// includePeers has the peers' nodes compared as part of the fleet, so that what only they read counts as tried.
func (s *site) includePeers(peers []*Session) {
	for _, peer := range peers {
		s.peers = append(s.peers, peer.recording.NodeName())
		if !slices.Contains(s.certnames(), peer.recording.NodeName()) {
			s.others = append(s.others, newNode(peer.recording.Node))
		}
	}
}

// keeps reports whether the code with a patch captures all of a peer's changes.
func (r *round) keeps(ctx context.Context, patch source.Patch) (bool, error) {
	patched, err := r.site.compile(ctx, r.site.overlaid(patch), r.site.recorded)
	if err != nil {
		return false, unlessRejected(err)
	}
	agreement := diffmodel.NewTarget(r.assessments, r.baseline).Check(patched)
	misses := func(o diffmodel.Outcome) bool { return !o.Agrees || !o.Reaches }
	return len(agreement.SideEffects) == 0 && !slices.ContainsFunc(agreement.Outcomes, misses), nil
}

func unlessRejected(err error) error {
	if rejected(err) {
		return nil
	}
	return err
}

// needed names a round's changes that need code, as the first node's session has them.
func (r *round) needed() (changes []string) {
	for _, a := range r.assessments {
		if a.NeedsCode() {
			changes = append(changes, onNode(a.Change.String(), r.certname()))
		}
	}
	return changes
}

// tryOnPeers runs the whole analysis for each other recorded node, and sums it up in one check.
func (t *trial) tryOnPeers(ctx context.Context) error {
	if len(t.peers) == 0 {
		return nil
	}
	check := report.Check{Name: report.OtherRecordings, Verdict: report.Proved, Summary: "all of that holds on each other recorded node"}
	for _, peer := range t.peers {
		own := &proposal{summary: report.Candidate{Files: t.summary.Files}, hide: peer.site.hide.ForPatch(t.summary.Files)}
		for _, change := range t.summary.Captures {
			if name, isOwn := strings.CutSuffix(change, onNode("", peer.certname())); isOwn {
				own.summary.Captures = append(own.summary.Captures, name)
			}
		}
		own.summary.Checks = peer.site.pendingChecks(nil)
		other := peer.newTrial(own)
		other.whole = len(own.summary.Captures) == 0
		other.publish = func(*trial) {}
		if err := other.run(ctx); err != nil {
			return err
		}
		result := secret.Everywhere(other.result, own.hide.Text)
		for _, change := range result.Captures {
			t.result.Captures = append(slices.Clip(t.result.Captures), onNode(change, peer.certname()))
		}
		t.result.Equivalents = slices.Concat(t.result.Equivalents, result.Equivalents)
		for _, c := range result.Checks {
			// The first node's trial has all nodes before it, and so decides these.
			isOfFleet := c.Name == report.Tried || c.Name == report.NothingAtRisk && c.Verdict == report.Unknown
			if c.Blocks() && !isOfFleet && check.Verdict != report.Failed {
				check.Verdict, check.Details = c.Verdict, c.Details
				check.Summary = "on " + peer.certname() + ", " + c.Name.Title() + ": " + c.Summary
			}
		}
	}
	t.decide(check)
	return nil
}

// withoutPeers takes the other recorded nodes out of those that a patch changes besides.
func (t *trial) withoutPeers() {
	if len(t.site.peers) == 0 {
		return
	}
	t.result.AffectedNodes = slices.DeleteFunc(t.result.AffectedNodes, func(name string) bool { return slices.Contains(t.site.peers, name) })
	if t.result.FleetSize -= len(t.site.peers); !t.site.roster.Known {
		t.result.AffectedNodes = nil
	}
}
