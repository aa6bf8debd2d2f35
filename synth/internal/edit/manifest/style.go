package manifest

import (
	"strings"
	"unicode/utf8"

	"repair/synth/internal/edit/splice"
)

const (
	// comfortableWidth is how long new code may make a line before it is spread over several.
	comfortableWidth = 100
	// lintWidth is the longest line that puppet-lint accepts.
	lintWidth = 140
)

// style is the habits of a file. Where it shows none, Puppet's style guide decides.
type style struct {
	eol           string
	indent        string // one level
	aligned       bool   // arrows
	trailingComma bool
	quotedEnsure  bool
	beforeTitle   string // between the brace and the title
	heredocTag    string // empty if the file has no heredoc
}

// vote counts the evidence for a habit.
type vote int

func (v *vote) cast(yes bool) {
	if yes {
		*v++
	} else {
		*v--
	}
}

func (f *File) observeStyle() style {
	var aligned, trailingComma, quotedEnsure, spaced vote
	for _, b := range f.bodies {
		if before := f.tokenBefore(b.Title.Start); before.kind == "LBRACE" {
			spaced.cast(before.End < b.Title.Start)
		}
		if ensure, ok := b.Attribute("ensure"); ok && ensure.value.isString() {
			if text, _ := f.literal(ensure.value).(string); isWord(text) {
				quotedEnsure.cast(ensure.value.Kind != kindWord)
			}
		}
		if len(b.Attributes) == 0 || f.sameLine(b.list.Start, b.list.End) {
			continue
		}
		if f.text[b.list.End] == '}' {
			trailingComma.cast(f.tokenBefore(b.list.End).kind == "COMMA")
		}
		if column := measureColumn(f.newPass().attributeRows(b), 1); column.telling {
			aligned.cast(column.aligned)
		}
	}
	s := style{
		eol: splice.LineEnding(f.text), indent: f.indentUnit(), aligned: aligned >= 0,
		trailingComma: trailingComma >= 0, quotedEnsure: quotedEnsure > 0,
	}
	if spaced >= 0 {
		s.beforeTitle = " "
	}
	if len(f.heredocs) > 0 {
		s.heredocTag = f.heredocs[0].name
	}
	return s
}

// indentUnit is the commonest step by which the line after an opening bracket or a title is indented.
func (f *File) indentUnit() string {
	unit, counts := "  ", map[string]int{}
	for i := 1; i < len(f.tokens); i++ {
		opener, next := f.tokens[i-1], f.tokens[i]
		if !strings.ContainsAny(f.Text(opener.Span), "{([:") || opener.Len() != 1 || f.sameLine(opener.End, next.Start) {
			continue
		}
		if step, ok := strings.CutPrefix(f.indentAt(next.Start), f.indentAt(opener.Start)); ok && step != "" {
			counts[step]++
			if counts[step] > counts[unit] {
				unit = step
			}
		}
	}
	return unit
}

// width counts the characters of code, without its marks.
func width(code string) int {
	code, _ = cutMarks(code, lintMark)
	code, _ = cutMarks(code, heredocMark)
	return utf8.RuneCountInString(code)
}
