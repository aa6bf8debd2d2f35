// Package graph answers questions about a catalog's relationship graph: order, cycles and refreshes.
package graph

import (
	"container/heap"
	"slices"

	"repair/internal/catalog"
)

// Graph has a vertex for each native resource and two for each container. Vertices are numbered in manifest order.
type Graph struct {
	Vertices []Vertex
}

// Vertex is a resource, or the start or end of a container.
type Vertex struct {
	// Resource is nil for a vertex that only the edges name.
	Resource *catalog.Resource
	Name     string
	// Next are the vertices that wait for this one, and Refreshes those of them that receive its events.
	Next, Refreshes []int
}

// Native is whether the vertex is a resource that Puppet applies.
func (v *Vertex) Native() bool { return v.Resource != nil && v.Resource.Native }

// New builds the graph from the catalog's Edges.
func New(cat *catalog.Catalog) *Graph {
	g := &Graph{Vertices: make([]Vertex, 0, 2*len(cat.Resources))}
	index := make(map[string]int, 2*len(cat.Resources))
	vertex := func(name string, r *catalog.Resource) int {
		i, ok := index[name]
		if !ok {
			i = len(g.Vertices)
			index[name] = len(g.Vertices)
			g.Vertices = append(g.Vertices, Vertex{Resource: r, Name: name})
		}
		return i
	}
	for _, r := range cat.Resources {
		if r.Native {
			vertex(r.Ref(), r)
		} else {
			vertex(catalog.Start(r.Ref()), r)
			vertex(catalog.End(r.Ref()), r)
		}
	}
	for _, edge := range cat.Edges {
		from, to := vertex(edge.From, nil), vertex(edge.To, nil)
		v := &g.Vertices[from]
		v.Next = append(v.Next, to)
		if edge.Refresh {
			v.Refreshes = append(v.Refreshes, to)
		}
	}
	return g
}

type queue []int

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i] < (*q)[j] }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(v any)         { *q = append(*q, v.(int)) }
func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

// Order is the order in which Puppet applies the native resources, with what the graph fixes of it.
type Order struct {
	// Steps are vertices, in Puppet's order: of those that are ready, the first in the manifest.
	Steps     []int
	ancestors [][]uint64
}

// Before is whether the graph puts the step at position i before the one at j.
func (o *Order) Before(i, j int) bool {
	return i < j && i/64 < len(o.ancestors[j]) && o.ancestors[j][i/64]&(1<<(i%64)) != 0
}

// Order returns nil if the graph has a cycle.
func (g *Graph) Order() *Order {
	waiting := make([]int, len(g.Vertices))
	for _, v := range g.Vertices {
		for _, next := range v.Next {
			waiting[next]++
		}
	}
	ready := &queue{}
	for i, n := range waiting {
		if n == 0 {
			*ready = append(*ready, i)
		}
	}
	order, done := &Order{}, 0
	reached := make([][]uint64, len(g.Vertices))
	for ; ready.Len() > 0; done++ {
		i, _ := heap.Pop(ready).(int)
		set := reached[i]
		reached[i] = nil
		if g.Vertices[i].Native() {
			at := len(order.Steps)
			set = grown(set, at/64+1)
			set[at/64] |= 1 << (at % 64)
			order.Steps = append(order.Steps, i)
			order.ancestors = append(order.ancestors, set)
		}
		for _, next := range g.Vertices[i].Next {
			union := grown(reached[next], len(set))
			for word, bits := range set {
				union[word] |= bits
			}
			reached[next] = union
			waiting[next]--
			if waiting[next] == 0 {
				heap.Push(ready, next)
			}
		}
	}
	if done < len(g.Vertices) {
		return nil
	}
	return order
}

func grown(set []uint64, words int) []uint64 {
	if len(set) >= words {
		return set
	}
	return append(set, make([]uint64, words-len(set))...)
}

// Refreshed lists the native resources that receive an event when one of the given vertices changes.
func (g *Graph) Refreshed(from ...int) []int {
	var found []int
	seen := map[int]bool{}
	for todo := slices.Clone(from); len(todo) > 0; todo = todo[1:] {
		for _, next := range g.Vertices[todo[0]].Refreshes {
			v := &g.Vertices[next]
			if seen[next] || v.Native() && !refreshable(v.Resource) {
				continue
			}
			seen[next] = true
			todo = append(todo, next)
			if v.Native() {
				found = append(found, next)
			}
		}
	}
	slices.Sort(found)
	return found
}

// Refreshers returns a function that lists the native resources whose changes reach a vertex.
func (g *Graph) Refreshers() func(vertex int) []int {
	senders := make([][]int, len(g.Vertices))
	for i, v := range g.Vertices {
		for _, next := range v.Refreshes {
			senders[next] = append(senders[next], i)
		}
	}
	return func(vertex int) []int {
		var found []int
		seen := map[int]bool{}
		for todo := slices.Clone(senders[vertex]); len(todo) > 0; todo = todo[1:] {
			v := &g.Vertices[todo[0]]
			if seen[todo[0]] {
				continue
			}
			seen[todo[0]] = true
			if v.Native() {
				found = append(found, todo[0])
			}
			if !v.Native() || refreshable(v.Resource) {
				todo = append(todo, senders[todo[0]]...)
			}
		}
		return found
	}
}

// refreshable is whether a type responds to an event, and so passes it on.
func refreshable(r *catalog.Resource) bool {
	return slices.Contains([]string{"Exec", "Service", "Mount", "Package", "Anchor", "Ini_setting"}, r.Type)
}
