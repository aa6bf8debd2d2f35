// Package hiera edits Hiera's YAML and JSON data files by splicing bytes, in the style of the file.
// It decides how a change is written, never what is changed.
package hiera

import (
	"fmt"
	"strings"

	"repair/internal/source"
	"repair/internal/splice"
	"repair/internal/value"
)

// The limits of a data file. The Ruby worker enforces the same on all that it reads, and also bounds the number of values.
const (
	maxBytes = 4 << 20
	// maxDepth bounds the nesting of lists and hashes, with aliases expanded.
	maxDepth = 100
)

// Document is a parsed data file. It never changes, and is safe for concurrent use.
type Document struct {
	text  string
	json  bool
	root  *node // nil if the file holds nothing
	nodes []*node
	data  value.Hash
	style style
}

// CheckFile refuses a data file that is too large or is not UTF-8 text.
func CheckFile(text []byte) error {
	switch {
	case len(text) > maxBytes:
		return &source.Diagnostic{Summary: fmt.Sprintf("the data file is larger than the limit of %d MiB", maxBytes>>20), Remedy: "Split it."}
	case strings.HasPrefix(string(text), "\xff\xfe"), strings.HasPrefix(string(text), "\xfe\xff"):
		return &source.Diagnostic{Summary: "the data file starts with the byte order mark (BOM) of UTF-16", Remedy: saveAsUTF8}
	case splice.CheckText(string(text)) != nil:
		return &source.Diagnostic{Summary: "the data file is not UTF-8 text", Remedy: saveAsUTF8}
	case strings.Count(string(text), "\r") > strings.Count(string(text), "\r\n"):
		return &source.Diagnostic{Summary: "the data file ends lines with CR alone", Remedy: "Save it with LF or CRLF line ends."}
	}
	if rest, ok := strings.CutPrefix(string(text), bom); ok && IsJSON([]byte(rest)) {
		return &source.Diagnostic{Summary: "the data file starts with a byte order mark (BOM), which JSON does not allow", Remedy: saveAsUTF8}
	}
	return nil
}

const (
	bom        = "\ufeff"
	saveAsUTF8 = "Save it as UTF-8 without a byte order mark."
)

// Open pairs YAML text with Psych's nodes for it. Without text, it is a file yet to be made.
func Open(text []byte, nodes []Node) (*Document, error) { return open(string(text), nodes, false) }

func open(text string, nodes []Node, json bool) (*Document, error) {
	d := &Document{text: text, json: json}
	if err := d.plant(nodes); err != nil {
		return nil, err
	}
	if d.root != nil {
		d.measure(d.root, -1)
		d.data, _ = d.root.value.(value.Hash)
	}
	d.style = d.observeStyle()
	return d, nil
}

// Value returns the value of a top-level key. Aliases and merge keys are resolved; %{} is left as written.
func (d *Document) Value(key string) (any, bool) { return d.data.Get(key) }

// Whole returns all that the file holds, which need not be a hash.
func (d *Document) Whole() any {
	if d.root == nil {
		return nil
	}
	return d.root.value
}

// Line is the line, from 1, on which a top-level key is written, or 0 if it is missing.
func (d *Document) Line(key string) int {
	if it := d.root.find(key); it != nil {
		return d.lineOf(it.start)
	}
	return 0
}

func (d *Document) lineOf(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }

func (d *Document) flowRoot() bool {
	return d.root != nil && d.root.Kind == kindMapping && d.root.flow && (d.json || len(d.root.items) > 0)
}

// Escape returns v with every "%{" in its strings and keys written so that Hiera's interpolation gives it back.
func Escape(v any) any {
	switch v := v.(type) {
	case string:
		return escape(v)
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = Escape(item)
		}
		return list
	case value.Hash:
		hash := make(value.Hash, len(v))
		for i, entry := range v {
			hash[i] = value.Entry{Key: escape(entry.Key), Value: Escape(entry.Value)}
		}
		return hash
	}
	return v
}

func escape(text string) string { return strings.ReplaceAll(text, "%{", `%{literal("%")}{`) }
