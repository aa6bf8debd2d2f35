package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
)

// parameter lists the ways to change a parameter: where its value comes from, or by giving it here.
func (p *Proposer) parameter(o *catalog.Origin, w want) []Option {
	r := p.catalog.Resource(o.Resource)
	if r == nil {
		return nil
	}
	if w.owner = r.Ref(); !r.Native || w.name == "" {
		w.name = o.Name
	}
	var options []Option
	for _, input := range o.Inputs {
		switch {
		case o.Given == catalog.BySpread && input.Kind != catalog.Lookup:
		case input.Kind == catalog.Lookup && o.Given != catalog.ByArgument && o.Given != catalog.ByHiera:
			written := len(p.follow(o.Inputs[0], w)) > 0 && o.Inputs[0] != input
			options = append(options, each(p.hardCoding(p.newKey(input, o.Value, w), o.Inputs[0]), func(o *Option) { o.Fresh = !written })...)
		case o.Given == catalog.ByDefault || o.Given == catalog.Inherited:
			shared := want{value: w.value, adding: w.adding, name: o.Name, owner: "every " + strings.ToLower(r.Type)}
			if r.Type == "Class" {
				shared.owner = "the class " + strings.ToLower(r.Title)
			}
			options = append(options, dearer(p.follow(input, shared), costDefault-costValue)...)
		default:
			options = append(options, p.follow(input, w)...)
		}
	}
	if !w.adding {
		options = append(options, p.spread(r, o, w)...)
		options = append(options, p.hardCoding(p.give(r, o, w.value), o)...)
	}
	if r.Native {
		return options
	}
	return via(options, r.Location, fmt.Sprintf("parameter %s of %s", o.Name, r.Ref()))
}

// give sets a parameter in the resource's own declaration.
func (p *Proposer) give(r *catalog.Resource, o *catalog.Origin, v any) []Option {
	b := p.bodyOf(r)
	if b == nil || holdsSecret(o.Name, v) {
		return nil
	}
	cost := costArgument
	_, written := b.Attribute(o.Name)
	switch {
	case o.Given == catalog.ByArgument && !written:
		// The default: body of the declaration gave it.
		cost = costAttribute
	case len(o.Inputs) > 0 && strings.Count(value.Text(o.Value), "\n") > 1 && o.Inputs[0].Kind != catalog.Literal:
		cost = costWholeFile
	case o.Given == catalog.ByArgument && len(o.Inputs) == 1 && o.Inputs[0].Kind == catalog.Literal:
		return p.giveOneTitle(r, b, value.Hash{{Key: o.Name, Value: v}})
	case o.Given == catalog.ByArgument || o.Given == catalog.BySpread:
		cost = costFreeze + costGuessedStep
	case o.Given == catalog.ByHiera:
		cost = costParameter
	case r.Native:
		cost = costAttribute
	}
	title := fmt.Sprintf("Give %s %s => %s", r.Ref(), o.Name, brief(v))
	return append(single(b.set(o.Name, v), cost, title, r.Location), p.giveOneTitle(r, b, value.Hash{{Key: o.Name, Value: v}})...)
}

// giveOneTitle moves a resource out of an array of titles into a declaration of its own. A nil attribute is left out there.
func (p *Proposer) giveOneTitle(r *catalog.Resource, b *body, attributes value.Hash) []Option {
	title := p.declaration(r).Title
	if len(title.Inputs) != 1 {
		return nil
	}
	titles, ok := title.Inputs[0].Value.([]any)
	if !ok || len(titles) < 2 {
		return nil
	}
	written := value.Hash{}
	for _, entry := range attributes {
		written = written.With(entry.Key, spelled(entry.Key, entry.Value))
	}
	what := fmt.Sprintf("Declare %s on its own with %s", r.Ref(), summary(attributes))
	if b.TitleIsArray && len(b.Titles) == len(titles) {
		return single(b.op(func(e *manifest.Editor) { e.SplitTitle(b.Body, r.Title, written) }, "split", r.Title, attributes), costSplit, what, r.Location)
	}
	copied := value.Hash{}
	for _, attribute := range b.Attributes {
		copied = copied.With(attribute.Name, manifest.Code(b.file.Text(attribute.Value)))
	}
	for _, entry := range written {
		if copied = copied.With(entry.Key, entry.Value); entry.Value == nil {
			copied = copied.Without(entry.Key)
		}
	}
	declare := b.op(func(e *manifest.Editor) {
		e.DeclareAfter(b.Body, manifest.Declaration{Type: b.Type, Title: r.Title, Attributes: copied})
	}, "declare", r.Title, attributes)
	return together(single(declare, costSplit, what, r.Location), p.removeTitle(title.Inputs[0], r))
}

