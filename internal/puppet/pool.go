// Package puppet asks real Puppet, kept warm in Ruby child processes, to compile and to parse.
package puppet

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"repair/internal/cache"
	"repair/internal/catalog"
	"repair/internal/child"
	"repair/internal/config"
)

const (
	defaultTimeout = 2 * time.Minute
	maxDefaultJobs = 4
)

// Options configure a Pool. The zero value suits this machine.
type Options struct {
	// Jobs is the number of workers.
	Jobs int
	// Sparing starts one of them at first, and the others as requests have to wait.
	Sparing bool
	// Timeout bounds one request.
	Timeout time.Duration
	// Database is nil where there is no PuppetDB.
	Database Database
	// Grants widen what the code may do.
	Grants config.Grants
	// Code is what the pool will be asked about first, if that is known. Workers that cannot read it have to be started anew.
	Code Code
	// Cache may be nil. With one that is warm, a worker starts only once it is needed.
	Cache *cache.Store
}

// CompileError is a fault in the user's code or data, as opposed to a failure of the tool.
type CompileError = catalog.CompileError

// Pool shares workers among concurrent callers.
type Pool struct {
	ruby        string
	timeout     time.Duration
	database    Database
	confinement *confinement
	cache       *cache.Store
	idle        idlers
	spares      spares

	mutex   sync.Mutex
	started []*worker
	closed  bool

	vetting sync.Mutex
	vetted  bool

	// keptElsewhere and fitted remember what was found out about each checkout's stand-ins.
	keptElsewhere, fitted sync.Map
	memory                memory
}

// NewPool starts the workers, which load Puppet while the caller goes on.
func NewPool(options Options) (*Pool, error) {
	ruby, err := FindRuby()
	if err != nil {
		return nil, err
	}
	jobs := cmp.Or(max(options.Jobs, 0), min(runtime.NumCPU(), maxDefaultJobs))
	p := &Pool{ruby: ruby, database: options.Database, timeout: cmp.Or(options.Timeout, defaultTimeout)}
	p.idle.free = make(chan struct{}, jobs)
	if p.confinement, err = newConfinement(ruby, options.Grants); err != nil {
		return nil, err
	}
	if code, err := options.Code.resolved(); err == nil && options.Code.Dir != "" {
		p.confinement.admit(code)
	}
	p.cache = options.Cache
	p.cache.Used(p.installation())
	p.spares.made = time.Now()
	if options.Sparing {
		p.spares.count = jobs - 1
	}
	for range jobs - p.spares.count {
		if p.cache.IsWarm() {
			p.idle.put(nil)
			continue
		}
		go func() {
			w, _, _ := p.exchange(&consultation{}, nil, []byte(`{"op":"version"}`))
			p.idle.put(w)
		}()
	}
	return p, nil
}

// Ruby is the interpreter that has Puppet.
func (p *Pool) Ruby() string { return p.ruby }

// Scratch is a directory that the workers can read, so that code in it takes no new ones.
func (p *Pool) Scratch() string { return p.confinement.scratch }

// Jobs is the number of requests that the pool works on at once.
func (p *Pool) Jobs() int { return cap(p.idle.free) }

// Close ends every worker. Requests under way fail.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closed = true
	var stopping sync.WaitGroup
	for _, w := range p.started {
		stopping.Go(w.stop)
	}
	stopping.Wait()
	_ = os.RemoveAll(p.confinement.scratch)
}

// Stderr is the last of what each worker printed.
func (p *Pool) Stderr() string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	var text strings.Builder
	for _, w := range p.started {
		text.WriteString(w.stderr.String())
	}
	return text.String()
}

// Version is that of the Puppet which the workers loaded.
func (p *Pool) Version(ctx context.Context) (version string, err error) {
	err = p.Call(ctx, "version", nil, &version)
	return version, err
}

// Call runs one of the operations in worker/ops.
func (p *Pool) Call(ctx context.Context, op string, request, reply any) error {
	return p.consult(&consultation{ctx: ctx, pool: p}, op, request, reply)
}

