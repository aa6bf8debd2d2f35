package manifest

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
	"repair/synth/internal/edit/splice"
)

// Code is Puppet code that is written as it is.
type Code string

// Word is a string that is written as a bare word, unless it cannot be one or the author quotes such words.
type Word string

// Ref is a reference to a resource, such as Package['vim'].
type Ref struct{ Type, Title string }

var (
	typeName      = regexp.MustCompile(`^(::)?[A-Za-z]\w*(::[A-Za-z]\w*)*$`)
	attributeName = regexp.MustCompile(`^[a-z]\w*$`)
)

// String is the reference as code.
func (r Ref) String() string {
	text, _ := cutMarks(r.code(), lintMark)
	return text
}

// Quote writes a text as a string of Puppet.
func Quote(text string) string {
	code, _ := cutMarks(quote(text), lintMark)
	return code
}

func (r Ref) code() string {
	return catalog.Capitalise(strings.TrimPrefix(r.Type, "::")) + "[" + quote(r.Title) + "]"
}

// checked returns v in the editor's own types, failing if a manifest cannot hold it.
func (e *Editor) checked(v any) any {
	v, err := splice.Normalize(v, checkOther)
	e.fail(err)
	if err != nil {
		return nil
	}
	return v
}

func checkOther(v any) error {
	switch v := v.(type) {
	case Code:
		return splice.CheckText(string(v))
	case Word:
		return splice.CheckText(string(v))
	case Ref:
		if !typeName.MatchString(v.Type) {
			return fmt.Errorf("%q is not the name of a resource type", v.Type)
		}
		return splice.CheckText(v.Title)
	case float64:
		if !math.IsInf(v, 0) && !math.IsNaN(v) {
			return nil
		}
	}
	return fmt.Errorf("a manifest cannot hold the %T %[1]v", v)
}

// place is where a value is written.
type place struct {
	indent   string // of its line
	taken    int    // the width of the rest of its line
	oneLine  bool   // it must not break the line
	endsLine bool   // at most a comma follows, so a heredoc reads well
}

func (p *pass) placeOf(n *node) place {
	next := p.tokenFrom(n.span.End)
	if next.kind == "COMMA" {
		next = p.tokenFrom(next.End)
	}
	return place{
		indent: p.indentAt(n.span.Start), taken: p.lineAround(n.span), oneLine: n.inString(),
		endsLine: !n.inside(kindInterpolated, kindList, kindHash) && (next.kind == "" || !p.sameLine(n.span.End, next.Start)),
	}
}

// format writes a value as code.
func (p *pass) format(v any, at place) string {
	switch v := v.(type) {
	case nil:
		return "undef"
	case Code:
		return string(v)
	case Word:
		return wordOrQuoted(string(v))
	case Ref:
		return v.code()
	case int64:
		if v == math.MinInt64 {
			return "(" + strconv.FormatInt(v+1, 10) + " - 1)" // its magnitude is no Integer
		}
	case string:
		if at.endsLine && p.style.suitsHeredoc(v) {
			return p.newHeredoc(v, at.indent)
		}
		return quote(v)
	case []any:
		return p.formatList(v, at)
	case value.Hash:
		return p.formatHash(v, at)
	}
	return value.Text(v)
}

func (p *pass) formatList(list []any, at place) string {
	inner := place{indent: at.indent + p.style.indent, oneLine: at.oneLine}
	inner.taken = width(inner.indent)
	items := make([]string, len(list))
	for i, item := range list {
		items[i] = p.format(item, inner)
	}
	flat := "[" + strings.Join(items, ", ") + "]"
	if at.oneLine || !strings.Contains(flat, "\n") && (len(list) < 2 || at.taken+width(flat) <= comfortableWidth) {
		return flat
	}
	return "[" + p.spread(items, at.indent) + "]"
}

func (p *pass) formatHash(hash value.Hash, at place) string {
	if len(hash) == 0 {
		return "{}"
	}
	rows := make([]row, len(hash))
	for i, entry := range hash {
		rows[i] = p.entryRow(quote(entry.Key), entry.Value, place{indent: at.indent + p.style.indent, oneLine: at.oneLine})
	}
	flat := "{ " + strings.Join(rowTexts(rows), ", ") + " }"
	if at.oneLine || len(hash) == 1 && !strings.Contains(flat, "\n") && at.taken+width(flat) <= comfortableWidth {
		return flat
	}
	align(nil, rows, p.style.aligned)
	return "{" + p.spread(rowTexts(rows), at.indent) + "}"
}

// entryRow writes `key => v` at the start of a line.
func (p *pass) entryRow(key string, v any, at place) row {
	at.taken = width(at.indent + key + " => ,")
	return freshRow(key, "=> "+p.format(v, at))
}

// spread writes the inside of brackets that open on a line with this indentation, one item on each line.
func (p *pass) spread(items []string, indent string) string {
	list := splice.ParseList([]string{""}, p.style.eol)
	list.Spread(indent+p.style.indent, p.style.eol+indent, p.style.trailingComma)
	return list.Join(slices.Repeat([]int{splice.Fresh}, len(items)), items)
}

// literal returns the value of an expression as far as it is literal; the other parts are Code.
func (f *File) literal(n *node) any {
	switch n.Kind {
	case kindString, kindWord, "LiteralInteger", "LiteralBoolean", "LiteralFloat", kindUndef:
		return n.Value.Value
	case kindHeredoc:
		if parts := f.textParts(n); len(parts) == 1 {
			return parts[0].Text
		}
	case kindMinus:
		if number, ok := n.children[0].Value.Value.(int64); ok {
			return -number
		}
	case "AccessExpression":
		if left := n.children[0]; left.Kind == "QualifiedReference" && len(n.children) == 2 {
			if title, ok := f.literal(n.children[1]).(string); ok {
				return Code(Ref{f.Text(left.span), title}.code())
			}
		}
	case kindList:
		list := make([]any, len(n.children))
		for i, child := range n.children {
			list[i] = f.literal(child)
		}
		return list
	case kindHash:
		hash := make(value.Hash, len(n.children))
		for i, entry := range n.children {
			hash[i] = value.Entry{Key: value.Text(f.literal(entry.child("key"))), Value: f.literal(entry.child("value"))}
		}
		return hash
	}
	return Code(f.Text(n.span))
}

// meaning returns v with words as strings and references as code, as literal reads them.
func meaning(v any) any {
	switch v := v.(type) {
	case Word:
		return string(v)
	case Ref:
		return Code(v.code())
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = meaning(item)
		}
		return list
	}
	return v
}

func same(a, b any) bool { return value.Equal(meaning(a), meaning(b)) }
