package propose

import (
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
)

// counterpartOf finds the instance of a define around r whose title gives r its name, and the other instance of that
// define which would give this name instead. That one exists, but declares no such resource.
func counterpartOf(cat *catalog.Catalog, r *catalog.Resource, name string) (model, counterpart *catalog.Resource) {
	for model = cat.Resource(r.Container); isInstance(model); model = cat.Resource(model.Container) {
		before, after, named := strings.Cut(r.Name, model.Title)
		rest, starts := strings.CutPrefix(name, before)
		title, ends := strings.CutSuffix(rest, after)
		if counterpart = cat.Resource(model.Type + "[" + title + "]"); named && starts && ends && counterpart != nil && counterpart != model {
			return model, counterpart
		}
	}
	return nil, nil
}

// throughCounterpart asks what r's instance would have to be given for r to have the new attributes, and gives that to its counterpart.
func (p *Proposer) throughCounterpart(r *catalog.Resource, gaps []diffmodel.Gap) []Option {
	model, counterpart := counterpartOf(p.catalog, r, gaps[0].Name)
	if counterpart == nil {
		return nil
	}
	var options []Option
	asking := *p
	asking.followed = map[wish][]Option{}
	asking.arrive = func(o *catalog.Origin, w want) bool {
		if o.Resource == model.Ref() {
			options = append(options, p.follow(p.declaration(counterpart).Parameter(o.Name), w)...)
		}
		return o.Resource == model.Ref()
	}
	for _, gap := range gaps {
		if gap.Attribute != "ensure" && value.Text(gap.Want) != r.Text(gap.Attribute) {
			asking.follow(p.declaration(r).Parameter(gap.Attribute), want{value: gap.Want, name: gap.Attribute})
		}
	}
	if options == nil {
		return nil
	}
	return cheapestFirst(options)
}
