package puppetapi

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"repair/internal/testutil/puppetdbtest"
	"repair/internal/value"
)

func start(t *testing.T, nodes []puppetdbtest.Node) (*puppetdbtest.Server, *DB) {
	server := puppetdbtest.Start(t, nodes)
	api, err := New(Options{Service: "PuppetDB", URLs: []string{server.URL}})
	if err != nil {
		t.Fatal(err)
	}
	return server, NewDB(api)
}

func many(count int) (nodes []puppetdbtest.Node) {
	for i := range count {
		nodes = append(nodes, puppetdbtest.Node{Certname: fmt.Sprintf("n%05d", i)})
	}
	return nodes
}

func sameNames(got []Node, want []puppetdbtest.Node) bool {
	return slices.EqualFunc(got, want, func(a Node, b puppetdbtest.Node) bool { return a.Certname == b.Certname })
}

func TestPagesGiveEveryNodeOnce(t *testing.T) {
	for _, count := range []int{0, 1, pageSize - 1, pageSize, pageSize + 1, 2*pageSize - 1, 2*pageSize + 7} {
		server, client := start(t, many(count))
		if got, err := client.Nodes(t.Context()); err != nil || !sameNames(got, server.Nodes) {
			t.Errorf("of %d nodes, %d came: %v", count, len(got), err)
		}
	}
}

func TestNodeThatLeavesBetweenPagesHidesNoOther(t *testing.T) {
	for departures, want := range map[int]string{1: "", 100: "changed each time"} {
		server, client := start(t, many(pageSize+200))
		server.Before = func(s *puppetdbtest.Server, query string) {
			if departures > 0 && !strings.Contains(query, "[offset, 0.0]") {
				s.Nodes = s.Nodes[1:]
				departures--
			}
		}
		got, err := client.Nodes(t.Context())
		if want == "" && (err != nil || !sameNames(got, server.Nodes)) || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %d nodes and %v, want %q", len(got), err, want)
		}
	}
}

func TestWhatIsKnownOfEachNode(t *testing.T) {
	facts := value.Hash{{Key: "role", Value: "web"}}
	_, client := start(t, []puppetdbtest.Node{
		{Certname: "a", Environment: "production", Facts: facts, Classes: []string{"Role::Web_shop"}},
		{Certname: "b", Environment: "test", Facts: facts, Classes: []string{"Base"}, Stale: true},
		{Certname: "c", Environment: "test", Facts: facts},
		{Certname: "d"},
	})
	nodes, err := client.Nodes(t.Context())
	if want := []Node{{"a", "production", true, true}, {"b", "test", true, false}, {"c", "test", true, false}, {"d", "", false,
		false}}; err != nil || !slices.Equal(nodes, want) {
		t.Errorf("got %v, %v", nodes, err)
	}
	if gone, err := client.Facts(t.Context(), "d"); err != nil || gone != nil {
		t.Errorf("got %s, %v", gone, err)
	}
	if _, err := client.Query(t.Context(), "nodez {}"); !errors.As(err, new(*BadQuery)) {
		t.Errorf("got %v", err)
	}
}
