package hiera

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
)

// OpenJSON opens a JSON data file. Without text, it is a file yet to be made.
func OpenJSON(text []byte) (*Document, error) {
	if err := source.CheckData(text); err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	if !source.IsJSON(text) {
		return nil, &source.Diagnostic{Summary: "the data file is not a valid JSON object", Remedy: "Correct its syntax."}
	}
	nodes, err := jsonNodes(text)
	if err != nil {
		return nil, err
	}
	return open(string(text), nodes, true)
}

func jsonNodes(text []byte) (nodes []source.DataNode, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	parent, depth := -1, 0
	for len(nodes) == 0 || parent >= 0 {
		before := int(decoder.InputOffset())
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		end := int(decoder.InputOffset())
		start := end - len(strings.TrimLeft(string(text[before:end]), " \t\r\n,:"))
		n := source.DataNode{Kind: kindScalar, Parent: parent, Start: start, End: end}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			nodes[parent].End = end
			parent = nodes[parent].Parent
			depth--
			continue
		case json.Delim('{'):
			n.Kind = kindMapping
			parent = len(nodes)
			depth++
		case json.Delim('['):
			n.Kind = kindSequence
			parent = len(nodes)
			depth++
		default:
			if n.Value.Value, err = value.FromJSON(text[n.Start:end]); err != nil {
				return nil, &source.Diagnostic{Summary: "the data file has a value that cannot be read: " + err.Error(), Remedy: "Quote it."}
			}
		}
		if depth > source.MaxDataDepth {
			return nil, &source.Diagnostic{
				Summary: fmt.Sprintf("the data is nested deeper than the limit of %d", source.MaxDataDepth), Remedy: "Flatten it.",
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}
