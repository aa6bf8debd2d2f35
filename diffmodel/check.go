package diffmodel

import (
	"cmp"
	"path"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
)

// Agreement is how a patched catalog stands to a hot-fix.
type Agreement struct {
	// Outcomes has one entry for each change that needs code.
	Outcomes []Outcome
	// SideEffects are what the patch changes on this node besides.
	SideEffects []reason.Reason
	Warnings    []reason.Reason
	// Differences are those from the baseline, without the volatile ones. Assumed is what their comparison could not see.
	Differences []catalog.Difference
	Assumed     []reason.Reason
}

// Outcome is how a patched catalog stands to one change.
type Outcome struct {
	Change string
	// Agrees is whether Puppet leaves the fix alone, and Reaches whether it brings the fix to a node that lacks it.
	Agrees, Reaches bool
	// Why says what fails.
	Why reason.Reason
	// Unknown is given where Agrees and Reaches hold only as far as is known.
	Unknown    reason.Reason
	Equivalent *Equivalent
}

// Equivalent is a file that Puppet will rewrite once, to other bytes with the same meaning.
type Equivalent struct {
	Path             string
	Fixed, Rewritten []byte
	// Assumed says what has to hold for the meaning to be the same.
	Assumed []string
}

// Check compares a patched catalog with the changes that need code, and with the baseline for all else.
func (t *Target) Check(patched *catalog.Catalog) Agreement {
	in := t.index(patched)
	var agreement Agreement
	captured := map[string]bool{}
	for _, a := range t.assessments {
		if !a.NeedsCode() {
			continue
		}
		outcome := t.outcome(a.Change, t.gapsOf(a.Change, in), in)
		if link := t.missingLinkTo(a.Change, in); link != "" && outcome.Reaches {
			outcome = Outcome{Change: outcome.Change, Agrees: outcome.Agrees, Why: reason.ReachedThroughNewLink.With(link)}
		}
		agreement.Outcomes = append(agreement.Outcomes, outcome)
		if outcome.Agrees && outcome.Reaches {
			captured[outcome.Change] = true
			agreement.Warnings = append(agreement.Warnings, t.warnings(a.Change, in)...)
		}
	}
	effects := t.newEffectCheck(patched, in, func(c Change) bool { return captured[c.String()] })
	agreement.SideEffects = append(effects.find(), effects.newlyReverted()...)
	agreement.Differences = effects.steady
	agreement.Assumed = t.assumptions()
	return agreement
}

// missingLinkTo returns a link through which a catalog reaches a change, and that only the hot-fixed node has.
func (t *Target) missingLinkTo(c Change, in *index) string {
	if !c.isPath() || c.Name == c.place || in.governorOf(c.Name) == nil {
		return ""
	}
	hops := t.links.Hops(c.Name)
	for _, a := range t.assessments {
		link := a.Change
		isOnTheWay := link.After.Type == Link && link.place != c.place && hops[link.place] != "" && link.restructures()
		if isOnTheWay && !t.outcome(link, t.gapsOf(link, in), in).Reaches {
			return link.Name
		}
	}
	return ""
}

func (t *Target) outcome(c Change, gaps []Gap, in *index) Outcome {
	outcome := Outcome{Change: c.String(), Agrees: true, Reaches: true}
	want := t.texts[c.Name]
	rewritten := want.text
	var assumed []string
	for _, gap := range gaps {
		if gap.Attribute == "content" && !gap.Blocked.Given() && (in.writesAllOf(c.Name) || !gap.Reverts) {
			if assumptions, ok := conffile.Equivalent(t.baseline.Lenses, c.Name, want.before, want.text, gap.Have); ok {
				rewritten = gap.Have
				assumed = assumptions
				continue
			}
		}
		if gap.RespellsLink() {
			want = wantedText{text: c.After.Target + "\n", fixed: c.After.Target + "\n"}
			rewritten = gap.Resource.LinkTarget() + "\n"
			assumed = []string{"nothing depends on how the link " + c.Name + " spells its target"}
			continue
		}
		if gap.Unknown {
			outcome.Unknown = cmp.Or(outcome.Unknown, gap.Blocked)
		}
		if !gap.Aside {
			outcome.Agrees = outcome.Agrees && !gap.Reverts
			outcome.Reaches = false
			outcome.Why = cmp.Or(outcome.Why, gap.Reason())
		}
	}
	if want.text != want.fixed {
		assumed = append(assumed, "where the code and "+c.Name+" differed before the fix, the code is right")
	}
	if !outcome.Reaches || assumed == nil {
		return outcome
	}
	if strings.Contains(rewritten, "\r\n") && !strings.Contains(want.fixed, "\r\n") {
		return Outcome{Change: c.String(), Why: reason.RewrittenWithCRLF.With()}
	}
	outcome.Equivalent = &Equivalent{Path: c.Name, Fixed: []byte(want.fixed), Rewritten: []byte(rewritten), Assumed: assumed}
	return outcome
}

func (t *Target) warnings(c Change, in *index) []reason.Reason {
	var warnings []reason.Reason
	if dir := t.replacedAround(c); t.staysBehind(c, in) {
		warnings = []reason.Reason{reason.MovedDirectoryStays.With(dir, t.successors[dir])}
	}
	for dir := c.From; len(dir) > 1; dir = path.Dir(dir) {
		if t.moved[dir] {
			warnings = []reason.Reason{reason.MovedDirectoryStays.With(dir, t.movedTo[dir])}
		}
	}
	return warnings
}

func (t *Target) assumptions() []reason.Reason {
	var assumed []reason.Reason
	for _, d := range t.baseline.Volatile {
		if len(d.Params) > 0 {
			assumed = append(assumed, reason.AssumesVolatileIsHarmless.With(strings.Join(d.Params, ", "), d.Ref))
		}
	}
	return assumed
}

// RespellsLink reports whether a gap is only that Puppet writes a new link's target in full, where the hot-fix has it relative.
func (g Gap) RespellsLink() bool {
	c := g.Change
	if g.Attribute != "target" || g.Resource == nil || g.Blocked.Given() || c.Kind != Link || c.Before == nil || !c.Before.Absent {
		return false
	}
	// Only at its start does .. mean the same to the kernel as it does in a text.
	isPlain := path.Clean(c.After.Target) == c.After.Target && !path.IsAbs(c.After.Target)
	return isPlain && path.Join(path.Dir(c.place), c.After.Target) == g.Resource.LinkTarget()
}
