package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/measure"
)

// set lists the edits that make an origin give another value. name is what titles call it, until the way leads through a variable.
func (p *Proposer) set(o *catalog.Origin, v any, name string) []Option {
	return p.change(o, v, Delta{name: name})
}

// change splits the difference into single changes, and makes them all. They are named as like is.
func (p *Proposer) change(o *catalog.Origin, v any, like Delta) []Option {
	if o == nil {
		return nil
	}
	var lists [][]Option
	for _, d := range Deltas(o.Value, v) {
		d.name = like.name
		d.owner = like.owner
		lists = append(lists, p.invert(o, d))
	}
	return all(lists)
}

// invert goes backwards through the evaluation, and lists the edits that make one change to what an origin gives.
func (p *Proposer) invert(o *catalog.Origin, d Delta) []Option {
	const mostWishes = 50000
	// A new value for a secret is a secret.
	if o == nil || d.isWhole() && value.Equal(o.Value, d.Value) || isToken(o.Value) {
		return nil
	}
	key := wish{o, fmt.Sprintf("%d %#v %d %#v", d.Op, d.Path, d.At, d.Value)}
	options, known := p.followed[key]
	if !known && len(p.followed) < mostWishes {
		p.followed[key] = nil
		options = cheapestFirst(p.invertKind(o, d))
		p.followed[key] = options
	}
	return options
}

// invertKind has one rule for each kind of origin.
func (p *Proposer) invertKind(o *catalog.Origin, d Delta) []Option {
	if p.arrive != nil && p.arrive(o, d) {
		return nil
	}
	switch o.Kind {
	case catalog.Literal:
		return p.literal(o, d)
	case catalog.Array, catalog.Hash:
		return p.collection(o, d)
	case catalog.String, catalog.EPP, catalog.ERB:
		return p.text(o, d)
	case catalog.Variable:
		d.name = "$" + strings.TrimPrefix(o.Name, "::")
		d.owner = ""
		return via(p.throughInputs(o, d), o.Location, "$"+o.Name)
	case catalog.Select:
		return p.selection(o, d)
	case catalog.Key:
		return p.key(o, d)
	case catalog.Parameter:
		return p.parameter(o, d)
	case catalog.Lookup:
		return p.lookup(o, d)
	case catalog.FileText, catalog.FileData:
		return p.editFile(o, d)
	case catalog.Title:
		return p.throughInputs(o, d)
	default:
		return p.computed(o, d)
	}
}

func (p *Proposer) selection(o *catalog.Origin, d Delta) []Option {
	if len(o.Inputs) == 0 {
		return nil
	}
	// The key names an argument of a template already.
	if len(o.Path) > 0 && o.Name == o.Path[len(o.Path)-1] {
		d.name = ""
	}
	if outer, ok := d.under(o.Inputs[0].Value, o.Path); ok {
		return p.invert(o.Inputs[0], outer)
	}
	return nil
}

func (p *Proposer) key(o *catalog.Origin, d Delta) []Option {
	if _, exists := value.At(o.Inputs[0].Value, o.Path); !exists || !d.isWhole() || !value.IsScalar(d.Value) {
		return nil
	}
	d.Op = Rename
	d.Path = o.Path
	return p.invert(o.Inputs[0], d)
}

// computed is for a function, an operator, an assignment, a conditional and Ruby.
func (p *Proposer) computed(o *catalog.Origin, d Delta) []Option {
	options := p.throughInputs(o, d)
	if len(before(Suspect, options)) == 0 || len(o.Tests) > 0 {
		p.stuck = append(p.stuck, o)
	}
	switch {
	case switchable(o.Tests):
		return inCodeAtLeast(Suspect, options)
	case len(measure.Reach(o.Tests)) > 0:
		return inCodeAtLeast(Words, options)
	}
	return options
}

// inCodeAtLeast demotes the edits to what one branch gives, since another branch may give the value already.
func inCodeAtLeast(kind Kind, options []Option) []Option {
	return each(options, func(o *Option) {
		if !o.EditsData {
			o.Kind = max(o.Kind, kind)
		}
	})
}

// switchable reports whether a flag decides these tests. Editing the branch would then make the flag lie.
func switchable(tests []*catalog.Origin) bool {
	return slices.ContainsFunc(measure.Reach(tests), func(place measure.Place) bool {
		_, isFlag := place.Held().(bool)
		return isFlag || len(measure.Choices(place.Type())) > 0
	})
}

func (p *Proposer) literal(o *catalog.Origin, d Delta) []Option {
	_, wasText := o.Value.(string)
	text, isText := d.Value.(string)
	if wasText && isText && (strings.Contains(value.Text(o.Value), "\n") || strings.Contains(text, "\n")) {
		return p.text(o, d)
	}
	return p.replace(o, d)
}

// replace rewrites the expression itself.
func (p *Proposer) replace(o *catalog.Origin, d Delta) []Option {
	changed := d.Apply(o.Value)
	switch {
	case d.holdsSecret(d.name):
		return nil
	case strings.HasSuffix(o.File, ".epp"):
		return p.literalInEPP(o, changed, d.label())
	case p.tree.Manifest(o.File) == nil:
		return nil
	}
	edit := func(e *manifest.Editor) { e.SetValue(o.Offset, o.Length, o.Value, spelled(d.name, changed)) }
	options := single(code.OnManifest(o.File, edit, "value", o.Offset, changed), Value, difference(d.label(), o.Value, changed), o.Location)
	return append(p.unlessInDefine(o.File, o.Offset, options), p.asParameter(o, d)...)
}

// collection passes a change to an element on to where that comes from, and edits the literal itself where elements come or go.
func (p *Proposer) collection(o *catalog.Origin, d Delta) []Option {
	if d.isWhole() || len(d.Path) == 1 && d.Op != Set {
		return p.replace(o, d)
	}
	inner := d.inside(1)
	index, isIndex := d.Path[0].(int)
	inputs := value.Len(o.Value)
	if !isIndex {
		index = 2*indexOfKey(o.Value.(value.Hash), d.Path[0]) + 1
		inputs *= 2
		inner.name = value.Text(d.Path[0])
		inner.owner = ""
	}
	if len(o.Inputs) != inputs || index < 0 {
		return p.replace(o, d)
	}
	return append(slices.Clone(p.invert(o.Inputs[index], inner)), p.hardCoding(atLeast(Freeze, p.replace(o, d)), o.Inputs[index])...)
}
