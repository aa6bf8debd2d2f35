package engine

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
)

// storedChange is a resource that PuppetDB would store otherwise once a patch is deployed.
type storedChange struct {
	kind, title string
	// retags is whether it can change the tags of other resources, as a class does that comes or goes.
	retags bool
}

// storedChanges adds classes and instances of defines to the differences, which cover only what Puppet applies.
func storedChanges(baseline, patched *catalog.Catalog, differences []catalog.Difference) (changes []storedChange) {
	if baseline == patched {
		return nil
	}
	for _, d := range differences {
		for _, r := range []*catalog.Resource{d.Old, d.New} {
			if r != nil {
				changes = append(changes, storedChange{kind: strings.TrimPrefix(r.Type, exportMark), title: r.Title})
			}
		}
	}
	for _, pair := range [][2]*catalog.Catalog{{baseline, patched}, {patched, baseline}} {
		for _, r := range pair[0].Resources {
			other := pair[1].Resource(r.Ref())
			moved := other == nil || other.Container != r.Container
			if moved && (other != nil || !r.Native) || !r.Native && value.Text(other.Params) != value.Text(r.Params) {
				changes = append(changes, storedChange{kind: r.Type, title: r.Title, retags: moved || r.Text("tag") != other.Text("tag")})
			}
		}
	}
	return changes
}

// These match both PQL and a syntax tree in JSON.
var (
	// catalogEntity matches what PuppetDB takes from catalogs. Facts do not depend on a patch.
	catalogEntity = regexp.MustCompile(`(?:\b|_)(resources|catalogs|edges|events|reports)\b`)
	equality      = regexp.MustCompile(`(?:^|[\s{(])(type|title)\s*=\s*["']([^"'\\]*)["']|\["=","(type|title)","([^"\\]*)"\]`)
	alternative   = regexp.MustCompile(`\b(?:or|not)\b|![^=~]`)
	tagField      = regexp.MustCompile(`\btags?\b`)
)

// mayFind is whether a query's answer may depend on a resource. Only a plain demand for other types or titles rules that out.
func mayFind(query string, change storedChange) bool {
	entities := catalogEntity.FindAllStringSubmatch(query, -1)
	if len(entities) == 0 {
		return false
	}
	plain := len(entities) == 1 && entities[0][1] == "resources" && !alternative.MatchString(query)
	if !plain || change.retags && tagField.MatchString(query) {
		return true
	}
	return !slices.ContainsFunc(equality.FindAllStringSubmatch(query, -1), func(match []string) bool {
		field, wanted := match[1]+match[3], match[2]+match[4]
		return field == "type" && !strings.EqualFold(wanted, change.kind) || field == "title" && !strings.EqualFold(wanted, change.title)
	})
}

// changedAnswers finds a query that is answered from the catalogs of today, while the patch changes those.
func (a *attempts) changedAnswers() []untried {
	for _, query := range slices.Sorted(maps.Keys(a.queries)) {
		var found []string
		for change := range a.changed {
			if mayFind(query, change) {
				found = append(found, change.kind+"["+change.title+"]")
			}
		}
		if len(found) > 0 {
			slices.Sort(found)
			return []untried{{reason.QueryMayChange.With(a.queries[query], slices.Compact(found)), reason.CheckQueryByEye.With()}}
		}
	}
	return nil
}
