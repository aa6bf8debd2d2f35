package puppet_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"repair/internal/catalog"
	"repair/internal/puppet"
	"repair/internal/source"
	"repair/internal/testutil/puppettest"
)

func TestAKeptTraceTellsWhatATracedCompileWould(t *testing.T) {
	dir := puppettest.Repo(t, site)
	pool, err := puppet.NewPool(puppet.Options{Jobs: 2})
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	query := &catalog.Query{Resources: []string{"File[/etc/queue/main]", "File[/etc/queue/peers]"}, Words: []string{"peer"}}
	plain, traced := compile(t, dir, puppet.Request{Graph: true}), compile(t, dir, puppet.Request{Trace: query})

	bound := pool.Site(puppet.Code{Dir: dir}, puppettest.Node())
	request := puppet.Request{Code: puppet.Code{Dir: dir}, Node: bound.Node(), Graph: true, KeepTrace: true}
	bound.Baseline, err = pool.Compile(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if len(catalog.Diff(plain, bound.Baseline)) > 0 || !reflect.DeepEqual(plain.Edges, bound.Baseline.Edges) {
		t.Error("tracing changed the catalog")
	}
	depthIs := func(overlay source.Overlay, want string) *catalog.Catalog {
		t.Helper()
		got, err := bound.Compile(t.Context(), overlay, catalog.Options{Trace: query})
		if err != nil {
			t.Fatal(err)
		}
		if text := got.Resource("File[/etc/queue/main]").Text("content"); !strings.Contains(text, want) {
			t.Errorf("%q lacks %q", text, want)
		}
		return got
	}
	depthIs(source.Overlay{"data/common.yaml": []byte("queue::depth: 20\nqueue::peers: []\n")}, "depth 20")

	// Only a compile would see this.
	if err := os.WriteFile(filepath.Join(dir, "data/common.yaml"), []byte("queue::depth: 30\nqueue::peers: []\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	if kept := depthIs(nil, "depth 10"); !reflect.DeepEqual(kept.Provenance, traced.Provenance) {
		t.Error("the kept trace differs from that of a compile")
	}
	depthIs(nil, "depth 30")
}
