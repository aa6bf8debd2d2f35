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
	"repair/synth/internal/words"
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
	if isOfType(r, gap.Type) {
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
	related := len(r.Name) > 2 && (words.Mentions(gap.Name, r.Name) || words.Mentions(state.Package, r.Name) || words.Mentions(state.Attrs["command"], r.Name))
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
	text, alike := wordSet(string(gap.Change.After.Content)), map[*catalog.Resource]int{}
	for _, r := range near {
		// A copy of a file in its directory is its nearest neighbour.
		const leastOfACopy = 50
		if path.Dir(r.Name) == path.Dir(gap.Name) {
			alike[r] = max(likeness(r, text), leastOfACopy) - leastOfACopy
		}
	}
	slices.SortStableFunc(near, func(a, b *catalog.Resource) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(alike[b], alike[a]), cmp.Compare(foreign(a), foreign(b)),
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

// Neighbours lists the traced resources that a missing one would sit beside, the nearest first.
func (p *Proposer) Neighbours(gap diffmodel.Gap) []*catalog.Resource {
	near := p.allNeighbours(gap)
	return near[:min(len(near), tracedNeighbours)]
}

func (p *Proposer) allNeighbours(gap diffmodel.Gap) []*catalog.Resource {
	key := gap.Change.String() + gap.Name
	if p.near[key] == nil {
		p.near[key] = neighbours(p.catalog, gap, p.gaps)
	}
	return p.near[key]
}

func isOfType(r *catalog.Resource, name string) bool {
	return r.Type == name || r.Type == "Concat_file" && name == "File"
}

// likeness is the share of the words of a text that a resource's content has too, and the other way round, in percent.
func likeness(r *catalog.Resource, text map[string]bool) int {
	if r.Content == nil || len(text) == 0 {
		return 0
	}
	own, shared := wordSet(string(r.Content.Bytes)), 0
	for word := range own {
		if text[word] {
			shared++
		}
	}
	return 200 * shared / (len(own) + len(text))
}

func wordSet(text string) map[string]bool {
	const longest = 16 << 10
	set := map[string]bool{}
	for _, word := range words.Of(text[:min(len(text), longest)]) {
		set[word] = true
	}
	return set
}

// mostAlike orders resources by their likeness to a text. Among equals, the later comes first.
func mostAlike(resources []*catalog.Resource, text string) []*catalog.Resource {
	set, scores := wordSet(text), map[*catalog.Resource]int{}
	for _, r := range resources {
		scores[r] = likeness(r, set)
	}
	resources = slices.Clone(resources)
	slices.Reverse(resources)
	slices.SortStableFunc(resources, func(a, b *catalog.Resource) int { return scores[b] - scores[a] })
	return resources
}
