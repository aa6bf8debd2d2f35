package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/edit/template"
)

// forOneUse turns literal text that several resources or nodes share into a new parameter, and gives that for this one.
func (p *Proposer) forOneUse(r *catalog.Resource, have, text string) []Option {
	o, b := p.declaration(r).Parameter("content"), p.bodyOf(r)
	var call *catalog.Origin
	for o != nil && len(o.Inputs) > 0 && o.Kind != catalog.ERB && o.Kind != catalog.EPP {
		at := slices.IndexFunc(o.Inputs, func(input *catalog.Origin) bool { return value.Equal(input.Value, o.Value) })
		if at < 0 {
			return nil
		}
		call, o = o, o.Inputs[at]
	}
	if o != nil && b != nil && isInstance(p.container(r)) {
		if options := p.forOnePrinted(r, o, b, have, text); options != nil {
			return options
		}
	}
	edit, ok := oneWord(have, text)
	if o == nil || b == nil || !ok {
		return nil
	}
	ahead := have[strings.LastIndex(have[:edit.Start], "\n")+1 : edit.Start]
	old, name, kind := have[edit.Start:edit.End], nameFor(ahead), Parameter
	if old == "" || strings.HasSuffix(old, "\n") {
		name = "extra_lines"
		kind = Resource
	} else if len(strings.Fields(ahead)) > 3 {
		// In prose, the word before a value is no name for it.
		kind = Freeze
	}
	use := p.interpolate(o, b, edit.Span, name)
	if o.Kind == catalog.EPP {
		use = p.interpolateInEPP(call, o, b, edit.Span, name)
	}
	if use == nil {
		return nil
	}
	was, is := value.Natural(old), value.Natural(edit.Text)
	if fmt.Sprintf("%T", was) != fmt.Sprintf("%T", is) {
		was, is = old, edit.Text
	}
	return atLeast(kind, p.parameterize(r, name, was, is, use...))
}

// forOnePrinted has a define's string print a new parameter in place of a shared variable, which becomes its default.
func (p *Proposer) forOnePrinted(r *catalog.Resource, o *catalog.Origin, b *body, have, text string) []Option {
	if o.File != b.path || o.Kind != catalog.String {
		return nil
	}
	runs, printed := p.runsOf(o)
	start := 0
	for i, part := range printed {
		start += len(runs[i].Text)
		changed, fits := diff.Within(have, text, start, start+len(part.Text))
		if start += len(part.Text); !fits || part.Origin.Kind != catalog.Variable || !strings.Contains(part.Origin.Name, "::") {
			continue
		}
		run, name := runs[i], part.Origin.Name[strings.LastIndex(part.Origin.Name, ":")+1:]
		use := b.op(func(e *manifest.Editor) {
			e.Interpolate(run, len(run.Text), len(run.Text), name)
			e.Freeze(run, "")
		}, "print", run.Span.Start, name)
		wanted := value.Like(part.Origin.Value, changed)
		return slices.Concat(p.parameterize(r, name, manifest.Code("$"+part.Origin.Name), wanted, use),
			detoured(1, p.parameterize(r, name, part.Origin.Value, wanted, use)))
	}
	return nil
}

// interpolate makes the literal text at a span of an origin's value print a variable of the definition that holds b.
func (p *Proposer) interpolate(o *catalog.Origin, b *body, span source.Span, name string) []code.Op {
	start := 0
	holds := func(text string) bool { return start <= span.Start && span.End <= start+len(text) }
	if o.Kind == catalog.ERB {
		return p.printInTemplate(o, span, "@"+name)
	}
	if o.File != b.path || b.file.DefinitionAt(o.Offset) != b.Definition || o.Kind != catalog.Literal && o.Kind != catalog.String {
		return nil
	}
	runs, printed := p.runsOf(o)
	for i, run := range runs {
		if holds(run.Text) {
			edit := func(e *manifest.Editor) { e.Interpolate(run, span.Start-start, span.End-start, name) }
			return []code.Op{code.OnManifest(o.File, edit, "interpolate", run.Span.Start, name)}
		}
		if start += len(run.Text); i < len(printed) {
			start += len(printed[i].Text)
		}
	}
	return nil
}

