// Package engine is the one pipeline behind the picker, the text and the JSON:
// from a recording or a patch, through the search and the full analysis, to a write to the repo.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"repair/internal/learn"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/internal/worktree"
)

// Options are the command line's common flags, and the limits of a search.
type Options struct {
	Repo, Node, Facts, Fleet string
	Jobs                     int
	Timeout                  time.Duration
	// Scope is "node", a Hiera level, "source" or "".
	Scope string
	// Limit is the most candidates to offer, and Budget how long to search. Zero means synth's default.
	Limit  int
	Budget time.Duration
	// LeaveOut and TakeIn name changes, as Session.Toggle would later.
	LeaveOut, TakeIn []string
	Evidence
	Services
}

// Engine holds the child processes.
type Engine struct {
	options Options
	pool    *puppet.Pool
	solver  *smt.Z3
	// learner is set once a verifier needs it.
	learner  *learn.Learner
	learning sync.Once
	ahead    atomic.Pointer[headStart]
	remote
}

// Start launches the Puppet workers, which load while the caller goes on.
func Start(options Options) (*Engine, error) {
	remote, err := connect(options)
	if err != nil {
		return nil, err
	}
	pool, err := remote.newPool(options)
	if err != nil {
		return nil, err
	}
	solver, err := smt.NewZ3(smt.Options{Jobs: options.Jobs, Timeout: options.Timeout})
	if err != nil {
		pool.Close()
		return nil, err
	}
	return &Engine{options: options, pool: pool, solver: solver, remote: remote}, nil
}

// Close ends every child process.
func (e *Engine) Close() {
	e.pool.Close()
	e.solver.Close()
	if e.learner != nil {
		e.learner.Close()
	}
}

func (e *Engine) code(environment string) (puppet.Code, error) {
	dir, manifest, err := worktree.Find(e.options.Repo, environment)
	return puppet.Code{Dir: dir, Manifest: manifest}, err
}

// lazy is a value that is worked out once. An attempt that was cancelled does not count.
type lazy[T any] struct {
	mutex sync.Mutex
	done  bool
	value T
	err   error
}

func (l *lazy[T]) get(ctx context.Context, compute func() (T, error)) (T, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.done {
		value, err := compute()
		if ctx.Err() != nil {
			return value, ctx.Err()
		}
		l.done, l.value, l.err = true, value, err
	}
	return l.value, l.err
}

// take copies another's value, if it has one. Nothing else may be using l yet.
func (l *lazy[T]) take(other *lazy[T]) {
	other.mutex.Lock()
	defer other.mutex.Unlock()
	if other.done && other.err == nil {
		l.done, l.value = true, other.value
	}
}
