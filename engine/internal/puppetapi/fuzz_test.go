package puppetapi

import (
	"encoding/json"
	"strings"
	"testing"

	"repair/internal/testutil/generate"
	"repair/internal/value"
)

// The environment has no client, so the catalogs name no source in a module.
func FuzzServersCatalog(f *testing.F) {
	generate.Seed(f, 100, 3, `{"type":"File","title":"/a","file":"a.pp","parameters":{"mode":"Deferred({})","source":"/b"}},`,
		`{"type":"Host","title":"h","exported":true,"parameters":{"require":["File[/a]"]}},`, `{"type":1,"parameters":[]},`, `null,`, `[],`,
		`{"type":"Concat_fragment","title":"f","parameters":{"source":[]}},`, `{"type":"Notify","title":"m","parameters":{"before":"]["}},`)
	f.Fuzz(func(t *testing.T, resources string) {
		var document value.Hash
		err := json.Unmarshal([]byte(`{"name":"n","resources":[`+resources+`{"type":"Notify","title":"last","file":"a.pp"}]}`), &document)
		if err != nil || strings.Contains(value.Text(document), "puppet://") {
			return
		}
		if compiled, err := new(Environment).read(t.Context(), document); (compiled == nil) == (err == nil) {
			t.Errorf("got %v and %v", compiled, err)
		}
	})
}