func (p *Proposer) printInTemplate(o *catalog.Origin, span source.Span, expression string) []code.Op {
	start, flavor := 0, flavorOf(o)
	file := p.tree.Template(o.File, flavor)
	for _, part := range o.Parts {
		if run, ok := findRun(file, flavor, part); ok && start <= span.Start && span.End <= start+len(run.Text) {
			edit := func(e *template.Editor) { e.Interpolate(run, span.Start-start, span.End-start, expression) }
			return []code.Op{code.OnTemplate(o.File, flavor, edit, "interpolate", run.Span.Start, expression)}
		}
		start += len(part.Text)
	}
	return nil
}

var parameterList = regexp.MustCompile(`^<%-?\s*\|(?s:.*?[^\s,|])(,?\s*)\|\s*-?%>$`)

// interpolateInEPP also passes the variable in, since EPP sees no local scope.
func (p *Proposer) interpolateInEPP(call, o *catalog.Origin, b *body, span source.Span, name string) []code.Op {
	at := slices.IndexFunc(call.Inputs, func(input *catalog.Origin) bool { return input.Kind == catalog.Hash && input.File == b.path })
	if at < 0 && b.Definition.Kind == manifest.Class {
		return p.printInTemplate(o, span, "$"+b.Definition.Name+"::"+name)
	}
	ops := p.printInTemplate(o, span, "$"+name)
	if at < 0 || ops == nil {
		return nil
	}
	arguments := call.Inputs[at]
	given, _ := arguments.Value.(value.Hash)
	pass := func(e *manifest.Editor) {
		e.SetValue(arguments.Offset, arguments.Length, given, given.With(name, manifest.Code("$"+name)))
	}
	ops = append(ops, b.op(pass, "pass", name))
	for _, tag := range p.tree.Template(o.File, template.EPP).Tags() {
		raw := string(p.tree.Read(o.File)[tag.Span.Start:tag.Span.End])
		if match := parameterList.FindStringSubmatchIndex(raw); match != nil {
			end, separator := tag.Span.Start+match[2], " "
			if line := strings.LastIndex(raw[:match[2]], "\n"); line >= 0 {
				separator = raw[line : len(raw[:match[2]])-len(strings.TrimLeft(raw[line+1:match[2]], " \t"))]
			}
			declare := func(e *template.Editor) { e.ReplaceCode(source.Span{Start: end, End: end}, ","+separator+"$"+name) }
			return append(ops, code.OnTemplate(o.File, template.EPP, declare, "parameter", name))
		}
	}
	return ops
}

// oneWord returns the one edit that turns a text into another, widened to whole values.
func oneWord(have, text string) (source.Edit, bool) {
	edits := diff.Narrowest(have, text)
	if len(edits) == 0 {
		return source.Edit{}, false
	}
	span := source.Span{Start: edits[0].Start, End: edits[len(edits)-1].End}
	if len(edits) > 1 && strings.Contains(have[span.Start:span.End], "\n") {
		return source.Edit{}, false
	}
	const boundaries = " \t\r\n=\"';,"
	if !strings.HasSuffix(edits[0].Text, "\n") && !strings.HasSuffix(have[:span.End], "\n") {
		span.Start = strings.LastIndexAny(have[:span.Start], boundaries) + 1
		span.End += strings.IndexAny(have[span.End:]+" ", boundaries)
	}
	changed, ok := diff.Within(have, text, span.Start, span.End)
	return source.Edit{Span: span, Text: changed}, ok
}

var identifier = regexp.MustCompile(`[a-z][a-z0-9_-]+`)

// nameFor names a new parameter after the last word before its value.
func nameFor(before string) string {
	names := identifier.FindAllString(strings.ToLower(before), -1)
	if len(names) == 0 {
		return "setting"
	}
	return strings.ReplaceAll(names[len(names)-1], "-", "_")
}

// addParameter makes a new parameter, with the old value as its default, of something written in the class or define
// that holds r. use makes the code read the parameter.
func (p *Proposer) addParameter(r *catalog.Resource, name string, old, changed any, use ...code.Op) []Option {
	owner := p.container(r)
	b := p.bodyOf(r)
	if owner == nil || b == nil || b.InLambda || !isInstance(owner) && owner.Type != "Class" {
		return nil
	}
	return p.parameterOf(b.path, b.Definition, name, old, changed, use...)
}

