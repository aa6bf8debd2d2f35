package propose

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/source"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/edit/template"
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
			options := textEdit(run.Text, text, at, func(edit source.Edit) code.Op {
				replace := func(e *manifest.Editor) { e.ReplaceText(run, edit.Start, edit.End, edit.Text) }
				return code.OnManifest(o.File, replace, "text", run.Span.Start, edit)
			})
			return p.unlessInDefine(o.File, run.Span.Start, options)
		})
		if i < len(printed) {
			r.add(printed[i].Text, printed[i].Origin, func(text string) []Option {
				freeze := code.OnManifest(o.File, func(e *manifest.Editor) { e.Freeze(run, text) }, "freeze", run.Span.Start, text)
				return p.hardCoding(frozen(freeze, p.tree.Manifest(o.File).Text(run.Interpolation), text, at), printed[i].Origin)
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

func textEdit(old, text string, at source.Location, op func(source.Edit) code.Op) []Option {
	edits := diff.Narrowest(old, text)
	if len(edits) == 0 || addsSecret(old, text) {
		return nil
	}
	at.Line += strings.Count(old[:edits[0].Start], "\n")
	options := single(op(edits[0]), Words, describeEdit(old, text), at)
	for _, edit := range edits[1:] {
		options[0].Ops = append(options[0].Ops, op(edit))
	}
	return options
}

func frozen(op code.Op, expression, text string, at source.Location) []Option {
	if holdsSecret(expression, text) {
		return nil
	}
	return single(op, Freeze, fmt.Sprintf("Write %q in place of %s", brief(text), brief(expression)), at)
}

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
				return textEdit(run.Text, text, at(run.Span.Start), func(edit source.Edit) code.Op {
					replace := func(e *template.Editor) { e.ReplaceText(run, edit.Start, edit.End, edit.Text) }
					return code.OnTemplate(o.File, flavor, replace, "text", run.Span.Start, edit)
				})
			}
		} else if tag, ok := findTag(file, flavor, part, after, at); ok {
			after = tag.Span.End
			rewrite = func(text string) []Option {
				freeze := code.OnTemplate(o.File, flavor, func(e *template.Editor) { e.Freeze(tag, text) }, "freeze", tag.Span.Start, text)
				options := frozen(freeze, tag.Code, text, at(tag.Span.Start))
				var literals []Option
				if flavor == template.ERB {
					literals = p.literalsInERB(o.File, tag, part.Text, text)
				}
				// To take a value out is not to hard-code it, nor is to replace one that the template spells out.
				if text != "" && literals == nil {
					options = p.hardCoding(options, part.Origin)
				}
				return append(options, literals...)
			}
		}
		if part.Origin != nil || part.Text != "" {
			r.add(part.Text, part.Origin, rewrite)
		}
	}
	return r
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
