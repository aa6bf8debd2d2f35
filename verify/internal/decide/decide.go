// Package decide settles whether programs in a partial order are deterministic and idempotent.
//
// It never builds the formula for a whole catalog. Footprints free most pairs of programs from each other, small queries that assume
// little prove most of the rest, and only a suspected fault is followed through all programs that share state with it.
package decide

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"repair/internal/reason"

	"repair/internal/smt"
	"repair/verify/internal/encode"
	"repair/verify/internal/lang"
)

// Problem is a modelled catalog.
type Problem struct {
	World *lang.World
	// Steps are in Puppet's order, and are named by their index here.
	Steps []Step
	// Before is whether the graph puts one step before another.
	Before func(i, j int) bool
	// Goals must hold after each run that succeeds. Requirements are the user's rules, which must not contradict each other.
	Goals, Requirements []*lang.Expr
}

// Step is one resource.
type Step struct {
	lang.Program
	// Supplier marks a package. Those that supply one thing too late for another step make one fault.
	Supplier bool
	// Doubtful means that its idempotence is not decided. If Acted is set, it is still decided for first runs in which that stays false.
	Doubtful bool
	Acted    *lang.Expr
}

// Reductions can each be turned off, to test them and to measure what they buy.
type Reductions struct {
	// NoFootprints takes every two unordered steps to conflict.
	NoFootprints bool
	// NoSharing ignores shared fragments, such as making a directory that is missing.
	NoSharing bool
	// NoSettling ignores the cells that earlier steps have given their final value.
	NoSettling bool
	// NoSlices asks every question of a whole group.
	NoSlices bool
	// NoPartialOrder lets the solver try orders that differ only in steps which commute.
	NoPartialOrder bool
	// NoCache asks again what has been answered.
	NoCache bool
}

// Decider holds the answers so far. It is safe for concurrent use.
type Decider struct {
	Solver     smt.Solver
	Reductions Reductions
	// QueryDir, if set, receives each query.
	QueryDir string

	mu      sync.Mutex
	answers map[[sha256.Size]byte]smt.Result
	shapes  map[string]bool
}

// maxRemembered bounds each cache.
const maxRemembered = 100_000

// Outcome is all that was found.
type Outcome struct {
	// Order are the pairs and clusters of steps whose order matters.
	Order []*Fault
	// NotIdempotent are the steps that act or fail in a second run, and Goals the goals that a run misses.
	NotIdempotent, Goals []*Fault
	// AlwaysFail are the steps with which every run of their group has failed, and FailWhenNew those that fail on a new machine.
	AlwaysFail, FailWhenNew []*Fault
	Undecided               []Undecided
	// Contested are the steps that were not shown to commute with all others, in a group that is not proved deterministic.
	Contested []int
	// Writers lists the steps that may set a cell.
	Writers func(lang.CellID) []int
	// Queries counts those that reached the solver.
	Queries int
}

// Fault is a witness.
type Fault struct {
	// Steps are to blame. For an order they begin with the two that Runs swap; for idempotence, with the one that acts.
	Steps []int
	// Goal is the index of the goal that is missed.
	Goal int
	// Cells are what the fault is about, the main one first.
	Cells []lang.CellID
	Start State
	Runs  []*Trace
	// Guessed is whether it hinges on something that is not known.
	Guessed bool
}

// Question is what was left undecided.
type Question int

// The questions.
const (
	Determinism Question = iota
	Idempotence
	Success
	Goal
)

// Undecided is a question that ran out of time or is too large.
type Undecided struct {
	Question Question
	Steps    []int
	Reason   reason.Reason
}

// ErrContradiction reports requirements that no possible machine meets.
var ErrContradiction = errors.New("no machine can meet all of the assumptions")

// analysis is one call of Decide.
type analysis struct {
	*Decider
	Problem
	found Outcome
	ask   func(smt.Query) (smt.Result, error)
	// err is the first failure of the solver, after which every query is unknown.
	err error

	footprints []footprint
	users      [][]user
	settlement settlement
	groups     []*group
	shaper     *lang.Shaper
}

