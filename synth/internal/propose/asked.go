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
	"repair/synth/internal/guess"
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
		return guess.Like(old, text)
	}
	return found
}

// replacingWords serves a provider that tells only that it has to run. The part of the line that changed is looked for in its parameters.
func (p *Proposer) replacingWords(r *catalog.Resource, old, changed string) (lists [][]Option) {
	before, after := diff.Tokens(old), diff.Tokens(changed)
	prefix, suffix := diff.CommonEnds(before, after)
	// More of the line around the change tells it from the same word elsewhere.
	for context := 0; context <= max(prefix, suffix) && lists == nil; context++ {
		from, rest := max(prefix-context, 0), max(suffix-context, 0)
		was, is := strings.Join(before[from:len(before)-rest], ""), strings.Join(after[from:len(after)-rest], "")
		for _, param := range r.Params {
			if was == "" || slices.Contains(conffile.Metaparameters, param.Key) ||
				strings.Count(strings.Join(value.Texts(param.Value), "\n"), was) != 1 {
				continue
			}
			wanted := param.Value
			for at, leaf := range value.Walk(param.Value) {
				if text, isText := leaf.(string); isText && strings.Contains(text, was) {
					wanted = value.Set(wanted, at, strings.Replace(text, was, is, 1))
				}
			}
			return [][]Option{p.attribute(r, param.Key, wanted)}
		}
	}
	return nil
}

// ensureAround sets `ensure` on the instance of a define that declares a resource, if it has that parameter.
func (p *Proposer) ensureAround(r *catalog.Resource, ensure string) []Option {
	if owner := p.container(r); isInstance(owner) && owner.Param("ensure") != nil {
		return p.follow(p.declaration(owner).Parameter("ensure"), want{value: ensure, name: "ensure"})
	}
	return nil
}

// editorsOf lists the resources that edit a part of a gap's file, with a model or without.
func editorsOf(cat *catalog.Catalog, gap diffmodel.Gap) []*catalog.Resource {
	return append(conffile.Editors(cat, gap.Name), gap.Editors...)
}
