package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/testutil/generate"
)

const sampleCatalog = `{"name": "web1", "resources": [
  {"type": "Class", "title": "App"},
  {"type": "File", "title": "/etc/app", "parameters": {"ensure": "directory", "owner": "app"}},
  {"type": "User", "title": "app", "parameters": {"gid": 7, "password": "hunter2"}, "sensitive_parameters": ["password"]},
  {"type": "Group", "title": "staff", "parameters": {"gid": 7, "before": "class[::app]"}},
  {"type": "Concat_file", "title": "/etc/app/conf", "parameters": {"tag": "t"}},
  {"type": "Concat_fragment", "title": "a", "tags": ["t"], "parameters": {"content": {"__ptype": "Binary", "__pvalue": "YQ=="}}}],
"edges": [{"source": "Class[App]", "target": "File[/etc/app]"}]}`

// readChecked returns nil for a catalog that is refused. The edges of any other join only what it holds.
func readChecked(t *testing.T, data []byte) *Catalog {
	cat, err := ReadCached(data)
	if err != nil {
		return nil
	}
	vertices := map[string]bool{}
	for _, r := range cat.Resources {
		vertices[first(r)] = true
		vertices[last(r)] = true
	}
	for _, edge := range cat.Edges {
		if !vertices[edge.From] || !vertices[edge.To] {
			t.Errorf("%+v leaves the catalog %s", edge, data)
		}
	}
	return cat
}

func drawCatalog(t *rapid.T) []byte {
	names := []string{"/", "/a", "/a/b", "//a/", "a", "", "7"}
	var resources []any
	for range generate.Below(t, 6) {
		parameters := map[string]any{"password": "hunter2"}
		for range generate.Below(t, 4) {
			key := generate.Pick(t, "path", "name", "alias", "owner", "gid", "target", "tag", "order", "content", "ensure", "require")
			parameters[key] = generate.Pick[any](t, generate.Pick(t, names...), "File[/a]", generate.Value(t, 2))
		}
		resources = append(resources, map[string]any{
			"type":  generate.Pick(t, "File", "Concat_file", "Concat_fragment", "User", "Group", "Mount", "Exec", "Class", "A::B"),
			"title": generate.Pick(t, names...), "parameters": parameters, "sensitive_parameters": []string{"password"},
		})
	}
	data, _ := json.Marshal(map[string]any{"resources": resources})
	return data
}

func TestACachedCatalogKeepsItsResourcesAndNoSensitiveValue(t *testing.T) {
	accepted := 0
	for _, data := range generate.Examples(1000, drawCatalog) {
		cat := readChecked(t, data)
		if cat == nil {
			continue
		}
		accepted++
		if want := strings.Count(string(data), `"sensitive_parameters"`); len(cat.Resources) != want {
			t.Errorf("%s gives %d resources", data, len(cat.Resources))
		}
		for _, r := range cat.Resources {
			if !strings.HasPrefix(r.Text("password"), SensitivePrefix) {
				t.Errorf("%s has the password %q", r.Ref(), r.Text("password"))
			}
		}
	}
	if accepted < 300 {
		t.Errorf("only %d catalogs were accepted", accepted)
	}
}

func TestASmallCatalogCannotCauseEndlessWork(t *testing.T) {
	deep := `{"resources": [{"type": "File", "title": "` + strings.Repeat("/a", 500_000) + `"}]}`
	if readChecked(t, []byte(deep)) == nil {
		t.Error("a long title was refused")
	}
	shared := `{"resources": [{"type": "Concat_fragment", "title": "a", "tags": ["t"]}`
	for i := range 1100 {
		shared += fmt.Sprintf(`, {"type": "Concat_fragment", "title": "%d", "tags": ["t"]}`, i)
		shared += fmt.Sprintf(`, {"type": "Concat_file", "title": "/%d", "parameters": {"tag": "t", "order": "alpha"}}`, i)
	}
	if _, err := ReadCached([]byte(shared + "]}")); err == nil || !strings.Contains(err.Error(), "concat files hold more") {
		t.Errorf("files that all share their fragments: %v", err)
	}
}

func FuzzReadCached(f *testing.F) {
	f.Add([]byte(sampleCatalog))
	f.Add([]byte("Notice: compiled\n" + `{"data": ` + sampleCatalog + "}"))
	f.Fuzz(func(t *testing.T, data []byte) { readChecked(t, data) })
}

func TestAMountComesBeforeTheFilesBelowIt(t *testing.T) {
	cat := readChecked(t, []byte(`{"resources": [{"type": "File", "title": "/data"}, {"type": "File", "title": "/data/a/b"},
		{"type": "Mount", "title": "/data"}]}`))
	for file, want := range map[string]bool{"File[/data/a/b]": true, "File[/data]": false} {
		if slices.Contains(cat.Edges, Edge{From: "Mount[/data]", To: file}) != want {
			t.Errorf("%s waits for the mount: %v", file, !want)
		}
	}
}
