package smt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"repair/internal/cache"
	"repair/internal/source"
)

// defaultTimeout bounds one query unless Options says otherwise.
const defaultTimeout = 30 * time.Second

const (
	// grace is how long Z3 may overrun its own timeout before it is killed.
	grace        = time.Second
	installZ3    = "Install it (Debian, Ubuntu: apt-get install z3; Fedora: dnf install z3)."
	checkZ3      = "Check that `echo '(check-sat)' | z3 -in` prints sat, and that the machine has memory to spare."
	maxStartTime = 10 * time.Second
)

// Options configures NewZ3. The zero value works.
type Options struct {
	// Program is the solver's name or path; "z3" by default.
	Program string
	// Timeout bounds each query.
	Timeout time.Duration
	// Jobs bounds the number of processes; one per core by default.
	Jobs int
	// Cache may be nil.
	Cache *cache.Store
}

// Z3 is a Solver that starts processes as they are needed and keeps them until Close.
type Z3 struct {
	program string
	timeout time.Duration
	cache   *cache.Store
	slots   chan struct{}
	life    context.Context
	end     context.CancelFunc

	mu   sync.Mutex
	idle []*process
	busy sync.WaitGroup
}

// NewZ3 finds the program, but does not start it yet.
func NewZ3(options Options) (*Z3, error) {
	name := cmp.Or(options.Program, "z3")
	program, err := exec.LookPath(name)
	if err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("the Z3 solver was not found: no %s on PATH", name), Remedy: installZ3}
	}
	z := &Z3{
		program: program,
		cache:   options.Cache,
		timeout: cmp.Or(max(options.Timeout, 0), defaultTimeout),
		slots:   make(chan struct{}, cmp.Or(max(options.Jobs, 0), runtime.NumCPU())),
	}
	z.cache.Used(map[string]bool{program: true})
	z.life, z.end = context.WithCancel(context.Background())
	return z, nil
}

// Close ends running queries and waits until every process is gone.
func (z *Z3) Close() {
	z.mu.Lock()
	z.end()
	z.mu.Unlock()
	z.busy.Wait()
	z.mu.Lock()
	defer z.mu.Unlock()
	for _, p := range z.idle {
		p.stop()
	}
	z.idle = nil
}

// Check implements Solver.
func (z *Z3) Check(ctx context.Context, query Query) (result Result, err error) {
	if z.cache == nil {
		return z.solve(ctx, query)
	}
	question := []byte(z.program + query.String())
	if json.Unmarshal(z.cache.Get(question).Text, &result) == nil {
		return result, nil
	}
	if result, err = z.solve(ctx, query); err == nil && result.Status != Unknown {
		text, _ := json.Marshal(result)
		z.cache.Put(question, cache.Answer{Text: text})
	}
	return result, err
}

func (z *Z3) solve(ctx context.Context, query Query) (Result, error) {
	z.mu.Lock()
	if z.life.Err() != nil {
		z.mu.Unlock()
		return Result{}, errors.New("the solver is closed")
	}
	z.busy.Add(1)
	z.mu.Unlock()
	defer z.busy.Done()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(z.life, cancel)()
	select {
	case z.slots <- struct{}{}:
		defer func() { <-z.slots }()
	case <-ctx.Done():
		return Result{}, ctx.Err()
	}

	p, err := z.take(ctx)
	if err != nil {
		return Result{}, err
	}
	started := time.Now()
	result, err := z.ask(ctx, p, query)
	logQuery(query, result, err, time.Since(started))
	if err != nil {
		p.stop()
		if errors.Is(err, errOverdue) {
			return z.timedOut(), nil
		}
		return Result{}, err
	}
	z.mu.Lock()
	defer z.mu.Unlock()
	z.idle = append(z.idle, p)
	return result, nil
}

// logQuery leaves out the text of the query and of an error, which may hold values from the user's code.
func logQuery(query Query, result Result, err error, took time.Duration) {
	answer := string(result.Status)
	if errors.Is(err, errOverdue) {
		answer = "timeout"
	} else if err != nil {
		answer = "error"
	}
	slog.Debug("solver query", "bytes", len(query.Script), "answer", answer, "took", took)
}

