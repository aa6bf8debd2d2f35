package catalog

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"repair/internal/source"
	"repair/internal/value"
)

// A catalog may come from another machine. These bound what a small file can make the reader do.
const (
	maxCachedCatalog = 512 << 20
	maxCachedValues  = 10_000_000
	// maxPath is the length of the longest path that the kernel takes.
	maxPath = 4096
)

func notACatalog(err error) error {
	return &source.Diagnostic{
		Summary: "not a Puppet catalog: " + err.Error(),
		Remedy:  "An agent keeps its catalog in $(puppet config print client_datadir)/catalog/CERTNAME.json.",
	}
}

// namevars are the parameters that stand in for `name` in the common types.
var namevars = map[string]string{
	"File": "path", "Concat_file": "path", "Tidy": "path", "Exec": "command", "Archive": "path", "Vcsrepo": "path",
}

// tokenKey keeps a token from being matched against guesses of the secret.
var tokenKey = []byte(rand.Text())

type cachedCatalog struct {
	Name        string
	Environment string
	CodeID      string `json:"code_id"`
	Version     value.JSON
	// Metadata has the checksum of each file that a static catalog copies, by its title.
	Metadata  map[string]struct{ Checksum struct{ Value string } }
	Resources []cachedResource
	Edges     []struct{ Source, Target string }
	// Data wraps the catalogs that Puppet 3 wrote.
	Data *cachedCatalog
}

type cachedResource struct {
	Type, Title, Kind, File string
	Line                    int
	Tags                    []string
	Parameters              value.Hash
	Sensitive               []string `json:"sensitive_parameters"`
}

// ReadCached reads the JSON of an agent's cached catalog or of `puppet catalog compile`, without Ruby.
// A resource marked as exported is one that the node collects itself: the server has removed the rest.
// Sensitive and deferred values become tokens. Edges are built from the relationships and the autorequires of the common types.
func ReadCached(data []byte) (*Catalog, error) {
	cached, err := decodeCached(data)
	if err != nil {
		return nil, notACatalog(err)
	}
	cat := &Catalog{Certname: cached.Name, Environment: cached.Environment, CodeID: cached.CodeID, Version: value.Text(cached.Version.Value)}
	containers := map[string][]string{}
	contains := map[string]bool{}
	for _, edge := range cached.Edges {
		containers[edge.Target] = append(containers[edge.Target], edge.Source)
		contains[edge.Source] = true
	}
	tags := map[*Resource][]string{}
	for _, raw := range cached.Resources {
		r := raw.resource()
		r.Native = r.Native && !contains[r.Ref()]
		if within := containers[r.Ref()]; len(within) > 0 {
			r.Container = within[len(within)-1]
		}
		if sum, ok := strings.CutPrefix(cached.Metadata[r.Title].Checksum.Value, "{sha256}"); ok && r.Type == "File" && r.Content != nil {
			r.Content.SourceDigest = sum
		}
		tags[r] = raw.Tags
		cat.Resources = append(cat.Resources, r)
	}
	if err := cat.joinFragments(tags); err != nil {
		return nil, notACatalog(err)
	}
	cat.Edges, err = cat.relationships(containers)
	return cat, err
}

func decodeCached(data []byte) (*cachedCatalog, error) {
	if len(data) > maxCachedCatalog {
		return nil, fmt.Errorf("it is larger than %d MB", maxCachedCatalog>>20)
	}
	if bytes.Count(data, []byte(",")) > maxCachedValues {
		return nil, fmt.Errorf("it holds more than %d values", maxCachedValues)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	// `puppet catalog compile` prints its notices first.
	if _, rest, ok := bytes.Cut(data, []byte("\n{")); ok && data[0] != '{' && data[0] != '[' {
		data = data[len(data)-len(rest)-1:]
	}
	cached := &cachedCatalog{}
	if err := json.Unmarshal(data, cached); err != nil {
		return nil, err
	}
	if cached.Data != nil {
		cached = cached.Data
	}
	if cached.Resources == nil {
		return nil, fmt.Errorf("it has no list of %q", "resources")
	}
	seen := make(map[[2]string]bool, len(cached.Resources))
	for i, r := range cached.Resources {
		if r.Type == "" {
			return nil, fmt.Errorf("resource %d has no type", i+1)
		}
		if seen[[2]string{r.Type, r.Title}] {
			return nil, fmt.Errorf("it declares %s[%s] twice", r.Type, r.Title)
		}
		seen[[2]string{r.Type, r.Title}] = true
	}
	return cached, nil
}

func (raw cachedResource) resource() *Resource {
	r := &Resource{Type: raw.Type, Title: raw.Title, Location: source.Location{File: raw.File, Line: raw.Line}}
	isDefine := raw.Kind == "defined_type" || strings.Contains(raw.Type, "::")
	r.Native = !isDefine && !slices.Contains([]string{"Class", "Stage", "Node"}, raw.Type)
	sensitive := map[string]bool{}
	for _, name := range raw.Sensitive {
		sensitive[name] = true
	}
	r.Params = make(value.Hash, len(raw.Parameters))
	for i, entry := range raw.Parameters {
		r.Params[i] = value.Entry{Key: entry.Key, Value: plain(entry.Value)}
		if sensitive[entry.Key] {
			r.Params[i].Value = token(SensitivePrefix, entry.Value)
		}
	}
	r.Name = r.Title
	for _, namevar := range []string{"name", namevars[r.Type]} {
		if name, ok := r.Param(namevar).(string); ok {
			r.Name = name
		}
	}
	if namevars[r.Type] == "path" && path.IsAbs(r.Name) {
		r.Name = path.Clean(r.Name)
	}
	if r.Type == "File" || r.Type == "Concat_fragment" {
		r.Content = cachedContent(r)
	}
	return r
}

// plain replaces the rich values within v by text.
func plain(v any) any {
	switch v := v.(type) {
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	case value.Hash:
		inner, wrapped := v.Get("__pvalue")
		switch kind, _ := v.Get("__ptype"); {
		case kind == "Sensitive":
			return token(SensitivePrefix, inner)
		case kind == "Deferred":
			return token(DeferredPrefix, v)
		case kind == "Binary":
			if raw, err := base64.StdEncoding.DecodeString(value.Text(inner)); err == nil {
				return string(raw)
			}
		case wrapped:
			return plain(inner)
		}
		hash := make(value.Hash, len(v))
		for i, entry := range v {
			hash[i] = value.Entry{Key: entry.Key, Value: plain(entry.Value)}
		}
		return hash
	}
	return v
}

func token(prefix string, v any) string {
	text := value.Text(v)
	if strings.HasPrefix(text, prefix) && strings.IndexByte(text, '>') == len(text)-1 {
		return text // Redacted already.
	}
	mac := hmac.New(sha256.New, tokenKey)
	mac.Write([]byte(text))
	return prefix + hex.EncodeToString(mac.Sum(nil)[:8]) + ">"
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

func cachedContent(r *Resource) *Content {
	text := r.Text("content")
	switch {
	case strings.HasPrefix(text, SensitivePrefix):
		return &Content{Digest: text, Unknown: SensitiveContent}
	case strings.HasPrefix(text, DeferredPrefix):
		return &Content{Unknown: "deferred"}
	case r.Param("content") != nil:
		return &Content{Bytes: []byte(text), Digest: digest([]byte(text))}
	case r.Param("source") != nil:
		return &Content{Unknown: "in a source that the cached catalog does not hold"}
	}
	return nil
}
