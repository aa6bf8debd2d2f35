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
			words := wordOrSign.FindAllString(text, -1)
			// A value comes after its key.
			for i := len(words) - len(was); i >= 0 && len(was) > 0; i-- {
				if slices.Equal(words[i:i+len(was)], was) {
					replaced := strings.Join(slices.Replace(words, i, i+len(was), is...), "")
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
		return p.follow(p.declaration(owner).Parameter("ensure"), want{value: ensure, name: "ensure"})
	}
	return nil
}

// editorsOf lists the resources that edit a part of a gap's file, with a model or without.
func editorsOf(cat *catalog.Catalog, gap diffmodel.Gap) []*catalog.Resource {
	return append(conffile.Editors(cat, gap.Name), gap.Editors...)
}

// likeEditors adds a line as the file's other lines are made: by one more entry in a hash whose keys are their resources' titles.
func (p *Proposer) likeEditors(gap diffmodel.Gap, have, line string) (options []Option) {
	tried := map[*catalog.Origin]bool{}
	for _, editor := range gap.Editors {
		for r := editor; r == editor || isInstance(r); r = p.container(r) {
			hash := p.hashOfTitles(r)
			if hash == nil || tried[hash] {
				continue
			}
			entries := hash.Value.(value.Hash)
			model, _ := entries.Get(r.Title)
			if title, entry, fits := entryFor(line, have, r.Title, model); fits {
				tried[hash] = true
				added := p.follow(hash, want{value: entries.With(title, entry), name: "the settings"})
				options = append(options, via(added, r.Location, "made like "+r.Ref())...)
			}
		}
	}
	return options
}

// hashOfTitles finds the hash from which a resource has its title, or is nil.
func (p *Proposer) hashOfTitles(r *catalog.Resource) *catalog.Origin {
	const maxQueued = 20
	title := p.declaration(r).Title
	if title == nil {
		return nil
	}
	for queue := title.Inputs; len(queue) > 0 && len(queue) < maxQueued; queue = slices.Concat(queue[1:], queue[0].Inputs) {
		entries, _ := queue[0].Value.(value.Hash)
		if _, found := entries.Get(r.Title); found {
			return queue[0]
		}
	}
	return nil
}

// entryFor reads a new line by the one that an entry made, which has its title and then one of its values.
func entryFor(line, have, title string, model any) (newTitle string, entry any, fits bool) {
	for at, leaf := range value.Walk(model) {
		if !value.IsScalar(leaf) {
			continue
		}
		made := regexp.MustCompile(`(?m)^[ \t]*` + regexp.QuoteMeta(title) + `[ \t]*([^\w\s'"]*)[ \t]*['"]?` +
			regexp.QuoteMeta(strings.ToValidUTF8(value.Text(leaf), ""))).FindStringSubmatch(have)
		if made == nil {
			continue
		}
		parts := regexp.MustCompile(`^\s*([\w.@/-]+)\s*` + regexp.QuoteMeta(made[1]) + `\s*['"]?(.*?)['"]?\s*$`).FindStringSubmatch(line)
		if parts != nil && parts[2] != "" {
			return parts[1], value.Set(model, at, guess.Like(leaf, parts[2])), true
		}
	}
	return "", nil, false
}
