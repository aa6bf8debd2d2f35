package propose

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/hunk"
	"repair/internal/manifest"
	"repair/internal/source"
	"repair/internal/template"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/guess"
)

// ropeOf takes a string or a template's output apart, and finds where each stretch of literal text is written.
func (p *Proposer) ropeOf(o *catalog.Origin) rope {
	if o.Kind == catalog.EPP || o.Kind == catalog.ERB {
		return p.templateRope(o)
	}
	runs, printed := p.runsOf(o)
	var r rope
	if runs == nil {
		for _, part := range o.Parts {
			r.add(part.Text, part.Origin, nil)
		}
		return r
	}
	for i, run := range runs {
		at := source.Location{File: o.File, Line: p.tree.Manifest(o.File).Line(run.Span.Start)}
		r.add(run.Text, nil, func(text string) []Option {
			return textEdit(run.Text, text, at, costValue, func(edit source.Edit) code.Op {
				replace := func(e *manifest.Editor) { e.ReplaceText(run, edit.Start, edit.End, edit.Text) }
				return code.OnManifest(o.File, replace, "text", run.Span.Start, edit)
			})
		})
		if i < len(printed) {
			r.add(printed[i].Text, printed[i].Origin, func(text string) []Option {
				freeze := code.OnManifest(o.File, func(e *manifest.Editor) { e.Freeze(run, text) }, "freeze", run.Span.Start, text)
				return frozen(freeze, p.tree.Manifest(o.File).Text(run.Interpolation), text, at)
			})
		}
	}
	return r
}

// runsOf returns the literal stretches of a string that may be edited, and what is printed between them.
func (p *Proposer) runsOf(o *catalog.Origin) (runs []manifest.Run, printed []catalog.Part) {
	file := p.tree.Manifest(o.File)
	if file == nil {
		return nil, nil
	}
	printed = slices.DeleteFunc(slices.Clone(o.Parts), func(part catalog.Part) bool { return part.Origin == nil })
	runs, err := file.Runs(o.Offset)
	if err != nil || len(runs) != len(printed)+1 {
		return nil, nil
	}
	return runs, printed
}

func textEdit(old, text string, at source.Location, cost int, op func(source.Edit) code.Op) []Option {
	edits := hunk.Narrowest(old, text)
	if len(edits) == 0 || addsSecret(old, text) {
		return nil
	}
	at.Line += strings.Count(old[:edits[0].Start], "\n")
	options := single(op(edits[0]), cost, describeEdit(old, text), at)
	for _, edit := range edits[1:] {
		options[0].Ops = append(options[0].Ops, op(edit))
	}
	return options
}

func frozen(op code.Op, expression, text string, at source.Location) []Option {
	if holdsSecret(expression, text) {
		return nil
	}
	return single(op, costFreeze, fmt.Sprintf("Write %q in place of %s", brief(text), brief(expression)), at)
}

var conditionalTag = regexp.MustCompile(`\b(if|unless|else|elsif|when|case)\b`)

func flavorOf(o *catalog.Origin) template.Flavor {
	if o.Kind == catalog.ERB {
		return template.ERB
	}
	return template.EPP
}

func (p *Proposer) templateRope(o *catalog.Origin) rope {
	var r rope
	file, flavor := p.tree.Template(o.File, flavorOf(o)), flavorOf(o)
	at := func(offset int) source.Location {
		return source.Location{File: o.File, Line: 1 + strings.Count(string(p.tree.Read(o.File)[:offset]), "\n")}
	}
	// after is where the last part ended, which tells apart the tags of one line.
	after := 0
	for _, part := range o.Parts {
		var rewrite func(string) []Option
		if run, ok := findRun(file, flavor, part); ok {
			after = run.Span.End
			rewrite = func(text string) []Option {
				return textEdit(run.Text, text, at(run.Span.Start), runCost(file, run, text), func(edit source.Edit) code.Op {
					replace := func(e *template.Editor) { e.ReplaceText(run, edit.Start, edit.End, edit.Text) }
					return code.OnTemplate(o.File, flavor, replace, "text", run.Span.Start, edit)
				})
			}
		} else if tag, ok := findTag(file, flavor, part, after, at); ok {
			after = tag.Span.End
			rewrite = func(text string) []Option {
				freeze := code.OnTemplate(o.File, flavor, func(e *template.Editor) { e.Freeze(tag, text) }, "freeze", tag.Span.Start, text)
				options := frozen(freeze, tag.Code, text, at(tag.Span.Start))
				if flavor == template.ERB {
					options = append(options, p.literalsInERB(o.File, tag, part.Text, text)...)
				}
				return options
			}
		}
		if part.Origin != nil || part.Text != "" {
			r.add(part.Text, withReads(part.Origin, o), rewrite)
		}
	}
	return r
}

// withReads lets an ERB expression depend on all that its template names, since Ruby's own variables are out of sight.
func withReads(printed, in *catalog.Origin) *catalog.Origin {
	if printed == nil || in.Kind != catalog.ERB || len(printed.Inputs) > 0 {
		return printed
	}
	widened := *printed
	widened.Inputs = in.Inputs
	return &widened
}

