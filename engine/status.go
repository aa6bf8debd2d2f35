package engine

import (
	"context"
	"slices"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/secret"
	"repair/trace"
)

// Status holds some recordings against the code. With no paths, those are all of the user's that are not closed.
// Puppet is started only if there is one.
func Status(ctx context.Context, options Options, paths []string) (*report.Status, error) {
	var e *Engine
	defer func() {
		if e != nil {
			e.Close()
		}
	}()
	return statusOf(ctx, paths, func() (_ *Engine, err error) {
		e, err = Start(options)
		return e, err
	})
}

// Status is the function of that name, on an engine that runs already.
func (e *Engine) Status(ctx context.Context, paths ...string) (*report.Status, error) {
	return statusOf(ctx, paths, func() (*Engine, error) { return e, nil })
}

func statusOf(ctx context.Context, paths []string, start func() (*Engine, error)) (*report.Status, error) {
	ledger, err := knownAt(paths)
	if len(paths) == 0 {
		ledger, err = trace.Ledger()
	}
	if err != nil {
		return nil, err
	}
	status := &report.Status{}
	var recordings []*trace.Recording
	for _, known := range ledger {
		if known.Fault != nil {
			status.Fixes = append(status.Fixes, report.Fix{Recording: known.Path, Open: true, Fault: known.Fault.Error()})
		} else if len(paths) > 0 || len(known.Recording.Meaningful()) > 0 {
			recordings = append(recordings, known.Recording)
		}
	}
	ledger = slices.DeleteFunc(ledger, func(known trace.Known) bool { return known.Fault != nil })
	status.Held = heldAgents(ctx, ledger)
	if len(recordings) == 0 {
		return status, nil
	}
	e, err := start()
	if err != nil {
		return nil, err
	}
	for _, joined := range trace.ByNode(recordings) {
		e.tell("compiling the code for " + joined.NodeName())
		fixes, err := e.fixesOf(ctx, joined, ledger)
		if err != nil {
			return nil, err
		}
		status.Fixes = append(status.Fixes, fixes...)
	}
	return status, nil
}

func knownAt(paths []string) (all []trace.Known, err error) {
	for _, path := range paths {
		recording, err := trace.Open(path)
		if err != nil {
			return nil, err
		}
		all = append(all, trace.Look(path, recording))
	}
	return all, nil
}

// heldAgents goes by the recordings, and for this machine by its lock.
func heldAgents(ctx context.Context, ledger []trace.Known) (held []report.Held) {
	ledger = slices.DeleteFunc(slices.Clone(ledger), func(known trace.Known) bool { return known.Recording.Hold == "" || known.Released })
	if len(ledger) == 0 {
		return nil
	}
	here, lock := trace.HeldHere(ctx)
	for _, known := range ledger {
		r := known.Recording
		isListed := slices.ContainsFunc(held, func(h report.Held) bool { return h.Node == r.NodeName() })
		if isHere := r.NodeName() == here; !isListed && (!isHere || r.Hold == lock) {
			release := report.ShellWords(known.ReleaseCommand())
			held = append(held, report.Held{Node: r.NodeName(), Person: r.Operator, Since: r.Started, Release: release})
		}
	}
	return held
}

// fixesOf compiles one node, and says of each of its recordings what the code lacks.
func (e *Engine) fixesOf(ctx context.Context, joined *trace.Recording, ledger []trace.Known) (fixes []report.Fix, err error) {
	code, err := e.code(joined.Node.Environment)
	if err != nil {
		return nil, err
	}
	s := e.newSession(ctx)
	defer s.Close()
	site, _, fault := s.checkedOutSite(ctx, code, joined, forChecks)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	for i, r := range joined.Sessions() {
		known := ledger[slices.IndexFunc(ledger, func(known trace.Known) bool { return known.Recording == r })]
		fix := report.Fix{Recording: known.Path, Node: r.NodeName(), Person: r.Operator, Recorded: r.Ended, Ticket: r.Ticket, Expires: r.Expires}
		if fault != nil {
			fix.Fault = fault.Error()
		} else {
			site.providers = &providers{ctx: ctx, site: site, node: site.recorded}
			lacking := site.lacking(ctx, site.recording.Sessions()[i:], slices.Concat(known.LeftOut, e.options.LeaveOut))
			fix.Changes = secret.Everywhere(lacking, site.newMasker().Text)
		}
		fix.Open = fault != nil || len(fix.Changes) > 0
		// Later changes to the code are no business of a fix that was deployed.
		if known.Closed = !fix.Open && known.Released; known.Closed {
			_ = known.Save() // It is then listed once more.
		}
		fixes = append(fixes, fix)
	}
	return fixes, nil
}

// lacking lists the changes of the first of some recordings that the code does not make, and that no later one overrules.
func (s *site) lacking(ctx context.Context, recordings []*trace.Recording, leftOut []string) (lacking []report.Lack) {
	baseline := s.compared()
	baseline.Lenses = s.base.pool.Lenses(ctx)
	assessments := diffmodel.Compare(recordings[0].Changes, baseline)
	target := diffmodel.NewTarget(assessments, baseline)
	outcomes := target.Check(baseline.Catalog).Outcomes
	gaps := target.Gaps(baseline.Catalog)
	for _, a := range assessments {
		id := a.Change.String()
		lines, isLeftOut := trace.LeftOutOf(a.Change, leftOut)
		isKept := slices.ContainsFunc(outcomes, func(o diffmodel.Outcome) bool { return o.Change == id && o.Agrees && o.Reaches })
		if !a.NeedsCode() || isLeftOut || isKept {
			continue
		}
		var later []diffmodel.Change
		for _, r := range recordings[1:] {
			later = append(later, slices.DeleteFunc(r.Meaningful(), func(c diffmodel.Change) bool { return c.String() != id })...)
		}
		edits := diffmodel.Edits{}.With(a.Change, lines)
		for _, change := range later {
			edits = edits.OverruledBy(change)
		}
		isOpen := func(gap diffmodel.Gap) bool {
			switch {
			case gap.Change.String() != id:
				return false
			case gap.Attribute == "content" && a.Change.Parts() != nil && gap.Resource != nil && gap.Resource.Content != nil && gap.Have != "":
				return edits.Undone(baseline.Lenses, gap.Name, string(a.Change.After.Content), gap.Have) != nil
			}
			return !slices.ContainsFunc(later, func(c diffmodel.Change) bool { return c.After.Absent || c.Sets(gap.Attribute) })
		}
		if slices.ContainsFunc(gaps, isOpen) {
			lacking = append(lacking, report.Lack{Change: id, Label: labelOf(a), Reason: a.Reason.String()})
		}
	}
	return lacking
}

// Release enables this machine's agent, if the deployed code keeps the fixes that it is held for. paths name further recordings.
func Release(ctx context.Context, request trace.ReleaseRequest, paths []string) (shown *report.Release, err error) {
	if request.Recordings, err = knownAt(paths); err != nil {
		return nil, err
	}
	result, err := trace.ReleaseAgent(ctx, request)
	if err != nil {
		return nil, err
	}
	shown = &report.Release{
		Node: result.Node, Enabled: result.Enabled, WasHeld: result.WasHeld, Refusal: result.Refusal, Checked: result.Checked,
	}
	for _, revert := range result.Reverted {
		shown.Reverted = append(shown.Reverted, report.Revert(revert))
	}
	return secret.Everywhere(shown, report.Mask), nil
}
