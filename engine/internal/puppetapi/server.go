package puppetapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/internal/value"
)

// Environment is a deployed one, which Puppet Server compiles through its catalog API, version 4, storing nothing.
// It is safe for concurrent use.
type Environment struct {
	api *Client
	// name is compiled. Paths in it are shown as those of the environment shownAs, since templates can print their own.
	name, shownAs string

	mutex   sync.Mutex
	sources map[string]*catalog.Content
	// codeID is that of the first catalog.
	codeID atomic.Pointer[string]
}

// Pair returns two environments whose catalogs can be compared.
func Pair(api *Client, from, to string) (before, after *Environment) {
	return &Environment{api: api, name: from, shownAs: from}, &Environment{api: api, name: to, shownAs: from}
}

// Compile returns the node's catalog with the content of its sources, or a *catalog.CompileError if Puppet rejects the code.
func (e *Environment) Compile(ctx context.Context, node catalog.Node) (*catalog.Catalog, error) {
	answer, err := e.api.Post(ctx, "/puppet/v4/catalog", map[string]any{
		"certname": node.Certname, "environment": e.name,
		"persistence":   map[string]bool{"facts": false, "catalog": false},
		"facts":         map[string]any{"values": node.Facts.With("clientcert", node.Certname)},
		"trusted_facts": map[string]any{"values": node.Trusted()},
		"options":       map[string]bool{"prefer_requested_environment": true},
	})
	if err != nil {
		return nil, e.explain(err)
	}
	var document struct{ Catalog value.Hash }
	answer = bytes.ReplaceAll(answer, []byte("/environments/"+e.name+"/"), []byte("/environments/"+e.shownAs+"/"))
	if err := json.Unmarshal(answer, &document); err != nil || document.Catalog == nil {
		return nil, &source.Diagnostic{
			Summary: "Puppet Server's answer holds no catalog", Remedy: "Check that the URL is that of Puppet Server 6.3 or later.",
		}
	}
	if got := value.Text(field(document.Catalog, "environment")); got != e.name {
		return nil, &source.Diagnostic{Summary: fmt.Sprintf("Puppet Server compiled %s in %s, not in %s", node.Certname, got, e.name),
			Remedy: "Let the node classifier accept the requested environment."}
	}
	codeID := value.Text(field(document.Catalog, "code_id"))
	if !e.codeID.CompareAndSwap(nil, &codeID) && *e.codeID.Load() != codeID {
		return nil, &source.Diagnostic{
			Summary: fmt.Sprintf("the catalogs of %s come from two versions of its code, %q and %q", e.name, *e.codeID.Load(), codeID),
			Remedy:  "Wait until every server has the same code deployed, and review again.",
		}
	}
	return e.read(ctx, document.Catalog)
}

var (
	javaPreamble = regexp.MustCompile(`^Internal Server Error: [\w.]+: \(\w+\) `)
	deployedPath = regexp.MustCompile(`/[^\s:]*/environments/\w+/`)
	// faultOfNode matches a failed compile, and a classifier that fails, prints no YAML or prints nothing for the node.
	faultOfNode = regexp.MustCompile(` on node |Failed to find \S+ via exec|` +
		`Could not load external node results|undefined method .environment=. for nil`)
	richValue = regexp.MustCompile(`\. It will be converted to the String '`)
)

func (e *Environment) explain(err error) error {
	refusal, ok := errors.AsType[*Refusal](err)
	switch {
	case !ok:
	case refusal.Status == http.StatusForbidden:
		return &source.Diagnostic{Summary: "Puppet Server does not let this client compile catalogs",
			Remedy: "In its auth.conf, allow this client's certname in the rule for /puppet/v4/catalog. Give the certificate with --cert and --key."}
	case strings.Contains(refusal.Body, "EnvironmentNotFound"):
		return &source.Diagnostic{
			Summary: "Puppet Server has no environment " + e.name, Remedy: "Deploy it first. r10k turns each - or / in a branch's name into _.",
		}
	case refusal.Status != http.StatusInternalServerError:
	case richValue.MatchString(refusal.Body):
		// The server's own message spells the value out.
		return &source.Diagnostic{
			Summary: "this Puppet Server cannot send a catalog that holds a Deferred, Sensitive, Binary or other rich value",
			Remedy:  "Releases 8.0 to 8.6.3 have that fault. Upgrade to Puppet Server 8.6.4, or review a checkout with --repo.",
		}
	case faultOfNode.MatchString(refusal.Body):
		text := deployedPath.ReplaceAllString(javaPreamble.ReplaceAllString(refusal.Body, ""), "")
		return &catalog.CompileError{Diagnostic: source.Diagnostic{Summary: text}}
	}
	return err
}