func (p *Proposer) parameterOf(file string, definition *manifest.Definition, name string, old, changed any, use ...code.Op) []Option {
	_, taken := definition.Parameter(name)
	takesOne := definition.Kind == manifest.Class || definition.Kind == manifest.Define
	isUsed := strings.Contains(p.tree.Manifest(file).Text(definition.Span), "$"+name) || name == "name" || name == "title"
	if taken || !takesOne || isUsed || holdsSecret(name, []any{old, changed}) {
		return nil
	}
	add := code.OnManifest(file, func(e *manifest.Editor) {
		e.AddParameter(definition, typeFor(definition, old, changed), name, old)
	}, "parameter", definition.Span.Start, name, old)
	title := "Add a parameter $" + name + " to " + definition.Name
	return []Option{{Ops: append([]code.Op{add}, use...), Rank: Rank{Kind: Parameter, Edits: 1}, Does: []string{title}}}
}

// parameterize adds a parameter, and gives it the changed value.
func (p *Proposer) parameterize(r *catalog.Resource, name string, old, changed any, use ...code.Op) []Option {
	declared := p.addParameter(r, name, old, changed, use...)
	if declared == nil {
		return nil
	}
	owner, definition := p.container(r), p.bodyOf(r).Definition
	unset := &catalog.Origin{Kind: catalog.Parameter, Name: name, Resource: owner.Ref(), Value: old}
	given := append(p.give(owner, unset, changed), p.spread(owner, unset, setTo(changed, name))...)
	if owner.Type == "Class" {
		// The point of a new parameter is that others keep the old value, so the narrowest level is the best.
		keys := p.newKey(p.futureLookup(definition.Name+"::"+name), old, setTo(changed, name))
		given = append(given, keys[:min(len(keys), 1)]...)
	}
	isOwn := owner.Type == "Class" && len(given) > 0 && p.IsOwn != nil && p.IsOwn(given[len(given)-1].Level)
	return each(together(declared, given), func(o *Option) { o.ForNode = isOwn && o.EditsData })
}

// WithNewParameters lists the edits that close all gaps of one resource through parameters that its class lacks so far.
// Their defaults are the old values, so only the nodes that read the new keys change.
func (p *Proposer) WithNewParameters(gaps []diffmodel.Gap) []Option {
	r := gaps[0].Resource
	b, owner := p.bodyOf(r), p.container(r)
	if b == nil || owner == nil || owner.Type != "Class" {
		return nil
	}
	var lists [][]Option
	for _, gap := range gaps {
		var old any
		if o := p.declaration(r).Parameter(gap.Attribute); o != nil {
			if o.Given != catalog.ByArgument || o.Inputs[0].Kind != catalog.Literal {
				return nil
			}
			old = o.Value
		}
		name := nameFor(r.Title) + "_" + gap.Attribute
		declare := p.addParameter(r, name, old, gap.Want, b.set(gap.Attribute, manifest.Code("$"+name)))
		keys := p.newKey(p.futureLookup(b.Definition.Name+"::"+name), old, setTo(gap.Want, name))
		if declare == nil || keys == nil {
			return nil
		}
		declare[0].Level = keys[0].Level
		lists = append(lists, together(declare, keys[:1]))
	}
	return via(all(lists), r.Location, r.Ref())
}

// typeFor is the type of a new parameter, unless the author leaves types out.
func typeFor(definition *manifest.Definition, old, changed any) string {
	if len(definition.Parameters) > 0 && definition.Parameters[0].Type == "" {
		return ""
	}
	name := "String"
	switch changed.(type) {
	case int64:
		name = "Integer"
	case bool:
		name = "Boolean"
	case []any:
		name = "Array"
	case value.Hash:
		name = "Hash"
	}
	switch _, computed := old.(manifest.Code); {
	case old == nil:
		return "Optional[" + name + "]"
	case fmt.Sprintf("%T", old) != fmt.Sprintf("%T", changed) && !computed:
		return "Data"
	}
	return name
}
