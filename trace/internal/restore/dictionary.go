package restore

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/value"
)

// dictionary has the text of each digest that the workstation can tell.
type dictionary struct {
	key   secret.Key
	texts map[string]string
	// seen spares hashing a line twice.
	seen map[string]bool
}

func newDictionary(key secret.Key, compiled *catalog.Catalog, changes []diffmodel.Change) *dictionary {
	d := &dictionary{key: key, texts: map[string]string{}, seen: map[string]bool{}}
	if key == "" {
		return d
	}
	for _, r := range compiled.Resources {
		d.add(r.Title)
		for path, leaf := range value.Walk(r.Params) {
			if len(path) > 1 {
				d.add(value.Text(path[len(path)-1]))
			}
			if value.IsScalar(leaf) {
				d.add(value.Text(leaf))
			}
		}
		if r.Content != nil {
			d.add(string(r.Content.Bytes))
		}
	}
	for _, c := range changes {
		mapTexts(c, func(text string) string {
			d.add(text)
			return text
		})
	}
	return d
}

func (d *dictionary) add(text string) {
	for line := range strings.Lines(text) {
		_, body, _ := secret.SplitLine(line)
		if d.seen[body] || body == "" || secret.IsUnchanged(body) {
			continue
		}
		d.seen[body] = true
		d.texts[d.key.Body(body)] = body
		for _, word := range secret.Words(body) {
			d.texts[d.key.Word(word)] = word
		}
	}
}

func (d *dictionary) restore(text string) string {
	if !strings.Contains(text, "<") {
		return text
	}
	return secret.Digests.ReplaceAllStringFunc(text, func(digest string) string { return cmp.Or(d.texts[digest], digest) })
}

// A repo is searched within these limits.
const (
	maxFileBytes = 1 << 20
	maxRepoBytes = 64 << 20
)

// addWordsOfRepo looks for the words that the hot-fix brought. One that the repo holds in clear is no secret from it.
func (d *dictionary) addWordsOfRepo(dir string, changes []diffmodel.Change) {
	wanted := map[string]bool{}
	for _, c := range changes {
		for _, line := range addedTexts(c) {
			for _, digest := range secret.WordDigests.FindAllString(line, -1) {
				if d.texts[digest] == "" && c.Noise == "" {
					wanted[digest] = true
				}
			}
		}
	}
	room, tried := int64(maxRepoBytes), map[string]bool{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case len(wanted) == 0 || room < 0:
			return fs.SkipAll
		case err != nil || entry.IsDir() && name != "." && (strings.HasPrefix(entry.Name(), ".") || secret.IsPrivatePlace(name)):
			return fs.SkipDir
		}
		if info, err := entry.Info(); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes || !isCode(name) {
			return nil //nolint:nilerr // A file that cannot be read shows no word to be harmless.
		}
		text, _ := os.ReadFile(filepath.Join(dir, name))
		room -= int64(len(text))
		for _, word := range secret.Words(string(text)) {
			if !tried[word] {
				tried[word] = true
				d.texts[d.key.Word(word)] = word
				delete(wanted, d.key.Word(word))
			}
		}
		return nil
	})
}

// isCode is whether a file is data, a manifest, a template or a module's file, and is not named as private.
func isCode(name string) bool {
	isKnown := slices.Contains([]string{".yaml", ".yml", ".json", ".pp", ".erb", ".epp"}, filepath.Ext(name)) ||
		strings.Contains(name, "/files/")
	return isKnown && !secret.IsPrivatePlace(name) && !strings.Contains(name, "/spec/")
}