// run is Call for an operation that runs the user's code.
func (p *Pool) run(ctx context.Context, op string, request Request, reply any) (err error) {
	if request.Code, err = p.admit(request.Code); err != nil {
		return err
	}
	return p.Call(ctx, op, request, reply)
}

// admit returns the code with its links resolved, once the workers may run it.
func (p *Pool) admit(code Code) (Code, error) {
	code, err := code.resolved()
	if err == nil {
		err = p.confinement.permit(code)
	}
	if err == nil {
		p.confinement.admit(code)
	}
	return code, err
}

// consult also answers the worker's questions, and notes what it opens.
func (p *Pool) consult(c *consultation, op string, request, reply any) error {
	ctx := c.ctx
	line, err := json.Marshal(map[string]any{"op": op, "request": request})
	if err != nil {
		return err
	}
	if answer := p.recall(c, line); answer != nil {
		slog.Debug("the cache answered", "op", op)
		return decodeAnswer(answer, reply)
	}
	asked := time.Now()
	w, err := p.idle.take(ctx)
	if err != nil {
		return err
	}
	if p.spares.takeAfterWait(asked) {
		p.idle.put(nil)
	}
	// A cancelled request is left to finish: that costs less than warming a new worker.
	var answer []byte
	done := make(chan error, 1)
	go func() {
		began := time.Now()
		next, got, err := p.exchange(c, w, line)
		slog.Debug("Puppet answered", "op", strings.TrimSuffix(op+"+"+c.purpose, "+"), "took", time.Since(began))
		if op == "compile" {
			p.spares.noteCompile()
			if next != nil {
				next.compiles++
			}
		}
		p.idle.put(next)
		if err == nil {
			p.keep(c, op, line, got)
		}
		answer = got
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return decodeAnswer(answer, reply)
}

// exchange starts a worker if w is nil or cannot read the code, and returns the worker if it is still alive.
func (p *Pool) exchange(questions *consultation, w *worker, request []byte) (alive *worker, answer []byte, err error) {
	if w != nil && !p.confinement.isCurrent(w) {
		w.stop()
		w = nil
	}
	if w == nil {
		if w, err = p.start(); err != nil {
			return nil, nil, err
		}
	}
	w.busy.Lock()
	defer w.busy.Unlock()
	if questions.traced != nil {
		w.traced.Store(questions.traced)
	}
	if answer, err = p.converse(questions, w, request); err != nil {
		return nil, nil, cmp.Or(questions.outage, err)
	}
	return w, answer, questions.outage
}

// converse is one request to a worker that is ours alone, with what it was seen to use.
func (p *Pool) converse(questions *consultation, w *worker, request []byte) ([]byte, error) {
	answer, err := w.exchange(request, p.timeout, questions)
	if err != nil {
		return nil, err
	}
	questions.seen = w.watcher.take()
	if questions.code.Dir != "" {
		questions.access = accessTo(questions.code, questions.seen.opened, !questions.seen.missed)
		p.memory.add(questions.code, questions.access, questions.searched)
	}
	return answer, nil
}

func (p *Pool) start() (*worker, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.closed {
		return nil, errors.New("the Puppet workers have been stopped")
	}
	view, generation := p.confinement.view()
	w, err := startWorker(p.ruby, p.confinement.environment(p.ruby),
		func(process *child.Cmd) error { return p.confinement.Start(process, view) })
	if err == nil {
		w.generation = generation
		p.started = append(p.started, w)
	}
	return w, err
}

func decodeAnswer(line []byte, reply any) error {
	answer := struct {
		Reply    any
		Rejected *CompileError
		Failed   string
		Refused  *refusal
	}{Reply: reply}
	switch err := json.Unmarshal(line, &answer); {
	case err != nil:
		return fmt.Errorf("reading the Puppet worker's answer: %w", err)
	case answer.Refused != nil:
		return answer.Refused.diagnostic()
	case answer.Rejected != nil:
		return answer.Rejected
	case answer.Failed != "":
		return fmt.Errorf("the Puppet worker failed: %s", answer.Failed)
	}
	return nil
}
