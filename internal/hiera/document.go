// Package hiera edits Hiera's YAML and JSON data files by splicing bytes, in the style of the file.
// It decides how a change is written, never what is changed.
package hiera

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/splice"
	"repair/internal/value"
)

// The limits of a data file. The Ruby worker enforces the same on all that it reads.
const (
	MaxBytes = 4 << 20
	// MaxDepth bounds the nesting of lists and hashes, with aliases expanded.
	MaxDepth = 100
	// MaxValues bounds the keys and values of a YAML file, with aliases expanded. A string counts once more for each 64 bytes.
	MaxValues = 500_000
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
	case len(text) > MaxBytes:
		return &source.Diagnostic{Summary: fmt.Sprintf("the data file is larger than the limit of %d MiB", MaxBytes>>20), Remedy: "Split it."}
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

// Data is every key with its value. Aliases and merge keys are resolved; %{} is left as written.
func (d *Document) Data() value.Hash { return d.data }

// Value returns the value of a top-level key, as in Data.
func (d *Document) Value(key string) (any, bool) { return d.data.Get(key) }

// Line is the line, from 1, on which a key is written, or the part of its value that a path of hash keys and list
// indexes names; for a value that comes by an alias, in its anchor. A path that leads nowhere gives the line of
// its last step that exists, and a missing key gives 0.
func (d *Document) Line(key string, path ...any) (line int) {
	n := d.root
	for _, step := range slices.Concat([]any{key}, path) {
		it := n.find(value.Text(step))
		if it == nil {
			break
		}
		n, line = it.value, d.lineOf(it.start)
	}
	return line
}

func (d *Document) lineOf(offset int) int { return 1 + strings.Count(d.text[:offset], "\n") }

// TakesComments reports whether Editor.Comment writes anything: it does not in JSON, or where the file is one flow mapping.
func (d *Document) TakesComments() bool { return !d.json && !d.flowRoot() }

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
