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

	"repair/trace/internal/journal"
)

// List returns the folders of the sessions below the state folders: those that a crash left, oldest first, and those that run.
func List(stateDirs []string) (crashed, running []string) {
	for _, stateDir := range stateDirs {
		entries, _ := os.ReadDir(sessionsDir(stateDir))
		for _, entry := range entries {
			if strings.HasPrefix(entry.Name(), ".") {
				continue
			}
			dir, begun := filepath.Join(sessionsDir(stateDir), entry.Name()), false
			j, err := journal.Open(dir, func(record) bool { begun = true; return false })
			switch {
			case errors.Is(err, journal.ErrInUse):
				running = append(running, dir)
			case errors.Is(err, journal.ErrForeign):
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

// Resume takes up a session that ended without a recording. All that is left to do is Finish.
func Resume(ctx context.Context, dir string) (*Session, error) {
	var s *Session
	j, err := journal.Open(dir, func(r record) bool {
		if s == nil && r.Header != nil && r.Header.Version == journalVersion {
			s = newSession(*r.Header)
			s.newTree()
		}
		if s != nil {
			s.replay(r)
		}
		return s != nil
	})
	if err != nil {
		return nil, err
	}
	if s == nil {
		j.Close()
		return nil, fmt.Errorf("%s is damaged, or was written by another version of repair", dir)
	}
	s.journal = j
	s.resumeMachine(ctx)
	s.warn("The recording was recovered on %s. What changed between the crash and then is part of it, with no command.", time.Now().Format(time.DateTime))
	return s, nil
}

func (s *Session) replay(r record) {
	for _, c := range r.Covered {
		s.tree.Restore(c.Path, c.Entry)
	}
	switch {
	case r.Settings != nil:
		s.settings = *r.Settings
	case r.Start != nil:
		s.start, s.now, s.packages = *r.Start, *r.Start, r.Packages
	case r.Node != nil:
		s.node = decodeNode(r.Node)
		s.revision = r.Revision
	case r.Command != nil:
		s.commands = append(s.commands, *r.Command)
	case r.Ended && len(s.commands) > 0:
		s.commands[len(s.commands)-1].Status = r.Status
	case r.Warning != "":
		s.warnings = append(s.warnings, r.Warning)
	case r.Step != nil:
		s.steps = append(s.steps, *r.Step)
		s.advance(r.Step.State)
		for _, change := range r.Step.Changes {
			s.tree.Restore(change.Path, change.After)
		}
	}
}