func (z *Z3) timedOut() Result {
	return Result{Status: Unknown, Reason: fmt.Sprintf("Z3 found no answer in %s", z.timeout)}
}

func (z *Z3) take(ctx context.Context) (*process, error) {
	z.mu.Lock()
	if last := len(z.idle) - 1; last >= 0 {
		defer z.mu.Unlock()
		p := z.idle[last]
		z.idle = z.idle[:last]
		return p, nil
	}
	z.mu.Unlock()

	p, err := start(z.program)
	if err != nil {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("cannot start %s: %v", z.program, err), Remedy: installZ3}
	}
	// A greeting tells a program that hangs from a query that is hard.
	limit := min(z.timeout+grace, maxStartTime)
	if _, err = p.exchange(ctx, "", limit); err == nil {
		return p, nil
	}
	p.stop()
	if errors.Is(err, errOverdue) {
		err = &source.Diagnostic{Summary: fmt.Sprintf("the solver %s hangs: it did not answer in %s", z.program, limit), Remedy: checkZ3}
	}
	return nil, err
}

func (z *Z3) ask(ctx context.Context, p *process, query Query) (Result, error) {
	answer, err := p.exchange(ctx, z.prelude(p, query)+query.Script+"\n(check-sat)\n", z.timeout+grace)
	if err != nil {
		return Result{}, err
	}
	switch status := Status(answer); {
	case status == Unsat, status == Sat && len(query.Values) == 0:
		return Result{Status: status}, nil
	case status == Sat:
		if answer, err = p.exchange(ctx, query.getValue(), z.timeout+grace); err != nil {
			return Result{}, err
		}
		values, err := readValues(answer, query.Values)
		return Result{Status: Sat, Values: values}, err
	case status == Unknown:
		if answer, err = p.exchange(ctx, "(get-info :reason-unknown)\n", z.timeout+grace); err != nil {
			return Result{}, err
		}
		if !isTimeout(answer) {
			return Result{Status: Unknown, Reason: "Z3 gave up: " + answer}, nil
		}
		return z.timedOut(), nil
	case strings.HasPrefix(answer, "(error") && isTimeout(answer):
		return Result{}, errOverdue
	}
	return Result{}, fmt.Errorf("the solver refused a query: %.300s", answer)
}

// prelude clears what the process was asked before. A reset costs milliseconds and a pop does not,
// but a model found after a pop may depend on earlier queries, so only bare verdicts are asked that way.
func (z *Z3) prelude(p *process, query Query) string {
	scoped := query.Logic != "" && len(query.Values) == 0
	if scoped && p.scopedLogic == query.Logic {
		return "(pop)\n(push)\n"
	}
	// Z3's own timeout also ends a query whose parent was killed.
	prelude := fmt.Sprintf("(reset)\n(set-option :timeout %d)\n%s", max(z.timeout.Milliseconds(), 1), query.setLogic())
	p.scopedLogic = ""
	if scoped {
		p.scopedLogic = query.Logic
		prelude += "(push)\n"
	}
	return prelude
}

func isTimeout(answer string) bool {
	return strings.Contains(answer, "timeout") || strings.Contains(answer, "canceled")
}

// readValues takes the answer to get-value apart. Z3 may respell the terms, so they are matched by position.
func readValues(answer string, terms []string) (map[string]string, error) {
	pairs := elements(answer)
	values := make(map[string]string, len(terms))
	for i, term := range terms {
		if len(pairs) != len(terms) || len(elements(pairs[i])) != 2 {
			return nil, fmt.Errorf("the solver gave no values: %.300s", answer)
		}
		values[term] = elements(pairs[i])[1]
	}
	return values, nil
}

// elements splits a parenthesised list into the text of its elements. It returns nil for anything but one whole list.
func elements(list string) []string {
	if len(list) < 2 || list[0] != '(' {
		return nil
	}
	var found []string
	var quote byte
	depth, from := 0, 1
	for i := 1; i < len(list); i++ {
		switch c := list[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '|':
			quote = c
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case depth == 0 && (c == ')' || c <= ' '):
			if i > from {
				found = append(found, list[from:i])
			}
			if c == ')' && i == len(list)-1 {
				return found
			} else if c == ')' {
				return nil
			}
			from = i + 1
		}
	}
	return nil
}
