package catalog

import (
	"maps"
	"slices"
)

// Edge orders From before To. Each end is a native resource's reference, or Start or End of a container's.
type Edge struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Refresh is whether Puppet passes refresh events along the edge.
	Refresh bool `json:"refresh,omitempty"`
}

// Start is the vertex that comes before all that a container holds.
func Start(container string) string { return "start " + container }

// End is the vertex that comes after all that a container holds.
func End(container string) string { return "end " + container }

// successors has, for each vertex, those that follow it, and how many edges it waits for.
func (c *Catalog) successors() (next map[string][]string, waiting map[string]int) {
	next, waiting = map[string][]string{}, map[string]int{}
	for _, edge := range c.Edges {
		next[edge.From] = append(next[edge.From], edge.To)
		waiting[edge.To]++
	}
	return next, waiting
}

// HasCycle is whether Puppet would refuse to order the catalog.
func (c *Catalog) HasCycle() bool {
	next, waiting := c.successors()
	var ready []string
	for vertex := range next {
		if waiting[vertex] == 0 {
			ready = append(ready, vertex)
		}
	}
	passed := 0
	for ; len(ready) > 0; ready = ready[1:] {
		for _, to := range next[ready[0]] {
			passed++
			waiting[to]--
			if waiting[to] == 0 {
				ready = append(ready, to)
			}
		}
	}
	return passed < len(c.Edges)
}

// RunOrder lists the native resources as Puppet applies them: in the order of the manifest, unless an edge says otherwise.
// It leaves out those that wait for a cycle.
func (c *Catalog) RunOrder() (order []*Resource) {
	next, waiting := c.successors()
	// The bounds of containers have no position, and so are passed at once.
	position := map[string]int{}
	for i, r := range c.Resources {
		if r.Native {
			position[r.Ref()] = i + 1
		}
	}
	var ready []string
	makeReady := func(vertex string) {
		at, _ := slices.BinarySearchFunc(ready, vertex, func(a, b string) int { return position[b] - position[a] })
		ready = slices.Insert(ready, at, vertex)
	}
	vertices := slices.AppendSeq(slices.Collect(maps.Keys(next)), maps.Keys(position))
	slices.Sort(vertices)
	for _, vertex := range slices.Compact(vertices) {
		if waiting[vertex] == 0 {
			makeReady(vertex)
		}
	}
	for len(ready) > 0 {
		vertex := ready[len(ready)-1]
		ready = ready[:len(ready)-1]
		if at := position[vertex]; at > 0 {
			order = append(order, c.Resources[at-1])
		}
		for _, to := range next[vertex] {
			waiting[to]--
			if waiting[to] == 0 {
				makeReady(to)
			}
		}
	}
	return order
}

// After lists the vertices that wait for a resource, directly or not.
func (c *Catalog) After(ref string) []string {
	next, _ := c.successors()
	return walk(next, ref, func(string) bool { return true })
}

// RefreshGraph holds the edges along which Puppet passes refresh events.
type RefreshGraph struct {
	catalog *Catalog
	next    map[string][]string
}

// RefreshGraph indexes the catalog's Edges.
func (c *Catalog) RefreshGraph() RefreshGraph {
	g := RefreshGraph{c, map[string][]string{}}
	for _, edge := range c.Edges {
		if edge.Refresh {
			g.next[edge.From] = append(g.next[edge.From], edge.To)
		}
	}
	return g
}

// Equal is whether both have the same edges.
func (g RefreshGraph) Equal(other RefreshGraph) bool {
	return maps.EqualFunc(g.next, other.next, slices.Equal)
}

// Leads is whether any path goes from one resource to the other.
func (g RefreshGraph) Leads(from, to string) bool {
	return slices.Contains(walk(g.next, from, func(string) bool { return true }), to)
}

// Targets lists the services and execs that a resource refreshes with nothing but containers between them.
func (g RefreshGraph) Targets(from string) []string {
	reached := walk(g.next, from, func(vertex string) bool {
		r := g.catalog.Resource(vertex)
		return r == nil || r.Type == "Anchor"
	})
	return slices.DeleteFunc(reached, func(vertex string) bool {
		r := g.catalog.Resource(vertex)
		return r == nil || r.Type != "Service" && r.Type != "Exec"
	})
}

// walk lists the vertices that follow from, nearest first. It goes on only through those that pass.
func walk(next map[string][]string, from string, passes func(vertex string) bool) (reached []string) {
	seen := map[string]bool{}
	for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
		for _, vertex := range next[queue[0]] {
			if seen[vertex] {
				continue
			}
			seen[vertex] = true
			reached = append(reached, vertex)
			if passes(vertex) {
				queue = append(queue, vertex)
			}
		}
	}
	return reached
}
