package conffile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// entry is a key of a YAML or JSON mapping, with its value.
func entry(key string, held *statement) *statement {
	return &statement{text: key, key: key, defines: []string{strings.ToLower(key)}, uses: held.uses, children: []*statement{held}}
}

func (s *statement) adopt(child *statement) {
	s.children = append(s.children, child)
	s.uses = append(s.uses, child.uses...)
}

func parseYAML(text string) (d document, ok bool) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var root yaml.Node
		if err := decoder.Decode(&root); err != nil {
			return d, errors.Is(err, io.EOF)
		}
		d.statements = append(d.statements, d.readYAML(&root))
	}
}

// readYAML keeps a scalar's spelling and whether it is quoted, since readers disagree on what 0660 or no stands for.
func (d *document) readYAML(node *yaml.Node) *statement {
	for _, comment := range []string{node.HeadComment, node.LineComment, node.FootComment} {
		if comment != "" {
			d.comments = append(d.comments, comment)
		}
	}
	quoted := node.Kind == yaml.ScalarNode && node.Style&^yaml.TaggedStyle != 0
	s := &statement{text: fmt.Sprintf("%d %s &%s %t %q", node.Kind, node.Tag, node.Anchor, quoted, node.Value), uses: wordsOf(node.Value)}
	if node.Kind != yaml.MappingNode {
		for _, item := range node.Content {
			s.adopt(d.readYAML(item))
		}
		return s
	}
	for pair := range slices.Chunk(node.Content, 2) {
		key := d.readYAML(pair[0])
		setting := entry(pair[0].Value, d.readYAML(pair[1]))
		setting.children = append(setting.children, key)
		// Some readers let a merge overrule the keys above it.
		if pair[0].Tag == "!!merge" {
			setting.key = ""
		}
		s.adopt(setting)
	}
	return s
}

func parseJSON(text string) (d document, ok bool) {
	if !json.Valid([]byte(text)) {
		return d, false
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	d.statements = []*statement{readJSON(decoder)}
	return d, true
}

// readJSON reads one value of a text that is known to be valid.
func readJSON(decoder *json.Decoder) *statement {
	token, _ := decoder.Token()
	s := &statement{text: fmt.Sprintf("%T %[1]v", token), uses: wordsOf(fmt.Sprint(token))}
	opening, nests := token.(json.Delim)
	if !nests {
		return s
	}
	for decoder.More() {
		if opening == '[' {
			s.adopt(readJSON(decoder))
			continue
		}
		key, _ := decoder.Token()
		s.adopt(entry(fmt.Sprint(key), readJSON(decoder)))
	}
	_, _ = decoder.Token()
	return s
}
