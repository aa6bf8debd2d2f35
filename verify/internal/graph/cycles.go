package graph

import "slices"

// Cycle is a set of vertices that all wait for each other.
type Cycle struct {
	// Path is a shortest loop from its first resource; its last vertex leads back to its first.
	Path []int
	// Members are all vertices of the set.
	Members []int
}

// Cycles finds the strongly connected components, by Tarjan's algorithm.
func (g *Graph) Cycles() []Cycle {
	var cycles []Cycle
	var stack []int
	number := make([]int, len(g.Vertices))
	low := make([]int, len(g.Vertices))
	placed := make([]bool, len(g.Vertices))
	count := 0
	var visit func(v int)
	visit = func(v int) {
		count++
		number[v] = count
		low[v] = count
		bottom := len(stack)
		stack = append(stack, v)
		for _, next := range g.Vertices[v].Next {
			if number[next] == 0 {
				visit(next)
			}
			if !placed[next] {
				low[v] = min(low[v], low[next])
			}
		}
		if low[v] < number[v] {
			return
		}
		members := slices.Sorted(slices.Values(stack[bottom:]))
		stack = stack[:bottom]
		for _, member := range members {
			placed[member] = true
		}
		if len(members) > 1 || slices.Contains(g.Vertices[v].Next, v) {
			cycles = append(cycles, Cycle{Path: g.shortestLoop(members), Members: members})
		}
	}
	for v := range g.Vertices {
		if number[v] == 0 {
			visit(v)
		}
	}
	slices.SortFunc(cycles, func(a, b Cycle) int { return a.Members[0] - b.Members[0] })
	return cycles
}

func (g *Graph) shortestLoop(members []int) []int {
	start := members[max(0, slices.IndexFunc(members, func(v int) bool { return g.Vertices[v].Native() }))]
	cameFrom := map[int]int{}
	for todo := []int{start}; ; todo = todo[1:] {
		for _, next := range slices.Sorted(slices.Values(g.Vertices[todo[0]].Next)) {
			if next == start {
				path := []int{todo[0]}
				for path[len(path)-1] != start {
					path = append(path, cameFrom[path[len(path)-1]])
				}
				slices.Reverse(path)
				return path
			}
			if _, seen := cameFrom[next]; !seen {
				cameFrom[next] = todo[0]
				todo = append(todo, next)
			}
		}
	}
}
