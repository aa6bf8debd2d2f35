// Package session is one recording in progress: its coverage, its scans around each command, and its journal.
package session

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/secret"
	"repair/trace/internal/agent"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// journalVersion changes whenever record does in a way that gob cannot bridge.
const journalVersion = 1

// Header is what a session was started with.
type Header struct {
	Version int
	Started time.Time
	Host    string
	Output  string
	// Only limits the session to Config.Watch: no other path, no packages, services or mounts, and no agent.
	Only   bool
	Config config.Config
	// Operator is the name of who records, and Home the home of the account in use.
	Operator, Home string
	// Own are the folders that recorders write to.
	Own []string
	Key []byte
}

// Command is one command, before its secrets are redacted.
type Command struct {
	Text, Directory string
	Started         time.Time
	Status          int
	Line            shell.Line
}

// record is one entry of the journal. Each sets one or a few of the fields.
type record struct {
	Header   *Header
	Covered  []covered
	Settings *agent.Settings
	Start    *host.State
	Packages []catalog.Package
	Node     []byte
	Revision string
	Command  *Command
	Step     *classify.Step
	Ended    bool
	Status   int
	Warning  string
}

type covered struct {
	Path  string
	Entry snapshot.Entry
}

// Session is a recording in progress. One goroutine at a time may use it.
type Session struct {
	Header
	// Identified, if set, is told of the node and its cached catalog once the facts are in.
	Identified func(catalog.Node, []byte)

	journal *journal.Journal[record]
	tree    *snapshot.Tree
	watcher *snapshot.Watcher
	skipped map[string]bool
	covered []covered
	// onCovered, if set, sees each entry that is taken into the snapshot.
	onCovered func(path string, e snapshot.Entry)

	settings   agent.Settings
	rawCatalog []byte
	catalog    *catalog.Catalog
	manager    host.Manager
	stamp      string
	// start is the machine's state at the beginning, and now that at the last scan.
	start, now host.State
	packages   []catalog.Package
	node       *catalog.Node
	revision   string
	gathered   chan agent.Identity
	asked      chan map[string]host.Service

	commands []Command
	steps    []classify.Step
	// running is the index of the command that runs, or NoCommand. While none does, idle says whether the shell will report the next.
	running    int
	idle       bool
	lastPrompt time.Time
	// agentRun numbers the run of Puppet that is under way, or is 0.
	agentRun, agentRuns int
	agentSince          time.Time

	// mutex guards what the watcher's goroutine hands over.
	mutex     sync.Mutex
	packaging []host.Period
	lockMoves []bool
	wake      chan struct{}

	warnings []string
	// unsaid are the messages that wait for a chance to be shown.
	unsaid   []string
	diskFull bool
}

func newSession(header Header) *Session {
	s := &Session{Header: header, lastPrompt: header.Started, running: classify.NoCommand, wake: make(chan struct{}, 1), skipped: map[string]bool{}}
	for _, path := range append([]string{"/proc", "/sys", "/dev", "/etc/.git"}, header.Own...) {
		s.skipped[snapshot.Resolve(path)] = true
	}
	for point, mount := range host.ReadMounts() {
		s.skipped[point] = s.skipped[point] || mount.Remote()
	}
	for _, dir := range header.Config.Watch {
		for at := dir; at != "/"; at = filepath.Dir(at) {
			delete(s.skipped, at)
		}
	}
	return s
}

// New starts a session with its journal below stateDir. Nothing is covered yet.
func New(stateDir string, header Header) (*Session, error) {
	header.Version, header.Started, header.Key = journalVersion, time.Now(), []byte(rand.Text())
	s := newSession(header)
	var err error
	if s.journal, err = journal.Create[record](sessionsDir(stateDir), header.Started.Format("20060102-150405-")); err != nil {
		return nil, err
	}
	s.journal.Append(record{Header: &s.Header})
	if s.watcher, err = snapshot.NewWatcher(s.journal.Dir); err != nil {
		s.watcher = nil
		s.warn("inotify is not available (%s), so everything is scanned after each command, which is slower.", explainLimit(err))
	}
	s.newTree()
	return s, nil
}

