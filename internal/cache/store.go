// Package cache keeps what Puppet and Z3 answered during one search, for the next search of the same recording.
package cache

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"sync"
	"time"
)

const (
	// maxStoreBytes bounds the answers of one search. Later ones are not kept.
	maxStoreBytes = 128 << 20
	// recheckAfter is how long the files are taken to stay as they are, since the picker may be open for hours.
	recheckAfter = 2 * time.Second
)

type digest = [sha256.Size]byte

// Answer is what a question got. Its Remarks may differ between two times that it was asked, and the first are kept.
type Answer struct{ Text, Remarks []byte }

func (a Answer) size() int { return len(a.Text) + len(a.Remarks) }

// Store has the answers about one subject. They all go together, once any file that one of them rests on has changed.
// It is safe for concurrent use, and a nil Store keeps nothing.
type Store struct {
	file string
	// secret is derived from the subject, and is not on disk.
	secret digest
	opened time.Time

	mutex sync.Mutex
	salt  string
	// earlier are the answers from disk, and fresh those of this run. One that was not the same twice is empty in fresh.
	earlier, fresh map[digest]Answer
	size           int
	files          files
	checked        time.Time
	// spoiled is set once a file has changed during this run.
	spoiled bool
}

// Open reads the answers in dir about a subject, which has to hold all that they depend on besides files.
func Open(dir string, subject []byte) *Store {
	if dir == "" {
		return nil
	}
	s := &Store{secret: sha256.Sum256(subject), opened: time.Now(), fresh: map[digest]Answer{}}
	s.file = filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256(s.secret[:])))
	s.checked = s.opened
	if err := s.read(); err != nil {
		slog.Debug("the cache has nothing that can be used")
		s.salt, s.earlier, s.files = rand.Text(), map[digest]Answer{}, files{}
	}
	for _, answer := range s.earlier {
		s.size += answer.size()
	}
	return s
}

// Salt is random, and the same for as long as the answers are.
func (s *Store) Salt() string { return s.salt }

// IsWarm is whether there are answers from an earlier run.
func (s *Store) IsWarm() bool { return s != nil && len(s.earlier) > 0 }

// Get returns an earlier run's answer, or an empty one.
// It returns none of this run, since a question is repeated to see whether the answer is.
func (s *Store) Get(question []byte) Answer {
	if !s.IsWarm() {
		return Answer{}
	}
	key := sha256.Sum256(question)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if time.Since(s.checked) > recheckAfter {
		s.spoiled = s.spoiled || !s.files.areAsNoted()
		s.checked = time.Now()
	}
	if s.spoiled {
		return Answer{}
	}
	return s.earlier[key]
}

// Put keeps an answer. Tell Used of its files first.
func (s *Store) Put(question []byte, answer Answer) {
	if s == nil {
		return
	}
	key := sha256.Sum256(question)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch known, isKnown := s.fresh[key]; {
	case isKnown && !bytes.Equal(known.Text, answer.Text):
		s.fresh[key] = Answer{}
	case !isKnown && s.size+answer.size() <= maxStoreBytes:
		s.fresh[key] = answer
		s.size += answer.size()
	}
}

// Used notes the absolute paths that answers rest on, each with whether it was opened or only looked for.
func (s *Store) Used(paths map[string]bool) {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for path, isOpened := range paths {
		if changed := s.files.note(use{path, isOpened}); changed.After(s.opened) {
			s.spoiled = true
		}
	}
}

// Close saves the answers. A failure costs the next run only time.
func (s *Store) Close() {
	if s == nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.fresh) == 0 || s.spoiled {
		return
	}
	answers := maps.Clone(s.earlier)
	maps.Copy(answers, s.fresh)
	maps.DeleteFunc(answers, func(_ digest, answer Answer) bool { return answer.Text == nil })
	if err := s.write(answers); err != nil {
		slog.Debug("the cache could not be saved")
	}
	trim(filepath.Dir(s.file))
}
