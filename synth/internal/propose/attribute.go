package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/words"
)

// Attribute lists the edits that close one gap of a resource that the catalog has.
func (p *Proposer) Attribute(gap diffmodel.Gap) []Option {
	// An order that holds only for a removal must not go into a declaration that others share.
	if b := p.bodyOf(gap.Resource); gap.Attribute == "before" && b != nil && len(b.Titles) == 1 && b.Definition.Kind != manifest.Define && !b.InLambda {
		first := b.op(func(e *manifest.Editor) { e.ExtendAttribute(b.Body, "before", spelled("before", gap.Want)) }, "before", gap.Want)
		return single(first, Attribute, fmt.Sprintf("Put %s before %s", gap.Resource.Ref(), gap.Want), gap.Resource.Location)
	}
	if gap.Attribute == "before" {
		return p.collect(gap.Resource, value.Hash{{Key: gap.Attribute, Value: gap.Want}})
	}
	options := p.attribute(gap.Resource, gap.Attribute, gap.Want)
	if o := p.declaration(gap.Resource).Parameter("ensure"); gap.Attribute == "ensure" && gap.Type == "File" && p.bodyOf(gap.Resource) != nil &&
		(o == nil || o.Given == catalog.ByArgument && o.Inputs[0].Kind == catalog.Literal) {
		// Resource writes the same, and drops the attributes that then mean nothing.
		options = keep(options, func(o Option) bool { return o.Kind >= Instance && o.Kind != DefineBody })
	}
	if gap.Attribute == "ensure" && p.declaration(gap.Resource).Title != nil && switchable(p.declaration(gap.Resource).Title.Tests) {
		options = inCodeAtLeast(Suspect, options)
	}
	return via(options, gap.Resource.Location, gap.Attribute+" of "+gap.Resource.Ref())
}

func (p *Proposer) attribute(r *catalog.Resource, name string, v any) []Option {
	o := p.declaration(r).Parameter(name)
	if o == nil {
		o = &catalog.Origin{Kind: catalog.Parameter, Name: name, Resource: r.Ref()}
	}
	if _, wasText := o.Value.(string); wasText && value.IsScalar(v) {
		v = value.Text(v)
	}
	if items, ok := v.([]any); ok && len(items) == 1 && o.Value != nil && value.IsScalar(o.Value) {
		v = items[0]
	}
	options := p.set(o, v, name)
	if len(before(Words, options)) == 0 {
		p.stuck = append(p.stuck, o)
	}
	if b := p.bodyOf(r); b != nil && isInstance(p.container(r)) && (o.Given != catalog.ByArgument || o.Inputs[0].Kind == catalog.Literal) {
		old, parameter := o.Value, name
		if name == "ensure" && old == nil && !slices.Contains([]string{"File", "Service"}, r.Type) {
			old = "present"
		}
		// A plain $ensure speaks of the whole instance.
		if owner := p.container(r); name == "ensure" && !slices.ContainsFunc(p.gaps, func(g diffmodel.Gap) bool { return g.Name == owner.Title }) {
			parameter = strings.ToLower(r.Type[strings.LastIndex(r.Type, "_")+1:]) + "_ensure"
		}
		options = slices.Concat(options, p.parameterize(r, parameter, old, v, b.set(name, manifest.Code("$"+parameter))))
	}
	return slices.Concat(options, p.hardCoding(p.collect(r, value.Hash{{Key: name, Value: v}}), o))
}

// pathAttributes mean nothing once a path is absent or of another type, and some of them are then refused.
var pathAttributes = []string{"content", "source", "target", "mode", "owner", "group", "recurse", "purge", "replace"}

// Resource lists the edits that close all gaps of one resource at once, where closing them one by one will not do.
func (p *Proposer) Resource(gaps []diffmodel.Gap) []Option {
	r, attributes := gaps[0].Resource, value.Hash{}
	for _, gap := range gaps {
		if gap.Attribute == "path" {
			return p.moved(r, value.Text(gap.Want))
		}
		attributes = attributes.With(gap.Attribute, gap.Want)
	}
	ensure, retyped := attributes.Get("ensure")
	if retyped = retyped && r.Type == "File"; retyped {
		for _, name := range pathAttributes {
			_, wanted := attributes.Get(name)
			keeps := ensure != "absent" && slices.Contains([]string{"owner", "group"}, name) || name == "mode" && ensure != "absent" && ensure != "link"
			if o := p.declaration(r).Parameter(name); !wanted && !keeps && o != nil && o.Given == catalog.ByArgument {
				attributes = attributes.With(name, nil)
			}
		}
	}
	options := p.collect(r, attributes)
	b := p.bodyOf(r)
	if b == nil {
		return append(options, p.outOfList(r, attributes)...)
	}
	options = append(options, p.giveOneTitle(r, b, attributes)...)
	// In a define, that would do the same to every instance to come.
	if retyped && b.Definition.Kind != manifest.Define {
		rewritten := Option{Rank: Rank{Kind: Value, Edits: 1}, Does: []string{fmt.Sprintf("Make %s %s", r.Ref(), ensure)}, Path: []source.Step{{Location: r.Location, What: r.Ref()}}}
		for _, entry := range attributes {
			if entry.Value == nil {
				rewritten.Ops = append(rewritten.Ops, b.op(func(e *manifest.Editor) { e.RemoveAttribute(b.Body, entry.Key) }, "remove", entry.Key))
			} else {
				rewritten.Ops = append(rewritten.Ops, b.set(entry.Key, entry.Value))
			}
		}
		if o := p.declaration(r).Parameter("ensure"); o != nil && o.Given == catalog.ByArgument && o.Inputs[0].Kind != catalog.Literal {
			rewritten.Kind = Freeze
		} else if switchable(p.declaration(r).Title.Tests) {
			rewritten.Kind = Suspect
		}
		options = append(options, rewritten)
	}
	if ensure == "absent" {
		options = append(options, p.switchOff(r)...)
	}
	if change, at := gaps[0].Change, p.placeNear(r); change.Kind == diffmodel.Rename && ensure == "absent" && at != nil {
		if at.inside {
			at.after = b.Body
		}
		absent := value.Hash{{Key: "ensure", Value: manifest.Word("absent")}}
		vacate := at.declare(manifest.Declaration{Type: b.Type, Title: r.Name, Attributes: absent})
		// The new declaration holds wherever its class does, and would clash where the path stays.
		moved := keep(p.moved(r, change.Name), func(o Option) bool { return !o.Override })
		options = append(options, together(moved, single(vacate, Value, "Declare the old path absent", r.Location))...)
	}
	return options
}

