package puppetapi

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/value"
)

const (
	// A larger file, or a file of a larger directory, is compared by its checksum alone.
	maxShownBytes = 4 << 20
	maxShownFiles = 200
)

var moduleSource = regexp.MustCompile(`^puppet://[^/]*(/(?:modules|scripts|tasks)/.+?)/?$`)

// inlineFragment gives a concat fragment the text of its source, so that its file can be assembled.
func (e *Environment) inlineFragment(ctx context.Context, resource value.Hash) (value.Hash, error) {
	params := parameters(resource)
	if field(resource, "type") != "Concat_fragment" || field(params, "source") == nil {
		return resource, nil
	}
	content, err := e.served(ctx, value.Texts(field(params, "source")))
	if err != nil || content.Digest == "" {
		return resource, err
	}
	text := content.Bytes
	if content.Unknown != "" {
		text = []byte("<" + string(content.Unknown) + ": " + content.Digest + ">")
	}
	inline := value.Hash{{Key: "__ptype", Value: "Binary"}, {Key: "__pvalue", Value: base64.StdEncoding.EncodeToString(text)}}
	return resource.With("parameters", params.Without("source").With("content", inline)), nil
}

// served returns the first of the sources that exists. A catalog only names them, so a changed file would show no difference.
func (e *Environment) served(ctx context.Context, sources []string) (*catalog.Content, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, source := range sources {
		match := moduleSource.FindStringSubmatch(source)
		if match == nil {
			return &catalog.Content{Unknown: "not in a module"}, nil
		}
		content, known := e.sources[match[1]]
		if !known {
			var err error
			if content, err = e.fetch(ctx, match[1]); err != nil {
				return nil, err
			}
			if e.sources == nil {
				e.sources = map[string]*catalog.Content{}
			}
			e.sources[match[1]] = content
		}
		if content != nil {
			return content, nil
		}
	}
	return &catalog.Content{Unknown: catalog.MissingSource}, nil
}

// metadata is what the server says of a file or a directory.
type metadata struct {
	Path     string `json:"relative_path"`
	Type     string
	Mode     int
	Checksum struct{ Value string }
}

// list describes what lies at and below a path of the file server. more are further parameters of the request.
func (e *Environment) list(ctx context.Context, path string, more url.Values) ([]metadata, error) {
	query := url.Values{"environment": {e.name}, "recurse": {"true"}, "links": {"follow"}, "checksum_type": {"sha256"}}
	maps.Copy(query, more)
	answer, err := e.api.Get(ctx, "/puppet/v3/file_metadatas"+path, query)
	if err != nil {
		return nil, err
	}
	var entries []metadata
	if err := json.Unmarshal(answer, &entries); err != nil {
		return nil, fmt.Errorf("the server's list of %s cannot be read: %w", path, err)
	}
	return entries, nil
}

// fetch returns nil if the server has no such file or directory.
func (e *Environment) fetch(ctx context.Context, path string) (*catalog.Content, error) {
	entries, err := e.list(ctx, path, nil)
	if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Status == http.StatusNotFound {
		return nil, nil
	}
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	files := map[string]*catalog.Content{}
	for _, entry := range entries {
		if entry.Type != "file" {
			continue
		}
		file := &catalog.Content{Digest: strings.TrimPrefix(entry.Checksum.Value, "{sha256}"), Unknown: "too large"}
		files[entry.Path] = file
		if len(entries) <= maxShownFiles {
			filePath := strings.TrimSuffix(path+"/"+entry.Path, "/.")
			text, err := e.api.Download(ctx, "/puppet/v3/file_content"+filePath, url.Values{"environment": {e.name}}, maxShownBytes)
			if err != nil && !errors.Is(err, ErrTooLarge) {
				return nil, err
			} else if err == nil {
				file.Bytes = text
				file.Unknown = ""
			}
		}
	}
	if file := files["."]; file != nil {
		return file, nil
	}
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, _ = fmt.Fprintln(sum, name, files[name].Digest)
	}
	return &catalog.Content{Unknown: "a directory", Digest: fmt.Sprintf("%x", sum.Sum(nil)), Tree: files}, nil
}
