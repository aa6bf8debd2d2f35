package verify

import (
	"slices"

	"repair/internal/catalog"
	"repair/verify/internal/graph"
)

// Orderings lists the pairs among the given resources that a catalog's graph orders, directly or through others.
// It lists none for a catalog with a cycle.
func Orderings(cat *catalog.Catalog, refs []string) []Ordering {
	g := graph.New(cat)
	order := g.Order()
	if order == nil {
		return nil
	}
	var steps []int
	var found []Ordering
	for step, vertex := range order.Steps {
		if !slices.Contains(refs, g.Vertices[vertex].Name) {
			continue
		}
		for _, earlier := range steps {
			if order.Before(earlier, step) {
				found = append(found, Ordering{First: g.Vertices[order.Steps[earlier]].Name, Then: g.Vertices[vertex].Name})
			}
		}
		steps = append(steps, step)
	}
	return found
}

// Refreshes lists the services and execs that Puppet refreshes, directly or through others, when the given resources change.
func Refreshes(cat *catalog.Catalog, changed []string) []string {
	g := graph.New(cat)
	var from []int
	for i, vertex := range g.Vertices {
		if slices.Contains(changed, vertex.Name) {
			from = append(from, i)
		}
	}
	var refreshed []string
	for _, i := range g.Refreshed(from...) {
		if r := g.Vertices[i].Resource; r.Type == "Exec" || r.Type == "Service" && r.Text("ensure") != "stopped" && r.Text("ensure") != "false" {
			refreshed = append(refreshed, r.Ref())
		}
	}
	slices.Sort(refreshed)
	return refreshed
}
