package verify

import (
	"slices"

	"repair/internal/catalog"
)

// Refreshes lists the services and execs that Puppet refreshes, directly or through others, when the given resources change.
func Refreshes(cat *catalog.Catalog, changed []string) []string {
	next := map[string][]string{}
	for _, edge := range cat.Edges {
		if edge.Refresh {
			next[edge.From] = append(next[edge.From], edge.To)
		}
	}
	var refreshed []string
	seen := map[string]bool{}
	for queue := slices.Clone(changed); len(queue) > 0; queue = queue[1:] {
		for _, vertex := range next[queue[0]] {
			if seen[vertex] {
				continue
			}
			seen[vertex] = true
			r := cat.Resource(vertex)
			if r != nil && (r.Type == "Exec" || r.Type == "Service" && r.Text("ensure") != "stopped" && r.Text("ensure") != "false") {
				refreshed = append(refreshed, vertex)
			}
			// Only what can be refreshed passes the event on.
			if r == nil || slices.Contains([]string{"Exec", "Service", "Mount", "Anchor"}, r.Type) {
				queue = append(queue, vertex)
			}
		}
	}
	slices.Sort(refreshed)
	return refreshed
}
