package puppet

import (
	"sync"
	"time"
)

// spares are the workers that have not been started. A worker's first compile takes several times as long as the next,
// so one is added only once requests have waited that long in all.
type spares struct {
	mutex sync.Mutex
	count int
	// made is when the pool was, and warm when its first compile ended.
	made, warm time.Time
	waited     time.Duration
}

func (s *spares) noteCompile() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.warm.IsZero() {
		s.warm = time.Now()
	}
}

// takeAfterWait reports whether a worker is due, now that a request has waited since some time.
func (s *spares) takeAfterWait(since time.Time) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.count == 0 || s.warm.IsZero() {
		return false
	}
	s.waited += min(time.Since(since), time.Since(s.warm))
	if s.waited < s.warm.Sub(s.made) {
		return false
	}
	s.count--
	s.waited = 0
	return true
}
