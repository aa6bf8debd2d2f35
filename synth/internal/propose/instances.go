package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/measure"
	"repair/synth/internal/words"
)

// models picks, of each define that makes things or fragments like those that the gaps lack, the instance that is most like them.
func (p *Proposer) models(gaps []diffmodel.Gap) []measure.Model {
	const most = 4
	var models []measure.Model
	var types []string
	for _, r := range p.alike(gaps) {
		for outer := p.container(r); isInstance(outer) && len(models) < most; outer = p.container(outer) {
			if !slices.Contains(types, outer.Type) && !strings.HasPrefix(outer.Type, "Concat") && p.placeNear(outer) != nil {
				types = append(types, outer.Type)
				models = append(models, p.modelOf(outer))
			}
		}
	}
	return models
}

// alike lists the neighbours of what is missing, and the fragments of a concat that gains lines, by their likeness to those.
func (p *Proposer) alike(gaps []diffmodel.Gap) (found []*catalog.Resource) {
	for _, gap := range gaps {
		if gap.Resource == nil && !gap.Change.After.Absent && gap.Attribute == "ensure" {
			found = append(found, keep(p.Neighbours(gap), func(r *catalog.Resource) bool { return isOfType(r, gap.Type) })...)
		}
		if gap.Attribute != "content" || gap.Resource == nil || gap.Resource.Content == nil {
			continue
		}
		_, added := diff.Changed(gap.Have, value.Text(gap.Want))
		var fragments []*catalog.Resource
		for _, ref := range gap.Resource.Content.Fragments {
			fragments = append(fragments, p.catalog.Resource(ref))
		}
		found = append(found, mostAlike(fragments, strings.Join(added, ""))...)
	}
	return found
}

func (p *Proposer) modelOf(instance *catalog.Resource) measure.Model {
	model := measure.Model{Ref: instance.Ref(), Arguments: value.Hash{}}
	for _, o := range p.declaration(instance).Parameters {
		if o.Given == catalog.ByArgument || o.Given == catalog.BySpread {
			model.Arguments = model.Arguments.With(o.Name, o.Value)
		}
		if o.Required {
			model.Required = append(model.Required, o.Name)
		}
	}
	for _, r := range p.catalog.Resources {
		switch {
		case !r.Native || !p.isWithin(r, instance):
		case r.Content != nil && r.Type == "Concat_fragment":
			model.Printed += string(r.Content.Bytes) + "\n"
		default:
			shown := keep(r.Params, func(e value.Entry) bool { return !slices.Contains(relationships, e.Key) && e.Key != "tag" })
			model.Printed += r.Name + " " + value.Text(shown) + "\n"
		}
	}
	return model
}

func (p *Proposer) isWithin(r, instance *catalog.Resource) bool {
	for isInstance(p.container(r)) {
		if r = p.container(r); r == instance {
			return true
		}
	}
	return false
}

// instances declares further ones of a define, after the last of its kind beside the model.
func (p *Proposer) instances(model *catalog.Resource, titles value.Hash) []Option {
	at, b := p.placeNear(model), p.bodyOf(model)
	if at == nil {
		return nil
	}
	for i := 0; b != nil && at.after == b.Body && i < len(b.file.Bodies()); i++ {
		if other := b.file.Bodies()[len(b.file.Bodies())-1-i]; other.Type == b.Type && other.Definition == b.Definition && !other.InLambda && !other.InConditional {
			at.after = other
			break
		}
	}
	var lists [][]Option
	for _, entry := range titles {
		d := manifest.Declaration{Type: strings.ToLower(model.Type), Title: entry.Key}
		for name, v := range value.Members(entry.Value) {
			d.Attributes = d.Attributes.With(value.Text(name), asWritten(b, model, value.Text(name), v))
		}
		if holdsSecret("", d.Attributes) {
			return nil
		}
		plain := single(at.declare(d), Instance, fmt.Sprintf("Declare %s '%s'", d.Type, brief(d.Title)), model.Location)
		lists = append(lists, append(plain, p.behindFlag(at, plain[0], func(condition string) code.Op {
			d.If = manifest.Code(condition)
			return at.declare(d)
		})...))
	}
	return all(lists)
}

