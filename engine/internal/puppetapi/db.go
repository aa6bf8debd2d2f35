package puppetapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"repair/internal/source"
	"repair/internal/value"
)

const (
	pageSize = 1000
	// maxListings is how often a list that keeps changing is read again.
	maxListings = 4
)

// DB reads from PuppetDB's query API, version 4. It is safe for concurrent use.
type DB struct {
	api *Client
	// untimed is set once the server has refused the parameter "timeout", which older versions lack.
	untimed atomic.Bool
}

// NewDB wraps a connection.
func NewDB(api *Client) *DB { return &DB{api: api} }

// BadQuery is PuppetDB's objection to a query.
type BadQuery struct{ Objection string }

func (b *BadQuery) Error() string { return "PuppetDB refuses the query: " + b.Objection }

// Query returns the rows of a query in PQL or as a syntax tree.
func (db *DB) Query(ctx context.Context, query any) (json.RawMessage, error) {
	body, timed := map[string]any{"query": query}, !db.untimed.Load()
	if timed {
		// The database then drops a query that nobody waits for.
		body["timeout"] = math.Ceil(db.api.Timeout().Seconds())
	}
	rows, err := db.api.Post(ctx, "/pdb/query/v4", body)
	refusal, _ := errors.AsType[*Refusal](err)
	switch {
	case refusal == nil || refusal.Status != http.StatusBadRequest:
		return rows, err
	case timed && strings.Contains(refusal.Body, "parameter 'timeout'"):
		db.untimed.Store(true)
		return db.Query(ctx, query)
	}
	return nil, &BadQuery{Objection: fmt.Sprintf("%.500s", strings.Join(strings.Fields(refusal.Body), " "))}
}

func (db *DB) rows(ctx context.Context, query []any) (rows []value.Hash, err error) {
	answer, err := db.Query(ctx, query)
	if err == nil && json.Unmarshal(answer, &rows) != nil {
		err = &source.Diagnostic{
			Summary: fmt.Sprintf("PuppetDB's answer is not a list of rows: %.100s", answer), Remedy: "Check that the URL is PuppetDB's.",
		}
	}
	return rows, err
}

// perNode pages through a query that gives one row for each certname.
func (db *DB) perNode(ctx context.Context, entity string, extract ...any) ([]value.Hash, error) {
	for range maxListings {
		if all, whole, err := db.list(ctx, entity, append([]any{"extract"}, extract...)); whole || err != nil {
			return all, err
		}
	}
	return nil, &source.Diagnostic{
		Summary: "PuppetDB's nodes changed each time that they were listed", Remedy: "Try again once fewer nodes come and go.",
	}
}

// list overlaps its pages by one row. That shows when a node has come or gone meanwhile, which shifts the offsets and would hide another.
func (db *DB) list(ctx context.Context, entity string, extract []any) (all []value.Hash, whole bool, err error) {
	for {
		offset := max(len(all)-1, 0)
		byName := []any{"order_by", []string{"certname"}}
		page, err := db.rows(ctx, []any{"from", entity, extract, byName, []any{"limit", pageSize}, []any{"offset", offset}})
		if err != nil || all != nil && (len(page) == 0 || textOf(page[0], "certname") != textOf(all[offset], "certname")) {
			return nil, false, err
		}
		all = append(all[:offset], page...)
		if len(page) < pageSize {
			return all, true, nil
		}
	}
}

func textOf(row value.Hash, field string) string {
	v, _ := row.Get(field)
	return value.Text(v)
}

// Node is an active node.
type Node struct {
	Certname, Environment string
	HasFacts              bool
	// Current is whether the node has had a catalog since it last sent facts. If not, its stored resources may mislead.
	Current bool
}

// Nodes lists the nodes that are neither deactivated nor expired.
func (db *DB) Nodes(ctx context.Context) ([]Node, error) {
	rows, err := db.perNode(ctx, "nodes", []string{
		"certname", "facts_environment", "facts_timestamp", "catalog_environment", "catalog_timestamp",
	})
	nodes := make([]Node, len(rows))
	for i, row := range rows {
		facts, _ := time.Parse(time.RFC3339, textOf(row, "facts_timestamp"))
		compiled, _ := time.Parse(time.RFC3339, textOf(row, "catalog_timestamp"))
		nodes[i] = Node{Certname: textOf(row, "certname"), Environment: textOf(row, "facts_environment"), HasFacts: !facts.IsZero()}
		// Facts go to the environment that the agent asks for, and the catalog comes from the one that the server chooses.
		if !compiled.IsZero() {
			nodes[i].Environment = textOf(row, "catalog_environment")
			nodes[i].Current = !compiled.Before(facts)
		}
	}
	return nodes, err
}

// Fields returns, by certname, some values of every node. Each is named by a path such as "facts.os.name" or "trusted.certname".
func (db *DB) Fields(ctx context.Context, paths ...string) (map[string]value.Hash, error) {
	rows, err := db.perNode(ctx, "inventory", append([]string{"certname"}, paths...))
	fields := make(map[string]value.Hash, len(rows))
	for _, row := range rows {
		fields[textOf(row, "certname")] = row
	}
	return fields, err
}

// Facts returns a node's facts, with its trusted facts under "trusted". They are nil if the node is gone.
// They refuseRedirect JSON, which takes a fraction of the memory.
func (db *DB) Facts(ctx context.Context, certname string) (json.RawMessage, error) {
	answer, err := db.Query(ctx, []any{"from", "inventory", []any{"extract", []string{"facts"}, []string{"=", "certname", certname}}})
	var rows []struct{ Facts json.RawMessage }
	if err == nil {
		err = json.Unmarshal(answer, &rows)
	}
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return rows[0].Facts, nil
}

// Classes returns the titles of the classes in a node's last catalog.
func (db *DB) Classes(ctx context.Context, certname string) ([]string, error) {
	wanted := []any{"and", []string{"=", "certname", certname}, []string{"=", "type", "Class"}}
	rows, err := db.rows(ctx, []any{"from", "resources", []any{"extract", []string{"title"}, wanted}})
	titles := make([]string, len(rows))
	for i, row := range rows {
		titles[i] = textOf(row, "title")
	}
	slices.Sort(titles)
	return titles, err
}
