package diffmodel

import (
	"cmp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// uncovered finds what bears on a change, and is outside the models.
func (t *Target) uncovered(c Change, in *index) []Gap {
	var gaps []Gap
	for _, r := range in.byType["Exec"] {
		if c.After.Type == File && !in.writesAllOf(c.Name) && slices.Contains(strings.Fields(cmp.Or(r.Text("command"), r.Title)), c.Name) {
			gaps = append(gaps, unknownGap("content", reason.CommandNamesPath.With(r.Ref()).At(r.Location)))
		}
	}
	return gaps
}

// compares reports whether the gaps account for the effect of a resource's parameter.
func (t *Target) compares(r *catalog.Resource, name string) bool {
	return slices.Contains(comparedParams, name) || t.wasRead(r, name)
}
