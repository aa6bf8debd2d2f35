package diffmodel

import (
	"slices"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// Label is what a catalog makes of a change.
type Label string

// The labels. Only Reverted, Unmanaged and Unknown changes need code.
const (
	Reverted  Label = "will be reverted"
	Unmanaged Label = "unmanaged"
	Unknown   Label = "unknown"
	Agreed    Label = "already agreed"
	Noise     Label = "noise"
	Evidence  Label = "evidence"
	LeftOut   Label = "left out"
)

// Assessment is a change with its label.
type Assessment struct {
	Change Change
	Label  Label
	Reason reason.Reason
	// Resource is the reference of the resource that governs the changed thing, if one does.
	Resource string
}

// NeedsCode reports whether a patch has to capture the change.
func (a Assessment) NeedsCode() bool {
	return a.Label == Reverted || a.Label == Unmanaged || a.Label == Unknown
}

// Compare labels each change against the catalog that the code gives today. Where that knows a thing by one of its Aliases,
// the assessment's change has that name. Its String stays as it was recorded.
func Compare(changes []Change, baseline Baseline) []Assessment {
	assessments := make([]Assessment, len(changes))
	for i, change := range changes {
		assessments[i].Change = change
	}
	useCatalogNames(assessments, newIndex(baseline.Catalog))
	target := NewTarget(assessments, baseline)
	for i := range assessments {
		a := &assessments[i]
		own := target.base.resourceOf(a.Change)
		a.Label, a.Reason = target.label(a.Change, own)
		if own != nil {
			a.Resource = own.Ref()
		}
		// Of the resources that edit a file, the one that undoes the fix says most.
		for _, gap := range target.gapsOf(a.Change, target.base) {
			if len(gap.Reverting) > 0 {
				a.Resource = gap.Reverting[0].Resource.Ref()
			}
		}
	}
	if s := target.newScratch(nil, nil); s != nil {
		for i := range assessments {
			s.relabel(&assessments[i])
		}
	}
	return assessments
}

// label judges one change. own is the resource that governs the changed thing, or nil.
func (t *Target) label(c Change, own *catalog.Resource) (Label, reason.Reason) {
	gaps := t.gapsOf(c, t.base)
	reverts := slices.IndexFunc(gaps, reverting)
	unknown := slices.IndexFunc(gaps, func(g Gap) bool { return g.Unknown })
	switch {
	case c.Background:
		return LeftOut, reason.ChangedWhileIdle.With()
	case c.In != "" && t.base.writesAllOf(c.In):
		return Noise, reason.PartOfWholeFile.With(c.In).At(t.base.files[c.In].Location)
	case c.Noise != "" && (reverts < 0 || own == nil):
		return Noise, reason.Quoted.With(c.Noise)
	case reverts >= 0:
		return Reverted, gaps[reverts].Reason()
	case own == nil && t.carriedBy(c).Given():
		return Noise, t.carriedBy(c)
	case own == nil && t.rebuiltBy(c).Given():
		return Noise, t.rebuiltBy(c)
	case unknown >= 0:
		return Unknown, gaps[unknown].Blocked
	case len(gaps) > 0:
		return Unmanaged, reason.LostOnRebuild.With()
	case c.alters("content") && t.copiedAlong(c.Name, c.After, t.base):
		return Noise, reason.CopiedAlong.With(t.base.localSource(c.Name)).At(t.base.governorOf(c.Name).Location)
	case c.Refreshed != "":
		return Evidence, reason.Quoted.With(c.Refreshed)
	}
	return Agreed, reason.AlreadyInCode.With()
}
