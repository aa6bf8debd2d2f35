package redact

import (
	"path"
	"slices"

	"repair/diffmodel"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/session"
	"repair/trace/internal/snapshot"
)

// dropSecretChecksums takes the checksums of secret files out of a static catalog: a guess at the secret could be tested against one.
// Both lists of metadata go by the title of a file resource.
func (r *redactor) dropSecretChecksums(document any, o *session.Outcome) any {
	changed := r.changedSecrets(o)
	strip := func(metadata any, file string) any {
		fields, isHash := metadata.(value.Hash)
		if isHash && (changed[file] || changed[snapshot.Resolve(file)] || r.isSecretFile(file)) {
			return fields.Without("checksum")
		}
		return metadata
	}
	pathOfTitle := func(title string) string {
		if o.Catalog != nil && o.Catalog.Resource("File["+title+"]") != nil {
			return o.Catalog.Resource("File[" + title + "]").Name
		}
		return title
	}
	untouched := func(resource value.Hash) value.Hash { return resource }
	return mapResources(document, untouched, func(key string, v any) any {
		switch key {
		case "metadata":
			return mapEntries(v, func(title string, metadata any) any { return strip(metadata, pathOfTitle(title)) })
		case "recursive_metadata":
			return mapEntries(v, func(title string, sources any) any { return mapTrees(sources, pathOfTitle(title), strip) })
		}
		return v
	})
}

func mapEntries(v any, f func(key string, v any) any) any {
	hash, isHash := v.(value.Hash)
	if !isHash {
		return v
	}
	hash = slices.Clone(hash)
	for i, entry := range hash {
		hash[i].Value = f(entry.Key, entry.Value)
	}
	return hash
}

// mapTrees passes the metadata of each file that the sources copy into root through f, with the file's path.
func mapTrees(sources any, root string, f func(metadata any, file string) any) any {
	return mapEntries(sources, func(_ string, listed any) any {
		files, _ := listed.([]any)
		mapped := make([]any, len(files))
		for i, metadata := range files {
			fields, _ := metadata.(value.Hash)
			mapped[i] = f(metadata, path.Join(root, value.Text(field(fields, "relative_path"))))
		}
		return mapped
	})
}

// changedSecrets has the paths that held a secret before or after the fix. The disk no longer shows what they were.
func (r *redactor) changedSecrets(o *session.Outcome) map[string]bool {
	paths := map[string]bool{}
	for _, c := range o.Changes {
		holdsSecret := func(state *diffmodel.State) bool {
			text := string(state.Content)
			return o.Secret[state.Digest] || r.withheld[state] || r.content(c.Name, text) != text
		}
		if !r.revealed(c.Change) && slices.ContainsFunc(files(c.Change), holdsSecret) {
			paths[c.Name] = true
			paths[c.From] = true
		}
	}
	return paths
}

func (r *redactor) isSecretFile(file string) bool {
	content := readSmall(file)
	if _, marked := r.sensitive[snapshot.Resolve(file)]; marked || session.Withhold(r.config, file, content).Given() {
		return true
	}
	e, _ := snapshot.Stat(file)
	isClosed := e.Kind == snapshot.File && e.Mode&othersMayRead == 0 && !r.hasSettings(file)
	return !r.config.Reveal.Matches(file) && (isClosed || r.wholeTexts[string(content)] || secret.Holds(string(content)))
}
