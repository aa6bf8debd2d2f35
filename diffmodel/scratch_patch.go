package diffmodel

import (
	"cmp"
	"slices"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// Tried is what real Puppet showed of a patch on scratch machines, against the word of the models.
type Tried struct {
	// Disagrees is found on a machine that has the hot-fix, and Unreached on one that lacks it.
	Disagrees, Unreached, SideEffects []reason.Reason
	// Unknown is given where the runs were needed and could not be made.
	Unknown reason.Reason
}

// Try applies the patched resources around the changed paths to a machine with the hot-fix, and twice to one without.
func (t *Target) Try(patched *catalog.Catalog, agreement Agreement) (tried Tried) {
	in := t.index(patched)
	s := t.newScratch(patched, in)
	if s == nil {
		return tried
	}
	if s.doubt.Given() {
		return Tried{Unknown: s.doubt}
	}
	p := patchRun{scratch: s, in: in, outcomes: map[string]Outcome{}, whole: true, unpatched: s.skippingDependents()}
	for _, outcome := range agreement.Outcomes {
		p.outcomes[outcome.Change] = outcome
		p.whole = p.whole && outcome.Agrees && outcome.Reaches
	}
	resources := p.steadied(t.newSurroundings(patched, in, s.around.states...).toRun(s.changes), agreement.Differences)
	onFixed, onBefore := s.run(resources, s.fixed), s.run(resources, s.before)
	again := s.run(resources, onBefore.left)
	if unasked := cmp.Or(onFixed.unasked, onBefore.unasked, again.unasked); unasked != "" {
		return Tried{Unknown: reason.ScratchRunShowsNothing.With(unasked)}
	}
	// What the patch does not capture may well make the run fail, with the patch as without.
	if p.whole || onFixed.failure == "" || s.onFixed.failure == "" {
		tried.Disagrees = p.faults(onFixed, false)
	}
	tried.Unreached = p.faults(onBefore, true)
	tried.SideEffects = slices.Concat(p.sideEffects(s.fixed, onFixed, resources), p.sideEffects(s.before, onBefore, resources))
	if restless := p.restless(onBefore, again); restless != "" {
		tried.Unreached = append(tried.Unreached, reason.SecondRunActs.With(restless))
	}
	if p.whole && onFixed.failure == "" && len(onFixed.changed) > 0 {
		if restless := p.restless(onFixed, s.run(resources, onFixed.left)); restless != "" {
			tried.Disagrees = append(tried.Disagrees, reason.SecondRunActs.With(restless))
		}
	}
	return tried
}

// restless names what a second run fails on or changes, unless the unpatched code changes that in every run too.
func (p patchRun) restless(first, second scratchRun) string {
	acting := slices.Concat(second.changed, first.left.differences(second.left))
	if first.failure != "" || second.failure == "" && len(acting) == 0 {
		return ""
	}
	always := p.run(p.resources, p.onBefore.left)
	acting = slices.DeleteFunc(acting, func(name string) bool {
		return slices.Contains(always.changed, name) || !samePath(always.left[name], p.onBefore.left[name])
	})
	return cmp.Or(second.failure, cmp.Or(acting...))
}

// patchRun judges the runs of one patched catalog.
type patchRun struct {
	*scratch
	in       *index
	outcomes map[string]Outcome
	// whole is whether the patch captures every change.
	whole bool
	// unpatched is what the unpatched code leaves of the fixed machine.
	unpatched machine
}

// skippingDependents is what the run on the fixed machine leaves if, as an agent does, it skips what waits for a failed resource.
func (s *scratch) skippingDependents() machine {
	var skipped []string
	for _, r := range s.resources {
		if slices.Contains(s.onFixed.failed, forScratch(r).Ref()) {
			skipped = append(skipped, s.baseline.Catalog.After(r.Ref())...)
		}
	}
	applied := slices.DeleteFunc(slices.Clone(s.resources), func(r *catalog.Resource) bool { return slices.Contains(skipped, r.Ref()) })
	if len(applied) == len(s.resources) {
		return s.onFixed.left
	}
	return s.run(applied, s.fixed).left
}

// steadied takes the baseline's version of each resource that the patch leaves alone, so that no time stamp differs.
func (p patchRun) steadied(resources []*catalog.Resource, differences []catalog.Difference) []*catalog.Resource {
	for i, r := range resources {
		if !slices.ContainsFunc(differences, func(d catalog.Difference) bool { return d.Ref == r.Ref() }) {
			resources[i] = cmp.Or(p.baseline.Catalog.Resource(r.Ref()), r)
		}
	}
	return resources
}

// promised are the changes that a run has to leave, or to make: those that the patch captures, and with all of them the rest.
func (p patchRun) promised() (promised []Assessment) {
	for _, a := range p.assessments {
		outcome := p.outcomes[a.Change.String()]
		if p.holds(a.Change) && (outcome.Agrees && outcome.Reaches || p.whole && a.Label != LeftOut) {
			promised = append(promised, a)
		}
	}
	return promised
}

func (p patchRun) faults(run scratchRun, lackedFix bool) (faults []reason.Reason) {
	if run.failure != "" {
		return []reason.Reason{reason.ScratchRunFails.With(run.failure)}
	}
	for _, a := range p.promised() {
		c := a.Change
		if lackedFix && p.staysBehind(c, p.in) {
			continue
		}
		if lackedFix && c.Kind == Rename && (p.moved[c.From] || ancestorIn(p.moved, c.From) != "") {
			// A moved directory stays behind, with what Puppet does not manage in it. The patch warns of that.
			if !p.moved[c.From] && a.Label != Reverted {
				continue
			}
			c.oldPlace = ""
		}
		outcome, isCaptured := p.outcomes[c.String()]
		name := p.lacks(run.left, c, outcome.Equivalent == nil)
		if name == "" && isCaptured && outcome.Equivalent == nil && c.alters("content") && p.hasMoreLines(c, run.left[c.place]) {
			name = c.place
		}
		if name != "" && !p.in.deletesHome(name) {
			faults = append(faults, reason.ScratchRunMisses.With(c, name))
		}
	}
	return faults
}

// hasMoreLines reports whether a file has a setting that the hot-fix did not leave in it.
func (p patchRun) hasMoreLines(c Change, has catalog.Path) bool {
	want := p.fixed[c.place]
	if !p.linesCompare(c, want, has) {
		return false
	}
	fixed := countLines(want)
	for line, count := range countLines(has) {
		if count > fixed[line] && !isRemark(line) {
			return true
		}
	}
	return false
}

// isKnownText reports whether a path holds what it holds on one of the machines without the patch.
func (p patchRun) isKnownText(name string, got catalog.Path) bool {
	return slices.ContainsFunc([]machine{p.fixed, p.onFixed.left, p.onBefore.left}, func(m machine) bool { return sameBytes(m[name], got) })
}

// sideEffects finds a path that the run changes, though neither the hot-fix nor the unpatched code does so.
func (p patchRun) sideEffects(start machine, run scratchRun, resources []*catalog.Resource) []reason.Reason {
	if run.failure != "" {
		return nil
	}
	promised := p.promised()
	for _, name := range start.differences(run.left) {
		got := run.left[name]
		asUnpatched := samePath(got, p.unpatched[name]) || samePath(got, p.onBefore.left[name]) && !samePath(got, p.before[name])
		isPromised := slices.ContainsFunc(promised, func(a Assessment) bool {
			c := a.Change
			return c.oldPlace == name || c.place == name && (c.restructures() || c.alters("content") || p.isKnownText(name, got))
		})
		if !asUnpatched && !isPromised && !samePath(got, p.fixed[name]) {
			return []reason.Reason{reason.ScratchRunAlsoChanges.With(name)}
		}
	}
	if name := p.withOtherOwner(start, run, resources); name != "" {
		return []reason.Reason{reason.ScratchRunAlsoChanges.With(name)}
	}
	return nil
}
