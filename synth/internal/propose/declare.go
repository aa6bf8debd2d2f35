package propose

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
)

// A text beyond these goes into a module's files/ and not into a manifest.
const (
	inlineLines = 6
	inlineBytes = 300
)

// Missing lists the edits that give the catalog a resource which it lacks. The gaps are all those of that resource.
func (p *Proposer) Missing(gaps []diffmodel.Gap) []Option {
	gap := gaps[0]
	options := slices.Concat(p.inCopiedDirectory(gaps), p.declareNew(gaps))
	isNew := gap.Attribute == "ensure" && gap.Want != "absent" && gap.Change.Kind != diffmodel.Rename
	near := neighbours(p.catalog, gap, p.gaps)
	for rank, r := range near[:min(len(near), tracedNeighbours)] {
		if isNew && r.Type == gap.Type && r.Text("ensure") != "absent" && (r.Type != "File" || r.Ensured() == gap.Want) {
			options = append(options, dearer(p.like(r, gaps), rank/2)...)
		}
	}
	return each(options, func(o *Option) { o.Opening = true })
}

// like makes one more resource in the way that r is made: by one more element of a list, key of a hash or instance of a define.
func (p *Proposer) like(r *catalog.Resource, gaps []diffmodel.Gap) []Option {
	gap, origin := gaps[0], p.declaration(r).Title
	if options := p.oneMoreEntry(r, gaps); options != nil {
		return via(options, r.Location, "made like "+r.Ref())
	}
	if named := p.declaration(r).Parameter("path"); named != nil {
		origin = named
	}
	if options := p.throughCounterpart(r, gaps); options != nil {
		return via(options, r.Location, "made like "+r.Ref())
	}
	options := p.follow(origin, want{value: gap.Name, adding: true, name: "the " + strings.ToLower(r.Type) + "s"})
	// Files that share a list share their attributes too, so the list is right only if those are.
	if r.Type == "File" && r.Content != nil && !isInstance(p.container(r)) {
		options = dearer(options, costSuspect+costValue)
	}
	return via(options, r.Location, "made like "+r.Ref())
}

// oneMoreEntry adds a resource to the hash that holds the titles and attributes of r and its like.
func (p *Proposer) oneMoreEntry(r *catalog.Resource, gaps []diffmodel.Gap) []Option {
	if !slices.ContainsFunc(p.declaration(r).Parameters, func(o *catalog.Origin) bool { return o.Given == catalog.BySpread }) {
		return nil
	}
	hash := p.hashOfTitles(r)
	if hash == nil {
		return nil
	}
	entries := hash.Value.(value.Hash)
	entry, _ := entries.Get(r.Title)
	model, ok := entry.(value.Hash)
	if !ok {
		return nil
	}
	attributes := value.Hash{}
	for _, gap := range gaps {
		_, stated := model.Get(gap.Attribute)
		shared := value.Equal(r.Param(gap.Attribute), gap.Want) || gap.Want == "present" && r.Type != "User" && r.Type != "Group"
		if stated || !shared {
			attributes = attributes.With(gap.Attribute, gap.Want)
		}
	}
	return p.follow(hash, want{value: entries.With(titleFor(gaps[0]), attributes), name: "the " + strings.ToLower(r.Type) + "s"})
}

// inCopiedDirectory adds or deletes a file in the module directory that Puppet copies recursively.
func (p *Proposer) inCopiedDirectory(gaps []diffmodel.Gap) []Option {
	change := gaps[0].Change
	for _, r := range p.catalog.Resources {
		rest, inside := strings.CutPrefix(gaps[0].Name, r.Name+"/")
		if !inside || r.Content == nil || r.Content.Tree == nil || !p.tree.Writable(r.Content.Source) {
			continue
		}
		file := r.Content.Source + "/" + rest
		if copied := r.Content.Tree[rest]; copied != nil && p.tree.Writable(copied.Source) {
			file = cmp.Or(copied.Source, file)
		}
		if gaps[0].Want == "absent" && p.tree.Read(file) != nil {
			return single(code.WriteFile(file, nil), costValue, "Delete a file from the copied directory", r.Location)
		}
		if gaps[0].Want == "file" {
			return single(code.WriteFile(file, append([]byte{}, change.After.Content...)), costValue, "Add a file to the copied directory", r.Location)
		}
	}
	return nil
}

func (p *Proposer) declareNew(gaps []diffmodel.Gap) []Option {
	return p.atHomes(gaps[0], func(h home) []Option { return p.declareAt(gaps, h.near, h.place) })
}

