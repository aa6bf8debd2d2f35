package synth

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"golang.org/x/sync/errgroup"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/synth/internal/code"
	"repair/synth/internal/propose"
)

// compileResult is one compile of a patched tree, or of the tree with other values.
type compileResult struct {
	// catalog is nil if Puppet gave refusal instead.
	catalog *catalog.Catalog
	refusal *catalog.CompileError
	gaps    []diffmodel.Gap
	progress
	// fault says why it is no use: it does not compile, or changes what the hot-fix did not.
	fault reason.Reason
}

// compile tells only which gaps are left.
func (r *round) compile(ctx context.Context, tree *code.Tree, options catalog.Options) (compileResult, error) {
	compiled, err := r.Puppet.Compile(ctx, tree.Overlay, options)
	if refusal, isRefused := errors.AsType[*catalog.CompileError](err); isRefused {
		return compileResult{refusal: refusal, fault: reason.EditDoesNotCompile.With(refusal.Summary)}, nil
	} else if err != nil {
		return compileResult{}, err
	}
	r.steadiness.Do(func() { err = r.findVolatile(ctx, compiled) })
	if err != nil {
		return compileResult{}, err
	}
	return compileResult{catalog: compiled, gaps: r.relevant(r.target.Gaps(compiled))}, nil
}

// findVolatile compiles the unpatched code again if an edit seems to have side effects. A value can vary without being seen to.
func (s *search) findVolatile(ctx context.Context, edited *catalog.Catalog) error {
	if !s.Baseline.Catalog.RestsOnFiles() || len(s.target.LastingSideEffects(edited)) == 0 {
		return nil
	}
	again, err := s.Puppet.Compile(ctx, s.Overlay, catalog.Options{})
	if err != nil {
		return err
	}
	if differences := catalog.Diff(s.Baseline.Catalog, again); len(differences) > 0 {
		s.Baseline.Volatile = slices.Concat(s.Baseline.Volatile, differences)
		s.target = diffmodel.NewTarget(s.Assessments, s.Baseline)
	}
	return nil
}

// try also tells what that does for the goals.
func (r *round) try(ctx context.Context, tree *code.Tree, options catalog.Options) (compileResult, error) {
	t, err := r.compile(ctx, tree, options)
	if t.catalog == nil {
		return t, err
	}
	t.progress = progressOf(r.goalSets, t.gaps)
	t.fault = t.harm
	if !t.fault.Given() {
		if effects := r.target.LastingSideEffects(t.catalog); len(effects) > 0 {
			t.fault = reason.EditHasSideEffect.With(effects[0]).At(effects[0].Place)
		}
	}
	return t, nil
}

// relevant leaves out the gaps that this round is not to close.
func (r *round) relevant(gaps []diffmodel.Gap) []diffmodel.Gap {
	return slices.DeleteFunc(gaps, func(gap diffmodel.Gap) bool { return gap.Aside || !r.wanted[gap.Change.String()] })
}

// confirm compiles options one by one, and puts what each really does in place of what was expected.
func (r *round) confirm(ctx context.Context, options []*option) error {
	var pending []*option
	var trees []*code.Tree
	for _, o := range options {
		if o.confirmed || o.rejected || slices.Contains(pending, o) {
			continue
		}
		if tree, err := write(r.tree, o.Ops); err != nil {
			slog.Debug("An edit cannot be written", "edit", o.id())
			o.rejected = true
		} else {
			pending = append(pending, o)
			trees = append(trees, tree)
		}
	}
	results := make([]compileResult, len(trees))
	group, ctx := errgroup.WithContext(ctx)
	for i, tree := range trees {
		group.Go(func() (err error) {
			results[i], err = r.try(ctx, tree, catalog.Options{Graph: true})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for i, o := range pending {
		r.learn(o, results[i])
	}
	return nil
}

// learn records what a compile of the option alone showed.
func (r *round) learn(o *option, t compileResult) {
	if !t.fault.Given() && t.catalog.HasCycle() {
		t.fault = reason.EditClosesCycle.With()
	}
	if t.fault.Given() && (t.catalog == nil || len(t.closed)+len(t.misplaced) > 0) {
		noteMiss(o.covers, propose.Title(o.Option), t.fault)
	}
	o.covers = t.met()
	o.Equivalent = t.loose
	isPartial := len(t.partial) > 0
	o.rejected = t.fault.Given() || isPartial && !o.Opening || len(o.covers) == 0 && !isPartial
	o.covers = append(o.covers, t.partial...)
	o.Opening = o.Opening || len(t.unfinished)+len(t.vacated) > 0
	o.Edits += len(t.partial)
	o.confirmed = true
	slog.Debug("Tried", "edit", o.id(), "closed", len(t.closed), "partial", len(t.partial), "fault", t.fault.Code)
	// The same change at another level will do as much.
	for _, other := range r.options {
		if !o.rejected && !other.confirmed && other.Level != nil && slices.Equal(other.Does, o.Does) {
			other.covers = o.covers
			other.Opening = o.Opening
		}
	}
	if o.rejected && o.Means != "" && (o.Override || t.catalog == nil) {
		for _, other := range r.options {
			other.rejected = other.rejected || other.Means == o.Means && !other.confirmed
		}
	}
}

func noteMiss(goals []*goal, edit string, fault reason.Reason) {
	for _, g := range goals {
		if !g.goalSet.nearMiss.Given() {
			g.goalSet.nearMiss = reason.NearestEdit.With(edit, fault).At(fault.Place)
		}
	}
}
