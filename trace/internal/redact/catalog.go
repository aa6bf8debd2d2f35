package redact

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/session"
)

// mapResources returns a catalog's JSON with each resource passed through f, and all else through rest.
func mapResources(document any, f func(resource value.Hash) value.Hash, rest func(key string, v any) any) any {
	top, isHash := document.(value.Hash)
	if !isHash {
		return document
	}
	top = slices.Clone(top)
	for i, entry := range top {
		resources, isList := entry.Value.([]any)
		switch {
		case entry.Key == "data":
			top[i].Value = mapResources(entry.Value, f, rest)
		case entry.Key == "resources" && isList:
			resources = slices.Clone(resources)
			for j, resource := range resources {
				hash, _ := resource.(value.Hash)
				resources[j] = f(hash)
			}
			top[i].Value = resources
		default:
			top[i].Value = rest(entry.Key, entry.Value)
		}
	}
	return top
}

func field(hash value.Hash, key string) any {
	v, _ := hash.Get(key)
	return v
}

func parameters(resource value.Hash) value.Hash {
	params, _ := field(resource, "parameters").(value.Hash)
	return slices.Clone(params)
}

// pathOf is the path that a file resource writes, or else its title.
func pathOf(resource value.Hash) string {
	for _, key := range []string{"path", "target"} {
		if path := value.Text(field(parameters(resource), key)); strings.HasPrefix(path, "/") {
			return path
		}
	}
	return value.Text(field(resource, "title"))
}

// hideSensitive replaces what the catalog marks Sensitive by tokens, and notes the paths that get such content.
func (r *redactor) hideSensitive(document any, cat *catalog.Catalog) any {
	parts := map[string][]string{}
	document = mapResources(document, func(resource value.Hash) value.Hash {
		params := parameters(resource)
		marked := value.Texts(field(resource, "sensitive_parameters"))
		ref := fmt.Sprintf("%s[%s]", field(resource, "type"), field(resource, "title"))
		for i, param := range params {
			hide := func(v any) string {
				parts[ref] = append(parts[ref], value.Texts(v)...)
				// The secrets in such a text are found one by one.
				if text, isText := v.(string); isText && param.Key == "content" && r.isOpened(resource, cat) {
					r.wholeTexts[text] = true
					r.Text(text)
					return r.numbered(text)
				}
				return r.token(v)
			}
			if slices.Contains(marked, param.Key) || param.Key == "content" && r.isSecretContent(pathOf(resource), param.Value) {
				params[i].Value = hide(param.Value)
			} else {
				params[i].Value = hideWrapped(param.Value, hide)
			}
		}
		if params == nil {
			return resource
		}
		return resource.With("parameters", params)
	}, func(_ string, v any) any { return v })

	for path, resources := range r.managed.Paths {
		for _, resource := range resources {
			known, noted := r.sensitive[path]
			if hasHiddenContent(cat, resource) {
				r.sensitive[path] = nil
			} else if found := parts[resource.Ref()]; found != nil && resource.Type != "File" && (!noted || known != nil) {
				r.sensitive[path] = append(known, found...)
			}
		}
	}
	return document
}

func hasHiddenContent(cat *catalog.Catalog, resource *catalog.Resource) bool {
	text := resource.Text("content")
	if strings.HasPrefix(text, catalog.SensitivePrefix) || strings.HasPrefix(text, catalog.DeferredPrefix) {
		return true
	}
	return resource.Content != nil && slices.ContainsFunc(resource.Content.Fragments, func(ref string) bool {
		fragment := cat.Resource(ref)
		return fragment != nil && hasHiddenContent(cat, fragment)
	})
}

func (r *redactor) isSecretContent(path string, content any) bool {
	text, isText := content.(string)
	if wrapped, isHash := content.(value.Hash); isHash && field(wrapped, "__ptype") == "Binary" {
		data, _ := base64.StdEncoding.DecodeString(value.Text(field(wrapped, "__pvalue")))
		text = string(data)
		isText = true
		if secret.Holds(text) {
			return true
		}
	}
	return isText && text != "" && session.Withhold(r.config, path, []byte(text)).Given()
}

// hideWrapped finds the Sensitive values inside an array or a hash.
func hideWrapped(v any, hide func(any) string) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = hideWrapped(item, hide)
		}
		return items
	case value.Hash:
		if field(v, "__ptype") == "Sensitive" {
			return v.With("__pvalue", hide(field(v, "__pvalue")))
		}
		hash := slices.Clone(v)
		for i := range hash {
			hash[i].Value = hideWrapped(hash[i].Value, hide)
		}
		return hash
	}
	return v
}

// isOpened is whether a resource's content goes into a file that is recorded with its settings.
func (r *redactor) isOpened(resource value.Hash, cat *catalog.Catalog) bool {
	path := pathOf(resource)
	if cat != nil && !strings.HasPrefix(path, "/") {
		path = cmp.Or(cat.Resource("Concat_file["+value.Text(field(parameters(resource), "target"))+"]"), &catalog.Resource{}).Name
	}
	return r.hasSettings(path)
}

// token stands for a Sensitive value, which from now on is hidden wherever else it turns up.
func (r *redactor) token(v any) string {
	r.learnAll(v)
	return r.numbered(value.Text(v))
}

func (r *redactor) numbered(text string) string {
	if r.tokens[text] == "" {
		r.tokens[text] = fmt.Sprintf("%s%d>", catalog.SensitivePrefix, len(r.tokens)+1)
	}
	return r.tokens[text]
}

func (r *redactor) learnAll(v any) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			r.learnAll(item)
		}
	case value.Hash:
		for _, entry := range v.Without("__ptype") {
			r.learnAll(entry.Value)
		}
	case string:
		if v != "" {
			r.wholeTexts[v] = true
			r.Text(v)
			r.Learn(strings.TrimSpace(v))
		}
	}
}

// catalog redacts what only looks like a secret.
func (r *redactor) catalog(document any) any {
	return mapResources(document, func(resource value.Hash) value.Hash {
		params, path := parameters(resource), pathOf(resource)
		// A setting's name may be in one parameter and its value in another.
		namesSecret := func(key string) bool { return secret.IsName(value.Text(field(params, key))) }
		setting := slices.ContainsFunc([]string{"setting", "key", "variable", "name"}, namesSecret) ||
			secret.IsName(value.Text(field(resource, "title")))
		for i, param := range params {
			text, isText := param.Value.(string)
			switch {
			case isText && param.Key == "content" && r.config.Reveal.Matches(path):
			case isText && (param.Key == "content" || param.Key == "line"):
				params[i].Value = r.content(path, text)
			case param.Key == "value" && setting:
				params[i].Value = r.Value("secret", param.Value)
			default:
				params[i].Value = r.Value(param.Key, param.Value)
			}
		}
		redacted, _ := r.Value("", resource.Without("parameters")).(value.Hash)
		if params == nil {
			return redacted
		}
		return redacted.With("parameters", params)
	}, r.catalogField)
}

// catalogField keeps what names the code, even where a Sensitive value happens to spell the same.
func (r *redactor) catalogField(key string, v any) any {
	if key == "environment" || key == "code_id" {
		return v
	}
	return r.Value(key, v)
}
