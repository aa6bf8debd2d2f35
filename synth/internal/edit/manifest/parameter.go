package manifest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

type newParameter struct {
	typeText, name string
	fallback       any
}

var (
	parameterTag = regexp.MustCompile(`^([ \t]*#[ \t]*@param[ \t]+)(\[.*\][ \t]+)?\$?\w+[ \t]*(\S?)`)
	// continuation is a line of a tag's description: it is indented under the tag.
	continuation = regexp.MustCompile(`^[ \t]*#(?:[ ]{2,}|\t)[ \t]*[^@\s]`)
)

// AddParameter adds a parameter with a default at the end of a class's or a define's list. typeText may be empty.
func (e *Editor) AddParameter(definition *Definition, typeText, name string, fallback any) {
	added := newParameter{typeText, strings.TrimPrefix(name, "$"), e.checked(fallback)}
	e.checked(typeText)
	if !e.hasDefinition(definition) {
		return
	}
	_, exists := definition.Parameter(added.name)
	switch {
	case definition.Kind != Class && definition.Kind != Define:
		e.fail(fmt.Errorf("only a class or a define can be given a parameter, not a %s", definition.Kind))
	case !attributeName.MatchString(added.name) || added.name == "title" || added.name == "name":
		e.fail(fmt.Errorf("%q cannot be the name of a parameter", name))
	case exists:
		e.fail(fmt.Errorf("%s has a parameter $%s already", definition.Name, added.name))
	}
	e.do(func(p *pass) { p.addParameter(definition, added) })
}

func (p *pass) addParameter(d *Definition, added newParameter) {
	earlier := p.parameters[d]
	if i := slices.IndexFunc(earlier, func(other newParameter) bool { return other.name == added.name }); i >= 0 {
		if earlier[i].typeText != added.typeText || !same(earlier[i].fallback, added.fallback) {
			p.fail(source.ErrOverlap)
		}
		return
	}
	p.parameters[d] = append(earlier, added)
	p.document(d, added)
	if len(earlier) > 0 {
		return
	}
	name := p.tokenFrom(d.Span.Start + 1)
	if opener := p.tokenFrom(name.End); p.Text(opener.Span) == "(" {
		brackets := p.balance(opener.Span)
		p.rewrite(brackets, func() string { return p.writeParameters(d, between(brackets.Start+1, brackets.End-1)) })
	} else {
		p.insert(name.End, func() string { return " " + p.writeParameters(d, between(name.End, name.End)) })
	}
}

func (p *pass) parameterRow(parameter Parameter) row {
	variable := parameter.node.Offset
	if parameter.Default.Len() == 0 {
		return p.cutRow(parameter.Span, variable)
	}
	return p.cutRow(parameter.Span, variable, p.tokenFrom(variable+1).Start)
}

func (p *pass) writeParameters(d *Definition, inside source.Span) string {
	added := p.parameters[d]
	w := listWriter{pass: p, list: p.layout(inside, d.node.all("parameters")), inside: inside}
	w.origins = append(sequence(len(d.Parameters)), slices.Repeat([]int{splice.Fresh}, len(added))...)
	unedited := p.newPass()
	for _, parameter := range d.Parameters {
		w.old = append(w.old, unedited.parameterRow(parameter))
	}
	w.rows = func(at place) (rows []row) {
		for _, parameter := range d.Parameters {
			rows = append(rows, p.parameterRow(parameter))
		}
		for _, parameter := range added {
			at.taken = width(at.indent + parameter.typeText + " $" + parameter.name + " = ,")
			rows = append(rows, freshRow(parameter.typeText, "$"+parameter.name, "= "+p.format(parameter.fallback, at)))
		}
		return rows
	}
	return "(" + w.write(false, w.spreadInBrackets, p.style.aligned) + ")"
}

// document adds a @param tag after the last one in the comment above a definition, in the same form.
func (p *pass) document(d *Definition, added newParameter) {
	end := p.lineStart(d.Span.Start)
	for start := end; start > 0; {
		next := start
		start = p.lineStart(start - 1)
		line := p.text[start:next]
		if !strings.HasPrefix(strings.TrimSpace(line), "#") {
			return
		}
		m := parameterTag.FindStringSubmatch(line)
		if m == nil {
			continue
		}
		tag, below := m[1], ""
		if m[2] != "" && added.typeText != "" {
			tag += "[" + added.typeText + "] "
		}
		for more := range strings.Lines(p.text[next:end]) {
			if !continuation.MatchString(more) {
				break
			}
			next += len(more)
			below = more
		}
		words := strings.ReplaceAll(added.name, "_", " ")
		description := " The " + words + "."
		if m[3] == "" && below != "" {
			hash := strings.IndexByte(below, '#') + 1
			description = p.style.eol + below[:hash] + splice.Indentation(below[hash:]) + description[1:]
		}
		text := tag + added.name + description + p.style.eol
		above := p.text[p.lineStart(max(0, start-1)):start]
		if strings.TrimSpace(above) == "#" && strings.TrimSpace(p.text[next:p.lineEnd(next)]) == "#" {
			text = above + text
		}
		p.insert(next, func() string { return text })
		return
	}
}
