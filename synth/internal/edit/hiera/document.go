// Package hiera edits Hiera's YAML and JSON data files by splicing bytes, in the style of the file.
// It decides how a change is written, never what is changed.
package hiera

import (
	"context"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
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

const bom = "\ufeff"

// Parser is Puppet's own.
type Parser interface {
	DataNodes(ctx context.Context, text []byte) ([]source.DataNode, error)
}

// Parse opens a data file for editing. Empty text is a YAML file yet to be made, and JSON is edited as JSON.
func Parse(ctx context.Context, parser Parser, text []byte) (*Document, error) {
	nodes, err := parser.DataNodes(ctx, text)
	switch {
	case err != nil:
		return nil, err
	case source.IsJSON(text):
		return OpenJSON(text)
	}
	return open(string(text), nodes, false)
}

func open(text string, nodes []source.DataNode, json bool) (*Document, error) {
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
