package session

import (
	"errors"
	"syscall"

	"repair/trace/internal/journal"
	"repair/trace/internal/snapshot"
)

// maxCoveredPerRecord is how many entries of the baseline share one record.
const maxCoveredPerRecord = 1000

// store writes a session's records to its journal, each after the entries that it may refer to.
type store struct {
	journal *journal.Journal[record]
	covered []storedCovered
	// full is set while the last commit has failed.
	full bool
}

func (s *store) cover(path string, e snapshot.Entry) {
	s.covered = append(s.covered, storedCovered{Path: path, Entry: storeEntry(e)})
	if len(s.covered) >= maxCoveredPerRecord {
		s.writeCovered()
	}
}

func (s *store) writeCovered() {
	if len(s.covered) > 0 {
		s.journal.Append(record{Covered: s.covered})
		s.covered = s.covered[:0]
	}
}

func (s *store) write(r record) {
	s.writeCovered()
	s.journal.Append(r)
}

// commit returns the system's error without the file's name, where there is one.
func (s *store) commit() error {
	s.writeCovered()
	err := s.journal.Commit()
	s.full = err != nil
	if errno, isErrno := errors.AsType[syscall.Errno](err); isErrno {
		return errno
	}
	return err
}
