package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"repair/internal/reason"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/sandbox"
)

// Patch is a change to the code that is meant to capture a hot-fix.
type Patch struct {
	// Before and After are the node's catalogs without and with it.
	Before, After *catalog.Catalog
	// Changes are all those of the recording, and Captures names the ones that the patch captures.
	Changes  []diffmodel.Change
	Captures []string
	// Rewrites is set if Puppet is expected to rewrite a hot-fixed file once, to an equivalent.
	Rewrites bool
}

// Verdict is what real Puppet made of a patch.
type Verdict struct {
	// Objections say how the patch fell short. With none, it passed.
	Objections []string
	// LeftOut says what the rehearsal could not cover.
	LeftOut []string
}

// patchRehearsal is one rehearsal of a patch.
type patchRehearsal struct {
	*provider.Runner
	Patch
	*replay
	objections, leftOut []reason.Reason
	// volatile are the resources that fail or change in every run here, with or without the patch.
	volatile []string
}

// ReplayPatch converges a box with the unpatched code, and makes two copies: one with the hot-fix, and one without.
// The patched catalog has to leave the first alone, and bring the second to the same state. An error says why that could not be tried.
func ReplayPatch(ctx context.Context, s *provider.Runner, p Patch) (*Verdict, error) {
	base, err := s.Fork(nil)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	t := &patchRehearsal{Runner: s, Patch: p}
	if err := t.converge(ctx, base); err != nil {
		return nil, err
	}
	if t.replay, err = newReplay(base, p.Changes, p.Captures); err != nil {
		return nil, err
	}
	t.leftOut = append(t.leftOut, t.impossible...)
	if len(t.paths)+len(t.things) == 0 {
		return nil, errors.New("none of the hot-fix can be built in a sandbox: " + strings.Join(reason.Words(t.impossible), "; "))
	}
	fixedRun, fixed, err := t.side(ctx, base, true)
	if err != nil {
		return nil, err
	}
	unfixedRun, unfixed, err := t.side(ctx, base, false)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.judgeFailures(fixedRun, "with"), t.judgeFailures(unfixedRun, "without")); err != nil {
		return nil, err
	}
	for _, ref := range fixedRun.Changed {
		if !slices.Contains(t.volatile, ref) {
			t.objections = append(t.objections, reason.RunChangesFixedNode.With(ref))
		}
	}
	for _, name := range differing(fixed, unfixed) {
		t.objections = append(t.objections, reason.RunMissesHotFix.With(name))
	}
	if t.objections != nil && t.impossible != nil {
		return nil, fmt.Errorf("%s, but %s", t.objections[0], t.impossible[0])
	}
	return &Verdict{Objections: reason.Words(t.objections), LeftOut: reason.Words(t.leftOut)}, nil
}

func (t *patchRehearsal) converge(ctx context.Context, base *sandbox.Box) error {
	if err := t.Supply(ctx, base, provider.AptNames(t.Before)); err != nil {
		return err
	}
	document := provider.NewDocument(t.Before, nil, nil)
	outcome, err := t.Apply(ctx, base, provider.Plan{Certname: t.Before.Certname, Runs: []provider.Document{document, document}})
	if err != nil {
		return err
	}
	second := outcome.Runs[1]
	t.volatile = slices.Concat(second.Failed, second.Changed)
	for _, ref := range t.volatile {
		if why := second.Failures[ref]; why != "" {
			t.leftOut = append(t.leftOut, reason.FailsUnpatchedToo.With(ref, why))
		} else {
			t.leftOut = append(t.leftOut, reason.ChangesUnpatchedToo.With(ref))
		}
	}
	return nil
}

// side builds the state after or before the hot-fix, applies the patched catalog, and describes what the fix is about.
func (t *patchRehearsal) side(ctx context.Context, base *sandbox.Box, fixed bool) (run provider.Run, state map[string]string, err error) {
	box, err := base.Fork()
	if err != nil {
		return run, nil, err
	}
	defer box.Close()
	if err := t.build(ctx, t.Runner, box, fixed); err != nil {
		if fixed {
			return run, nil, fmt.Errorf("the state after the hot-fix cannot be built: %w", err)
		}
		return run, nil, fmt.Errorf("the state before the hot-fix cannot be built: %w", err)
	}
	if err := t.Supply(ctx, box, provider.AptNames(t.After)); err != nil {
		return run, nil, err
	}
	plan := provider.Plan{Certname: t.After.Certname, Probes: t.probes()}
	patched := provider.NewDocument(t.After, nil, nil)
	if services := t.services(t.Before, fixed); !services.Empty() {
		plan.Runs = append(plan.Runs, services)
	}
	plan.Runs = append(plan.Runs, patched)
	if fixed && t.Rewrites {
		plan.Runs = append(plan.Runs, patched)
	}
	outcome, err := t.Apply(ctx, box, plan)
	if err != nil {
		return run, nil, err
	}
	paths, tables := t.observed()
	state, err = observe(box, paths, tables, outcome.Probes)
	return outcome.Runs[len(outcome.Runs)-1], state, err
}

// needsMachine are the types that may fail for what a sandbox lacks: the network, systemd, or the right to mount.
var needsMachine = []string{"Package", "Service", "Mount", "Exec"}

// judgeFailures blames the patch for a failure of its own, and returns an error where the sandbox may be the cause.
func (t *patchRehearsal) judgeFailures(run provider.Run, withOrWithout string) error {
	for _, ref := range run.Failed {
		switch kind, _, _ := strings.Cut(ref, "["); {
		case slices.Contains(t.volatile, ref):
		case slices.Contains(needsMachine, kind):
			return fmt.Errorf("%s the hot-fix, %w", withOrWithout, whyUnapplied(run, []string{ref}))
		default:
			t.objections = append(t.objections, reason.RunFailsAt.With(withOrWithout, ref, run.Failures[ref]))
		}
	}
	if t.objections != nil {
		return nil
	}
	var touched []string
	for _, d := range catalog.Diff(t.Before, t.After) {
		touched = append(touched, d.Ref)
		if d.New != nil && d.New.Type == "Concat_fragment" {
			touched = append(touched, "Concat_file["+d.New.Text("target")+"]")
		}
	}
	return whyUnapplied(run, touched)
}
