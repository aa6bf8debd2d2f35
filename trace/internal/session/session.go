// Package session owns the life of one recording.
//
//	Start, Prepare     take the baseline; or Resume reads it from the journal that a crash left
//	Begin, End         scan around each command; Serve calls them for a shell's hooks
//	Finish             works out the net change
//	Save, or Discard   settles the agent and ends the session
package session

import (
	"context"
	"crypto/rand"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/stored"
)

// Header is what a session was started with.
type Header struct {
	Started time.Time
	Host    string
	Output  string
	// Only limits the session to Config.Watch: no other path, no packages, services or mounts, and no agent.
	Only   bool
	Config config.Config
	// Operator is the name of who records, and Home the home of the account in use.
	Operator, Home string
	Ticket         string
	Expires        time.Time
	// Lock is the reason that it gives for holding the agent.
	Lock string
	// StateDirs are the directories that recorders write to.
	StateDirs []string
	// Key keys the digests.
	Key []byte
}

// Watched lists the trees that are covered.
func (h Header) Watched() []string {
	if h.Only {
		return h.Config.Watch
	}
	return slices.Concat(coreTrees, wideTrees, h.Config.Watch)
}

// Session is a recording in progress. One goroutine at a time may use it.
type Session struct {
	Header
	store    *store
	notices  *notices
	files    *coverage
	machine  *machine
	agent    *puppetAgent
	node     *nodeLookup
	live     *liveState
	markers  *markers
	timeline *timeline
	// rebooted is set for a session that began before the machine last did.
	rebooted bool
}

func newSession(header Header) *Session {
	store := &store{}
	notices := &notices{store: store}
	return &Session{
		Header:   header,
		store:    store,
		notices:  notices,
		files:    newCoverage(header, store, notices),
		machine:  &machine{started: header.Started, notices: notices},
		agent:    &puppetAgent{holdReason: header.Lock, notices: notices},
		node:     &nodeLookup{store: store, notices: notices},
		live:     &liveState{store: store, notices: notices},
		markers:  &markers{wake: make(chan struct{}, 1)},
		timeline: &timeline{running: classify.NoCommand, lastPrompt: header.Started},
	}
}

func sessionsDir(stateDir string) string { return filepath.Join(stateDir, "sessions") }

// Start makes a journal below stateDir, and takes the part of the baseline that has to exist before the first prompt.
func Start(stateDir string, header Header) (*Session, error) {
	header.Started = time.Now()
	header.Lock = holdReason(header.Operator, header.Started.Format("Mon 2 Jan 2006, 15:04:05 MST"))
	header.Key = []byte(rand.Text())
	j, err := journal.Create[record](sessionsDir(stateDir), header.Started.Format("20060102-150405-"))
	if err != nil {
		return nil, err
	}
	s := newSession(header)
	s.store.journal = j
	s.store.write(record{Header: storeHeader(header)})
	s.files.watch(j.Dir)
	if !s.Only {
		s.files.coverCore()
	}
	s.commit()
	return s, nil
}

// Preparation says what Prepare does about the agent and the node.
type Preparation struct {
	HoldAgent bool
	// Hooked is set where a shell reports its commands, and waits only so long for an answer.
	Hooked bool
	// Source gives the node. If it is nil, the agent's own facts are gathered.
	Source agent.NodeSource
	// Identified, if set, is given the node and its cached catalog once the facts are in.
	Identified func(catalog.Node, []byte)
}

// Prepare completes the baseline. It has to return before the first command runs.
// The facts and the providers' readings follow in the background.
func (s *Session) Prepare(ctx context.Context, p Preparation) {
	s.live.hooked = p.Hooked
	if s.Only {
		s.files.coverWatched()
	} else {
		s.prepareMachine(ctx, p.HoldAgent)
	}
	s.node.start(ctx, s.agent, p.Source, p.Identified)
	s.commit()
}

func (s *Session) prepareMachine(ctx context.Context, hold bool) {
	m := s.machine
	s.files.watchEverything()
	if s.files.everything == nil {
		s.notices.say("not covered: what you do not name in /home, /usr and /var, and on other mounts. --watch DIR adds a directory.")
	}
	m.askServices(ctx)
	if s.agent.find(ctx) {
		s.store.write(record{Settings: storeSettings(s.agent.settings)})
		if hold {
			s.agent.hold()
		}
		s.live.start(ctx, s.liveReader())
	}
	m.start.Mounts = host.ReadMounts()
	// A managed package's list has to be read now: it is gone once the package is removed.
	var describing sync.WaitGroup
	describing.Go(func() { m.packages = DescribePackages(ctx, ManagedPackages(s.agent.catalog), nil) })
	m.readPackagesAtStart(ctx)
	s.files.coverWatched()
	s.files.coverCatalog(s.agent.catalog)
	s.files.coverDefaults()
	s.files.coverWide(m.start.Mounts)
	m.start.Services = m.readServices(ctx)
	m.now = m.start
	describing.Wait()
	s.store.write(record{Start: new(storeState(m.start)), Packages: stored.Slice(m.packages, stored.PackageOf)})
	s.followMarkers(ctx)
}

// Save ends the session once write has stored its recording. If that fails, the journal stays for recovery.
// The agent stays held off if there is a fix to protect, or another session below stateDirs. agentStatus tells the operator so.
func (s *Session) Save(stateDirs []string, hasFix bool, write func() error) (agentStatus string, err error) {
	s.store.journal.ReleaseReserve()
	err = write()
	_, running := List(stateDirs)
	agentStatus = s.agent.settle(hasFix || err != nil || len(running) > 1)
	if err != nil {
		s.suspend()
	} else {
		s.remove()
	}
	return agentStatus, err
}

// Discard ends a session whose command never ran.
func (s *Session) Discard() {
	s.agent.settle(false)
	s.remove()
}

// suspend leaves the journal for Resume.
func (s *Session) suspend() {
	s.files.stopWatching()
	s.commit()
	s.store.journal.Close()
}

func (s *Session) remove() {
	s.files.stopWatching()
	_ = s.store.journal.Remove() // What is left over is offered for recovery, which does no harm.
}

// Dir is the session's private directory.
func (s *Session) Dir() string { return s.store.journal.Dir }

// Messages returns what the operator has not been told yet.
func (s *Session) Messages() []string { return s.notices.take() }

// commit makes the journal durable. If it cannot, recording goes on in memory.
func (s *Session) commit() {
	wasFull := s.store.full
	switch err := s.store.commit(); {
	case err != nil && !wasFull:
		s.notices.say("cannot write to %s: %v. Recording goes on in memory; free some space before you exit.", s.Dir(), err)
	case err == nil && wasFull:
		s.notices.say("the disk has room again, and the journal is up to date.")
	}
}
