package synth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

const (
	defaultLimit  = 3
	defaultBudget = 2 * time.Minute
	// deepest bounds how often a patch that only opened the way is searched on from.
	deepest = 2
	// mostOpeners of the edits that add a resource are compiled alone. Any others are taken at their word until a set fails.
	mostOpeners = 24
	// A pass chooses sets and compiles them. Once the best is known, few more are spent on alternatives.
	mostPasses, alternativePasses = 40, 2
)

// search is what all rounds of one Search share.
type search struct {
	Problem
	target *diffmodel.Target
	// gaps are those of the unpatched code.
	gaps      []diffmodel.Gap
	announced bool
	// untried says, by change, what a budget left out.
	untried map[string]string
	// spent counts the probes for each subject, and under "" for all.
	spent map[string]int
	// own says of each Hiera file whether this node alone reads it.
	own map[string]bool
}

// round searches from one tree: the repo, or a patch that has yet to be finished.
type round struct {
	*search
	tree     *code.Tree
	depth    int
	wanted   map[string]bool
	proposer *propose.Proposer
	subjects []*subject

	levels     []catalog.Level
	strategies []strategy
	options    []*option
	byKey      map[string]*option
	// forbidden are sets of edits that do not work together.
	forbidden [][]*option
	// solved holds the plans that have been compiled and found right, by their text.
	solved map[string]*plan
}

// Search returns the best patches that it finds within the budget.
func Search(ctx context.Context, problem Problem) (*Result, error) {
	s := &search{Problem: problem, untried: map[string]string{}, spent: map[string]int{}, own: map[string]bool{}}
	s.target = diffmodel.NewTarget(problem.Assessments, problem.Baseline)
	budget, limit := cmp.Or(problem.Budget, defaultBudget), cmp.Or(problem.Limit, defaultLimit)
	bounded, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	s.gaps = s.target.Gaps(problem.Baseline.Catalog)
	r := s.newRound(code.Open(ctx, problem.Dir, problem.Puppet, problem.ReadOnly), 0, closable(s.gaps))
	var plans []*plan
	err := r.prepare(bounded, problem.Baseline.Catalog, s.gaps)
	if err == nil {
		plans, err = r.solve(bounded, limit)
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		s.untried[""] = fmt.Sprintf("whatever was left after the budget of %s", budget)
	} else if err != nil {
		return nil, err
	}
	if plans, err = r.withNotify(ctx, plans, limit); err != nil {
		return nil, err
	}
	return r.result(ctx, plans)
}

func (r *round) result(ctx context.Context, plans []*plan) (*Result, error) {
	result := &Result{Choices: r.choices()}
	for _, p := range plans {
		candidate, err := r.candidate(ctx, p)
		if err != nil {
			return nil, err
		}
		result.Candidates = append(result.Candidates, candidate)
	}
	result.Unexplained = r.unexplained(r.gaps, result.Candidates)
	for _, change := range slices.Sorted(maps.Keys(r.untried)) {
		if len(plans) == 0 || !slices.Contains(plans[0].changes, change) {
			result.NotTried = append(result.NotTried, r.untried[change])
		}
	}
	warnOfRemainder(result, r.Assessments)
	return result, nil
}

// announce hands out the best plan ahead of the others. It leaves the plan as it is, and any error to the final result.
func (r *round) announce(ctx context.Context, best plan) {
	if r.Early == nil || r.depth > 0 || r.announced {
		return
	}
	r.announced = true
	if result, err := r.result(ctx, []*plan{&best}); err == nil {
		r.Early(result)
	}
}

// closable names the changes that have no gap beyond all edits.
func closable(gaps []diffmodel.Gap) map[string]bool {
	changes := map[string]bool{}
	for _, gap := range gaps {
		if !gap.Aside {
			open, seen := changes[gap.Change.String()]
			changes[gap.Change.String()] = gap.Blocked == "" && (open || !seen)
		}
	}
	return changes
}

func (s *search) report(format string, args ...any) {
	activity := fmt.Sprintf(format, args...)
	slog.Debug(activity)
	if s.Progress != nil {
		s.Progress(activity)
	}
}

func (s *search) newRound(tree *code.Tree, depth int, wanted map[string]bool) *round {
	return &round{search: s, tree: tree, depth: depth, wanted: wanted, byKey: map[string]*option{}, solved: map[string]*plan{}}
}

// prepare traces the resources that the gaps are about, and lists the edits that the trace points to.
func (r *round) prepare(ctx context.Context, compiled *catalog.Catalog, gaps []diffmodel.Gap) error {
	if len(gaps) == 0 {
		return nil
	}
	r.report("Tracing values back to their source")
	traced, err := r.Puppet.Compile(ctx, r.tree.Overlay, catalog.Options{Trace: propose.Query(compiled, gaps)})
	if err != nil {
		return err
	}
	r.levels = traced.Provenance.Levels
	r.findOwnLevels()
	if r.strategies, err = r.search.strategies(r.levels); err != nil {
		return err
	}
	r.proposer = propose.New(r.tree, traced, r.Assessments, gaps)
	r.subjects = subjectsOf(r.relevant(r.target.Gaps(traced)))
	for _, s := range r.subjects {
		r.proposeDirectly(s)
	}
	r.strategies = append(r.strategies, otherHomes(r.options)...)
	// What such an edit brings about, besides what it was proposed for, only a compile can tell.
	openers := slices.DeleteFunc(slices.Clone(r.options), func(o *option) bool { return !o.Opening || o.Cost >= propose.Doubtful })
	slices.SortStableFunc(openers, func(a, b *option) int { return cmp.Compare(a.Cost, b.Cost) })
	return r.confirm(ctx, openers[:min(len(openers), mostOpeners)])
}

// solve chooses and compiles sets of edits until the best ones stand. With an error it returns those that did.
func (r *round) solve(ctx context.Context, limit int) ([]*plan, error) {
	var standing []*plan
	for pass, spare := 0, alternativePasses; pass < mostPasses && len(r.subjects) > 0; pass++ {
		for _, s := range r.subjects {
			if err := r.probe(ctx, s); err != nil {
				return standing, err
			}
		}
		plans, err := r.plan(ctx, limit)
		if err != nil {
			return standing, err
		}
		if doubted := mayBeEnough(plans); len(doubted) > 0 {
			if err := r.confirm(ctx, doubted); err != nil {
				return standing, err
			}
			continue
		}
		open := slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return r.solved[p.text] != nil })
		if len(open) > 0 {
			r.report("Compiling %s", open[0].title())
			err = r.settle(ctx, open, plans[0])
		}
		standing = nil
		for _, p := range plans {
			if solved := r.solved[p.text]; solved != nil && !slices.ContainsFunc(standing, solved.sameAs) {
				solved.why, standing = p.why, append(standing, solved)
			}
		}
		if len(plans) > 0 && r.solved[plans[0].text] != nil {
			r.announce(ctx, *standing[0])
			spare--
		}
		if err != nil || spare < 0 || !slices.ContainsFunc(open, func(p *plan) bool { return r.solved[p.text] == nil }) {
			return standing, err
		}
	}
	return standing, nil
}
