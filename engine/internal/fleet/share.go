package fleet

import (
	"crypto/sha256"
	"encoding/json"
	"sync"

	"repair/internal/catalog"
	"repair/internal/source"
)

// Shared keeps one copy of what catalogs have in common. Nodes of one role differ in few resources, so thousands of baselines stay small.
type Shared struct {
	mutex     sync.Mutex
	resources map[[sha256.Size]byte]*catalog.Resource
	graphs    map[[sha256.Size]byte][]catalog.Edge
	paths     map[string]string
	unrun     map[[sha256.Size]byte]map[string][]source.Span
}

// Absorb makes a new catalog point at the copies that are kept already.
func (s *Shared) Absorb(c *catalog.Catalog) {
	keys := make([][sha256.Size]byte, len(c.Resources))
	for i, r := range c.Resources {
		keys[i] = sumOf(r)
	}
	graph := sumOf(c.Edges)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i, key := range keys {
		c.Resources[i] = kept(&s.resources, key, c.Resources[i])
	}
	for _, paths := range [][]string{c.Read, c.Opened, c.Tested, c.InCheckout} {
		for i, path := range paths {
			paths[i] = kept(&s.paths, path, path)
		}
	}
	c.Unrun = kept(&s.unrun, sumOf(c.Unrun), c.Unrun)
	c.Edges = kept(&s.graphs, graph, c.Edges)
}

func sumOf(v any) [sha256.Size]byte {
	text, _ := json.Marshal(v)
	return sha256.Sum256(text)
}

func kept[K comparable, V any](store *map[K]V, key K, fresh V) V {
	if old, known := (*store)[key]; known {
		return old
	}
	if *store == nil {
		*store = map[K]V{}
	}
	(*store)[key] = fresh
	return fresh
}
