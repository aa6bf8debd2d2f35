package propose

import (
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
)

// place is where a new statement goes: after a body, or else at the end of a definition.
type place struct {
	path       string
	after      *manifest.Body
	definition *manifest.Definition
	location   source.Location
	// inside is set if the place is in the same class as the neighbour, and so under the same resource defaults.
	inside bool
}

func (at *place) state(e *manifest.Editor, statement string) {
	if at.after != nil {
		e.StatementAfter(at.after, statement)
	} else {
		e.StatementIn(at.definition, statement)
	}
}

func (at *place) declare(d manifest.Declaration) code.Op {
	return code.OnManifest(at.path, func(e *manifest.Editor) {
		if at.after != nil {
			e.DeclareAfter(at.after, d)
		} else {
			e.DeclareIn(at.definition, d)
		}
	}, "declare", d)
}

// placeNear finds the nearest code around a resource that is the site's own and runs once for the node.
func (p *Proposer) placeNear(r *catalog.Resource) *place {
	for inner := r; inner != nil; inner = p.container(inner) {
		outer := p.container(inner)
		if isInstance(outer) {
			continue
		}
		if b := p.bodyOf(inner); b != nil && b.Definition.Kind != manifest.Function {
			at := &place{path: b.path, after: b.Body, definition: b.Definition, location: inner.Location, inside: inner == r}
			if b.InLambda || b.InConditional || inner != r {
				at.after = nil
			}
			return at
		}
		defined := p.declaration(outer).Definition
		if file := p.tree.Manifest(defined.File); file != nil {
			for _, definition := range file.Definitions() {
				if definition.Kind != manifest.TopScope && file.Line(definition.Span.Start) == defined.Line {
					return &place{path: defined.File, definition: definition, location: defined}
				}
			}
		}
	}
	if r == nil {
		return nil
	}
	return p.topScope()
}

// topScope is the end of the main manifest, for a site that has nothing of its own around a resource.
func (p *Proposer) topScope() *place {
	for _, path := range p.catalog.Read {
		if strings.HasPrefix(path, "manifests/") && p.tree.Manifest(path) != nil && len(p.tree.Manifest(path).Definitions()) == 1 {
			return &place{path: path, definition: p.tree.Manifest(path).Definitions()[0], location: source.Location{File: path, Line: 1}}
		}
	}
	return nil
}

// home is a place for a new resource, with the neighbour that it is modelled on.
type home struct {
	near *catalog.Resource
	*place
}

// atHomes proposes a new resource beside its nearest neighbour, and in up to two other manifests, which reach other nodes.
func (p *Proposer) atHomes(gap diffmodel.Gap, propose func(home) []Option) []Option {
	const most = 3
	var homes []home
	add := func(near *catalog.Resource, at *place) {
		if at != nil && len(homes) < most && !slices.ContainsFunc(homes, func(h home) bool { return h.path == at.path }) {
			homes = append(homes, home{near, at})
		}
	}
	for _, r := range p.allNeighbours(gap) {
		if add(r, p.placeNear(r)); len(homes) == most-1 {
			add(r, p.ownNodeBlock())
		}
	}
	var options []Option
	for rank, h := range homes {
		options = append(options, each(propose(h), func(o *Option) {
			o.Detours += 2 * rank
			o.Declares = true
			o.ForNode = o.ForNode || h.definition.Kind == manifest.NodeBlock && strings.Trim(h.definition.Name, `'"`) == p.catalog.Certname
			if rank > 0 {
				o.Elsewhere = h.path
			}
		})...)
	}
	return options
}

// ownNodeBlock is the end of the node definition that names this node alone, or nil.
func (p *Proposer) ownNodeBlock() *place {
	for _, path := range p.catalog.Read {
		if !strings.HasPrefix(path, "manifests/") || p.tree.Manifest(path) == nil {
			continue
		}
		file := p.tree.Manifest(path)
		for _, definition := range file.Definitions() {
			if definition.Kind == manifest.NodeBlock && strings.Trim(definition.Name, `'"`) == p.catalog.Certname {
				return &place{path: path, definition: definition, location: source.Location{File: path, Line: file.Line(definition.Span.Start)}}
			}
		}
	}
	return nil
}
