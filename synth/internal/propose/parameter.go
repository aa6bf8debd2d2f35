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
func (p *Proposer) parameter(o *catalog.Origin, d Delta) []Option {
	r := p.catalog.Resource(o.Resource)
	if r == nil {
		return nil
	}
	if d.owner = r.Ref(); !r.Native || d.name == "" {
		d.name = o.Name
	}
	var options []Option
	for _, input := range o.Inputs {
		switch {
		case o.Given == catalog.BySpread && input.Kind != catalog.Lookup:
		case input.Kind == catalog.Lookup && o.Given != catalog.ByArgument && o.Given != catalog.ByHiera:
			options = append(options, each(p.hardCoding(p.newKey(input, o.Value, d), o.Inputs[0]), func(o *Option) { o.Fresh = true })...)
		case o.Given == catalog.ByDefault || o.Given == catalog.Inherited:
			options = append(options, p.shared(r, o, input, d)...)
		default:
			options = append(options, p.intoInput(o, input, d)...)
		}
	}
	for _, undefined := range keep(o.Tests, func(argument *catalog.Origin) bool { return argument.Value == nil }) {
		options = append(options, p.change(undefined, d.Apply(o.Value), d)...)
	}
	options = append(options, p.spread(r, o, d)...)
	options = append(options, p.hardCoding(p.give(r, o, d.Apply(o.Value)), o)...)
	if r.Native {
		return options
	}
	return via(options, r.Location, fmt.Sprintf("parameter %s of %s", o.Name, r.Ref()))
}

// intoInput allows for Puppet making another value of the one that a parameter is given, as it flattens a list of one.
func (p *Proposer) intoInput(o, input *catalog.Origin, d Delta) []Option {
	if value.Equal(input.Value, o.Value) || d.isWhole() {
		return p.invert(input, d)
	}
	return p.change(input, d.Apply(o.Value), d)
}

// shared changes the default of a parameter, which others may get too.
func (p *Proposer) shared(r *catalog.Resource, o, input *catalog.Origin, d Delta) []Option {
	d.name = o.Name
	d.owner = "every " + strings.ToLower(r.Type)
	if r.Type != "Class" {
		return atLeast(Default, p.intoInput(o, input, d))
	}
	d.owner = "the class " + strings.ToLower(r.Title)
	return inCodeAtLeast(ClassDefault, p.intoInput(o, input, d))
}

// give sets a parameter in the resource's own declaration.
func (p *Proposer) give(r *catalog.Resource, o *catalog.Origin, v any) []Option {
	b := p.bodyOf(r)
	if b == nil || holdsSecret(o.Name, v) {
		return nil
	}
	kind := Argument
	_, written := b.Attribute(o.Name)
	switch {
	case o.Given == catalog.ByArgument && !written:
		// The default: body of the declaration gave it.
		kind = Attribute
	case len(o.Inputs) > 0 && strings.Count(value.Text(o.Value), "\n") > 1 && o.Inputs[0].Kind != catalog.Literal:
		kind = WholeFile
	case o.Given == catalog.ByArgument && len(o.Inputs) == 1 && o.Inputs[0].Kind == catalog.Literal:
		return p.giveOneTitle(r, b, value.Hash{{Key: o.Name, Value: v}})
	case o.Given == catalog.ByArgument || o.Given == catalog.BySpread || written:
		kind = Freeze
	case o.Given == catalog.ByHiera:
		kind = Parameter
	case r.Native || b.InLambda:
		kind = Attribute
	}
	given := single(b.set(o.Name, v), kind, fmt.Sprintf("Give %s %s => %s", r.Ref(), o.Name, brief(v)), r.Location)
	return append(p.unlessInDefine(b.path, b.Span.Start, detoured(2, given)), p.giveOneTitle(r, b, value.Hash{{Key: o.Name, Value: v}})...)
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
		return single(b.op(func(e *manifest.Editor) { e.SplitTitle(b.Body, r.Title, written) }, "split", r.Title, attributes), Instance, what, r.Location)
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
	return together(single(declare, Instance, what, r.Location), p.removeTitle(title.Inputs[0], r))
}

// removeTitle takes a title out of a list for every node, since its new declaration holds for them all.
func (p *Proposer) removeTitle(list *catalog.Origin, r *catalog.Resource) []Option {
	titles, _ := list.Value.([]any)
	if value.Index(titles, r.Title) < 0 {
		return nil
	}
	removals := p.set(list, value.Minus(titles, []any{r.Title}), "the titles")
	return keep(before(Suspect, removals), func(o Option) bool { return !o.Override })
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
	return together(single(at.declare(d), Instance, what, at.location), p.removeTitle(title.Inputs[0], r))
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
func (p *Proposer) spread(r *catalog.Resource, o *catalog.Origin, d Delta) []Option {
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
		path, kind := value.Path{o.Name}, Value
		if place := placeByParameters(hash, r, o); place != nil {
			path = place
		} else if _, byTitle := hash.Get(r.Title); byTitle {
			path = value.Path{r.Title, o.Name}
		} else if len(sources) > 1 {
			kind = Default
		}
		old, isThere := value.At(hash, path)
		changed := d.Apply(o.Value)
		// A function may have made a text of a number.
		if isText(changed) && isText(o.Value) {
			changed = value.Like(old, value.Text(changed))
		}
		moved, ok := d.under(hash, path)
		if !isThere || d.isWhole() || !value.Equal(old, o.Value) {
			moved, ok = Delta{Op: Set, Value: changed, name: d.name, owner: d.owner}.under(hash, path)
		}
		if ok {
			options = append(options, atLeast(kind, p.invert(input, moved))...)
		}
		options = append(options, p.inPlaceOfValue(r, o, input, changed)...)
	}
	return options
}

// inPlaceOfValue is for a function that takes either a value or the attributes of its resource.
func (p *Proposer) inPlaceOfValue(r *catalog.Resource, o, input *catalog.Origin, changed any) []Option {
	hash, _ := input.Value.(value.Hash)
	for _, sibling := range p.declaration(r).Parameters {
		if path := placeByParameters(hash, r, sibling); path != nil && sibling != o && placeByParameters(hash, r, o) == nil {
			return detoured(1, p.invert(input, Delta{Op: Set, Path: path, Value: value.Hash{{Key: o.Name, Value: changed}}}))
		}
	}
	return nil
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
