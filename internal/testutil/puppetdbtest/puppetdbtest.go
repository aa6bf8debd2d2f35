// Package puppetdbtest serves made-up nodes as PuppetDB would, for the queries that package puppetapi makes.
// make test-fleet runs the same queries on a real one.
package puppetdbtest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"repair/internal/value"
)

// Node is one stored node. It has no facts if Facts is nil, and no catalog if Classes is.
type Node struct {
	Certname, Environment string
	Facts                 value.Hash
	Classes               []string
	// Stale makes its catalog older than its facts.
	Stale bool
}

// Server is a running stand-in.
type Server struct {
	URL string
	// Before runs ahead of each answer, and may change Nodes, which are sorted by certname.
	Before func(s *Server, query string)
	Nodes  []Node

	mutex sync.Mutex
}

// Start serves the nodes until the test ends.
func Start(t testing.TB, nodes []Node) *Server {
	s := &Server{Nodes: slices.SortedFunc(slices.Values(nodes), func(a, b Node) int { return strings.Compare(a.Certname, b.Certname) })}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Query   []any
		Timeout any
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.URL.Path != "/pdb/query/v4" {
		http.Error(w, "PQL parse error", http.StatusBadRequest)
		return
	}
	if body.Timeout != nil {
		http.Error(w, "Unsupported query parameter 'timeout'", http.StatusBadRequest)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.Before != nil {
		s.Before(s, value.Text(body.Query))
	}
	extract, rows := body.Query[2].([]any), []value.Hash{}
	for _, n := range s.Nodes {
		for _, row := range n.rows(body.Query[1]) {
			if len(extract) > 2 && !holds(extract[2].([]any), row) {
				continue
			}
			var picked value.Hash
			for _, path := range value.Texts(extract[1]) {
				picked = picked.With(path, dig(row, path))
			}
			rows = append(rows, picked)
			if len(extract) > 3 {
				break
			}
		}
	}
	if len(body.Query) > 3 {
		limit := int(body.Query[4].([]any)[1].(float64))
		offset := int(body.Query[5].([]any)[1].(float64))
		rows = rows[min(offset, len(rows)):min(offset+limit, len(rows))]
	}
	_ = json.NewEncoder(w).Encode(rows)
}

func (n Node) rows(entity any) (rows []value.Hash) {
	row := value.Hash{{Key: "certname", Value: n.Certname}}
	switch {
	case entity == "resources":
		for _, class := range n.Classes {
			rows = append(rows, row.With("type", "Class").With("title", class))
		}
		return rows
	case n.Facts == nil && entity == "inventory":
		return nil
	case n.Facts != nil:
		host, _, _ := strings.Cut(n.Certname, ".")
		trusted := row.With("hostname", host)
		row = row.With("facts", n.Facts.With("trusted", trusted)).With("trusted", trusted).
			With("facts_environment", n.Environment).With("facts_timestamp", "2026-01-01T12:00:00.000Z")
	}
	if n.Classes != nil {
		compiled := "2026-01-01T12:00:05.000Z"
		if n.Stale {
			compiled = "2026-01-01T11:30:05.000Z"
		}
		row = row.With("catalog_environment", n.Environment).With("catalog_timestamp", compiled)
	}
	return []value.Hash{row}
}

func dig(v any, path string) any {
	for key := range strings.SplitSeq(path, ".") {
		hash, _ := v.(value.Hash)
		v, _ = hash.Get(key)
	}
	return v
}

func holds(condition []any, row value.Hash) bool {
	switch operands := condition[1:]; condition[0] {
	case "and":
		return !slices.ContainsFunc(operands, func(c any) bool { return !holds(c.([]any), row) })
	case "or":
		return slices.ContainsFunc(operands, func(c any) bool { return holds(c.([]any), row) })
	case "in":
		return slices.Contains(operands[1].([]any)[1].([]any), dig(row, operands[0].(string)))
	default:
		return dig(row, operands[0].(string)) == operands[1]
	}
}
