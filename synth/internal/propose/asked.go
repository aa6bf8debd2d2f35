package propose

import (
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/value"
)

// throughEditors lists the edits to the resources whose providers undo a changed or removed line. changed is "" for a removal.
func (p *Proposer) throughEditors(gap diffmodel.Gap, old, changed string) (options []Option, owned bool) {
	for _, finding := range gap.Reverting {
		r := finding.Resource
		if !owns(finding, gap.Reverting, old) {
			continue
		}
		owned = true
		var lists [][]Option
		for _, property := range finding.Found {
			if property.Key == "ensure" || r.Param(property.Key) != nil {
				lists = append(lists, p.attribute(r, property.Key, likeParameter(r.Param(property.Key), property.Value)))
			}
		}
		if lists == nil && changed == "" {
			options = append(options, p.ensureAround(r, "absent")...)
		} else if lists == nil {
			lists = p.replacingWords(r, old, changed)
		}
		if lists != nil {
			options = append(options, via(all(lists), r.Location, r.Ref())...)
		}
	}
	return options, owned
}

// owns is whether a line is the one that a resource keeps: of several resources, the one that shares most words with it.
func owns(finding diffmodel.Finding, all []diffmodel.Finding, line string) bool {
	shared := func(r *catalog.Resource) (count int) {
		text := r.Title + " " + value.Text(r.Params)
		for _, word := range settingWord.FindAllString(line, -1) {
			if slices.Contains(settingWord.FindAllString(text, -1), word) {
				count += len(word)
			}
		}
		return count
	}
	own := shared(finding.Resource)
	return own > 0 && !slices.ContainsFunc(all, func(other diffmodel.Finding) bool { return shared(other.Resource) > own })
}

var settingWord = regexp.MustCompile(`[\w.@-]+`)

// likeParameter gives what a provider read the type that the code has for it.
func likeParameter(old, found any) any {
	if items, isList := found.([]any); isList && len(items) == 1 && value.IsScalar(old) {
		found = items[0]
	}
	if text, isText := found.(string); isText {
		return value.Like(old, text)
	}
	return found
}

// replacingWords serves a provider that tells only that it has to run. The part of the line that changed is looked for in its parameters.
func (p *Proposer) replacingWords(r *catalog.Resource, old, changed string) [][]Option {
	before, after := wordOrSign.FindAllString(old, -1), wordOrSign.FindAllString(changed, -1)
	prefix, suffix := diff.CommonEnds(before, after)
	// What was only added needs a word beside it to be found.
	for prefix > 0 && strings.TrimSpace(strings.Join(before[prefix:len(before)-suffix], "")) == "" {
		prefix--
	}
	was, is := before[prefix:len(before)-suffix], after[prefix:len(after)-suffix]
	for _, param := range r.Params {
		for at, leaf := range value.Walk(param.Value) {
			text, _ := leaf.(string)
			pieces := wordOrSign.FindAllString(text, -1)
			// A value comes after its key.
			for i := len(pieces) - len(was); i >= 0 && len(was) > 0; i-- {
				if slices.Equal(pieces[i:i+len(was)], was) {
					replaced := strings.Join(slices.Replace(pieces, i, i+len(was), is...), "")
					return [][]Option{p.attribute(r, param.Key, value.Set(param.Value, at, replaced))}
				}
			}
		}
	}
	return nil
}

var wordOrSign = regexp.MustCompile(`[^\s='"]+|(?s:.)`)

// ensureAround sets `ensure` on the instance of a define that declares a resource, if it has that parameter.
func (p *Proposer) ensureAround(r *catalog.Resource, ensure string) []Option {
	if owner := p.container(r); isInstance(owner) && owner.Param("ensure") != nil {
		return p.set(p.declaration(owner).Parameter("ensure"), ensure, "ensure")
	}
	return nil
}

// editorsOf lists the resources that edit a part of a gap's file, with a model or without.
func editorsOf(cat *catalog.Catalog, gap diffmodel.Gap) []*catalog.Resource {
	return append(conffile.Editors(cat, gap.Name), gap.Editors...)
}
