package propose

import (
	"path"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
)

// These edits change code for this node alone: a class gets a parameter whose default keeps things as they are, and a key at
// the node's own level sets it.

// withOwnKey adds such a parameter and its key. use makes the code read it.
func (p *Proposer) withOwnKey(file string, class *manifest.Definition, name string, old, changed any, use ...code.Op) []Option {
	declared := p.parameterOf(file, class, name, old, changed, use...)
	if class.Kind != manifest.Class || declared == nil || p.IsOwn == nil {
		return nil
	}
	keys := p.newKey(p.futureLookup(strings.TrimPrefix(class.Name, "::")+"::"+name), nil, setTo(changed, name))
	keys = keep(keys, func(o Option) bool { return p.IsOwn(o.Level) })
	return each(together(declared, keys[:min(len(keys), 1)]), func(o *Option) {
		o.ForNode = true
		o.Tailored = true
	})
}

// asParameter makes a parameter of a literal.
func (p *Proposer) asParameter(o *catalog.Origin, d Delta) []Option {
	file := p.tree.Manifest(o.File)
	class := file.DefinitionAt(o.Offset)
	name := nameFor(d.name)
	if b := file.BodyAt(o.Offset); b != nil && len(b.Titles) == 1 {
		name = nameFor(strings.TrimSuffix(b.Titles[0], path.Ext(b.Titles[0]))) + "_" + name
	}
	isWritten := o.Kind == catalog.Literal || !slices.ContainsFunc(o.Inputs, func(input *catalog.Origin) bool { return input.Kind != catalog.Literal })
	if !isWritten || inSignature(class, o.Offset) || o.Value == nil {
		return nil
	}
	use := code.OnManifest(o.File, func(e *manifest.Editor) { e.SetValue(o.Offset, o.Length, o.Value, manifest.Code("$"+name)) }, "use", o.Offset, name)
	return p.withOwnKey(o.File, class, name, o.Value, d.Apply(o.Value), use)
}

func inSignature(definition *manifest.Definition, offset int) bool {
	return slices.ContainsFunc(definition.Parameters, func(parameter manifest.Parameter) bool {
		return parameter.Span.Start <= offset && offset < parameter.Span.End
	})
}

// behindFlag makes a new statement depend on a flag. state writes it under a condition.
func (p *Proposer) behindFlag(at *place, plain Option, state func(condition string) code.Op) []Option {
	flag := p.flagName()
	return each(p.withOwnKey(at.path, at.definition, flag, false, true, append([]code.Op{state("$" + flag)}, plain.Ops[1:]...)...), func(o *Option) {
		o.Does = slices.Concat(plain.Does, o.Does)
		o.Kind = max(o.Kind, plain.Kind)
		o.Path = plain.Path
	})
}

// flagName is one for the whole hot-fix, so that what belongs together comes together.
func (p *Proposer) flagName() string {
	first := p.gaps[max(0, slices.IndexFunc(p.gaps, func(gap diffmodel.Gap) bool { return gap.Change.Kind == diffmodel.User }))]
	name := path.Base(TitleFor(first))
	return "manage_" + nameFor(strings.TrimSuffix(name, path.Ext(name)))
}

// textForNode has a collector give a file another source, where no parameter can.
func (p *Proposer) textForNode(r *catalog.Resource, text string) []Option {
	at := p.placeNear(r)
	if at == nil || r.Type != "File" || r.Content.Tree != nil || holdsSecret("", text) || diffmodel.HoldsPlaceholder(text) {
		return nil
	}
	url, write, ok := p.copyIn(code.Module(at.path), r.Name, text)
	if !ok {
		return nil
	}
	attributes := value.Hash{{Key: "source", Value: url}}
	if r.Param("content") != nil {
		attributes = attributes.With("content", nil)
	}
	overrides := keep(p.overriding(at, r, attributes), func(o Option) bool { return o.ForNode })
	return each(atLeast(WholeFile, overrides), func(o *Option) { o.Ops = append(slices.Clip(o.Ops), write) })
}
