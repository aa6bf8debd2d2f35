package session

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"repair/internal/reason"
	"repair/trace/internal/classify"
	"repair/trace/internal/host"
	"repair/trace/internal/journal"
	"repair/trace/internal/stored"
)

// List returns the directories of the sessions below the state directories: those that a crash left, oldest first, and those that run.
func List(stateDirs []string) (crashed, running []string) {
	for _, stateDir := range stateDirs {
		entries, _ := os.ReadDir(sessionsDir(stateDir))
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			dir := filepath.Join(sessionsDir(stateDir), entry.Name())
			begun := false
			j, err := journal.Open(dir, func(record) bool {
				begun = true
				return false
			})
			switch {
			case errors.Is(err, journal.ErrInUse):
				running = append(running, dir)
			case errors.Is(err, journal.ErrOtherVersion):
				crashed = append(crashed, dir)
			case err == nil && begun:
				j.Close()
				crashed = append(crashed, dir)
			case err == nil: // It died before its first prompt.
				_ = j.Remove()
			}
		}
	}
	slices.SortFunc(crashed, func(a, b string) int { return strings.Compare(filepath.Base(a), filepath.Base(b)) })
	return crashed, running
}

// Resume takes up a session that ended without a recording. All that is left to do is Finish and Save.
func Resume(ctx context.Context, dir string) (*Session, error) {
	s, err := readJournal(dir)
	if err != nil {
		return nil, err
	}
	if s.agent.exists() {
		s.agent.readCatalog()
	}
	if s.machine.start.Packages != nil {
		s.machine.manager = host.FindManager(ctx)
	}
	var system unix.Sysinfo_t
	s.rebooted = unix.Sysinfo(&system) == nil && time.Duration(system.Uptime)*time.Second < time.Since(s.Started)
	s.notices.warn(reason.RecordingRecovered.With(time.Now().Format(time.DateTime)))
	return s, nil
}

func readJournal(dir string) (*Session, error) {
	var s *Session
	valid := false
	j, err := journal.Open(dir, func(r record) bool {
		if s == nil {
			s = sessionOf(r.Header)
		}
		valid = s != nil && r.validAfter(len(s.timeline.commands))
		if valid {
			s.replay(r)
		}
		return valid
	})
	if err != nil {
		return nil, err
	}
	if !valid {
		j.Close()
		return nil, fmt.Errorf("%s is damaged, or was written by another version of repair", dir)
	}
	s.store.journal = j
	return s, nil
}

// sessionOf returns nil unless the header is one that this release could have written.
func sessionOf(h *storedHeader) *Session {
	if h == nil || h.Version != journalVersion || slices.ContainsFunc(h.Config.Watch, isBadPath) {
		return nil
	}
	s := newSession(h.load())
	s.files.startTree()
	return s
}

// maxPath is twice what the kernel takes, so no path that a scan has seen is longer.
const maxPath = 8192

func isBadPath(path string) bool { return len(path) > maxPath || !filepath.IsAbs(path) }

// validAfter checks what the analysis relies on, for a record that follows so many commands.
func (r record) validAfter(commands int) bool {
	if r.Command != nil && slices.ContainsFunc(r.Command.Line.Calls, func(call []string) bool { return len(call) == 0 }) {
		return false
	}
	if step := r.Step; step != nil {
		hasBadPath := slices.ContainsFunc(step.Changes, func(c storedChange) bool { return isBadPath(c.Path) })
		if hasBadPath || step.Command < classify.NoCommand || step.Command >= commands {
			return false
		}
	}
	return !slices.ContainsFunc(r.Covered, func(c storedCovered) bool { return isBadPath(c.Path) })
}

func (s *Session) replay(r record) {
	for _, c := range r.Covered {
		s.files.tree.Restore(c.Path, c.Entry.load())
	}
	switch t := s.timeline; {
	case r.Settings != nil:
		s.agent.settings = r.Settings.load()
	case r.Start != nil:
		s.machine.start = r.Start.load()
		s.machine.now = s.machine.start
		s.machine.packages = stored.Slice(r.Packages, stored.Package.Load)
	case r.Node != nil:
		s.node.restore(r.Node, r.Revision)
	case r.Readings != nil:
		s.live.restore(r.Readings)
	case r.Command != nil:
		t.commands = append(t.commands, r.Command.load())
	case r.Ended && len(t.commands) > 0:
		t.commands[len(t.commands)-1].Status = r.Status
	case r.Warning != "":
		s.notices.warnings = append(s.notices.warnings, quoted(r.Warning))
	case r.Step != nil:
		step := r.Step.load()
		t.steps = append(t.steps, step)
		t.agentRun.count = max(t.agentRun.count, step.AgentRun)
		s.machine.advance(step.State)
		for _, change := range step.Changes {
			s.files.tree.Restore(change.Path, change.After)
		}
	}
}
