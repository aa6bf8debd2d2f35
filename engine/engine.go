// Package engine is the one pipeline behind the picker, the text and the JSON:
// from a recording or a patch, through the search and the full analysis, to a write to the repo.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/internal/config"
	"repair/internal/puppet"
	"repair/internal/smt"
	"repair/verify/learn"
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
	// Setup overrules what the repo and the user's configuration say of the server.
	Setup config.Server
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
	// encHome is the repo, if the ENC is its own and so has to be confined to it.
	encHome string
	// warnings are about settings that were not followed.
	warnings []string
}

// Start launches the Puppet workers, which load while the caller goes on.
func Start(options Options) (*Engine, error) {
	e := &Engine{options: options}
	err := e.configure()
	if err != nil {
		return nil, err
	}
	if e.remote, err = connect(e.options); err != nil {
		return nil, err
	}
	if e.pool, err = e.newPool(options); err != nil {
		return nil, err
	}
	if e.solver, err = smt.NewZ3(smt.Options{Jobs: options.Jobs, Timeout: options.Timeout}); err != nil {
		e.pool.Close()
		return nil, err
	}
	return e, nil
}

// configure fills in the services that the command line does not name. A missing repo is for whoever needs one to report.
func (e *Engine) configure() error {
	o := &e.options
	dir, _, _ := worktree.Find(o.Repo, o.Environment)
	site, err := setup.Load(dir, config.Site{ENC: o.ENC, Fleet: o.Fleet, PuppetDB: o.PuppetDB, ServerURL: o.Server})
	if err != nil {
		return err
	}
	o.Fleet, o.PuppetDB, e.warnings = site.Fleet, site.PuppetDB, site.Warnings
	if o.OnServer {
		if o.Server, err = site.ServerToAsk(); err != nil {
			return err
		}
	}
	if o.Server == "" {
		o.ENC, e.encHome = site.ENC, site.ENCHome
	}
	return nil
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
	return setup.Code(e.options.Repo, environment, e.options.Setup)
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
