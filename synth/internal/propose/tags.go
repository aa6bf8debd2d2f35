package propose

import (
	"fmt"
	"regexp"
	"strings"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
	"repair/synth/internal/code"
	"repair/synth/internal/edit/template"
)

// plainText needs no escape in any quotes of Ruby or Puppet, nor in a tag.
var plainText = regexp.MustCompile(`^[^'"\\#$%\x00-\x1f]*$`)

func (p *Proposer) recode(file string, flavor template.Flavor, span source.Span, text, title string, kind Kind) []Option {
	at := source.Location{File: file, Line: 1 + strings.Count(string(p.tree.Read(file)[:span.Start]), "\n")}
	op := code.OnTemplate(file, flavor, func(e *template.Editor) { e.ReplaceCode(span, text) }, "code", span, text)
	return single(op, kind, title, at)
}

// literalInEPP rewrites a literal inside a tag, which Puppet has placed exactly.
func (p *Proposer) literalInEPP(o *catalog.Origin, changed any, name string) []Option {
	_, isHash := changed.(value.Hash)
	if p.tree.Template(o.File, template.EPP) == nil || isHash || strings.ContainsAny(value.Text(changed), "\n{") {
		return nil
	}
	span := source.Span{Start: o.Offset, End: o.Offset + o.Length}
	return p.recode(o.File, template.EPP, span, literal(changed), difference(name, o.Value, changed), Default)
}

// literalsInERB rewrites the numbers and quoted words in a template's Ruby that equal what a tag printed.
// Ruby is not traced, so each is a guess.
func (p *Proposer) literalsInERB(path string, printing template.Tag, old, changed string) []Option {
	pattern := `['"](` + regexp.QuoteMeta(strings.ToValidUTF8(old, "")) + `)['"]`
	if isNumber(old) && isNumber(changed) {
		pattern = `(?:^|[^\w.])(` + old + `)(?:$|[^\w.])`
	}
	if old == "" || !plainText.MatchString(changed) || holdsSecret(printing.Code, changed) {
		return nil
	}
	literals := regexp.MustCompile(pattern)
	var options []Option
	for _, tag := range p.tree.Template(path, template.ERB).Tags() {
		if tag.Comment || tag != printing && (tag.Prints || tag.Span.Start > printing.Span.Start || !strings.Contains(tag.Code, " = ")) {
			continue
		}
		// One branch of a choice must not be made to print the other's word.
		if strings.Contains(tag.Code, " ? ") && !isNumber(old) {
			continue
		}
		for _, at := range literals.FindAllSubmatchIndex(p.tree.Read(path)[tag.Span.Start:tag.Span.End], -1) {
			span := source.Span{Start: tag.Span.Start + at[2], End: tag.Span.Start + at[3]}
			title := fmt.Sprintf("Replace %s by %s", brief(old), brief(changed))
			options = append(options, p.recode(path, template.ERB, span, changed, title, Suspect)...)
		}
	}
	return options
}

var digitsOnly = regexp.MustCompile(`^(0|[1-9]\d*)$`)

func isNumber(text string) bool { return digitsOnly.MatchString(text) }
