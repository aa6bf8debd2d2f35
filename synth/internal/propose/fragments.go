package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/guess"
)

// newFragment lists the ways to add lines between the fragments of a concat: as one more instance of a define that
// makes such fragments or, in the site's own concat, as a fragment.
func (p *Proposer) newFragment(target *catalog.Resource, have, text string) []Option {
	edits := diff.Narrowest(have, text)
	if len(edits) != 1 || edits[0].Len() > 0 || !strings.HasSuffix(edits[0].Text, "\n") || addsSecret(have, text) {
		return nil
	}
	added := edits[0].Text
	var options []Option
	var above *catalog.Resource
	var models []string
	for _, ref := range target.Content.Fragments {
		fragment := p.catalog.Resource(ref)
		wrapper, own := p.container(fragment), string(fragment.Content.Bytes)
		if wrapper == nil {
			continue
		}
		if strings.HasSuffix(strings.TrimSuffix(have[:edits[0].Start], "\n"), strings.TrimSuffix(own, "\n")) {
			above = wrapper
		}
		if model := p.container(wrapper); isInstance(model) && diff.Similarity(own, added) > 0.4 && !slices.Contains(models, model.Type) {
			if found := p.instanceLike(model, own, added); found != nil {
				options, models = append(options, found...), append(models, model.Type)
			}
		}
	}
	if above != nil && p.bodyOf(p.container(target)) != nil {
		options = append(options, p.fragmentAfter(above, added)...)
	}
	return options
}

// instanceLike declares an instance whose title and arguments stand in added where those of the model stand in its text.
func (p *Proposer) instanceLike(model *catalog.Resource, text, added string) []Option {
	b := p.bodyOf(model)
	if b == nil || b.InLambda {
		return nil
	}
	arguments := value.Hash{}
	for _, attribute := range b.Attributes {
		arguments = arguments.With(attribute.Name, model.Param(attribute.Name))
	}
	title, imitated, ok := guess.Imitate(text, added, model.Title, arguments)
	if !ok {
		return nil
	}
	if title == model.Title {
		title = strings.Join(strings.Fields(added)[:min(2, len(strings.Fields(added)))], " ")
	}
	for _, attribute := range b.Attributes {
		if v, _ := imitated.(value.Hash).Get(attribute.Name); value.Equal(v, model.Param(attribute.Name)) {
			imitated = imitated.(value.Hash).With(attribute.Name, manifest.Code(b.file.Text(attribute.Value)))
		}
	}
	// An argument that differs in one place is spelled out whole.
	if holdsSecret("", imitated) {
		return nil
	}
	return p.instance(b, model, title, imitated.(value.Hash))
}

func (p *Proposer) fragmentAfter(above *catalog.Resource, added string) []Option {
	at := p.placeNear(above)
	if at == nil {
		return nil
	}
	attributes := value.Hash{{Key: "target", Value: above.Param("target")}, {Key: "content", Value: added}}
	if order := above.Text("order"); order != "" {
		attributes = attributes.With("order", order)
	}
	// Fragments of one order are sorted by title.
	d := manifest.Declaration{Type: strings.ToLower(above.Type), Title: above.Title + " + " + guess.Key(added), Attributes: attributes}
	return single(at.declare(d), costResource, fmt.Sprintf("Declare %s '%s'", d.Type, brief(d.Title)), at.location)
}

// instance declares one more instance of a define, after the last of its kind.
func (p *Proposer) instance(b *body, model *catalog.Resource, title string, arguments value.Hash) []Option {
	last := b.Body
	for _, other := range b.file.Bodies() {
		if other.Type == b.Type && other.Definition == b.Definition && !other.InLambda && !other.InConditional && !b.InConditional {
			last = other
		}
	}
	declare := code.OnManifest(b.path, func(e *manifest.Editor) {
		e.DeclareAfter(last, manifest.Declaration{Type: b.Type, Title: title, Attributes: arguments})
	}, "declare", b.Type, title, arguments)
	return single(declare, costInstance, fmt.Sprintf("Declare %s '%s'", b.Type, brief(title)), model.Location)
}
