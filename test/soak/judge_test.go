package soak

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"syscall"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/diff"
)

// contradiction is something that the program said, and real Puppet shows to be false.
type contradiction struct {
	// Signature is alike for contradictions that probably share a cause.
	Signature string
	Detail    string
}

// claim is a change of the report, with the facts of the hot-fix that it stands for.
type claim struct {
	report.Change
	recorded diffmodel.Change
	facts    []fact
}

func (c claim) signature(fault string, f fact) string {
	governor, _, _ := strings.Cut(c.Resource, "[")
	return fmt.Sprintf("%s: %s of a %s under %s", fault, f.aspect, c.recorded.Kind, cmp.Or(governor, "no resource"))
}

// judge holds a report against runs of real Puppet.
type judge struct {
	report *report.Report
	claims []claim
	// before and fixed are the machine around the hot-fix. onBefore and onFixed are the runs of the unpatched code on each.
	before, fixed     tree
	onBefore, onFixed run
	// was, is, converged and next are the views of those four.
	was, is, converged, next view
	found                    []contradiction
}

func (j *judge) contradict(signature, format string, details ...any) {
	j.found = append(j.found, contradiction{signature, fmt.Sprintf(format, details...)})
}

// checkReport checks the labels, and that no change is lost in silence.
func (j *judge) checkReport(recorded []diffmodel.Change) {
	j.was = j.before.view()
	j.is = j.fixed.view()
	j.converged = j.onBefore.left.view()
	j.next = j.onFixed.left.view()
	for _, change := range j.report.Changes {
		if i := slices.IndexFunc(recorded, func(c diffmodel.Change) bool { return c.String() == change.ID }); i >= 0 {
			j.claims = append(j.claims, claim{Change: change, recorded: recorded[i]})
		}
	}
	for _, f := range differences(j.was, j.is) {
		if !j.assign(f) {
			j.contradict("a change is not listed: "+f.aspect, "%s went from %q to %q", f, j.was[f], j.is[f])
		}
	}
	for _, c := range j.claims {
		j.checkLabel(c)
	}
	var first *report.Candidate
	if ranked := j.report.Ranked(); len(ranked) > 0 {
		first = &ranked[0]
	}
	for _, id := range j.report.Left(first) {
		if j.report.Uncaptured(id) == nil {
			j.contradict("a change is neither captured nor unexplained", "%s", id)
		}
	}
}

// assign gives a fact to the changes that stand for it most closely: its entry, else its path, else a directory that went with it.
func (j *judge) assign(f fact) (assigned bool) {
	gone := j.fixed[f.path].kind == ""
	for _, standsFor := range []func(diffmodel.Change) bool{
		func(c diffmodel.Change) bool {
			return strings.HasPrefix(f.entry, string(c.Kind)+" "+c.Name+" ") && cmp.Or(c.In, f.path) == f.path
		},
		func(c diffmodel.Change) bool { return c.Name == f.path || gone && c.From == f.path },
		func(c diffmodel.Change) bool {
			return gone && within(f.path, cmp.Or(c.From, c.Name)) && j.fixed[cmp.Or(c.From, c.Name)].kind != directory
		},
	} {
		for i, c := range j.claims {
			if standsFor(c.recorded) {
				j.claims[i].facts = append(j.claims[i].facts, f)
				assigned = true
			}
		}
		if assigned {
			break
		}
	}
	return assigned
}

// shows reports whether a machine has the hot-fix as far as one fact goes, whatever else has happened to a text.
func (j *judge) shows(v view, f fact) bool {
	kind := fact{path: f.path, aspect: kindAspect}
	return v[f] == j.is[f] || f.aspect == contentAspect && v[kind] == file && j.is[kind] == file && showsEdit(j.was[f], j.is[f], v[f])
}

func (j *judge) checkLabel(c claim) {
	if len(c.facts) == 0 {
		return
	}
	undone := slices.IndexFunc(c.facts, func(f fact) bool { return !j.shows(j.next, f) })
	lacking := slices.IndexFunc(c.facts, func(f fact) bool { return !j.shows(j.converged, f) })
	allIsWell := len(j.report.Left(nil)) == 0
	needsNoCode := c.Label == report.Agreed || allIsWell && !c.Label.NeedsCode()
	switch {
	case c.Label == report.Reverted && !j.onFixed.failed() && j.leftAlone(c):
		j.contradict(c.signature("will be reverted, but Puppet leaves it", c.facts[0]), "%s (%s)", c.ID, c.Reason)
	case undone >= 0 && (needsNoCode || c.Label == report.Unmanaged):
		f := c.facts[undone]
		fault := fmt.Sprintf("%s, but %s undoes it", c.Label, j.onFixed.acting())
		j.contradict(c.signature(fault, f), "%s: %s goes from %q to %q\n%s", c.ID, f, j.is[f], j.next[f], j.labels())
	case lacking >= 0 && needsNoCode && (allIsWell || !j.movesLinks()):
		f := c.facts[lacking]
		j.contradict(c.signature(string(c.Label)+", but a second machine does not get it", f),
			"%s: %s is %q there, not %q", c.ID, f, j.converged[f], j.is[f])
	}
}