// asWritten is the model's own code for an argument that stays the same, where that holds outside its loop or define too.
func asWritten(b *body, model *catalog.Resource, name string, v any) any {
	if b != nil && !b.InLambda && b.Definition.Kind != manifest.Define && value.Equal(v, model.Param(name)) {
		if attribute, isWritten := b.Attribute(name); isWritten {
			return manifest.Code(b.file.Text(attribute.Value))
		}
	}
	return spelled(name, v)
}

// newFragment adds lines between the fragments of the site's own concat.
func (p *Proposer) newFragment(target *catalog.Resource, have, text string) []Option {
	edits := diff.Narrowest(have, text)
	if len(edits) != 1 || edits[0].Len() > 0 || !strings.HasSuffix(edits[0].Text, "\n") || addsSecret(have, text) {
		return nil
	}
	var above *catalog.Resource
	for _, ref := range target.Content.Fragments {
		fragment := p.catalog.Resource(ref)
		if strings.HasSuffix(strings.TrimSuffix(have[:edits[0].Start], "\n"), strings.TrimSuffix(string(fragment.Content.Bytes), "\n")) {
			above = p.container(fragment)
		}
	}
	at := p.placeNear(above)
	if at == nil || p.bodyOf(p.container(target)) == nil {
		return nil
	}
	attributes := value.Hash{{Key: "target", Value: above.Param("target")}, {Key: "content", Value: edits[0].Text}}
	if order := above.Text("order"); order != "" {
		attributes = attributes.With("order", order)
	}
	// Fragments of one order are sorted by title.
	d := manifest.Declaration{Type: strings.ToLower(above.Type), Title: above.Title + " + " + words.Key(edits[0].Text), Attributes: attributes}
	return single(at.declare(d), Resource, fmt.Sprintf("Declare %s '%s'", d.Type, brief(d.Title)), at.location)
}

// unlessInDefine demotes the edits to a define's body where the hot-fix changed only one of its instances.
func (p *Proposer) unlessInDefine(file string, offset int, options []Option) []Option {
	definition := p.tree.Manifest(file).DefinitionAt(offset)
	if definition.Kind != manifest.Define || inSignature(definition, offset) {
		return options
	}
	changed := map[*catalog.Resource]bool{}
	for _, gap := range p.gaps {
		for _, r := range p.resourcesOf(gap) {
			for outer := p.container(r); isInstance(outer); outer = p.container(outer) {
				if strings.EqualFold(outer.Type, strings.TrimPrefix(definition.Name, "::")) {
					changed[outer] = true
				}
			}
		}
	}
	if len(changed) > 1 {
		return options
	}
	return atLeast(DefineBody, options)
}

// switchOff flips the flag that guards a resource. That alone would leave the thing on other machines, so it is also declared absent.
func (p *Proposer) switchOff(r *catalog.Resource) []Option {
	at := p.placeNear(r)
	var flips []Option
	for _, place := range measure.Reach(p.declaration(r).Title.Tests) {
		if flag, ok := place.Held().(bool); ok && place.Distance == 0 && at != nil {
			// The new declaration holds wherever its class does, and would clash where the flag stays.
			flipped := p.set(place.Origin, value.Set(place.Value, place.Path, !flag), place.Origin.Name)
			flips = append(flips, keep(flipped, func(o Option) bool { return o.Level == nil })...)
		}
	}
	if len(flips) == 0 || !isInstance(p.container(r)) {
		return nil
	}
	d := manifest.Declaration{Type: strings.ToLower(r.Type), Title: r.Title, Attributes: value.Hash{{Key: "ensure", Value: manifest.Word("absent")}}}
	if services, _ := p.related(r, "notify", "Service"); services != nil {
		d.Attributes = d.Attributes.With("notify", references(services))
	}
	return together(flips, single(at.declare(d), Instance, "Declare "+r.Ref()+" absent", at.location))
}
