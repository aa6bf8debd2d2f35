package propose

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/measure"
)

// Proposer proposes edits to one tree, from its traced catalog. It is not safe for concurrent use.
type Proposer struct {
	tree    *code.Tree
	catalog *catalog.Catalog
	trace   *catalog.Provenance
	changes []diffmodel.Assessment
	gaps    []diffmodel.Gap
	// followed remembers where each value led, since many paths meet in one origin.
	followed map[wish][]Option
	// copies says for which path each new file of a module is meant, and for which line each new file_line's title.
	copies map[string]string
	// files has the origins that stand for each file that a function read.
	files map[string][]*catalog.Origin
	// arrive, if set, is told of each origin that a change gets to. It ends the way there by returning true.
	arrive func(*catalog.Origin, Delta) bool
	// stuck are the origins from which the way back was not clear.
	stuck []*catalog.Origin
	// near remembers the neighbours of each missing thing.
	near map[string][]*catalog.Resource
	// IsOwn, if set, tells the levels that no other node reads.
	IsOwn func(*catalog.Level) bool
}

type wish struct {
	origin *catalog.Origin
	delta  string
}

// New returns a proposer for a catalog that was compiled with the query that Query gave.
func New(tree *code.Tree, traced *catalog.Catalog, changes []diffmodel.Assessment, gaps []diffmodel.Gap) *Proposer {
	return &Proposer{
		tree: tree, catalog: traced, trace: traced.Provenance, changes: changes, gaps: gaps,
		followed: map[wish][]Option{}, copies: map[string]string{}, files: map[string][]*catalog.Origin{},
		near: map[string][]*catalog.Resource{},
	}
}

// Query says which provenance it takes to close these gaps.
func Query(cat *catalog.Catalog, gaps []diffmodel.Gap, things []measure.Thing) *catalog.Query {
	query := &catalog.Query{Words: measure.Words(things), Samples: measure.Samples()}
	searched := map[string]bool{}
	for _, gap := range gaps {
		resources := resourcesOf(cat, gap)
		if gap.Resource == nil && !searched[gap.Type+gap.Name] {
			searched[gap.Type+gap.Name] = true
			query.Everywhere = true
			near := neighbours(cat, gap, gaps)
			resources = append(resources, near[:min(len(near), tracedNeighbours)]...)
		}
		if gap.Attribute == "path" {
			resources = append(resources, referrers(cat, gap.Resource)...)
		}
		for _, r := range resources {
			query.Resources = append(query.Resources, r.Ref())
		}
	}
	slices.Sort(query.Resources)
	query.Resources = slices.Compact(query.Resources)
	return query
}

func typeOfRef(ref string) string {
	name, _, _ := strings.Cut(ref, "[")
	return name
}

func (p *Proposer) declaration(r *catalog.Resource) *catalog.Declaration {
	if r == nil || p.trace.Declarations[r.Ref()] == nil {
		return &catalog.Declaration{}
	}
	return p.trace.Declarations[r.Ref()]
}

func (p *Proposer) container(r *catalog.Resource) *catalog.Resource {
	if outer := p.catalog.Resource(r.Container); outer != r && outer != nil && outer.Type != "Stage" {
		return outer
	}
	return nil
}

func isInstance(r *catalog.Resource) bool {
	return r != nil && !r.Native && !slices.Contains([]string{"Class", "Node", "Stage"}, r.Type)
}

// body is where a resource is declared in a manifest that may be edited.
type body struct {
	*manifest.Body
	path string
	file *manifest.File
}

func (p *Proposer) bodyOf(r *catalog.Resource) *body {
	title := p.declaration(r).Title
	if title == nil {
		return nil
	}
	if file := p.tree.Manifest(title.File); file != nil && file.BodyAt(title.Offset) != nil {
		return &body{file.BodyAt(title.Offset), title.File, file}
	}
	return nil
}

func (b *body) op(edit func(*manifest.Editor), identity ...any) code.Op {
	return code.OnManifest(b.path, edit, append(identity, b.Span.Start)...)
}

func (b *body) set(name string, v any) code.Op {
	return b.op(func(e *manifest.Editor) { e.SetAttribute(b.Body, name, spelled(name, v)) }, "set", name, v)
}

// spelled writes references as such, and the values of some attributes as bare words, as is the custom.
func spelled(attribute string, v any) any {
	if items, isList := v.([]any); isList && slices.Contains(relationships, attribute) {
		refs := make([]any, len(items))
		for i, item := range items {
			refs[i] = spelled(attribute, item)
		}
		return refs
	}
	if typ, title, isRef := strings.Cut(value.Text(v), "["); isRef && isText(v) && slices.Contains(relationships, attribute) {
		return manifest.Ref{Type: typ, Title: strings.TrimSuffix(title, "]")}
	}
	if text, ok := v.(string); ok && slices.Contains([]string{"ensure", "membership", "mark"}, attribute) {
		return manifest.Word(text)
	}
	return v
}

func changedKeys(old, changed value.Hash) []string {
	var keys []string
	before, after := old.Map(), changed.Map()
	for _, entry := range slices.Concat(changed, old) {
		was, existed := before[entry.Key]
		is, exists := after[entry.Key]
		if (existed != exists || !value.Equal(was, is)) && !slices.Contains(keys, entry.Key) {
			keys = append(keys, entry.Key)
		}
	}
	return keys
}

// holdsSecret reports whether writing a value would put a secret, or what stands for one, into a patch.
func holdsSecret(name string, v any) bool {
	for path, leaf := range value.Walk(v) {
		text, ok := leaf.(string)
		named := secret.IsName(name) || len(path) > 0 && secret.IsName(value.Text(path[len(path)-1]))
		if ok && (strings.Contains(text, catalog.SensitivePrefix) || strings.Contains(text, "ENC[") ||
			!strings.Contains(text, "%{") && (secret.Holds(text) || named && secret.Holds("password = "+text))) {
			return true
		}
	}
	return false
}

func isToken(v any) bool {
	text, _ := v.(string)
	return text != "" && catalog.Tokens.FindString(text) == text
}
