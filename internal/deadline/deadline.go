// Package deadline bounds the wait for a computation that is slow to notice that its context has ended.
package deadline

import (
	"context"
	"time"
)

// grace is the time that it gets for that.
const grace = 400 * time.Millisecond

// Met runs work, and reports whether that ended before ctx did, or soon after. If not, work goes on: leave alone what it writes.
func Met(ctx context.Context, work func()) bool {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		work()
	}()
	select {
	case <-ended:
		return true
	case <-ctx.Done():
	}
	select {
	case <-ended:
		return true
	case <-time.After(grace):
		return false
	}
}
