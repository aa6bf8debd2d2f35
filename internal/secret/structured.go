package secret

import (
	"cmp"
	"encoding/xml"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxStructuredBytes is the size of the largest text that is parsed.
const maxStructuredBytes = 1 << 20

var (
	// namingKeys say what a neighbouring value is, as in {name: DB_PASSWORD, value: x}.
	namingKeys = []string{"name", "key", "id", "setting", "variable", "property", "param-name", "env-entry-name"}
	valueKeys  = []string{"value", "val", "default", "data", "param-value", "env-entry-value"}
)

// findStructured parses XML, YAML and JSON, and judges each value by its key.
func findStructured(text, lower string) []span {
	if len(text) > maxStructuredBytes || !hasAny(lower, nameHints) {
		return nil
	}
	switch body := strings.TrimLeft(text, "\ufeff \t\r\n"); {
	case strings.HasPrefix(body, "<"):
		return findInXML(text)
	case strings.Contains(body, ":") && (strings.HasPrefix(body, "{") || strings.HasPrefix(body, "[") || strings.Contains(body, "\n")):
		return findInYAML(text)
	}
	return nil
}

// keyHolds is whether a value is a secret, going by its key.
func keyHolds(key, value string) bool {
	isCredential := strings.EqualFold(key, "auth") && LooksGenerated(value)
	return (IsName(key) || isCredential) && !harmless(key, value) || isWeakSecret(key, value)
}

// listHolds is whether a member of a list or a hash is a secret, as in api_keys: [x] or passwords: {bob: x}.
func listHolds(key, value string) bool {
	return IsName(strings.TrimSuffix(key, "s")) && !harmless(key, value) && looksRandom(value) && !strings.Contains(value, ".")
}

type yamlFinder struct {
	text string
	// lines has where each starts.
	lines []int
	spans []span
}

func findInYAML(text string) []span {
	f := &yamlFinder{text: text, lines: []int{0}}
	for line := range strings.Lines(text) {
		f.lines = append(f.lines, f.lines[len(f.lines)-1]+len(line))
	}
	// JSON may be indented by tabs, which YAML refuses.
	decoder := yaml.NewDecoder(strings.NewReader(strings.ToValidUTF8(strings.ReplaceAll(text, "\t", " "), "?")))
	for {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return f.spans
		}
		f.walk(&document, "", "")
	}
}

// walk is given the key of a node, and the one above that.
func (f *yamlFinder) walk(node *yaml.Node, key, outer string) {
	switch node.Kind {
	case yaml.ScalarNode:
		if keyHolds(key, node.Value) && !strings.ContainsAny(key, " =") || listHolds(key, node.Value) || listHolds(outer, node.Value) {
			f.mark(node)
		}
	case yaml.MappingNode:
		named := ""
		for pair := range slices.Chunk(node.Content, 2) {
			if slices.Contains(namingKeys, strings.ToLower(pair[0].Value)) && IsName(pair[1].Value) {
				named = pair[1].Value
			}
		}
		for pair := range slices.Chunk(node.Content, 2) {
			inner := pair[0].Value
			if named != "" && slices.Contains(valueKeys, strings.ToLower(inner)) {
				inner = named
			}
			f.walk(pair[1], inner, key)
		}
	default:
		for _, item := range node.Content {
			f.walk(item, key, outer)
		}
	}
}

// mark looks for a scalar from its place on. One that is written with escapes is not found, and is left to the rules for lines.
func (f *yamlFinder) mark(node *yaml.Node) {
	value := strings.TrimSpace(node.Value)
	if node.Line < 1 || node.Line >= len(f.lines) || value == "" {
		return
	}
	from := min(f.lines[node.Line-1]+node.Column-1, len(f.text))
	if at := strings.Index(f.text[from:min(len(f.text), from+maxNearbyBytes+len(value))], value); at >= 0 {
		f.spans = append(f.spans, span{from + at, from + at + len(value)})
	}
}

// element is an open one, with the secret's name that an attribute or a child has given it.
type element struct {
	name, named string
	// values are the texts of its children that such a name would apply to.
	values []span
}

func findInXML(text string) (spans []span) {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	open := []*element{{}, {}}
	for {
		start := int(decoder.InputOffset())
		token, err := decoder.RawToken()
		if err != nil {
			return spans
		}
		raw, inner, outer := text[start:decoder.InputOffset()], open[len(open)-1], open[len(open)-2]
		switch token := token.(type) {
		case xml.StartElement:
			opened := &element{name: token.Name.Local}
			spans = append(spans, opened.findInAttributes(token.Attr, raw, start)...)
			open = append(open, opened)
		case xml.CharData:
			value := strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(raw, "<![CDATA["), "]]>"))
			at := start + strings.Index(raw, value)
			switch found := (span{at, at + len(value)}); {
			case value == "":
			case keyHolds(inner.name, value), keyHolds(inner.named, value), listHolds(outer.name, value):
				spans = append(spans, found)
			case slices.Contains(namingKeys, inner.name) && IsName(value):
				outer.named = value
			case slices.Contains(valueKeys, inner.name):
				outer.values = append(outer.values, found)
			}
		case xml.EndElement:
			spans = append(spans, slices.DeleteFunc(inner.values, func(s span) bool { return !keyHolds(inner.named, text[s.start:s.end]) })...)
			open = open[:max(len(open)-1, 2)]
		}
	}
}

var attributeValue = lazy(`([\w.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)')`)

// findInAttributes takes the values from the tag as it is written, with its entities.
func (e *element) findInAttributes(attributes []xml.Attr, tag string, offset int) (spans []span) {
	for _, attribute := range attributes {
		if slices.Contains(namingKeys, strings.ToLower(attribute.Name.Local)) && IsName(attribute.Value) {
			e.named = attribute.Value
		}
	}
	for _, groups := range attributeValue().FindAllStringSubmatchIndex(tag, -1) {
		key, start, end := tag[groups[2]:groups[3]], max(groups[4], groups[6]), max(groups[5], groups[7])
		if slices.Contains(valueKeys, strings.ToLower(key)) {
			key = cmp.Or(e.named, e.name)
		}
		if keyHolds(key, tag[start:end]) {
			spans = append(spans, span{offset + start, offset + end})
		}
	}
	return spans
}
