package diffmodel

import (
	"cmp"
	"fmt"
	"slices"

	"repair/internal/catalog"
	"repair/internal/conffile"
)

// Agreement is how a patched catalog stands to a hot-fix.
type Agreement struct {
	// Outcomes has one entry for each change that needs code.
	Outcomes []Outcome
	// SideEffects are what the patch changes on this node besides.
	SideEffects []string
	Warnings    []string
}

// Outcome is how a patched catalog stands to one change.
type Outcome struct {
	Change string
	// Agrees is whether Puppet leaves the fix alone, and Reaches whether it brings the fix to a twin that lacks it.
	Agrees, Reaches bool
	// Why says what fails.
	Why        string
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
	in := newIndex(patched)
	var agreement Agreement
	captured := map[string]bool{}
	for _, a := range t.assessments {
		if !a.NeedsCode() {
			continue
		}
		outcome := t.outcome(a.Change, t.gapsOf(a.Change, in), in)
		agreement.Outcomes = append(agreement.Outcomes, outcome)
		if outcome.Agrees && outcome.Reaches {
			captured[outcome.Change] = true
			agreement.Warnings = append(agreement.Warnings, t.warnings(a.Change)...)
		}
	}
	agreement.SideEffects = t.sideEffects(patched, t.touched(in, func(c Change) bool { return captured[c.String()] }))
	return agreement
}

// touched names the things that a patch may change: those whose state after the fix is known and not fought.
func (t *Target) touched(in *index, captured func(Change) bool) map[string]bool {
	touched := map[string]bool{}
	for _, a := range t.assessments {
		c := a.Change
		if a.NeedsCode() && captured(c) ||
			!a.NeedsCode() && a.Label != LeftOut && !slices.ContainsFunc(t.gapsOf(c, in), func(g Gap) bool { return g.Reverts }) {
			touched[subjectOf(c, in)], touched[subjectOf(c, t.base)], touched[c.From] = true, true, true
		}
	}
	return touched
}

// Strays lists the side effects that remain however many of the changes the catalog goes on to capture.
func (t *Target) Strays(patched *catalog.Catalog) []string {
	return t.sideEffects(patched, t.touched(newIndex(patched), func(c Change) bool { return t.texts[c.Name].blocked == "" }))
}

func (t *Target) outcome(c Change, gaps []Gap, in *index) Outcome {
	outcome := Outcome{Change: c.String(), Agrees: true, Reaches: true}
	want := t.texts[c.Name]
	rewritten, assumed := want.text, []string(nil)
	for _, gap := range gaps {
		if gap.Attribute == "content" && gap.Blocked == "" && (in.writesAllOf(c.Name) || !gap.Reverts) {
			if assumptions, ok := conffile.Assumptions(c.Name, want.before, want.text, gap.Have); ok {
				rewritten, assumed = gap.Have, assumptions
				continue
			}
		}
		if !gap.Aside {
			outcome.Agrees, outcome.Reaches, outcome.Why = outcome.Agrees && !gap.Reverts, false, cmp.Or(outcome.Why, gap.String())
		}
	}
	if want.text != want.fixed {
		assumed = append(assumed, "where the code and "+c.Name+" differed before the fix, the code is right")
	}
	if outcome.Reaches && assumed != nil {
		outcome.Equivalent = &Equivalent{Path: c.Name, Fixed: []byte(want.fixed), Rewritten: []byte(rewritten), Assumed: assumed}
	}
	return outcome
}

func (t *Target) warnings(c Change) []string {
	switch {
	case c.Kind == Rename && t.moved[c.From] && ancestorIn(t.moved, c.From) == "":
		return []string{fmt.Sprintf("Other nodes keep %s with all that it holds, and get a new %s: move their data by hand.", c.From, c.Name)}
	case c.Kind != Rename && c.Before != nil && c.Before.Type == Directory && c.After.Type != Directory && ancestorIn(t.removed, c.Name) == "":
		return []string{fmt.Sprintf("force => true deletes %s on other nodes even where it is not empty.", c.Name)}
	}
	return nil
}