func (p *Proposer) declareAt(gaps []diffmodel.Gap, near *catalog.Resource, at *place) []Option {
	gap := gaps[0]
	attributes := value.Hash{}
	for _, g := range gaps {
		theirs := p.declaration(near).Parameter(g.Attribute)
		if gap.Type == "File" || near.Type != gap.Type || !at.inside || theirs == nil || theirs.Given != catalog.Inherited || value.Text(theirs.Value) != value.Text(g.Want) {
			attributes = attributes.With(g.Attribute, spelled(g.Attribute, g.Want))
		}
	}
	cost, ops := costResource, []code.Op(nil)
	if gap.Type == "File" && !gap.Change.After.Absent && gap.Name == gap.Change.Name {
		attributes, ops = p.fileAttributes(gap.Change, attributes, near, at)
		if before := gap.Change.Before; before != nil && !before.Absent && gap.Change.Kind == diffmodel.File && slices.ContainsFunc(gaps, isContent) {
			cost = costWholeFile
		}
	}
	if holdsSecret("", attributes) || slices.ContainsFunc(gaps, func(g diffmodel.Gap) bool { return isContent(g) && holdsSecret("", g.Want) }) {
		return nil
	}
	return p.declared(manifest.Declaration{Type: strings.ToLower(gap.Type), Title: titleFor(gap), Attributes: attributes}, gap, near, at, cost, ops)
}

func isContent(gap diffmodel.Gap) bool { return gap.Attribute == "content" }

// declared offers a new resource with the relationships that it needs and, in case those close a cycle, without its notify.
func (p *Proposer) declared(d manifest.Declaration, gap diffmodel.Gap, near *catalog.Resource, at *place, cost int, ops []code.Op) []Option {
	option := func(cost int) []Option {
		options := single(at.declare(d), cost, fmt.Sprintf("Declare %s '%s'", d.Type, brief(d.Title)), at.location)
		options[0].Ops = append(options[0].Ops, ops...)
		return options
	}
	underDefaults := at.inside && strings.EqualFold(near.Type, d.Type)
	if refs := p.requirements(gap, underDefaults, near); refs != nil {
		d.Attributes = d.Attributes.With("require", refs)
	}
	plain := option(cost)
	if refs := p.notifications(gap, underDefaults, near); refs != nil {
		d.Attributes = d.Attributes.With("notify", refs)
		return append(option(cost), dearer(plain, costValue)...)
	}
	return plain
}

// titleFor is the title of a new resource. A cron job that has none is called after its program.
func titleFor(gap diffmodel.Gap) string {
	if gap.Type != "Cron" || gap.Change.After.Attrs["named"] == "true" || gap.Change.After.Absent && gap.Change.Before.Attrs["named"] == "true" {
		return gap.Name
	}
	words := strings.Fields(gap.Name)
	for _, word := range words {
		if strings.HasPrefix(word, "/") {
			return path.Base(word)
		}
	}
	return strings.Join(words[:min(2, len(words))], " ")
}

// fileAttributes completes a new file resource, stating what its neighbours state and what their defaults would get wrong.
func (p *Proposer) fileAttributes(change diffmodel.Change, needed value.Hash, near *catalog.Resource, at *place) (value.Hash, []code.Op) {
	state := change.After
	attributes := value.Hash{{Key: "ensure", Value: manifest.Word(state.Type)}}
	_, created := needed.Get("ensure")
	for _, entry := range (value.Hash{{Key: "owner", Value: state.Owner}, {Key: "group", Value: state.Group}, {Key: "mode", Value: fmt.Sprintf("%04o", state.Mode)}}) {
		wanted, isNeeded := needed.Get(entry.Key)
		theirs := p.declaration(near).Parameter(entry.Key)
		if near.Type != "File" {
			theirs = nil
		}
		inherited := theirs != nil && at.inside && theirs.Given == catalog.Inherited
		switch {
		case entry.Key == "mode" && state.Type == diffmodel.Link, inherited && value.Equal(theirs.Value, entry.Value):
		case isNeeded:
			attributes = attributes.With(entry.Key, wanted)
		case inherited, created && (theirs != nil || entry.Key == "mode"):
			attributes = attributes.With(entry.Key, entry.Value)
		}
	}
	for _, entry := range needed {
		if !slices.Contains([]string{"ensure", "owner", "group", "mode"}, entry.Key) {
			attributes = attributes.With(entry.Key, entry.Value)
		}
	}
	content, _ := attributes.Get("content")
	text := value.Text(content)
	long := strings.Count(text, "\n") > inlineLines || len(text) > inlineBytes || !utf8.ValidString(text) || strings.Contains(text, "\x00")
	if !long {
		return attributes, nil
	}
	if url, write, ok := p.copyIn(code.Module(at.path), change.Name, text); ok {
		return attributes.Without("content").With("source", url), []code.Op{write}
	}
	return attributes, nil
}

// copyIn puts the text of a path under a module's files/, by a name that is free.
func (p *Proposer) copyIn(module, original, text string) (url string, write code.Op, ok bool) {
	for _, name := range []string{path.Base(original), strings.TrimPrefix(original, "/")} {
		if file := module + "/files/" + name; module != "" && p.tree.Read(file) == nil && cmp.Or(p.copies[file], original) == original {
			p.copies[file] = original
			return "puppet:///modules/" + path.Base(module) + "/" + name, code.WriteFile(file, []byte(text)), true
		}
	}
	return "", code.Op{}, false
}