// labels lists what the program made of each change.
func (j *judge) labels() (text string) {
	for _, c := range j.report.Changes {
		text += fmt.Sprintf("%s: %s (%s)\n", c.ID, c.Label, c.Reason)
	}
	return text
}

// movesLinks reports whether the hot-fix changes where a path leads. One change may then be agreed only thanks to another.
func (j *judge) movesLinks() bool {
	return slices.ContainsFunc(differences(j.was, j.is), func(f fact) bool { return f.aspect == targetAspect })
}

// leftAlone reports whether the next run changes nothing of a change, not even what is found through its paths.
func (j *judge) leftAlone(c claim) bool {
	oldAliases, _ := c.recorded.Links.Backlinks().Aliases(c.recorded.From)
	for _, name := range slices.Concat([]string{c.recorded.Name, c.recorded.From}, c.recorded.Aliases, oldAliases) {
		throughLink := j.fixed.follow(name) != j.fixed[name] || j.onFixed.left.follow(name) != j.onFixed.left[name]
		// Its attributes go with what the run replaces, though the new thing may have equal ones.
		if j.fixed[name].kind != j.onFixed.left[name].kind {
			return false
		}
		// A path that is new, or of a new type, has got all its attributes from the hot-fix.
		if j.before[name].kind != j.fixed[name].kind && j.fixed[name] != j.onFixed.left[name] {
			return false
		}
		if (throughLink || slices.Contains(c.recorded.Aliases, name)) && j.fixed.follow(name) != j.onFixed.left.follow(name) {
			return false
		}
	}
	// A change stands for all of its file's entries, or for all of its entry, even where drift gave that other values.
	if slices.ContainsFunc(differences(j.is, j.next), func(f fact) bool {
		ofFile := c.recorded.Kind == diffmodel.File && f.path == c.recorded.Name && f.aspect == entryAspect
		return ofFile || strings.HasPrefix(f.entry, string(c.recorded.Kind)+" "+c.recorded.Name+" ")
	}) {
		return false
	}
	return !slices.ContainsFunc(c.facts, func(f fact) bool { return j.next[f] != j.is[f] })
}

// checkPatch checks a verified patch. apply runs Puppet with it.
func (j *judge) checkPatch(patch *report.Candidate, apply func(tree) run) {
	whole := len(j.report.Left(patch)) == 0
	// What the patch does not capture may well make a run on the fixed machine fail.
	j.checkRun(patch, apply, machine{name: "the fixed machine", state: j.fixed, mayFail: !whole && j.onFixed.failed()})
	j.checkRun(patch, apply, machine{name: "a second machine", state: j.before, lacksFix: true})
}

type machine struct {
	name              string
	state             tree
	lacksFix, mayFail bool
}

func (j *judge) checkRun(patch *report.Candidate, apply func(tree) run, m machine) {
	contradict := func(signature, format string, details ...any) {
		captured := fmt.Sprintf("It captures %q of:\n%s", patch.Captures, j.labels())
		j.contradict(signature, "%s\n%s%s", fmt.Sprintf(format, details...), captured, patch.Patch)
	}
	first := apply(m.state)
	if first.failed() {
		if !m.mayFail {
			contradict("verified, but the run fails on "+m.name, "%s", first.Failures[0])
		}
		return
	}
	got := first.left.view()
	whole := len(j.report.Left(patch)) == 0
	promised := map[fact]bool{}
	for _, c := range j.claims {
		captured := patch.Captured(c.ID) && j.report.Uncaptured(c.ID) == nil
		if !captured && (!whole || c.Label == report.LeftOut) {
			continue
		}
		for _, f := range c.facts {
			promised[f] = true
			if m.lacksFix && j.staysBehind(patch, c, f) {
				continue
			}
			if fault := j.fault(patch, got, f); fault != "" {
				contradict(c.signature("verified, but "+m.name+" "+fault, f), "%s: %s is %q, not %q", c.ID, f, got[f], j.is[f])
				return
			}
		}
	}
	start := m.state.view()
	for _, f := range differences(start, got) {
		// The unpatched code undoes drift, and what the patch does not capture.
		asUnpatched := got[f] == j.next[f] || got[f] == j.converged[f] && j.converged[f] != j.was[f]
		// Where its run fails over the hot-fix, what it declares for a path shows on the machine without that, through the old link.
		asUnpatched = asUnpatched || j.onFixed.failed() && j.isUncaptured(patch, f) &&
			got[f] == tree{f.path: j.onBefore.left.follow(f.path)}.view()[f]
		// What Puppet has to make anew gets the group of a directory to which the hot-fix gave the set-group-ID bit.
		parent := j.fixed[path.Dir(f.path)]
		inherited := f.aspect == "group" && parent.mode&syscall.S_ISGID != 0 && got[f] == fmt.Sprint(parent.gid) &&
			j.onFixed.left[f.path] != j.fixed[f.path]
		if !promised[f] && !asUnpatched && !inherited && got[f] != j.is[f] && !j.partlyCaptured(patch, f) {
			contradict("verified, but something else changes on "+m.name+": "+f.aspect, "%s goes from %q to %q", f, start[f], got[f])
			return
		}
	}
	if len(first.Changed) == 0 || !whole && !m.lacksFix {
		return
	}
	if second := apply(first.left); second.failed() || len(second.Changed) > 0 {
		contradict("verified, but "+m.name+" does not settle", "the second run changes %q and fails %q", second.Changed, second.Failures)
	}
}

