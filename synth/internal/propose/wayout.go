package propose

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/measure"
)

// freeForm matches the words by which modules name a parameter that takes any text.
var freeForm = regexp.MustCompile(`(^|_)(template|epp|content|custom|extra|fragment|raw|additional)s?(_|$)`)

// Collected reports whether a resource, or the define that holds it, came from another node.
func (p *Proposer) Collected(r *catalog.Resource) bool {
	return r != nil && (r.IsCollected() || p.Collected(p.container(r)))
}

// Foreign returns the module that declares a gap's resource and may not be edited, and what it offers for text of one's own.
func (p *Proposer) Foreign(gap diffmodel.Gap) (module string, workaround reason.Reason) {
	r := gap.Resource
	for r != nil && r.Type != "File" && isInstance(p.container(r)) && !p.tree.Writable(r.File) && strings.HasPrefix(r.Type, "Concat") {
		r = p.container(r)
	}
	if r == nil || p.tree.Writable(r.File) {
		return "", reason.Reason{}
	}
	module = path.Base(code.Module(r.File))
	var names []string
	for _, s := range p.reach(gap) {
		if s.Origin.Kind == catalog.Parameter && freeForm.MatchString(s.Origin.Name) {
			names = append(names, fmt.Sprintf("%s of %s", s.Origin.Name, s.Origin.Resource))
		}
	}
	switch {
	case len(names) > 0:
		return module, reason.UseTextParameter.With(strings.Join(names[:min(len(names), 3)], " or "))
	case gap.Resource.Type == "Concat_file":
		return module, reason.AddConcatFragment.With(gap.Resource.Title)
	}
	return module, reason.UseIncludedFile.With()
}

// Secrets says where the secrets that go into a gap's resource are kept.
func (p *Proposer) Secrets(gap diffmodel.Gap) []string {
	var replaced, places, parameters []string
	for _, s := range p.reach(gap) {
		o := s.Origin
		isSecret := strings.Contains(value.Text(o.Value), catalog.SensitivePrefix) || secret.IsName(o.Name)
		if o.Given == catalog.ByHiera {
			o = o.Inputs[len(o.Inputs)-1]
		}
		if o.Kind == catalog.Lookup && len(o.Hits) > 0 && isSecret && s.Distance < 3 {
			places = append(places, o.Name+" in "+o.Hits[0])
			if losesToken(gap.Change, value.Text(o.Value)) {
				replaced = append(replaced, places[len(places)-1])
			}
		} else if o.Kind == catalog.Parameter && o.Value != nil && isSecret {
			parameters = append(parameters, o.Name+" of "+o.Resource)
		}
	}
	if len(replaced) > 0 {
		places = replaced
	} else if len(places) == 0 {
		places = parameters
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// losesToken reports whether a change takes one of the secrets of a text out of its file.
func losesToken(c diffmodel.Change, text string) bool {
	return c.Before != nil && slices.ContainsFunc(catalog.Tokens.FindAllString(text, -1), func(token string) bool {
		return bytes.Count(c.After.Content, []byte(token)) < bytes.Count(c.Before.Content, []byte(token))
	})
}

// TouchesSecret reports whether a new text lacks the value of a parameter that is named as a secret.
func (p *Proposer) TouchesSecret(gap diffmodel.Gap, text string) bool {
	removed, _ := diff.Changed(gap.Have, text)
	return slices.ContainsFunc(p.reach(gap), func(s measure.Place) bool {
		old, _ := s.Origin.Value.(string)
		return len(old) > 3 && secret.IsName(s.Origin.Name) && strings.Contains(strings.Join(removed, ""), old)
	})
}

// Nearest names the key, parameter or resource of the site's own code that is nearest to a gap, with where that is written.
// offset is the place of the change in a text.
func (p *Proposer) Nearest(gap diffmodel.Gap, offset int) (name string, at source.Location) {
	places, line := p.reach(gap), strings.Count(gap.Have[:min(offset, len(gap.Have))], "\n")
	distance := func(place measure.Place) int { return measure.LinesApart(gap.Have, line, place.Value) }
	slices.SortStableFunc(places, func(a, b measure.Place) int { return distance(a) - distance(b) })
	for _, place := range keep(places, func(place measure.Place) bool { return distance(place) <= strings.Count(gap.Have, "\n") }) {
		o := place.Origin
		if o.Given == catalog.ByHiera {
			o = o.Inputs[len(o.Inputs)-1]
		}
		if r := p.catalog.Resource(o.Resource); o.Given == catalog.ByArgument && p.bodyOf(r) != nil {
			return place.String(), r.Location
		}
		if len(o.Hits) > 0 && p.tree.Writable(o.Hits[0]) && p.tree.Data(o.Hits[0]) != nil {
			return o.Name, source.Location{File: o.Hits[0], Line: p.tree.Data(o.Hits[0]).Line(strings.Split(o.Name, ".")[0])}
		}
	}
	for r := gap.Resource; r != nil; r = p.container(r) {
		if p.tree.Writable(r.File) {
			return r.Ref(), r.Location
		}
	}
	return "", at
}
