package learn

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"

	"repair/internal/catalog"
	"repair/internal/config"
)

// version is part of every key, so that a release which learns in another way does not reuse these models.
const version = 1

// DefaultCache is the user's directory for learned models, or "" if there is none.
func DefaultCache() string { return config.CacheDir("learned") }

// recall returns a model of the command that was learned when all that it touched was as it is now, or nil.
func (l *Learner) recall(site *site, key string) *model {
	if _, loaded := l.known[key]; !loaded && l.options.Cache != "" {
		data, _ := os.ReadFile(filepath.Join(l.options.Cache, key+".json")) // A file that cannot be read is a miss.
		if stored := decodeModel(data); stored != nil {
			l.known[key] = []*model{stored}
		}
	}
	for _, m := range l.known[key] {
		current := true
		for path, fingerprint := range m.Touched {
			current = current && site.fingerprint(path) == fingerprint
		}
		if current {
			return m
		}
	}
	return nil
}

// remember keeps a failure for this run only, since its cause may pass. A cache that cannot be written is skipped.
func (l *Learner) remember(key string, m *model) {
	l.known[key] = append(l.known[key], m)
	if m.Reason != "" || m.secret || l.options.Cache == "" || os.MkdirAll(l.options.Cache, 0o700) != nil {
		return
	}
	if data, err := encodeModel(m); err == nil {
		_ = renameio.WriteFile(filepath.Join(l.options.Cache, key+".json"), data, 0o600)
	}
}

func digest(parts ...any) string {
	data, _ := json.Marshal(parts) // These are texts and numbers.
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// withoutRelationships is what a resource does, without its place in the graph.
func withoutRelationships(r *catalog.Resource) []any {
	params := r.Params
	for _, key := range []string{"before", "require", "notify", "subscribe", "tag"} {
		params = params.Without(key)
	}
	return []any{r.Ref(), params, r.Content}
}

// key names a command with its environment, and with the commands and accounts that come before it.
func (s *site) key(subject *catalog.Resource) string {
	parts := []any{version, s.root, withoutRelationships(subject), s.versions[subject.Name]}
	before := reach(s.earlier, subject.Ref())
	for _, r := range s.cat.Resources {
		if r.Type == "Exec" && before[r.Ref()] || subject.Type == "Exec" && (r.Type == "User" || r.Type == "Group") {
			parts = append(parts, withoutRelationships(r))
		}
	}
	return digest(parts...)
}

// maxHashedBytes is the size above which a file is known by its size and time.
const maxHashedBytes = 1 << 20

// fingerprint changes with what the machine has at a path, and with what the catalog makes of it. It needs no sandbox.
func (s *site) fingerprint(name string) string {
	parts := []any{s.matters(name), s.shipped[name]}
	for _, r := range s.named[name] {
		parts = append(parts, withoutRelationships(r))
	}
	for other := range s.named {
		if path.Dir(other) == name {
			parts = append(parts, digest(other))
		}
	}
	slices.SortStableFunc(parts, func(a, b any) int {
		x, _ := a.(string)
		y, _ := b.(string)
		return strings.Compare(x, y)
	})
	file := filepath.Join(cmp.Or(s.root, "/"), name)
	switch info, err := os.Stat(file); {
	case err != nil:
	case !info.Mode().IsRegular():
		parts = append(parts, info.Mode())
	case within(name, "/usr") && !within(name, "/usr/local") || info.Size() > maxHashedBytes:
		parts = append(parts, info.Mode(), info.Size(), info.ModTime().UnixNano())
	default:
		data, _ := os.ReadFile(file)
		parts = append(parts, info.Mode(), data)
	}
	return digest(parts...)
}
