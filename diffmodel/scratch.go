package diffmodel

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// scratch has real Puppet apply the resources around the changed paths, together, to a copy of those paths.
// It checks the models where links, recursion, copies or moves make one path depend on another.
type scratch struct {
	*Target
	changes []Change
	around  surroundings
	// resources are those of the unpatched code.
	resources []*catalog.Resource
	// before and fixed are the server around the hot-fix. onBefore and onFixed are the unpatched code's runs on each.
	before, fixed     machine
	onBefore, onFixed scratchRun
	// beforeOwners and fixedOwners are those that these runs give.
	beforeOwners, fixedOwners owners
	// doubt says why the runs show nothing.
	doubt reason.Reason
}

// scratchRun is what came of one run.
type scratchRun struct {
	left    machine
	failure string
	// failed and changed have references. A resource that another generated is not among those changed.
	failed, changed []string
	unasked         string
}

// pathChanges are the changes that a scratch machine can hold, and that no package or program made in passing.
func (t *Target) pathChanges() (changes []Change) {
	for _, a := range t.assessments {
		c := a.Change
		fits := c.isPath() && t.baseline.Providers.CanHold(c.place) && t.baseline.Providers.CanHold(c.placeBefore())
		if fits && c.Noise == "" && len(t.entries[c.Name]) == 0 {
			changes = append(changes, c)
		}
	}
	return changes
}

// newScratch returns nil where every change is plain. patched, which may be nil, is a catalog that is to be run later.
func (t *Target) newScratch(patched *catalog.Catalog, in *index) *scratch {
	if t.baseline.Providers == nil {
		return nil
	}
	s := &scratch{Target: t, changes: t.pathChanges()}
	if len(s.changes) == 0 {
		return nil
	}
	before, after := recordedStates(s.changes)
	states := []Links{before.links(), machine{}.with(before).with(after).links(), t.links}
	s.around = t.newSurroundings(t.baseline.Catalog, t.base, states...)
	needed := !every(s.changes, s.around.isPlain)
	if patched != nil {
		needed = needed || !every(s.changes, t.newSurroundings(patched, in, states...).isPlain)
	}
	if !needed {
		return nil
	}
	s.resources = s.around.toRun(s.changes)
	s.onBefore = s.run(s.resources, withSurroundings(before, after, s.resources))
	s.before = s.onBefore.left.with(before)
	s.fixed = s.before.with(after)
	s.onFixed = s.run(s.resources, s.fixed)
	s.beforeOwners = ownersOn(s.onBefore.left, s.resources, t.base)
	s.fixedOwners = ownersOn(s.onFixed.left, s.resources, t.base)
	if trouble := cmp.Or(s.onBefore.unasked, s.onBefore.failure, s.onFixed.unasked); trouble != "" {
		s.doubt = reason.ScratchRunShowsNothing.With(trouble)
	}
	return s
}

func every(changes []Change, holds func(Change) bool) bool {
	return !slices.ContainsFunc(changes, func(c Change) bool { return !holds(c) })
}

func (s *scratch) run(resources []*catalog.Resource, start machine) scratchRun {
	if len(resources) == 0 {
		return scratchRun{left: start}
	}
	step := catalog.Step{Resource: forScratch(resources[0])}
	for _, r := range resources[1:] {
		step.Then = append(step.Then, forScratch(r))
	}
	answer := s.baseline.Providers.Ask(catalog.Question{Steps: []catalog.Step{step}, Paths: start, Unwatched: true})[0]
	run := scratchRun{left: start.with(answer.Written), failure: answer.Failure, failed: answer.Failed, unasked: answer.Unasked}
	for _, r := range append(step.Then, step.Resource) {
		if slices.Contains(answer.Changed, r.Ref()) {
			run.changed = append(run.changed, r.Ref())
		}
	}
	return run
}

// lacks returns a path at which a machine does not show a change, or "".
// It asks of a text only that it shows the edit. What else a text has to be is for the models, which know secrets and equivalents.
func (s *scratch) lacks(m machine, c Change, textCounts bool) string {
	if c.Kind == Rename && s.fixed[c.oldPlace].Kind == "" && m[c.oldPlace].Kind != "" {
		return c.oldPlace
	}
	has, want, was := m[c.place], s.fixed[c.place], s.before[c.place]
	isNew := was.Kind != want.Kind
	switch {
	case has.Kind != want.Kind:
	case want.Kind == string(Link) && textCounts && !sameBytes(has, want) && (isNew || !sameBytes(was, want)):
	case want.Kind != string(Link) && has.Mode != want.Mode && (isNew || was.Mode != want.Mode):
	case want.Kind == string(File) && textCounts && !s.showsEdit(c, was, want, has):
	default:
		return ""
	}
	return c.place
}

