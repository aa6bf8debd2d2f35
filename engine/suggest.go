package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"repair/engine/internal/setup"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/source"
	"repair/trace"
)

// Suggest starts to search for the patches that capture some recordings.
func (e *Engine) Suggest(ctx context.Context, paths ...string) (*Session, error) {
	s := e.newSession(ctx)
	err := s.open(paths...)
	var code puppet.Code
	if err == nil {
		code, err = e.code(s.recording.Node.Environment)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.report.Repo, s.report.RepoName = code.Dir, nameOf(code.Dir)
	s.report.IsScoped = e.options.Scope != "" || e.rules.Prefer != ""
	s.newSite = func(ctx context.Context) (*site, []reason.Reason, error) {
		site, warnings, err := s.checkedOutSite(ctx, code, s.recording, forSearch)
		if err == nil {
			site.includePeers(s.peers)
		}
		return site, warnings, err
	}
	s.propose = s.synthesize
	s.update(s.ctx, s.restart)
	return s, nil
}

// open shows what some recordings hold, before anything is compiled.
func (s *Session) open(paths ...string) (err error) {
	if s.sources, err = knownAt(paths); err != nil {
		return err
	}
	var recordings []*trace.Recording
	for _, known := range s.sources {
		recordings = append(recordings, known.Recording)
		if release := known.ReleaseCommand(); release != nil {
			s.report.Held = withText(s.report.Held, report.ShellWords(release))
		}
	}
	nodes := trace.ByNode(recordings)
	s.show(nodes[0])
	r, incident := &s.report, trace.IncidentOf(recordings)
	r.Recording = paths[0]
	r.Person = incident.Operator
	r.Ticket = cmp.Or(s.engine.options.Incident.Ticket, incident.Ticket)
	r.Expires = cmp.Or(s.engine.options.Incident.Expires, incident.Expires)
	if len(paths) > 1 {
		r.Recordings = paths
	}
	for _, other := range nodes[1:] {
		if err := s.addPeer(other); err != nil {
			return err
		}
		r.Nodes = withText(r.Nodes, r.Node, other.NodeName())
		r.Commands = withText(r.Commands, s.peers[len(s.peers)-1].report.Commands...)
	}
	return errors.Join(s.toggleNamed(s.engine.options.LeaveOut, false), s.toggleNamed(s.engine.options.TakeIn, true))
}

func (s *Session) show(recording *trace.Recording) {
	s.recording = recording
	r := &s.report
	r.Node = recording.Node.Certname
	r.Recorded = recording.Ended
	r.Warnings = recording.Warnings
	for _, command := range recording.Commands {
		if command.Text != "" {
			r.Commands = append(r.Commands, command.Text)
		}
	}
	for _, change := range recording.Changes {
		r.Changes = append(r.Changes, describe(change, s.hide.Text))
	}
}

// purpose is what a recorded node is compiled for.
type purpose int

const (
	forChecks purpose = iota
	forSearch
)

// recordedSite compiles the recorded node, and warns where the code is not what the server ran.
func (e *Engine) recordedSite(
	ctx context.Context, code puppet.Code, recording *trace.Recording, use purpose, ahead *prewarmed,
) (*site, []reason.Reason, error) {
	recorded, others, err := e.sources().ForRecording(ctx, recording)
	if err != nil {
		return nil, nil, err
	}
	warnings := others.Warnings
	var cached *catalog.Catalog
	if recording.Catalog != nil {
		if cached, err = catalog.ReadCached(recording.Catalog); err != nil {
			cached = nil
			warnings = append(warnings, reason.CachedCatalogUnreadable.With(err))
		}
	}
	if deployed := puppet.DeployedAt(cached, code.Dir); deployed != "" {
		code.DeployedAt = deployed
	}
	var leftOut []reason.Reason
	recorded.Collected, leftOut = e.collectedBy(ctx, code, recorded, cached)
	s := e.newSite(code, others)
	s.recorded = newNode(recorded)
	s.recorded.isSearched = use == forSearch
	s.chooseVerifiers(recording)
	ahead.handOver(ctx, s)
	// A worker's first compile is slow, so a second one makes its own meanwhile. Whoever needs that catalog meets its error again.
	var warming sync.WaitGroup
	defer warming.Wait()
	if len(s.others) > 0 && !s.large() {
		warming.Go(func() { _, _ = s.baseline(ctx, s.others[0]) })
	}
	baseline, err := s.baseline(ctx, s.recorded)
	if err == nil {
		err = s.findLoose(ctx, baseline)
	}
	switch {
	case rejected(err):
		return nil, nil, setup.Explain(ctx, e.pool, code, recorded, err)
	case err != nil:
		return nil, nil, err
	case natives(baseline) == 0:
		return nil, nil, emptyCatalog(recorded.Certname)
	}
	if err := s.restore(ctx, recording); err != nil {
		return nil, nil, err
	}
	if cached != nil {
		cached, _ = catalog.ReadCached(s.recording.Catalog) // It was read before.
	}
	ofServer, err := s.compareWithServer(ctx, s.recording, cached)
	return s, slices.Concat(warnings, leftOut, baseline.Warnings(), setup.Lacks(baseline.Lacking), ofServer), err
}

// findLoose compiles the recorded node again where it has stand-ins, and where it may differ from compile to compile.
func (s *site) findLoose(ctx context.Context, baseline *catalog.Catalog) error {
	compiled := time.Now()
	if _, err := s.vary(ctx, s.recorded, baseline); err != nil {
		return err
	}
	_, err := s.repeat(ctx, s.recorded, compiled)
	return err
}

// Pick returns the candidate of that rank in a finished report.
func Pick(r *report.Report, rank int) (*report.Candidate, error) {
	ranked := r.Ranked()
	if rank >= 1 && rank <= len(ranked) {
		return &ranked[rank-1], nil
	}
	if len(ranked) == 0 {
		return nil, errors.New("there is no patch to pick")
	}
	return nil, &source.Diagnostic{
		Summary: fmt.Sprintf("there is no patch %d", rank), Remedy: fmt.Sprintf("Pick one from 1 to %d.", len(ranked)),
	}
}
