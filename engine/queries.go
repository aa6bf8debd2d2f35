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
	// stays is set where it is there before and after, with other parameters.
	stays bool
}

// storedChanges adds classes and instances of defines to the differences, which cover only what Puppet applies.
func storedChanges(baseline, patched *catalog.Catalog, differences []catalog.Difference) (changes []storedChange) {
	if baseline == patched {
		return nil
	}
	for _, d := range differences {
		for _, r := range []*catalog.Resource{d.Old, d.New} {
			if r != nil {
				stays := d.Old != nil && d.New != nil
				changes = append(changes, storedChange{kind: strings.TrimPrefix(r.Type, exportMark), title: r.Title, stays: stays})
			}
		}
	}
	for _, pair := range [][2]*catalog.Catalog{{baseline, patched}, {patched, baseline}} {
		for _, r := range pair[0].Resources {
			other := pair[1].Resource(r.Ref())
			moved := other == nil || other.Container != r.Container
			if moved && (other != nil || !r.Native) || !r.Native && value.Text(other.Params) != value.Text(r.Params) {
				retags := moved || r.Text("tag") != other.Text("tag")
				changes = append(changes, storedChange{kind: r.Type, title: r.Title, retags: retags, stays: !moved})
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

// These are of PQL alone.
var (
	// resourceQuery matches what follows the entity: its projection, and the brace that opens its condition.
	resourceQuery = regexp.MustCompile(`\A\s*(?:\[([^\]]*)\])?\s*\{`)
	pqlToken      = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|(?s:.)`)
	otherField    = regexp.MustCompile(`\b(?:parameters|tags?|file|line|resource|exported)\b`)
)

// mayFind is whether a query's answer may depend on a resource. Only a plain demand for other types or titles rules that out.
func mayFind(query string, change storedChange) bool {
	entities := catalogEntity.FindAllStringSubmatchIndex(query, -1)
	return slices.ContainsFunc(entities, func(at []int) bool {
		if query[at[2]:at[3]] != "resources" {
			return true
		}
		parts := resourceQuery.FindStringSubmatchIndex(query[at[3]:])
		if parts == nil {
			return len(entities) > 1 || maySelect(query, query, change)
		}
		whole, outermost := conditionOf(query[at[3]+parts[1]:])
		// A subquery, or one that asks for names alone, tells only which nodes have the resource.
		before := strings.TrimSpace(query[:at[2]])
		onlyNodes := parts[2] < 0 && !strings.HasSuffix(before, " in") && strings.Contains(before, "{") ||
			parts[2] >= 0 && strings.TrimSpace(query[at[3]+parts[2]:at[3]+parts[3]]) == "certname"
		if change.stays && onlyNodes && !otherField.MatchString(whole) {
			return false
		}
		return maySelect(whole, outermost, change)
	})
}

// maySelect takes a condition on resources, and that without what it has in brackets.
func maySelect(whole, outermost string, change storedChange) bool {
	if alternative.MatchString(outermost) || change.retags && tagField.MatchString(whole) {
		return true
	}
	return !slices.ContainsFunc(equality.FindAllStringSubmatch(outermost, -1), func(match []string) bool {
		field, wanted := match[1]+match[3], match[2]+match[4]
		return field == "type" && !strings.EqualFold(wanted, change.kind) || field == "title" && !strings.EqualFold(wanted, change.title)
	})
}

// conditionOf returns a text of PQL up to the brace that closes it, and that without what it has in brackets.
func conditionOf(text string) (whole, outermost string) {
	depth := 0
	for _, at := range pqlToken.FindAllStringIndex(text, -1) {
		token := text[at[0]:at[1]]
		switch {
		case token == "{" || token == "(":
			depth++
		case depth == 0 && token == "}":
			return text[:at[0]], outermost
		case token == "}" || token == ")":
			depth--
		case depth == 0:
			outermost += token
		}
	}
	return text, "not"
}

// changedAnswers finds a query that is answered from the catalogs of today, while the patch changes those.
func (a *attempts) changedAnswers() []untried {
	for _, query := range slices.Sorted(maps.Keys(a.queries)) {
		var found []string
		for change := range a.changed {
			if !a.answered[query][change] && mayFind(query, change) {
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
