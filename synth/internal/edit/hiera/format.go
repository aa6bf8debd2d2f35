package hiera

import (
	"strings"

	"repair/internal/diff"
	"repair/internal/value"
)

// verbatim is YAML that is written as it is: the alias of a merge key.
type verbatim string

// place is where a new value is written.
type place struct {
	column int  // of its key or dash, in a block
	dash   bool // it follows a dash
	quote  byte // for strings; 0 for plain where possible
	// In a flow collection: whether nested ones are spread over lines, and the indentation of the line.
	spread bool
	indent string
}

func (p *pass) habitualQuote() byte {
	if p.style.quoteAll {
		return p.style.quote
	}
	return 0
}

func count(v any) int {
	list, _ := v.([]any)
	hash, _ := v.(value.Hash)
	return len(list) + len(hash)
}

// hasLines reports a string that reads best as a block scalar.
func hasLines(v any) bool {
	text, ok := v.(string)
	return ok && strings.Contains(strings.TrimRight(text, "\n"), "\n") && fitsBlock(text)
}

// afterIndicator writes what follows the colon or the dash of an item in a block. anchor and comment start with a space.
func (p *pass) afterIndicator(v any, at place, anchor, comment string) string {
	if hasLines(v) {
		b := blockScalar{header: "|", comment: comment, column: at.column, indent: at.column + p.style.indent}
		return anchor + " " + b.write(value.Text(v), p.style.eol)
	}
	if count(v) == 0 {
		return anchor + " " + p.inline(v, at, false) + comment
	}
	list, isList := v.([]any)
	inner := place{column: at.column + p.style.indent, dash: isList, quote: p.habitualQuote()}
	if at.dash {
		inner.column = at.column + len("- ")
	} else if isList {
		inner.column = at.column + p.style.listIndent
	}
	var items []string
	for _, element := range list {
		items = append(items, "-"+p.afterIndicator(element, inner, "", ""))
	}
	hash, _ := v.(value.Hash)
	for _, entry := range hash {
		items = append(items, p.keyText(entry, 0, false)+":"+p.afterIndicator(entry.Value, inner, "", ""))
	}
	separator := p.style.eol + spaces(inner.column)
	if at.dash && anchor+comment == "" {
		return " " + strings.Join(items, separator)
	}
	return anchor + comment + separator + strings.Join(items, separator)
}

// inline writes a scalar, or a collection in flow style.
func (p *pass) inline(v any, at place, inFlow bool) string {
	inner := at
	inner.indent += p.style.flowIndent
	var items []string
	switch v := v.(type) {
	case verbatim:
		return string(v)
	case []any:
		for _, element := range v {
			items = append(items, p.inline(element, inner, true))
		}
		return "[" + p.flowItems(items, at, "") + "]"
	case value.Hash:
		for _, entry := range v {
			items = append(items, p.keyText(entry, 0, true)+": "+p.inline(entry.Value, inner, true))
		}
		if p.json {
			return "{" + p.flowItems(items, at, "") + "}"
		}
		return "{" + p.flowItems(items, at, " ") + "}"
	}
	return p.scalarText(v, at.quote, inFlow)
}

func (p *pass) flowItems(items []string, at place, pad string) string {
	if len(items) == 0 {
		return ""
	}
	if !at.spread {
		return pad + strings.Join(items, ", ") + pad
	}
	separator := p.style.eol + at.indent + p.style.flowIndent
	return separator + strings.Join(items, ","+separator) + p.style.eol + at.indent
}

// commentsIn lists the comments in a stretch of source that has no strings, each with the space before it.
func commentsIn(text string) (onFirstLine string, below []string) {
	for i, line := range diff.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		hash := strings.IndexByte(line, '#')
		if hash < 0 {
			continue
		}
		if comment := line[len(strings.TrimRight(line[:hash], " \t")):]; i == 0 {
			onFirstLine = comment
		} else {
			below = append(below, comment)
		}
	}
	return onFirstLine, below
}
