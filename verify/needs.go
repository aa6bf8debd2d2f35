package verify

import (
	"slices"
	"strconv"
	"strings"

	"repair/verify/internal/model"
)

// minStemLength is the shortest name that is matched against those of packages.
const minStemLength = 3

// Need is something from outside the catalog without which a resource fails.
type Need struct {
	Resource string
	// What is a path, or such as "the user erin".
	What    string
	Account bool
}

// reportNeeds leaves out numeric ids, which always work, and accounts that are named like one of the catalog's packages.
func (a *analysis) reportNeeds() {
	for _, r := range a.Resources {
		for _, expected := range r.Expects {
			_, notANumber := strconv.Atoi(expected.Stem)
			met := expected.Account && (notANumber == nil || a.hasPackageLike(expected.Stem))
			if !met && r.Text("ensure") != "absent" {
				a.report.Needs = append(a.report.Needs, Need{Resource: r.Ref(), What: expected.What, Account: expected.Account})
			}
		}
	}
}

// hasPackageLike allows for the prefixes that Debian gives the accounts of packages.
func (a *analysis) hasPackageLike(account string) bool {
	stem := strings.TrimPrefix(strings.TrimPrefix(account, "_"), "Debian-")
	return len(stem) >= minStemLength && slices.ContainsFunc(a.Resources, func(r *model.Resource) bool {
		installs := r.Type == "Package" && r.Text("ensure") != "absent" && r.Text("ensure") != "purged"
		return installs && strings.HasPrefix(model.PackageName(r.Resource), stem)
	})
}
