// Package lazy has a value that is worked out once, by work that can be cancelled.
package lazy

import (
	"context"
	"sync"
)

// Value is worked out by the first caller of Get. An attempt that was cancelled does not count.
type Value[T any] struct {
	mutex sync.Mutex
	done  bool
	value T
	err   error
}

// Get returns the value, and computes it if no one has.
func (v *Value[T]) Get(ctx context.Context, compute func() (T, error)) (T, error) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.done {
		return v.value, v.err
	}
	value, err := compute()
	if ctx.Err() != nil {
		return value, ctx.Err()
	}
	v.done = true
	v.value = value
	v.err = err
	return value, err
}

// Known returns the value, or the zero value if it was never computed.
func (v *Value[T]) Known() T {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return v.value
}

// CopyFrom takes over another's value, if it has one. Nothing else may be using v yet.
func (v *Value[T]) CopyFrom(other *Value[T]) {
	other.mutex.Lock()
	defer other.mutex.Unlock()
	if other.done && other.err == nil {
		v.done = true
		v.value = other.value
	}
}
