package propose

import (
	"fmt"
	"strings"

	"repair/internal/catalog"
	"repair/internal/manifest"
	"repair/internal/value"
	"repair/synth/internal/code"
)

// parameter lists the ways to change a parameter: where its value comes from, or by giving it here.
func (p *Proposer) parameter(o *catalog.Origin, w want) []Option {
	r := p.catalog.Resource(o.Resource)
	if r == nil {
		return nil
	}
	if !r.Native || w.name == "" {
		w.name = o.Name
	}
	var options []Option
	for _, input := range o.Inputs {
		switch {
		case o.Given == catalog.BySpread && input.Kind != catalog.Lookup:
		case input.Kind == catalog.Lookup && o.Given != catalog.ByArgument && o.Given != catalog.ByHiera:
			written := len(p.follow(o.Inputs[0], w)) > 0 && o.Inputs[0] != input
			options = append(options, each(p.newKey(input, o.Value, w), func(o *Option) { o.Fresh = !written })...)
		case o.Given == catalog.ByDefault || o.Given == catalog.Inherited:
			options = append(options, dearer(p.follow(input, w), costDefault-costValue)...)
		default:
			options = append(options, p.follow(input, w)...)
		}
	}
	if !w.adding {
		options = append(options, p.spread(r, o, w)...)
		options = append(options, p.give(r, o, w.value)...)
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
	switch {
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
	// The new declaration holds for every node, so the title has to leave the list for all of them.
	var removals []Option
	for _, o := range p.follow(title.Inputs[0], want{value: value.Minus(titles, []any{r.Title}), name: "the titles"}) {
		if !o.Override && o.Cost < Doubtful {
			removals = append(removals, o)
		}
	}
	return together(single(declare, costSplit, what, r.Location), removals)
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
		path, cost := value.Path{o.Name}, 0
		if _, byTitle := hash.Get(r.Title); byTitle {
			path = value.Path{r.Title, o.Name}
		} else if len(sources) > 1 {
			cost = costDefault - costValue
		}
		options = append(options, dearer(p.follow(input, w.of(value.Set(hash, path, w.value))), cost)...)
	}
	return options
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
	last := b.Body
	for _, other := range b.file.Bodies() {
		if other.Type == b.Type && other.Definition == b.Definition && !other.InLambda && !other.InConditional && !b.InConditional {
			last = other
		}
	}
	declare := code.OnManifest(b.path, func(e *manifest.Editor) {
		e.DeclareAfter(last, manifest.Declaration{Type: b.Type, Title: name, Attributes: arguments})
	}, "declare", b.Type, name, arguments)
	return append(options, single(declare, costInstance, fmt.Sprintf("Declare %s '%s'", b.Type, name), r.Location)...)
}

// parameterize makes a new parameter, with the old value as its default, of something written in the class or define
// that holds r. use makes the code read the parameter.
func (p *Proposer) parameterize(r *catalog.Resource, name string, old, changed any, use code.Op) []Option {
	owner := p.container(r)
	b := p.bodyOf(r)
	if owner == nil || b == nil || b.InLambda || holdsSecret(name, []any{old, changed}) || !isInstance(owner) && owner.Type != "Class" {
		return nil
	}
	definition := b.Definition
	if _, taken := definition.Parameter(name); taken || definition.Kind == manifest.TopScope || strings.Contains(b.file.Text(definition.Span), "$"+name) {
		return nil
	}
	add := b.op(func(e *manifest.Editor) { e.AddParameter(definition, typeFor(definition, old, changed), name, old) }, "parameter", name, old)
	declared := []Option{{Ops: []code.Op{add, use}, Cost: costParameter, Does: []string{"Add a parameter $" + name + " to " + definition.Name}}}
	unset := &catalog.Origin{Kind: catalog.Parameter, Name: name, Resource: owner.Ref(), Value: old}
	given := append(p.give(owner, unset, changed), p.spread(owner, unset, want{value: changed, name: name})...)
	if owner.Type == "Class" {
		given = append(given, p.newKey(&catalog.Origin{Kind: catalog.Lookup, Name: definition.Name + "::" + name}, old, want{value: changed})...)
	}
	return together(declared, given)
}

// typeFor is the type of a new parameter, unless the author leaves types out.
func typeFor(definition *manifest.Definition, old, changed any) string {
	if len(definition.Parameters) > 0 && definition.Parameters[0].Type == "" {
		return ""
	}
	name := "String"
	switch changed.(type) {
	case int64:
		name = "Integer"
	case bool:
		name = "Boolean"
	case []any:
		name = "Array"
	}
	switch {
	case old == nil:
		return "Optional[" + name + "]"
	case fmt.Sprintf("%T", old) != fmt.Sprintf("%T", changed):
		return "Data"
	}
	return name
}
