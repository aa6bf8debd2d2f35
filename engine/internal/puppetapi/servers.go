package puppetapi

import (
	"context"
	"sync"
	"time"
)

// servers shares requests among replicas, so that none has more than some number at once.
type servers struct {
	// free has a replica's index once for each request that it can take.
	free chan int

	mutex sync.Mutex
	// restsUntil keeps requests from a replica that has failed, for as long as another is well.
	restsUntil []time.Time
}

func newServers(count, load int) *servers {
	s := &servers{free: make(chan int, count*load), restsUntil: make([]time.Time, count)}
	for i := range count * load {
		s.free <- i % count
	}
	return s
}

// take waits for a replica with room. Whoever takes one gives it back.
func (s *servers) take(ctx context.Context) (int, error) {
	for {
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case at := <-s.free:
			rest := s.restOf(at)
			if rest <= 0 {
				return at, nil
			}
			time.AfterFunc(rest, func() { s.giveBack(at) })
		}
	}
}

func (s *servers) giveBack(at int) { s.free <- at }

func (s *servers) restOf(at int) time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return time.Until(s.restsUntil[at])
}

// rest sets a replica aside, unless no other is well. It reports whether it did.
func (s *servers) rest(at int, length time.Duration) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for other, until := range s.restsUntil {
		if other != at && time.Until(until) <= 0 {
			s.restsUntil[at] = time.Now().Add(length)
			return true
		}
	}
	return false
}
