package provider

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

// Document is a catalog in the form that a box can apply: native resources, with the effective graph as their
// relationships and with the content of their sources. Sensitive values stay tokens, so no secret gets into a box.
type Document struct {
	resources []resource
	files     map[string][]byte
	// directories are those of the served trees, some of which may hold no file.
	directories []string
	// paths has the resource that manages each.
	paths map[string]string
}

type resource struct {
	Type       string     `json:"type"`
	Title      string     `json:"title"`
	Parameters value.Hash `json:"parameters"`
}

func (r resource) ref() string { return r.Type + "[" + r.Title + "]" }

// dropped are metaparameters. The graph replaces the first five, and a rehearsal has no use for a schedule or an audit.
var dropped = []string{"before", "require", "notify", "subscribe", "stage", "schedule", "audit"}

// NewDocument takes the resources for which keep holds, or all if it is nil. Those in order are applied in that order.
// A container, or a resource that is left out, becomes a placeholder that passes order and refreshes on.
func NewDocument(cat *catalog.Catalog, keep func(*catalog.Resource) bool, order []string) Document {
	d := Document{files: map[string][]byte{}, paths: map[string]string{}}
	index := map[string]int{}
	for _, r := range cat.Resources {
		if r.Native && r.Type != "Schedule" && (keep == nil || keep(r) || r.Type == "Concat_fragment") {
			index[r.Ref()] = len(d.resources)
			d.Add(r)
			if r.Type == "File" || r.Type == "Concat_file" || r.Type == "Tidy" && d.paths[r.Name] == "" {
				d.paths[r.Name] = r.Ref()
			}
		}
	}
	vertex := func(name string) int {
		if _, known := index[name]; !known {
			index[name] = len(d.resources)
			d.resources = append(d.resources, resource{"Whit", fmt.Sprint(len(d.resources)), value.Hash{}})
		}
		return index[name]
	}
	edges := slices.Clone(cat.Edges)
	for i := 1; i < len(order); i++ {
		edges = append(edges, catalog.Edge{From: order[i-1], To: order[i]})
	}
	for _, edge := range edges {
		from := vertex(edge.From)
		to := vertex(edge.To)
		key := "require"
		if edge.Refresh {
			key = "subscribe"
		}
		known, _ := d.resources[to].Parameters.Get(key)
		refs, _ := known.([]any)
		d.resources[to].Parameters = d.resources[to].Parameters.With(key, append(refs, d.resources[from].ref()))
	}
	// A placeholder goes as soon as it can, so that it does not hold up what comes next in the manifest.
	slices.SortStableFunc(d.resources, func(a, b resource) int { return cmp.Compare(rank(a), rank(b)) })
	return d
}

func rank(r resource) int {
	if r.Type == "Whit" {
		return 0
	}
	return 1
}

// Add adds a resource of a catalog, without its relationships.
func (d *Document) Add(r *catalog.Resource) {
	params := slices.DeleteFunc(append(value.Hash{}, r.Params...), func(e value.Entry) bool { return slices.Contains(dropped, e.Key) })
	if r.Type == "File" || r.Type == "Concat_file" {
		params = params.With("backup", false)
	}
	if needsServing(r) {
		params = params.Without("content").With("source", d.serve(r.Content))
	}
	d.resources = append(d.resources, resource{r.Type, r.Title, params})
}

// needsServing is whether a resource's content is known, but is not in its parameter "content".
func needsServing(r *catalog.Resource) bool {
	c := r.Content
	if c == nil || r.Type == "Concat_file" {
		return false
	}
	return c.Tree != nil || c.Unknown == "" && (c.Source != "" || r.Text("content") != string(c.Bytes))
}

// serve returns a path in the box that has the content.
func (d *Document) serve(c *catalog.Content) string {
	if d.files == nil {
		d.files = map[string][]byte{}
	}
	served := fmt.Sprintf("%s/files/%x", Workspace, sha256.Sum256(append([]byte(c.Digest), c.Bytes...)))
	if c.Tree == nil {
		d.files[served] = c.Bytes
	}
	for _, name := range c.Directories {
		d.directories = append(d.directories, served+"/"+name)
	}
	for name, file := range c.Tree {
		d.files[served+"/"+name] = file.Bytes
	}
	return served
}

// owner returns the resource that generated one, as a recursive directory or a concat does, or else that one itself.
func (d Document) owner(ref string) string {
	name, isFile := strings.CutPrefix(strings.TrimSuffix(ref, "]"), "File[/")
	if slices.ContainsFunc(d.resources, func(r resource) bool { return isFile && r.Type == "File" && r.Title == "/"+name }) {
		return ref
	}
	for name = "/" + name; isFile && name != "/"; name = path.Dir(name) {
		if owner := d.paths[name]; owner != "" {
			return owner
		}
	}
	return ref
}

// Declare adds a resource that no code has.
func (d *Document) Declare(kind, title string, parameters map[string]any) {
	r := resource{kind, title, value.Hash{}}
	for _, key := range slices.Sorted(maps.Keys(parameters)) {
		r.Parameters = append(r.Parameters, value.Entry{Key: key, Value: parameters[key]})
	}
	d.resources = slices.DeleteFunc(d.resources, func(other resource) bool { return other.ref() == r.ref() })
	d.resources = append(d.resources, r)
}

// Empty is whether the document has no resource.
func (d Document) Empty() bool { return len(d.resources) == 0 }

// AddAbsent adds a resource of a catalog, with ensure => absent.
func (d *Document) AddAbsent(r *catalog.Resource) {
	d.Add(r)
	last := &d.resources[len(d.resources)-1]
	last.Parameters = last.Parameters.With("ensure", "absent")
}

// Parameters returns those of the resource with this title, or an empty map.
func (d Document) Parameters(title string) map[string]any {
	parameters := map[string]any{}
	for _, r := range d.resources {
		for _, known := range r.Parameters {
			if r.Title == title {
				parameters[known.Key] = known.Value
			}
		}
	}
	return parameters
}