// removeTitle takes a title out of a list for every node, since its new declaration holds for them all.
func (p *Proposer) removeTitle(list *catalog.Origin, r *catalog.Resource) []Option {
	titles, _ := list.Value.([]any)
	if value.Index(titles, r.Title) < 0 {
		return nil
	}
	removals := slices.Clone(p.follow(list, want{value: value.Minus(titles, []any{r.Title}), name: "the titles"}))
	return slices.DeleteFunc(removals, func(o Option) bool { return o.Override || o.Cost >= Doubtful })
}

// outOfList is giveOneTitle for a resource that a function declares from a list.
func (p *Proposer) outOfList(r *catalog.Resource, attributes value.Hash) []Option {
	title, at := p.declaration(r).Title, p.placeNear(r)
	if title == nil || len(title.Inputs) == 0 || at == nil {
		return nil
	}
	d := manifest.Declaration{Type: strings.ToLower(r.Type), Title: r.Title}
	for _, entry := range slices.Concat(r.Params, attributes) {
		if !slices.Contains(relationships, entry.Key) && !value.Equal(entry.Value, r.Title) {
			d.Attributes = d.Attributes.With(entry.Key, spelled(entry.Key, entry.Value))
		}
	}
	// The declaration spells out the values that stay too, which may have come from encrypted data.
	if holdsSecret("", d.Attributes) {
		return nil
	}
	what := fmt.Sprintf("Declare %s on its own with %s", r.Ref(), summary(attributes))
	return together(single(at.declare(d), costSplit, what, at.location), p.removeTitle(title.Inputs[0], r))
}

func summary(attributes value.Hash) string {
	var parts []string
	for _, entry := range attributes {
		if entry.Value != nil {
			parts = append(parts, entry.Key+" => "+brief(entry.Value))
		}
	}
	return strings.Join(parts, ", ")
}

// spread sets a parameter in the hash that a splat or create_resources spreads over the resource.
func (p *Proposer) spread(r *catalog.Resource, o *catalog.Origin, w want) []Option {
	declaration := p.declaration(r)
	sources := o.Inputs
	if o.Given != catalog.BySpread {
		sources = nil
		if declaration.Title != nil && declaration.Title.File == "" && o.Given != catalog.ByArgument {
			sources = declaration.Title.Inputs
		}
		for _, sibling := range declaration.Parameters {
			if sibling.Given == catalog.BySpread && o.Given != catalog.ByArgument {
				sources = sibling.Inputs
			}
		}
	}
	var options []Option
	for _, input := range sources {
		hash, ok := input.Value.(value.Hash)
		if !ok {
			continue
		}
		if place := placeByParameters(hash, r, o); place != nil {
			options = append(options, p.follow(input, put(hash, place, w))...)
			continue
		}
		path, cost := value.Path{o.Name}, 0
		if _, byTitle := hash.Get(r.Title); byTitle {
			path = value.Path{r.Title, o.Name}
		} else if len(sources) > 1 {
			cost = costDefault - costValue
		}
		options = append(options, dearer(p.follow(input, w.of(value.Set(hash, path, w.value))), cost)...)
		// What a new entry copied from its model may be better left to the default.
		if outer, _ := value.At(hash, path[:len(path)-1]); p.tree.Overlay != nil && o.Given == catalog.BySpread && !o.Required {
			entry, _ := outer.(value.Hash)
			options = append(options, dearer(p.follow(input, w.of(value.Set(hash, path[:len(path)-1], entry.Without(o.Name)))), cost-1)...)
		}
	}
	return options
}

// placeByParameters finds a value in a hash that a function turned into resources, such as settings by section and name.
// Each key on the way to it has become another parameter of the resource.
func placeByParameters(hash value.Hash, r *catalog.Resource, o *catalog.Origin) value.Path {
	if o.Given != catalog.BySpread {
		return nil
	}
	foreign := func(key any) bool {
		return !slices.ContainsFunc(r.Params, func(e value.Entry) bool { return e.Key != o.Name && value.Equal(e.Value, key) })
	}
	for _, path := range placesOf(o, hash) {
		if len(path) > 1 && !slices.ContainsFunc(path, foreign) {
			return path
		}
	}
	return nil
}

// title changes a resource's title, or adds a resource like it.
func (p *Proposer) title(o *catalog.Origin, w want) []Option {
	options := p.throughInputs(o, w)
	r := p.catalog.Resource(o.Resource)
	b := p.bodyOf(r)
	if !w.adding || b == nil || !isInstance(r) || b.InLambda {
		return options
	}
	name, arguments := value.Text(w.value), value.Hash{}
	for _, attribute := range b.Attributes {
		parameter := p.declaration(r).Parameter(attribute.Name)
		if parameter == nil || !parameter.Required {
			continue
		}
		if holdsSecret(parameter.Name, parameter.Value) {
			return options
		}
		// The model's own values stand in until a further search has fitted them to the hot-fix.
		arguments = arguments.With(attribute.Name, renamed(parameter.Value, r.Title, name))
	}
	return append(options, p.instance(b, r, name, arguments)...)
}