// runCost is higher where a condition decides whether the text is printed, and the edit could be standing in for it.
func runCost(file *template.File, run template.Run, text string) int {
	guarded := false
	for _, tag := range file.Tags() {
		if tag.Span.End <= run.Span.Start {
			guarded = !tag.Prints && conditionalTag.MatchString(tag.Code) || tag.Prints && guarded
		}
	}
	other := slices.ContainsFunc(file.Runs(), func(r template.Run) bool {
		_, added := hunk.Changed(run.Text, text)
		return r.Span != run.Span && len(added) > 0 && strings.TrimSpace(r.Text) != "" && strings.Contains(strings.Join(added, ""), r.Text) && len(r.Text) > 3
	})
	if _, added := hunk.Changed(run.Text, text); other || guarded && (len(added) == 0 || len(hunk.Lines(run.Text)) == 1) {
		return costValue + costSuspect
	}
	return costValue
}

func findRun(file *template.File, flavor template.Flavor, part catalog.Part) (found template.Run, ok bool) {
	if file == nil || part.Origin != nil || part.Text == "" {
		return found, false
	}
	nearest, ordinal := 0, 0
	for _, run := range file.Runs() {
		distance := max(run.Span.Start-part.At, part.At-run.Span.Start)
		if flavor == template.ERB {
			distance = max(ordinal-part.At, part.At-ordinal)
		}
		if run.Text == part.Text && (!ok || distance < nearest) {
			found, nearest, ok = run, distance, true
		}
		if run.Text != "" {
			ordinal++
		}
	}
	return found, ok
}

func findTag(file *template.File, flavor template.Flavor, part catalog.Part, after int, at func(int) source.Location) (found template.Tag, ok bool) {
	if file == nil || part.Origin == nil {
		return found, false
	}
	for _, tag := range file.Tags() {
		matches := tag.Span.Start <= part.Origin.Offset && part.Origin.Offset < tag.Span.End
		if flavor == template.ERB {
			matches = strings.TrimSpace(tag.Code) == part.Origin.Name && at(tag.Span.Start).Line <= part.At && part.At <= at(tag.Span.End).Line
		}
		if tag.Prints && matches && (!ok || found.Span.Start < after) {
			found, ok = tag, true
		}
	}
	return found, ok
}

// forOneUse turns literal text that several resources or nodes share into a new parameter, and gives that for this one.
func (p *Proposer) forOneUse(r *catalog.Resource, have, text string) []Option {
	o, b := p.declaration(r).Parameter("content"), p.bodyOf(r)
	for o != nil && len(o.Inputs) > 0 && o.Kind != catalog.ERB && o.Kind != catalog.EPP {
		at := slices.IndexFunc(o.Inputs, func(input *catalog.Origin) bool { return value.Equal(input.Value, o.Value) })
		if at < 0 {
			return nil
		}
		o = o.Inputs[at]
	}
	edit, ok := oneWord(have, text)
	if o == nil || b == nil || !ok {
		return nil
	}
	old, name := have[edit.Start:edit.End], nameFor(have[strings.LastIndex(have[:edit.Start], "\n")+1:edit.Start])
	if old == "" || strings.HasSuffix(old, "\n") {
		name = "extra_lines"
	}
	use, ok := p.interpolate(o, b, edit.Span, name)
	if !ok {
		return nil
	}
	was, is := guess.Natural(old), guess.Natural(edit.Text)
	if fmt.Sprintf("%T", was) != fmt.Sprintf("%T", is) {
		was, is = old, edit.Text
	}
	return p.parameterize(r, name, was, is, use)
}

// interpolate makes the literal text at a span of an origin's value print a variable of the definition that holds b.
func (p *Proposer) interpolate(o *catalog.Origin, b *body, span source.Span, name string) (code.Op, bool) {
	start := 0
	holds := func(text string) bool { return start <= span.Start && span.End <= start+len(text) }
	if o.Kind == catalog.ERB {
		for _, part := range o.Parts {
			if run, ok := findRun(p.tree.Template(o.File, template.ERB), template.ERB, part); ok && holds(run.Text) {
				edit := func(e *template.Editor) { e.Interpolate(run, span.Start-start, span.End-start, "@"+name) }
				return code.OnTemplate(o.File, template.ERB, edit, "interpolate", run.Span.Start, name), true
			}
			start += len(part.Text)
		}
	}
	if o.File != b.path || b.file.DefinitionAt(o.Offset) != b.Definition || o.Kind != catalog.Literal && o.Kind != catalog.String {
		return code.Op{}, false
	}
	runs, printed := p.runsOf(o)
	for i, run := range runs {
		if holds(run.Text) {
			edit := func(e *manifest.Editor) { e.Interpolate(run, span.Start-start, span.End-start, name) }
			return code.OnManifest(o.File, edit, "interpolate", run.Span.Start, name), true
		}
		if start += len(run.Text); i < len(printed) {
			start += len(printed[i].Text)
		}
	}
	return code.Op{}, false
}

// oneWord returns the one edit that turns a text into another, widened to whole values.
func oneWord(have, text string) (source.Edit, bool) {
	edits := hunk.Narrowest(have, text)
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
	changed, ok := hunk.Within(have, text, span.Start, span.End)
	return source.Edit{Span: span, Text: changed}, ok
}

var identifier = regexp.MustCompile(`[a-z][a-z0-9_-]+`)

// nameFor names a new parameter after the last word before its value.
func nameFor(before string) string {
	words := identifier.FindAllString(strings.ToLower(before), -1)
	if len(words) == 0 {
		return "setting"
	}
	return strings.ReplaceAll(words[len(words)-1], "-", "_")
}