// Decide answers all questions. A step that always fails would make every outcome the same and hide all other faults,
// so the rest is decided again without it and its dependents, which is what Puppet goes on to apply.
func (d *Decider) Decide(ctx context.Context, problem Problem) (*Outcome, error) {
	found, err := d.decide(ctx, problem)
	for skipped := 0; err == nil && skipped < len(found.AlwaysFail); {
		problem.Steps = slices.Clone(problem.Steps)
		problem.Goals = nil
		for _, fault := range found.AlwaysFail[skipped:] {
			for step := range problem.Steps {
				if step == fault.Steps[0] || problem.Before(fault.Steps[0], step) {
					problem.Steps[step] = Step{}
				}
			}
		}
		var rest *Outcome
		skipped = len(found.AlwaysFail)
		if rest, err = d.decide(ctx, problem); err == nil {
			found.Order = union(found.Order, rest.Order)
			found.NotIdempotent = union(found.NotIdempotent, rest.NotIdempotent)
			found.AlwaysFail = union(found.AlwaysFail, rest.AlwaysFail)
			found.FailWhenNew = union(found.FailWhenNew, rest.FailWhenNew)
			found.Undecided = append(found.Undecided, rest.Undecided...)
			found.Contested = append(found.Contested, rest.Contested...)
			found.Queries += rest.Queries
		}
	}
	return found, err
}

func union(faults, more []*Fault) []*Fault {
	return append(faults, slices.DeleteFunc(more, func(f *Fault) bool {
		return slices.ContainsFunc(faults, func(known *Fault) bool { return slices.Equal(known.Steps, f.Steps) })
	})...)
}

func (d *Decider) decide(ctx context.Context, problem Problem) (*Outcome, error) {
	a := &analysis{Decider: d, Problem: problem, shaper: lang.NewShaper(problem.World)}
	a.ask = func(query smt.Query) (smt.Result, error) { return d.Solver.Check(ctx, query) }
	f := encode.New(a.World, encode.Scope{})
	for _, requirement := range a.Requirements {
		f.Assert(f.Start().Holds(requirement))
	}
	if a.solve(nil, f.Query(), false).Status == smt.Unsat {
		return nil, ErrContradiction
	}
	a.settle()
	a.index()
	a.found.Writers = a.writers
	a.divide()
	a.pair()
	for _, g := range a.groups {
		if a.err == nil {
			a.err = ctx.Err()
		}
		if a.err != nil {
			return nil, a.err
		}
		a.decideOrder(g)
		a.decideSuccess(g)
		a.decideIdempotence(g)
	}
	return &a.found, a.err
}

// solve asks the solver, unless it has given up on the group before.
func (a *analysis) solve(g *group, q *encode.Query, withValues bool) smt.Result {
	query := smt.Query{Script: q.Script, Logic: encode.Logic}
	if withValues {
		query.Values = q.Variables
	}
	key := sha256.Sum256(fmt.Append(nil, len(query.Values), query.Script))
	a.mu.Lock()
	answer, known := a.answers[key]
	a.mu.Unlock()
	if known && !a.Reductions.NoCache {
		return answer
	}
	if g != nil && g.timeouts >= maxTimeouts || a.err != nil {
		return smt.Result{Status: smt.Unknown, Reason: reason.EarlierQueriesTimedOut.With().String()}
	}
	if a.QueryDir != "" {
		a.err = os.WriteFile(filepath.Join(a.QueryDir, fmt.Sprintf("%x.smt2", key[:8])), []byte(query.String()), 0o600)
	}
	a.found.Queries++
	if a.err == nil {
		answer, a.err = a.ask(query)
	}
	if a.err != nil || answer.Status == smt.Unknown {
		if g != nil {
			g.timeouts++
		}
		return smt.Result{Status: smt.Unknown, Reason: answer.Reason}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.answers == nil || len(a.answers) >= maxRemembered {
		a.answers = map[[sha256.Size]byte]smt.Result{}
	}
	a.answers[key] = answer
	return answer
}

// maxTimeouts is how many queries about one group may run out of time before the rest are not asked.
const maxTimeouts = 2

// whyUnknown is the zero value if the solver has decided.
func whyUnknown(answer smt.Result) reason.Reason {
	if answer.Status != smt.Unknown {
		return reason.Reason{}
	}
	return reason.Quoted.With(answer.Reason)
}

// refute returns the solver's answer with values if the formula is satisfiable. Most are not, and a bare verdict is far cheaper.
func (a *analysis) refute(g *group, f *encode.Formula) (*encode.Query, smt.Result) {
	q := f.Query()
	answer := a.solve(g, q, false)
	if answer.Status == smt.Sat {
		answer = a.solve(g, q, true)
	}
	return q, answer
}

func (a *analysis) impossible(g *group, f *encode.Formula) bool {
	return a.solve(g, f.Query(), false).Status == smt.Unsat
}

func (a *analysis) giveUp(question Question, why reason.Reason, steps ...int) {
	a.found.Undecided = append(a.found.Undecided, Undecided{question, steps, why})
}
