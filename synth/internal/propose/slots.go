package propose

import (
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
)

// slot is a value that could be set, and how many others lie between it and the change.
type slot struct {
	origin   *catalog.Origin
	distance int
}

func slots(roots []*catalog.Origin) []slot {
	const most = 3000
	var found []slot
	seen, queue := map[*catalog.Origin]bool{nil: true}, []slot{}
	push := func(origins []*catalog.Origin, distance int) {
		for _, o := range origins {
			if !seen[o] {
				seen[o], queue = true, append(queue, slot{o, distance})
			}
		}
	}
	for push(roots, 0); len(queue) > 0 && len(found) < most; queue = queue[1:] {
		o, distance := queue[0].origin, queue[0].distance
		_, isFlag := o.Value.(bool)
		switch {
		case o.Kind == catalog.Parameter && o.Accepts != nil, o.Kind == catalog.Lookup:
			found, distance = append(found, queue[0]), distance+1
		case len(o.Files) > 0 && !value.IsScalar(o.Value):
			found = append(found, queue[0])
		case o.Kind == catalog.Computed && o.Name != "" && len(o.Inputs) == 1 && (isFlag || !value.IsScalar(o.Value)) &&
			slices.Contains([]catalog.OriginKind{catalog.Literal, catalog.Array, catalog.Hash}, o.Inputs[0].Kind):
			found = append(found, queue[0])
		}
		push(o.Inputs, distance)
		push(o.Tests, distance)
		for _, part := range o.Parts {
			push([]*catalog.Origin{part.Origin}, distance)
		}
	}
	return found
}

// around returns what a resource's attribute is made from, and the parameters of the classes and defines around it.
func (p *Proposer) around(r *catalog.Resource, attribute string) []*catalog.Origin {
	roots := []*catalog.Origin{p.declaration(r).Parameter(attribute)}
	if title := p.declaration(r).Title; title != nil {
		roots = append(roots, title.Tests...)
	}
	for outer := p.container(r); outer != nil; outer = p.container(outer) {
		roots = append(roots, p.declaration(outer).Parameters...)
	}
	return roots
}

// reach lists the values that go into a gap's resource, or into its fragments.
func (p *Proposer) reach(gap diffmodel.Gap) []slot {
	if gap.Resource == nil {
		return nil
	}
	roots := p.around(gap.Resource, gap.Attribute)
	if gap.Resource.Content != nil {
		for _, ref := range gap.Resource.Content.Fragments {
			roots = append(roots, p.around(p.catalog.Resource(ref), "content")...)
		}
	}
	return slots(roots)
}

// settable leaves out the variables of someone else's code, which no edit reaches.
func (p *Proposer) settable(o *catalog.Origin) bool {
	if len(o.Files) > 0 {
		return slices.ContainsFunc(o.Files, p.tree.Writable)
	}
	return o.Kind != catalog.Computed || p.tree.Writable(o.Inputs[0].File)
}
