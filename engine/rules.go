package engine

import (
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/reason"
)

// protectedIn says what some differences of a node change, of all that the house rules protect.
func protectedIn(rules config.Rules, baseline, patched *catalog.Catalog, differences []catalog.Difference) (touched []string) {
	for _, d := range differences {
		r, holder := d.New, patched
		if r == nil {
			r, holder = d.Old, baseline
		}
		if strings.HasPrefix(r.Name, "/") && slices.ContainsFunc(rules.Paths, func(p config.Pattern) bool { return p.Matches(r.Name) }) {
			touched = append(touched, reason.ChangesProtectedPath.With(r.Name).String())
		}
		for _, outer := range holder.Ancestry(r) {
			if outer.Type == "Class" && rules.ProtectsClass(outer.Title) {
				touched = append(touched, reason.ChangesProtectedClass.With(d.Ref, strings.ToLower(outer.Title)).String())
				break
			}
		}
	}
	return touched
}

// houseRules follows the last compile. It gives the check of that name, if the rules protect anything.
func (t *trial) houseRules() []report.Check {
	rules := t.site.engine.rules
	if !rules.Protects() {
		return nil
	}
	var touched []string
	for _, path := range t.summary.Files.Paths() {
		if rules.ProtectsFile(path) {
			touched = append(touched, reason.EditsProtectedFile.With(path).String())
		}
	}
	slices.Sort(t.attempts.protected)
	return []report.Check{verdictOn(report.HouseRules, "it touches nothing that is protected", withText(touched, t.attempts.protected...))}
}