func field(hash value.Hash, key string) any {
	v, _ := hash.Get(key)
	return v
}

func parameters(resource value.Hash) value.Hash {
	params, _ := field(resource, "parameters").(value.Hash)
	return params
}

var relationships = []string{"before", "notify", "require", "subscribe"}

// read turns this API's catalog into the one that an agent would get.
func (e *Environment) read(ctx context.Context, document value.Hash) (*catalog.Catalog, error) {
	listed, _ := field(document, "resources").([]any)
	resources := make([]value.Hash, len(listed))
	for i, item := range listed {
		resource, _ := item.(value.Hash)
		var err error
		if resources[i], err = e.inlineFragment(ctx, withDeferred(resource)); err != nil {
			return nil, err
		}
	}
	applied, exported := split(resources)
	compiled, err := decode(document.With("resources", applied))
	if err != nil {
		return nil, err
	}
	offered, err := decode(value.Hash{{Key: "resources", Value: exported}})
	if err != nil {
		return nil, err
	}
	compiled.Exported = offered.Resources
	for _, r := range slices.Concat(compiled.Resources, compiled.Exported) {
		r.File = deployedPath.ReplaceAllString(r.File, "")
		if r.Type == "File" && r.Param("source") != nil {
			if r.Content, err = e.served(ctx, r.Texts("source")); err != nil {
				return nil, err
			}
		}
	}
	return compiled, nil
}

func decode(document value.Hash) (*catalog.Catalog, error) {
	text, err := json.Marshal(document)
	if err != nil {
		return nil, err
	}
	compiled, err := catalog.ReadCached(text)
	if fault, ok := errors.AsType[*source.Diagnostic](err); ok {
		return nil, &catalog.CompileError{Diagnostic: *fault}
	}
	return compiled, err
}

// withDeferred marks the deferred values again, which Puppet Server 7 sends as plain text.
func withDeferred(resource value.Hash) value.Hash {
	params := slices.Clone(parameters(resource))
	for i, param := range params {
		if text, _ := param.Value.(string); strings.HasPrefix(text, "Deferred({") {
			params[i].Value = value.Hash{{Key: "__ptype", Value: "Deferred"}, {Key: "name", Value: text}}
		}
	}
	return resource.With("parameters", params)
}

// split sets the exported resources apart. This API does not tell which of them the node collects itself,
// so one counts as applied if something refers to it, or if the node collects that type from others.
func split(resources []value.Hash) (applied, exported []value.Hash) {
	applied = []value.Hash{}
	exported = []value.Hash{}
	wanted := map[string]bool{}
	for _, resource := range resources {
		if field(resource, "file") == nil {
			wanted[value.Text(field(resource, "type"))] = true
		}
		for _, name := range relationships {
			for _, ref := range value.Texts(field(parameters(resource), name)) {
				wanted[ref] = wanted[ref] || field(resource, "exported") != true
			}
		}
	}
	for _, resource := range resources {
		kind := value.Text(field(resource, "type"))
		isExported := field(resource, "exported") == true
		if !isExported || wanted[kind] || wanted[fmt.Sprintf("%s[%s]", kind, field(resource, "title"))] {
			applied = append(applied, resource.With("exported", false))
		}
		if isExported {
			// Its relationships are to the collector's resources, which this catalog need not have.
			params := slices.Clone(parameters(resource))
			for i, param := range params {
				if slices.Contains(relationships, param.Key) {
					params[i].Key += " (on the collector)"
				}
			}
			exported = append(exported, resource.With("exported", false).With("parameters", params))
		}
	}
	return applied, exported
}