// showsEdit reports whether a file has the lines that the hot-fix added, and lacks those that it removed.
func (s *scratch) showsEdit(c Change, was, want, has catalog.Path) bool {
	if was.Kind != string(File) {
		was.Bytes = nil
	}
	if !s.linesCompare(c, want, has) {
		return bytes.Equal(was.Bytes, want.Bytes) || !bytes.Equal(was.Bytes, has.Bytes)
	}
	before, fixed, got := countLines(was), countLines(want), countLines(has)
	for _, counts := range []map[string]int{before, fixed} {
		for line := range counts {
			if fixed[line] > before[line] && got[line] < fixed[line] || fixed[line] < before[line] && got[line] > fixed[line] {
				return false
			}
		}
	}
	return true
}

// linesCompare is false where a secret or a time stamp would be taken for a difference.
func (s *scratch) linesCompare(c Change, want, has catalog.Path) bool {
	r := s.base.files[cmp.Or(c.From, c.Name)]
	text := s.texts[c.Name]
	return (r == nil || !s.volatile(r.Ref(), "content")) && !hidden.Match(has.Bytes) && !hidden.Match(want.Bytes) && text.text == text.fixed
}

// countLines takes no notice of spacing and quotes, which providers spell in their own way.
func countLines(file catalog.Path) map[string]int {
	counts := map[string]int{}
	for line := range strings.Lines(string(file.Bytes)) {
		counts[withoutSpacing.Replace(strings.TrimSpace(line))]++
	}
	delete(counts, "")
	return counts
}

// failsOver reports whether a run failed on a resource that has to do with a change.
func (s *scratch) failsOver(run scratchRun, c Change) bool {
	return run.failure != "" && slices.ContainsFunc(s.around.of(c), func(r *catalog.Resource) bool {
		// A recursion that cannot list its files logs an error, and is not marked as failed.
		return slices.Contains(run.failed, forScratch(r).Ref()) || len(run.failed) == 0 && recursesLocally(r)
	})
}

// holds reports whether the scratch machines have a change.
func (s *scratch) holds(c Change) bool {
	return slices.ContainsFunc(s.changes, func(other Change) bool { return other.String() == c.String() })
}

// relabel corrects what the models made of a change.
func (s *scratch) relabel(a *Assessment) {
	c := a.Change
	if a.Label == LeftOut || !s.holds(c) {
		return
	}
	set := func(label Label, why reason.Reason) { a.Label, a.Reason = label, why }
	undone := s.lacks(s.onFixed.left, c, true)
	switch {
	case s.doubt.Given():
		if (a.Label == Unmanaged || a.Label == Agreed) && !s.around.isPlain(c) {
			set(Unknown, s.doubt)
		}
	case a.Label == Reverted:
		if s.onFixed.failure == "" && s.leavesAlone(c) {
			set(Unmanaged, reason.LostOnRebuild.With())
		}
	// What a new link leads to is only assumed, and so is a failure there.
	case c.restructures() && c.After.Type != Link && a.Label != Noise && s.failsOver(s.onFixed, c):
		set(Reverted, reason.RunFailsOverIt.With(s.onFixed.failure))
	case undone != "" && a.Label != Unknown:
		set(Reverted, reason.RunUndoesIt.With(undone))
	case a.Label == Unmanaged && s.otherOwner(c).Given():
		set(Unknown, s.otherOwner(c))
	case a.Label == Agreed && s.lacks(s.onBefore.left, c, true) != "" && !s.dependsOnChangedLink(c):
		set(Unmanaged, reason.LostOnRebuild.With())
	}
}

// dependsOnChangedLink reports whether a path is, or is reached through, a link that the hot-fix changed.
func (s *scratch) dependsOnChangedLink(c Change) bool {
	return slices.ContainsFunc(s.changes, func(other Change) bool {
		return other.involvesLink() && slices.ContainsFunc(c.allNames(), func(name string) bool {
			return slices.ContainsFunc(other.allNames(), func(link string) bool { return within(name, link) })
		})
	})
}

// leavesAlone reports whether the next run leaves a change under each of its names, as far as a scratch machine can show that.
func (s *scratch) leavesAlone(c Change) bool {
	unmeasured := func(g Gap) bool {
		return g.Reverts && (g.Attribute == "owner" || g.Attribute == "group" || g.Attribute == "content") || g.Unknown
	}
	if slices.ContainsFunc(s.gapsOf(c, s.base), unmeasured) || s.base.tidying(c.Name, c.After.Type == Directory) != nil {
		return false
	}
	was, is := s.fixed.links(), s.onFixed.left.links()
	return !slices.ContainsFunc(c.allNames(), func(name string) bool {
		return !samePath(s.fixed[was.locate(name)], s.onFixed.left[is.locate(name)])
	})
}
