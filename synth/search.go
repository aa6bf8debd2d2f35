package synth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/deadline"
	"repair/internal/reason"
	"repair/internal/smt"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

const (
	defaultLimit  = 3
	defaultBudget = 2 * time.Minute
	// maxDepth is the maximum depth of follow-up searches, each of which finishes a partial edit.
	maxDepth = 2
	// maxMoves of the edits that move a resource are compiled alone. Any others are assumed to work until a set fails.
	maxMoves = 8
	// A pass chooses sets and compiles them. Once the best is known, few more are spent on alternatives.
	maxPasses, maxAlternativePasses = 40, 2
)

// search is what all rounds of one Search share.
type search struct {
	Problem
	target *diffmodel.Target
	// gaps are those of the unpatched code.
	gaps      []diffmodel.Gap
	announced bool
	// steadiness is looked into at the first compile that is not the baseline.
	steadiness sync.Once
	// untried says, by change, that measuring was cut short. timedOut is given once the time budget has run out.
	untried  map[string]reason.Reason
	timedOut reason.Reason
	// spent counts the compiles that measuring took.
	spent     int
	questions []Question
	// whole are the assessments as they were given. remainders says, by change, which lines the search has given up.
	whole      []diffmodel.Assessment
	remainders map[string]Remainder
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
	goalSets []*goalSet
	// tracedGaps are those of the goal sets, in the traced catalog.
	traced     *catalog.Catalog
	tracedGaps []diffmodel.Gap
	// batch is the one of batches that is being measured.
	batches []*batch
	batch   *batch

	levels    []catalog.Level
	tradeOffs []strategy
	options   []*option
	byKey     map[string]*option
	// forbidden are sets of edits that do not work together.
	forbidden [][]*option
	// solved holds the plans that have been compiled and found right, by their text.
	solved map[string]*plan
	// answers has the solver's, by script.
	answers map[string]smt.Result
}

// Search returns the best patches that it finds within the budget.
func Search(ctx context.Context, problem Problem) (*Result, error) {
	s := &search{Problem: problem, untried: map[string]reason.Reason{}, own: map[string]bool{}, remainders: map[string]Remainder{}}
	s.whole = problem.Assessments
	s.target = diffmodel.NewTarget(problem.Assessments, problem.Baseline)
	budget := cmp.Or(problem.Budget, defaultBudget)
	limit := cmp.Or(problem.Limit, defaultLimit)
	bounded, cancel := context.WithTimeout(ctx, budget)
	defer cancel()

	var r *round
	var plans []*plan
	var err error
	early := keepEarly(&s.Problem)
	ended := deadline.Met(bounded, func() {
		s.gaps = s.target.Gaps(problem.Baseline.Catalog)
		r = s.newRound(code.Open(ctx, problem.Dir, problem.Puppet, problem.ReadOnly).With(problem.Overlay), 0, closable(s.gaps))
		plans, err = r.run(bounded, limit)
	})
	if !ended {
		result := early()
		result.NotTried = append(slices.Clip(result.NotTried), reason.SearchBudgetSpent.With(budget))
		return &result, ctx.Err()
	}
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		s.timedOut = reason.SearchBudgetSpent.With(budget)
	} else if err != nil {
		return nil, err
	}
	if plans, err = r.withNotify(ctx, plans, limit); err != nil {
		return nil, err
	}
	if plans, err = r.withNarrower(ctx, plans, limit); err != nil {
		return nil, err
	}
	return r.result(ctx, plans)
}

// run searches for patches that capture whole changes, and then for those that capture the easy lines of a file too.
func (r *round) run(ctx context.Context, limit int) ([]*plan, error) {
	gaps := r.gaps
	if r.withoutSecretLines(gaps) {
		gaps = r.target.Gaps(r.Baseline.Catalog)
	}
	if err := r.prepare(ctx, r.Baseline.Catalog, gaps); err != nil {
		return nil, err
	}
	whole, err := r.solve(ctx, limit)
	if err != nil {
		return whole, err
	}
	for change := range r.remainders {
		r.wanted[change] = closable(gaps)[change]
	}
	if len(r.remainders) > 0 {
		r.setGoals(r.traced)
		if err := r.measureGoals(ctx); err != nil {
			return whole, err
		}
	}
	if r.withoutHardLines(); len(r.remainders) == 0 {
		return whole, nil
	}
	partial, err := r.solve(ctx, limit)
	return r.withWholeFirst(partial, whole, limit), err
}

// setGoals splits the gaps of a traced catalog into goals, as far as that has not been done, and lists the edits that the trace points to.
func (r *round) setGoals(traced *catalog.Catalog) {
	r.traced = traced
	r.tracedGaps = r.relevant(r.target.Gaps(traced))
	for _, s := range goalSetsOf(r.tracedGaps, r.Baseline.Lenses) {
		if !slices.ContainsFunc(r.goalSets, func(known *goalSet) bool { return known.key == s.key }) {
			r.goalSets = append(r.goalSets, s)
			r.proposeDirectly(s)
			r.proposeRotations(s)
			r.addToBatch(s)
		}
	}
}

