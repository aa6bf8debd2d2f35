package diffmodel

import (
	"slices"

	"repair/internal/catalog"
)

// Label is what a catalog makes of a change.
type Label string

// The labels. Only Reverted and Unmanaged changes need code.
const (
	Reverted  Label = "will be reverted"
	Unmanaged Label = "unmanaged"
	Agreed    Label = "already agreed"
	Noise     Label = "noise"
	Evidence  Label = "evidence"
	LeftOut   Label = "left out"
)

// Assessment is a change with its label.
type Assessment struct {
	Change Change
	Label  Label
	Reason string
	// Resource is the reference of the resource that governs the changed thing, if one does.
	Resource string
}

// NeedsCode reports whether a patch has to capture the change.
func (a Assessment) NeedsCode() bool { return a.Label == Reverted || a.Label == Unmanaged }

// Compare labels each change against the catalog that the code gives today.
func Compare(changes []Change, cat *catalog.Catalog) []Assessment {
	assessments := make([]Assessment, len(changes))
	for i, change := range changes {
		assessments[i].Change = change
	}
	target := NewTarget(assessments, Baseline{Catalog: cat})
	for i := range assessments {
		target.assess(&assessments[i])
	}
	return assessments
}

func (t *Target) assess(a *Assessment) {
	c := a.Change
	gaps := t.gapsOf(c, t.base)
	reverts := slices.IndexFunc(gaps, func(g Gap) bool { return g.Reverts })
	own := t.base.resourceOf(c)
	if own != nil {
		a.Resource = own.Ref()
	}
	switch {
	case c.Background:
		a.Label, a.Reason = LeftOut, "it happened while the prompt was idle"
	case c.In != "" && t.base.writesAllOf(c.In):
		a.Label, a.Reason = Noise, "part of the change to "+c.In+", which Puppet writes whole"
	case c.Noise != "" && (reverts < 0 || own == nil):
		a.Label, a.Reason = Noise, c.Noise
	case reverts >= 0:
		a.Label, a.Reason = Reverted, gaps[reverts].String()
	case own == nil && t.carriedBy(c) != "":
		a.Label, a.Reason = Noise, t.carriedBy(c)
	case len(gaps) > 0:
		a.Label, a.Reason = Unmanaged, "Puppet leaves it alone, so a rebuild loses it"
	case c.Refreshed != "":
		a.Label, a.Reason = Evidence, c.Refreshed
	default:
		a.Label, a.Reason = Agreed, "the code asks for this already"
	}
}
