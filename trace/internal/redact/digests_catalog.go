package redact

import (
	"encoding/base64"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
)

// placingParameters tell what a resource governs, and in which order. They are needed where the checkout lacks that resource.
var placingParameters = strings.Fields(`ensure name path target incl context creates source user owner group mode recurse purge force
	replace links noop provider refreshonly order format ensure_newline tag show_diff`)

// orderingParameters are needed of classes and defines too, or the catalog has no graph.
var orderingParameters = strings.Fields("alias stage before require notify subscribe")

// catalog leaves of each value only the digests of its lines. What came from other nodes stays, since no compile gives it.
func (d *digester) catalog(document any, cached *catalog.Catalog) any {
	isCollected := map[string]bool{}
	for _, collected := range cached.Collected() {
		isCollected[collected.Type+"["+collected.Title+"]"] = true
	}
	// A command that is its own title is named so in the edges too.
	names := func(v any) any { return secret.Everywhere(v, d.commandsIn) }
	return mapResources(document, func(resource value.Hash) value.Hash {
		kind, title, params := value.Text(field(resource, "type")), value.Text(field(resource, "title")), parameters(resource)
		isNative := kind != "Class" && !strings.Contains(kind, "::")
		for i, param := range params {
			text, _ := param.Value.(string)
			switch {
			case isCollected[kind+"["+title+"]"]:
			case isNative && slices.Contains(placingParameters, param.Key), slices.Contains(orderingParameters, param.Key),
				len(text) > 1 && strings.Contains(title, text):
				params[i].Value = names(param.Value)
			default:
				params[i].Value = d.value(param.Value)
			}
		}
		resource = resource.With("title", d.commandsIn(title))
		if params == nil {
			return resource
		}
		return resource.With("parameters", params)
	}, func(key string, v any) any {
		if key == "edges" {
			return names(v)
		}
		return v
	})
}

// commandsIn hides the generated words of a text with blanks, or of a URL. A name or a path stays.
func (d *digester) commandsIn(text string) string {
	if !strings.Contains(text, " ") && !strings.Contains(text, "://") {
		return text
	}
	return d.generatedWords(text)
}

func (d *digester) generatedWords(text string) string {
	return secret.ReplaceWords(text, func(word string) string {
		if d.delivered[word] || secret.LooksGenerated(word) {
			return d.key.Word(word)
		}
		return word
	})
}

func (d *digester) value(v any) any {
	switch v := v.(type) {
	case string:
		return d.lines(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = d.value(item)
		}
		return items
	case value.Hash:
		switch kind := field(v, "__ptype"); kind {
		case "Binary":
			data, _ := base64.StdEncoding.DecodeString(value.Text(field(v, "__pvalue")))
			return d.lines(string(data))
		case "Deferred":
			return v.With("arguments", d.value(field(v, "arguments")))
		case nil:
		default:
			return secret.Everywhere(v, d.generatedWords)
		}
		hash := make(value.Hash, len(v))
		for i, entry := range v {
			hash[i] = value.Entry{Key: d.generatedWords(entry.Key), Value: d.value(entry.Value)}
		}
		return hash
	}
	return v
}

// lines keeps the shape of a line that holds a secret or a word of the changes, so that the workstation can tell which value that is.
func (d *digester) lines(text string) string {
	if strings.HasPrefix(text, catalog.SensitivePrefix) {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		bare := strings.TrimSuffix(line, "\n")
		spelled, inChange := d.spelled[bare]
		switch {
		case inChange:
			out.WriteString(spelled + line[len(bare):])
		case secret.CountMarks(line) > 0 || d.sharesHiddenWord(line):
			out.WriteString(d.generatedWords(line))
		default:
			out.WriteString(d.key.Line(line))
		}
	}
	return out.String()
}

func (d *digester) sharesHiddenWord(line string) bool {
	for _, word := range secret.Words(line) {
		if d.hidden[word] && d.delivered[word] {
			return true
		}
	}
	return false
}
