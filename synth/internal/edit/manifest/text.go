package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"repair/internal/diff"
	"repair/internal/source"
	"repair/synth/internal/edit/splice"
)

// textEdit is all the changes to one string.
type textEdit struct {
	runs         []Run
	replacements map[int][]splice.Replacement // by run
	frozen       map[int]string               // by the run before the interpolation
}

var (
	variableName = regexp.MustCompile(`^(::)?(\w+::)*\w+(\[[^\n]+\])?$`)
	onlyVariable = regexp.MustCompile(`^\$\{?((::)?(\w+::)*\w+(\[[^\]]+\])*)\}?$`)
)

// ReplaceText puts text in place of the bytes from..to of the run's Text.
func (e *Editor) ReplaceText(run Run, from, to int, text string) {
	e.replace(run, splice.Replacement{From: from, To: to, Text: text})
}

// Interpolate puts ${variable} in place of the bytes from..to of the run's Text.
// A string of which nothing else is left becomes the variable itself.
func (e *Editor) Interpolate(run Run, from, to int, variable string) {
	variable = strings.TrimPrefix(variable, "$")
	if !variableName.MatchString(variable) {
		e.fail(fmt.Errorf("%q is not the name of a variable", variable))
	}
	e.replace(run, splice.Replacement{From: from, To: to, Text: "${" + variable + "}", Code: true})
}

// Freeze puts literal text in place of the interpolation that follows the run.
func (e *Editor) Freeze(run Run, text string) {
	e.fail(splice.CheckText(text))
	e.do(func(p *pass) { p.freeze(run, text) })
}

func (e *Editor) replace(run Run, r splice.Replacement) {
	e.do(func(p *pass) {
		if edit := p.textEdit(run.node); edit != nil {
			edit.replacements[run.index] = append(edit.replacements[run.index], r)
		}
	})
}

func (p *pass) freeze(run Run, text string) {
	edit := p.textEdit(run.node)
	if edit == nil {
		return
	}
	if run.Interpolation.Len() == 0 {
		p.fail(errors.New("no interpolation follows this text"))
	} else if earlier, ok := edit.frozen[run.index]; ok && earlier != text {
		p.fail(source.ErrOverlap)
	}
	edit.frozen[run.index] = text
}

// textEdit returns the changes to a string so far, or nil after failing.
func (p *pass) textEdit(n *node) *textEdit {
	if edit, ok := p.texts[n]; ok {
		return edit
	}
	if !p.owns(n) {
		return nil
	}
	runs, err := p.runsOf(n)
	if err != nil {
		p.fail(err)
		return nil
	}
	edit := &textEdit{runs, map[int][]splice.Replacement{}, map[int]string{}}
	p.texts[n] = edit
	p.rewrite(n.span, func() string {
		pieces := p.editedPieces(edit)
		if h := p.heredocOf(n); h != nil {
			return p.rewriteHeredoc(h, pieces)
		}
		return p.rewriteString(n, edit.runs, pieces)
	})
	return edit
}

// setText changes the lines that differ in a string without interpolations.
func (p *pass) setText(n *node, old, text string) {
	edit := p.textEdit(n)
	if edit == nil {
		return
	}
	lines := diff.Lines(old)
	for _, changed := range diff.Edits(lines, diff.Between(lines, diff.Lines(text))) {
		r := splice.Replacement{From: changed.Start, To: changed.End, Text: changed.Text}
		edit.replacements[0] = append(edit.replacements[0], r)
	}
}

func (p *pass) editedPieces(edit *textEdit) (pieces []piece) {
	for i, run := range edit.runs {
		replacements, err := splice.Settle(run.Text, edit.replacements[i])
		p.fail(err)
		rest, at := run.pieces, 0
		for _, r := range replacements {
			for ; at < r.To; rest = rest[1:] {
				if at < r.From || at == r.From && rest[0].text == "" {
					pieces = append(pieces, rest[0])
				}
				at += len(rest[0].text)
			}
			if r.Code {
				pieces = append(pieces, piece{raw: r.Text, code: true, fresh: true})
			} else {
				pieces = append(pieces, freshPieces(r.Text)...)
			}
		}
		pieces = append(pieces, rest...)
		if text, ok := edit.frozen[i]; ok {
			pieces = append(pieces, freshPieces(text)...)
		} else if run.Interpolation.Len() > 0 {
			pieces = append(pieces, piece{raw: p.render(run.Interpolation), code: true})
		}
	}
	return pieces
}

// rewriteString writes a quoted string or a bare word, changing its quotes only where it has to.
func (p *pass) rewriteString(n *node, runs []Run, pieces []piece) string {
	was, span, _ := p.delimit(n)
	text := joinPieces(pieces, textOf)
	interpolates := slices.ContainsFunc(pieces, func(p piece) bool { return p.code })
	if len(pieces) == 1 && pieces[0].code && pieces[0].fresh {
		return "$" + pieces[0].raw[2:len(pieces[0].raw)-1]
	}
	if was.quote == "" && !interpolates {
		return wordOrQuoted(text)
	}
	rawLines := slices.ContainsFunc(runs, func(r Run) bool {
		return slices.ContainsFunc(r.pieces, func(p piece) bool { return p.raw == "\n" })
	})
	q := was
	if interpolates || was == singleQuotes && p.outgrowsSingleQuotes(runs[0].Text, pieces, rawLines) {
		q = doubleQuotes
	}
	for i := range pieces {
		pieces[i].fresh = pieces[i].fresh || q != was
	}
	q.write(pieces, rawLines, p.style.eol)
	raw := joinPieces(pieces, rawOf)
	wasPlain := was == doubleQuotes && len(runs) == 1 && !justifiesDoubleQuotes.MatchString(p.Text(span))
	if q == doubleQuotes && !interpolates && !wasPlain && !justifiesDoubleQuotes.MatchString(raw) {
		return quote(text)
	}
	written := q.quote + strings.ReplaceAll(raw, "\n", innerNewline) + q.quote
	if len(pieces) == 1 && interpolates && onlyVariable.MatchString(raw) && !onlyVariable.MatchString(p.Text(span)) {
		written += ignoreLint("only_variable_string")
	}
	return written
}

func (p *pass) outgrowsSingleQuotes(old string, pieces []piece, rawLines bool) bool {
	var added strings.Builder
	for _, piece := range pieces {
		if piece.fresh {
			added.WriteString(piece.text)
		}
	}
	text := added.String()
	if rawLines {
		text = strings.NewReplacer(p.style.eol, " ", "\t", " ").Replace(text)
	}
	return needsDoubleQuotes(text) || strings.Contains(joinPieces(pieces, textOf), "${") && !strings.Contains(old, "${")
}

func wordOrQuoted(text string) string {
	if isWord(text) {
		return text
	}
	return quote(text)
}
