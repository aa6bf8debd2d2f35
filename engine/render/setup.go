package render

import (
	"fmt"
	"slices"

	"repair/engine/report"
	"repair/internal/config"
	"repair/internal/reason"
)

// Setup is what `repair init` has written, and what is left for a person.
func (t Theme) Setup(o *report.Setup) []Line {
	added := t.List("Added to "+o.File, Plain, o.Added)
	if len(o.Added) == 0 {
		added = Paragraph(Plain, o.File+" needs no further setting.")
	}
	return Sections(
		added,
		t.List("A repo cannot hold these. Add them to "+config.UserFile(), Doubt, o.Own),
		Paragraph(Plain, fmt.Sprintf("%s compiles, to %s.", o.Node, reason.Count(o.Resources, "resource"))),
		t.List("Notes", Doubt, o.Notes),
		[]Line{Next("Next", "commit "+config.RepoFile+", and open a recording with: repair FILE")},
	)
}

// UnfinishedSetup is what `repair init` had found when it failed.
func (t Theme) UnfinishedSetup(o *report.Setup) []Line {
	return Sections(t.List("Found so far, and not written", Plain, slices.Concat(o.Added, o.Own)), t.List("Notes", Doubt, o.Notes))
}
