package propose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/guess"
)

const tracedNeighbours = 8

// pathOf is the path that a resource is about, or "".
func pathOf(r *catalog.Resource) string {
	switch r.Type {
	case "File", "Concat_file", "Mount":
		return r.Name
	case "File_line", "Ini_setting":
		return r.Text("path")
	case "User":
		return r.Home()
	}
	return ""
}

func sharedDepth(a, b string) int {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	depth := 0
	for depth < min(len(as), len(bs)) && as[depth] == bs[depth] {
		depth++
	}
	return max(0, depth-1)
}

// closeness is how well a new resource for the gap would sit beside r.
func closeness(r *catalog.Resource, gap diffmodel.Gap) int {
	state, score := gap.Change.After, 0
	if state.Absent && gap.Change.Before != nil {
		state = gap.Change.Before
	}
	if r.Type == gap.Type {
		score += map[bool]int{true: 4, false: 30}[gap.Type == "File"]
	}
	if own := pathOf(r); own != "" && strings.HasPrefix(gap.Name, "/") {
		depth := sharedDepth(own, gap.Name)
		if depth > 1 || own == path.Dir(gap.Name) {
			score += 10 * depth
		} else {
			score += depth
		}
		if own == gap.Name {
			score += 20
		}
		if path.Dir(own) == path.Dir(gap.Name) && (r.Text("ensure") == "directory") == (state.Type == diffmodel.Directory) {
			score += 3
		}
	}
	related := len(r.Name) > 2 && (guess.Mentions(gap.Name, r.Name) || guess.Mentions(state.Package, r.Name) || guess.Mentions(state.Attrs["command"], r.Name))
	if related && r.Type != "File" {
		score += map[bool]int{true: 32, false: 12}[gap.Type == "Service" && r.Type == "Package"]
	}
	if user := state.Attrs["user"]; user != "" && (r.Text("user") == user || r.Type == "User" && r.Name == user) {
		score += 15
	}
	if gap.Type == "Package" && r.Type == "Package" && r.Text("ensure") == "absent" {
		score -= 5
	}
	if gap.Type == "Group" && r.Type == "User" || gap.Type == "User" && r.Type == "Group" {
		score += 10
	}
	return score
}

// neighbours ranks the native resources by closeness. Among equals, those of a longer list of titles or declared later come first.
func neighbours(cat *catalog.Catalog, gap diffmodel.Gap, others []diffmodel.Gap) []*catalog.Resource {
	var near []*catalog.Resource
	// A node that gets what names the new thing has to get that too.
	needing := map[string]bool{}
	for _, other := range others {
		named := slices.Contains(value.Texts(other.Want), gap.Name) ||
			gap.Type == "File" && strings.Contains(value.Text(other.Want), gap.Name) && !strings.Contains(other.Have, gap.Name)
		if other.Resource != nil && named {
			needing[classOf(cat, other.Resource)] = true
		}
	}
	scores, siblings := map[*catalog.Resource]int{}, map[source.Location]int{}
	for _, r := range slices.Backward(cat.Resources) {
		if r.Native && r.Type != "Anchor" && r.Type != "Concat_fragment" {
			near, scores[r] = append(near, r), closeness(r, gap)
			if !isInstance(cat.Resource(r.Container)) && gap.Type == "File" && gap.Change.After.Shipped {
				scores[r] += 3
			}
			if siblings[r.Location]++; len(needing) > 0 && needing[classOf(cat, r)] {
				scores[r] += 15
			}
		}
	}
	// A list of packages that something requires is that thing's, and no list of tools.
	required := map[source.Location]int{}
	for _, r := range cat.Resources {
		for _, ref := range r.Texts("require") {
			if needed := cat.Resource(ref); needed != nil && needed.Type == "Package" {
				required[needed.Location] = 1
			}
		}
	}
	slices.SortStableFunc(near, func(a, b *catalog.Resource) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(foreign(a), foreign(b)),
			cmp.Compare(required[a.Location], required[b.Location]), cmp.Compare(siblings[b.Location], siblings[a.Location]))
	})
	// Two of each declaration are enough to learn from.
	seen := map[source.Location]int{}
	return slices.DeleteFunc(near, func(r *catalog.Resource) bool { seen[r.Location]++; return seen[r.Location] > 2 })
}

// classOf is the class or node around a resource, however many defines lie between.
func classOf(cat *catalog.Catalog, r *catalog.Resource) string {
	for isInstance(cat.Resource(r.Container)) {
		r = cat.Resource(r.Container)
	}
	return r.Container
}

// foreign is a first guess, before anything is traced, at whether a resource comes from someone else's module.
func foreign(r *catalog.Resource) int {
	if strings.HasPrefix(r.File, "/") || strings.HasPrefix(r.File, "modules/") {
		return 1
	}
	return 0
}