func (r *round) result(ctx context.Context, plans []*plan) (*Result, error) {
	result := &Result{Choices: r.choices(), Questions: r.questions}
	for _, p := range plans {
		candidate, err := r.candidate(ctx, p)
		if err != nil {
			return nil, err
		}
		result.Candidates = append(result.Candidates, candidate)
	}
	result.Unexplained = r.unexplained(r.gaps, result.Candidates)
	if r.timedOut.Given() {
		result.NotTried = append(result.NotTried, r.timedOut)
	}
	for _, change := range slices.Sorted(maps.Keys(r.untried)) {
		if len(plans) == 0 || !slices.Contains(plans[0].changes, change) || r.remainders[change].Left != nil {
			result.NotTried = append(result.NotTried, r.untried[change])
		}
	}
	warnOfUncaptured(result, r.Assessments)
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

// closable names the changes that have no blocked gap.
func closable(gaps []diffmodel.Gap) map[string]bool {
	changes := map[string]bool{}
	for _, gap := range gaps {
		if !gap.Aside {
			open, seen := changes[gap.Change.String()]
			changes[gap.Change.String()] = !gap.Blocked.Given() && (open || !seen)
		}
	}
	return changes
}

func (s *search) report(format string, args ...any) {
	activity := fmt.Sprintf(format, args...)
	if s.Progress != nil {
		s.Progress(activity)
	}
}

func (s *search) newRound(tree *code.Tree, depth int, wanted map[string]bool) *round {
	return &round{
		search: s, tree: tree, depth: depth, wanted: wanted,
		byKey: map[string]*option{}, solved: map[string]*plan{}, answers: map[string]smt.Result{},
	}
}

// prepare traces the resources that the gaps are about, and lists the edits that the trace points to.
func (r *round) prepare(ctx context.Context, compiled *catalog.Catalog, gaps []diffmodel.Gap) error {
	if len(gaps) == 0 {
		return nil
	}
	r.report("Tracing values back to their source")
	traced, err := r.Puppet.Compile(ctx, r.tree.Overlay, catalog.Options{Trace: propose.Query(compiled, gaps, thingsOf(gaps, nil))})
	if err != nil {
		return err
	}
	r.levels = traced.Provenance.Levels
	r.findOwnLevels()
	r.proposer = propose.New(r.tree, traced, r.Assessments, gaps)
	r.proposer.IsOwn = r.isOwn
	r.setGoals(traced)
	if r.tradeOffs, err = r.strategies(); err != nil {
		return err
	}
	// Only a compile can tell what else a moved resource declares.
	moves := keep(r.options, func(o *option) bool { return o.moves && o.Kind < propose.Suspect })
	slices.SortStableFunc(moves, func(a, b *option) int { return a.Compare(b.Rank) })
	return r.confirm(ctx, moves[:min(len(moves), maxMoves)])
}

// plainPlan compiles the best patch that the trace alone gives, so that there is one to show while measuring goes on.
func (r *round) plainPlan(ctx context.Context) ([]*plan, error) {
	if open, _ := r.openGoals(r.goalSets); len(open) == 0 || r.depth > 0 || r.announced {
		return nil, nil
	}
	plans, err := r.plan(ctx, 1)
	if len(plans) == 0 || plans[0].drastic() {
		return nil, err
	}
	p := plans[0]
	t, err := r.compile(ctx, p.tree, catalog.Options{Graph: true})
	if p.catalog = t.catalog; t.catalog == nil || !r.captures(t.catalog, p.changes) {
		return nil, err
	}
	r.solved[p.text] = p
	r.announce(ctx, *p)
	return plans, nil
}

// solve chooses and compiles sets of edits until the best ones are confirmed. With an error it returns those that were.
func (r *round) solve(ctx context.Context, limit int) ([]*plan, error) {
	confirmed, err := r.plainPlan(ctx)
	if err != nil {
		return nil, err
	}
	for pass, spare := 0, maxAlternativePasses; pass < maxPasses && len(r.goalSets) > 0; pass++ {
		if err := r.measureGoals(ctx); err != nil {
			return confirmed, err
		}
		plans, err := r.plan(ctx, limit)
		if err != nil {
			return confirmed, err
		}
		if unconfirmed := mayBeEnough(plans); len(unconfirmed) > 0 {
			if err := r.confirm(ctx, unconfirmed); err != nil {
				return confirmed, err
			}
			continue
		}
		open := slices.DeleteFunc(slices.Clone(plans), func(p *plan) bool { return r.solved[p.text] != nil })
		if len(open) > 0 {
			r.report("Compiling %s", open[0].title())
			err = r.settle(ctx, open, plans[0])
		}
		earlier := confirmed
		confirmed = nil
		for _, p := range plans {
			if solved := r.solved[p.text]; solved != nil && !slices.ContainsFunc(confirmed, solved.sameAs) {
				solved.strategy = p.strategy
				confirmed = append(confirmed, solved)
			}
		}
		if len(confirmed) == 0 {
			confirmed = earlier
		}
		if len(plans) > 0 && r.solved[plans[0].text] != nil {
			r.announce(ctx, *confirmed[0])
			spare--
		}
		if err != nil || spare < 0 || !slices.ContainsFunc(open, func(p *plan) bool { return r.solved[p.text] == nil }) {
			return confirmed, err
		}
	}
	return confirmed, nil
}
