package puppet

import (
	"context"
	"slices"
	"sync"
)

// idlers hands out the warmest of the workers that have nothing to do, since a first compile takes three times as long as a later one.
type idlers struct {
	// free has an item for each of the workers.
	free  chan struct{}
	mutex sync.Mutex
	// workers has the warmest last, and nil in place of one that has to be started.
	workers []*worker
}

func (i *idlers) put(w *worker) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	i.workers = append(i.workers, w)
	slices.SortStableFunc(i.workers, func(a, b *worker) int { return warmth(a) - warmth(b) })
	i.free <- struct{}{}
}

func (i *idlers) take(ctx context.Context) (*worker, error) {
	select {
	case <-i.free:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	i.mutex.Lock()
	defer i.mutex.Unlock()
	last := len(i.workers) - 1
	w := i.workers[last]
	i.workers = i.workers[:last]
	return w, nil
}

func warmth(w *worker) int {
	if w == nil {
		return -1
	}
	return w.compiles
}