// staysBehind reports what a patch need not do on other machines once it has warned of a moved directory:
// empty the old place, and move what Puppet does not manage.
func (j *judge) staysBehind(patch *report.Candidate, c claim, f fact) bool {
	if c.recorded.Kind != diffmodel.Rename {
		return false
	}
	for dir := c.recorded.From; dir != "/"; dir = path.Dir(dir) {
		moved := j.before[dir].kind == directory && j.fixed[dir].kind != directory
		// The warning has the code's name for the directory, which may lead through a link.
		warns := slices.ContainsFunc(patch.Warnings, func(warning string) bool { return strings.Contains(warning, "/"+path.Base(dir)) })
		movedAlong := dir != c.recorded.From && c.Label != report.Reverted
		if moved && warns && (within(f.path, dir) || movedAlong) {
			return true
		}
	}
	return false
}

func (j *judge) isUncaptured(patch *report.Candidate, f fact) bool {
	return slices.ContainsFunc(j.claims, func(c claim) bool { return !patch.Captured(c.ID) && slices.Contains(c.facts, f) })
}

// partlyCaptured reports a text of which the report says that the patch brings only a part.
func (j *judge) partlyCaptured(patch *report.Candidate, f fact) bool {
	return f.aspect == contentAspect &&
		slices.ContainsFunc(j.claims, func(c claim) bool { return patch.Captured(c.ID) && slices.Contains(c.facts, f) })
}

// fault says how a machine falls short of one fact of the hot-fix after a patched run, or is "".
func (j *judge) fault(patch *report.Candidate, got view, f fact) string {
	if got[f] == j.is[f] {
		return ""
	}
	keepsSettings := showsEdit(withoutComments(j.was[f]), withoutComments(j.is[f]), got[f])
	if f.aspect != contentAspect || j.fixed[f.path].kind != file || !keepsSettings {
		return "lacks the fix"
	}
	declared := slices.ContainsFunc(patch.Equivalents, func(e report.Equivalent) bool { return rewrite(j.is[f], e.Rewrite.Hunks) == got[f] })
	kept := settings(got[f])
	switch hasDrift := j.converged[f] != j.was[f]; {
	case declared && slices.ContainsFunc(settings(j.is[f]), func(s string) bool { return !slices.Contains(kept, s) }):
		return "loses a setting to an equivalent"
	case !declared && !hasDrift:
		return "gets a text that was not declared"
	}
	return ""
}

// rewrite applies the hunks of a declared equivalent. Those of a private file have no context.
func rewrite(text string, hunks []diff.Hunk) string {
	old := slices.Collect(strings.Lines(text))
	var out []string
	done := 0
	for _, line := range slices.Concat(hunks...) {
		unchanged := line.Old - 1 - done
		if line.Op == diff.Added {
			unchanged = line.New - 1 - len(out)
		}
		if unchanged < 0 || done+unchanged > len(old) {
			return text
		}
		out = append(out, old[done:done+unchanged]...)
		done += unchanged
		if line.Op != diff.Added {
			done = min(done+1, len(old))
		}
		if line.Op != diff.Removed {
			out = append(out, line.Text)
			if !line.NoNewline {
				out[len(out)-1] += "\n"
			}
		}
	}
	return strings.Join(slices.Concat(out, old[done:]), "")
}