func sessionsDir(stateDir string) string { return filepath.Join(stateDir, "sessions") }

func (s *Session) newTree() {
	s.tree = snapshot.New(snapshot.Options{
		Key: s.Key, Watcher: s.watcher, Keep: s.keep,
		Put:  func(content []byte) (journal.Blob, bool) { return s.journal.Put(content) },
		Skip: func(path string) bool { return s.skipped[path] },
		Covered: func(path string, e snapshot.Entry) {
			if s.covered = append(s.covered, covered{path, e}); len(s.covered) >= 1000 {
				s.journalCovered()
			}
			if s.onCovered != nil {
				s.onCovered(path, e)
			}
		},
	})
}

const holdsHashes = "it holds password hashes"

func (s *Session) keep(path string, content []byte) ([]byte, string) {
	if standIn := classify.ShadowStandIn(path, content, s.tree.Sum); standIn != nil {
		return standIn, holdsHashes
	}
	if reason := Withhold(s.Config, path, content); reason != "" {
		return nil, reason
	}
	return content, ""
}

// Withhold is secret.Withhold with the operator's overrides.
func Withhold(c config.Config, path string, content []byte) string {
	switch {
	case c.Withhold.Matches(path):
		return "a withhold rule matches it"
	case classify.IsShadow(path):
		return holdsHashes
	case c.Reveal.Matches(path):
		return ""
	}
	return secret.Withhold(path, content)
}

func (s *Session) journalCovered() {
	if len(s.covered) > 0 {
		s.journal.Append(record{Covered: s.covered})
		s.covered = s.covered[:0]
	}
}

// write adds a record after all that it may refer to.
func (s *Session) write(r record) {
	s.journalCovered()
	s.journal.Append(r)
}

// commit makes the journal durable. If it cannot, recording goes on in memory.
func (s *Session) commit() {
	s.journalCovered()
	err := s.journal.Commit()
	switch {
	case err != nil && !s.diskFull:
		s.say("cannot write to %s: %v. Recording goes on in memory; free some space before you exit.", s.journal.Dir, cause(err))
	case err == nil && s.diskFull:
		s.say("there is room again, and the journal has caught up.")
	}
	s.diskFull = err != nil
}

func cause(err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) {
		return errno
	}
	return err
}

// explainLimit rewords inotify's errors, which speak of disk space and open files.
func explainLimit(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return "the limit fs.inotify.max_user_watches is reached"
	case errors.Is(err, syscall.EMFILE):
		return "the limit fs.inotify.max_user_instances is reached"
	}
	return err.Error()
}

func (s *Session) say(format string, args ...any) {
	s.unsaid = append(s.unsaid, fmt.Sprintf(format, args...))
}

// warn says something once, and keeps it in the recording.
func (s *Session) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, text) {
		s.warnings, s.unsaid = append(s.warnings, text), append(s.unsaid, text)
		s.write(record{Warning: text})
	}
}

// Messages returns what the operator has not been told yet.
func (s *Session) Messages() []string {
	messages := s.unsaid
	s.unsaid = nil
	return messages
}

// Dir is the session's private folder.
func (s *Session) Dir() string { return s.journal.Dir }

// MakeRoom frees the disk space that was set aside for the end.
func (s *Session) MakeRoom() { s.journal.ReleaseReserve() }

// Close ends the session. Its journal is deleted if the recording is safe, and else stays for recovery.
func (s *Session) Close(saved bool) {
	if s.watcher != nil {
		s.watcher.Close()
	}
	if saved {
		_ = s.journal.Remove() // What is left over is offered for recovery, which does no harm.
	} else {
		s.commit()
		s.journal.Close()
	}
}
