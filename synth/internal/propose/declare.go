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

// Missing lists the edits that declare a resource which the catalog lacks. The gaps are all those of that resource.
func (p *Proposer) Missing(gaps []diffmodel.Gap) []Option {
	return each(slices.Concat(p.inCopiedDirectory(gaps), p.declareNew(gaps)), func(o *Option) { o.Opening = true })
}

// MissingSource writes the hot-fix's text where the source of its resource names a file that the module lacks.
func MissingSource(tree *code.Tree, cat *catalog.Catalog, gap diffmodel.Gap) []Option {
	name, inModule := strings.CutPrefix(gap.Resource.Text("source"), "puppet:///modules/")
	module, rest, _ := strings.Cut(name, "/")
	text := gap.Change.After.Content
	for _, file := range cat.Read {
		isSought := strings.HasSuffix(file, "/"+module+"/files/"+rest)
		if inModule && isSought && tree.Writable(file) && gap.Change.After.Withheld == "" && !holdsSecret("", string(text)) {
			return single(code.WriteFile(file, append([]byte{}, text...)), Value, "Add the file "+path.Base(file), gap.Resource.Location)
		}
	}
	return nil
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
			return single(code.WriteFile(file, nil), Value, "Delete a file from the copied directory", r.Location)
		}
		if gaps[0].Want == "file" {
			return single(code.WriteFile(file, append([]byte{}, change.After.Content...)), Value, "Add a file to the copied directory", r.Location)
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
	kind, ops := Resource, []code.Op(nil)
	if gap.Type == "File" && !gap.Change.After.Absent && gap.Name == gap.Change.Name {
		attributes, ops = p.fileAttributes(gap.Change, attributes, near, at)
		if before := gap.Change.Before; before != nil && !before.Absent && gap.Change.Kind == diffmodel.File && slices.ContainsFunc(gaps, isContent) {
			kind = WholeFile
		}
	}
	if holdsSecret("", attributes) || slices.ContainsFunc(gaps, func(g diffmodel.Gap) bool { return isContent(g) && holdsSecret("", g.Want) }) {
		return nil
	}
	return p.declared(manifest.Declaration{Type: strings.ToLower(gap.Type), Title: TitleFor(gap), Attributes: attributes}, gap, near, at, kind, ops)
}

func isContent(gap diffmodel.Gap) bool { return gap.Attribute == "content" }

// declared offers a new resource with the relationships that it needs and, in case those close a cycle, without its notify.
func (p *Proposer) declared(d manifest.Declaration, gap diffmodel.Gap, near *catalog.Resource, at *place, kind Kind, ops []code.Op) []Option {
	option := func() []Option {
		options := single(at.declare(d), kind, fmt.Sprintf("Declare %s '%s'", d.Type, brief(d.Title)), at.location)
		options[0].Ops = append(options[0].Ops, ops...)
		return append(options, p.behindFlag(at, options[0], func(condition string) code.Op {
			guarded := d
			guarded.If = manifest.Code(condition)
			return at.declare(guarded)
		})...)
	}
	underDefaults := at.inside && strings.EqualFold(near.Type, d.Type)
	if refs := p.requirements(gap, underDefaults, near); refs != nil {
		d.Attributes = d.Attributes.With("require", refs)
	}
	plain := option()
	if refs := p.notifications(gap, underDefaults, near); refs != nil {
		d.Attributes = d.Attributes.With("notify", refs)
		return append(option(), detoured(1, plain)...)
	}
	return plain
}

// TitleFor is the title of a new resource. A cron job that has none is called after its program.
func TitleFor(gap diffmodel.Gap) string {
	if gap.Type != "Cron" || gap.Change.After.Attrs["named"] == "true" || gap.Change.After.Absent && gap.Change.Before.Attrs["named"] == "true" {
		return gap.Name
	}
	command := strings.Fields(gap.Name)
	for _, word := range command {
		if strings.HasPrefix(word, "/") {
			return path.Base(word)
		}
	}
	return strings.Join(command[:min(2, len(command))], " ")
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
