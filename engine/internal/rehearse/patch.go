package rehearse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// trial is one rehearsal of a patch.
type trial struct {
	*provider.Runner
	Patch
	Verdict
	*replay
	// restless are the resources that fail or change in every run here, with or without the patch.
	restless []string
}

// Patch converges a box with the unpatched code, and makes two copies: one with the hot-fix, and a twin without.
// The patched catalog has to leave the first alone, and bring the second to the same state. An error says why that could not be tried.
func ReplayPatch(ctx context.Context, s *provider.Runner, p Patch) (*Verdict, error) {
	base, err := s.Fork(nil)
	if err != nil {
		return nil, err
	}
	defer base.Close()
	t := &trial{Runner: s, Patch: p}
	if err := t.converge(ctx, base); err != nil {
		return nil, err
	}
	if t.replay, err = newReplay(base, p.Changes, p.Captures); err != nil {
		return nil, err
	}
	t.LeftOut = append(t.LeftOut, t.impossible...)
	if len(t.paths)+len(t.things) == 0 {
		return nil, errors.New("none of the hot-fix can be built in a sandbox: " + strings.Join(t.impossible, "; "))
	}
	fixedRun, fixed, err := t.side(ctx, base, true)
	if err != nil {
		return nil, err
	}
	twinRun, twin, err := t.side(ctx, base, false)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(t.judgeFailures(fixedRun, "with the hot-fix"), t.judgeFailures(twinRun, "without the hot-fix")); err != nil {
		return nil, err
	}
	for _, ref := range fixedRun.Changed {
		if !slices.Contains(t.restless, ref) {
			t.Objections = append(t.Objections, "on the hot-fixed machine, the run changes "+ref)
		}
	}
	for _, name := range differing(fixed, twin) {
		t.Objections = append(t.Objections, "on a machine without the hot-fix, the run leaves "+name+" otherwise than the fix did")
	}
	if t.Objections != nil && t.impossible != nil {
		return nil, fmt.Errorf("%s, but %s", t.Objections[0], t.impossible[0])
	}
	return &t.Verdict, nil
}

func (t *trial) converge(ctx context.Context, base *sandbox.Box) error {
	if err := t.Supply(ctx, base, provider.AptNames(t.Before)); err != nil {
		return err
	}
	document := provider.NewDocument(t.Before, nil, nil)
	outcome, err := t.Apply(ctx, base, provider.Plan{Certname: t.Before.Certname, Runs: []provider.Document{document, document}})
	if err != nil {
		return err
	}
	second := outcome.Runs[1]
	t.restless = slices.Concat(second.Failed, second.Changed)
	for _, ref := range t.restless {
		if why := second.Failures[ref]; why != "" {
			t.LeftOut = append(t.LeftOut, ref+" fails in the sandbox without the patch too: "+why)
		} else {
			t.LeftOut = append(t.LeftOut, ref+" changes in every run without the patch too")
		}
	}
	return nil
}

// side builds the state after or before the hot-fix, applies the patched catalog, and describes what the fix is about.
func (t *trial) side(ctx context.Context, base *sandbox.Box, fixed bool) (run provider.Run, state map[string]string, err error) {
	box, err := base.Fork()
	if err != nil {
		return run, nil, err
	}
	defer box.Close()
	if err := t.build(ctx, t.Runner, box, fixed); err != nil {
		return run, nil, fmt.Errorf("the state %s the hot-fix cannot be built: %w", map[bool]string{true: "after", false: "before"}[fixed], err)
	}
	if err := t.Supply(ctx, box, provider.AptNames(t.After)); err != nil {
		return run, nil, err
	}
	plan, patched := provider.Plan{Certname: t.After.Certname, Probes: t.probes()}, provider.NewDocument(t.After, nil, nil)
	if services := t.services(t.Before, fixed); !services.Empty() {
		plan.Runs = append(plan.Runs, services)
	}
	if plan.Runs = append(plan.Runs, patched); fixed && t.Rewrites {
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
func (t *trial) judgeFailures(run provider.Run, where string) error {
	for _, ref := range run.Failed {
		switch kind, _, _ := strings.Cut(ref, "["); {
		case slices.Contains(t.restless, ref):
		case slices.Contains(needsMachine, kind):
			return fmt.Errorf("%s, %w", where, obstacle(run, []string{ref}))
		default:
			t.Objections = append(t.Objections, fmt.Sprintf("%s, %s fails: %s", where, ref, run.Failures[ref]))
		}
	}
	if t.Objections != nil {
		return nil
	}
	var touched []string
	for _, d := range catalog.Diff(t.Before, t.After) {
		touched = append(touched, d.Ref)
		if d.New != nil && d.New.Type == "Concat_fragment" {
			touched = append(touched, "Concat_file["+d.New.Text("target")+"]")
		}
	}
	return obstacle(run, touched)
}
