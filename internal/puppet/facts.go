package puppet

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
)

const maxFactsBytes = 16 << 20

// ReadFacts reads a node from JSON or YAML: a bare hash of facts, or {name, values} as `puppet facts find` prints it.
// Beside values, the second form may hold environment, trusted, server_facts, and an ENC's classes and parameters.
func (p *Pool) ReadFacts(ctx context.Context, path string) (catalog.Node, error) {
	bad := func(why any) (catalog.Node, error) {
		return catalog.Node{}, &source.Diagnostic{
			Location: source.Location{File: path},
			Summary:  fmt.Sprintf("cannot read facts: %v", why),
			Remedy:   "Make the file on the node with: puppet facts find --render-as json",
		}
	}
	if info, err := os.Stat(path); err == nil && info.Size() > maxFactsBytes {
		return bad("the file is larger than 16 MiB")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return bad(errors.Unwrap(err))
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0 {
		return bad("the file is not UTF-8")
	}
	var document value.Hash
	if filepath.Ext(path) == ".json" || bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		err = json.Unmarshal(data, &document)
	} else {
		err = p.Call(ctx, "facts_yaml", map[string]string{"text": string(data)}, &document)
	}
	if err != nil {
		return bad(err)
	}
	if len(document) == 0 {
		return bad("the file holds none")
	}
	node := NodeOf(document)
	node.Certname = cmp.Or(node.Certname, strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return node, nil
}

// NodeOf reads a document of either form that ReadFacts takes.
func NodeOf(document value.Hash) catalog.Node {
	node := catalog.Node{Facts: document}
	if values := hashAt(document, "values"); values != nil {
		node = catalog.Node{
			Certname: textAt(document, "name"), Environment: textAt(document, "environment"), Facts: values,
			Classes: classesOf(document), Parameters: hashAt(document, "parameters"), ServerFacts: hashAt(document, "server_facts"),
		}
	}
	trusted := hashAt(document, "trusted")
	if trusted == nil {
		trusted = hashAt(node.Facts, "trusted")
	}
	// PuppetDB stores trusted data among the facts, where Puppet refuses it.
	node.Facts = node.Facts.Without("trusted")
	node.Extensions = hashAt(trusted, "extensions")
	node.External = hashAt(trusted, "external")
	node.Certname = cmp.Or(node.Certname, textAt(trusted, "certname"), textAt(node.Facts, "clientcert"),
		textAt(hashAt(node.Facts, "networking"), "fqdn"))
	return node
}

// classesOf takes both forms that an ENC may give: a list of names, or a hash of their parameters.
func classesOf(document value.Hash) value.Hash {
	classes := hashAt(document, "classes")
	if listed, _ := document.Get("classes"); classes == nil {
		for _, name := range value.Texts(listed) {
			classes = classes.With(name, nil)
		}
	}
	return classes
}

func hashAt(hash value.Hash, key string) value.Hash {
	v, _ := hash.Get(key)
	found, _ := v.(value.Hash)
	return found
}

func textAt(hash value.Hash, key string) string {
	v, _ := hash.Get(key)
	return value.Text(v)
}