// moved gives a file resource another path, and has the references to it follow.
func (p *Proposer) moved(r *catalog.Resource, to string) []Option {
	if o := p.declaration(r).Parameter("path"); o != nil {
		return p.set(o, to, "path")
	}
	options := p.set(p.declaration(r).Title, to, "the path")
	lists := [][]Option{options}
	for _, other := range referrers(p.catalog, r) {
		for _, o := range p.declaration(other).Parameters {
			for _, literal := range literalsIn(o, r.Title) {
				if slices.Contains(relationships, o.Name) {
					lists = append(lists, p.set(literal, to, "the reference"))
				}
			}
		}
	}
	return via(all(lists), r.Location, "path of "+r.Ref())
}

var relationships = []string{"require", "before", "notify", "subscribe"}

func referrers(cat *catalog.Catalog, r *catalog.Resource) []*catalog.Resource {
	var found []*catalog.Resource
	for _, other := range cat.Resources {
		if slices.ContainsFunc(relationships, func(name string) bool { return slices.Contains(other.Texts(name), r.Ref()) }) {
			found = append(found, other)
		}
	}
	return found
}

// literalsIn finds a text where an expression spells it out, not looking into variables.
func literalsIn(o *catalog.Origin, text string) []*catalog.Origin {
	if o.Kind == catalog.Literal && value.Equal(o.Value, text) {
		return []*catalog.Origin{o}
	}
	var found []*catalog.Origin
	for _, input := range o.Inputs {
		if input.Kind != catalog.Variable {
			found = append(found, literalsIn(input, text)...)
		}
	}
	return found
}

// collect overrides attributes with a collector, the one way into a resource that shares its declaration or is another's.
func (p *Proposer) collect(r *catalog.Resource, attributes value.Hash) []Option {
	at := p.placeNear(r)
	if _, hasContent := attributes.Get("content"); at == nil || p.Collected(r) || hasContent && attributes[0].Value != "absent" {
		return nil
	}
	return p.overriding(at, r, attributes)
}

func (p *Proposer) overriding(at *place, r *catalog.Resource, attributes value.Hash) []Option {
	var text strings.Builder
	fmt.Fprintf(&text, "%s <| title == %s |> {\n", r.Type, literal(r.Title))
	width := 0
	for _, entry := range attributes {
		width = max(width, len(entry.Key))
	}
	for _, entry := range attributes {
		if holdsSecret(entry.Key, entry.Value) {
			return nil
		}
		fmt.Fprintf(&text, "  %-*s => %s,\n", width, entry.Key, literal(spelled(entry.Key, entry.Value)))
	}
	statement := text.String() + "}"
	state := func(statement string) code.Op {
		return code.OnManifest(at.path, func(e *manifest.Editor) { at.state(e, statement) }, "collect", statement)
	}
	plain := single(state(statement), Collector, fmt.Sprintf("Override %s with %s", r.Ref(), summary(attributes)), at.location)
	return append(plain, p.behindFlag(at, plain[0], func(condition string) code.Op {
		return state("if " + condition + " {\n  " + strings.ReplaceAll(statement, "\n", "\n  ") + "\n}")
	})...)
}

// literal writes a value of one line as code.
func literal(v any) string {
	switch v := v.(type) {
	case nil:
		return "undef"
	case manifest.Word:
		if words.Squash(string(v)) == string(v) && v != "" && v[0] >= 'a' {
			return string(v)
		}
		return literal(string(v))
	case string:
		return manifest.Quote(v)
	case value.Hash:
		entries := make([]string, len(v))
		for i, entry := range v {
			entries[i] = literal(entry.Key) + " => " + literal(entry.Value)
		}
		return "{ " + strings.Join(entries, ", ") + " }"
	case []any:
		items := make([]string, len(v))
		for i, item := range v {
			items[i] = literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	return value.Text(v)
}
