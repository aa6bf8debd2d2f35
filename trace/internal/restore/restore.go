// Package restore puts the code's own text in place of a recording's digests, and its tokens in place of its secrets.
package restore

import (
	"maps"
	"slices"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/value"
)

// Code is what a workstation has to restore from.
type Code struct {
	// Catalog is the recorded node's. Loose are its differences from other compiles of the same code.
	Catalog *catalog.Catalog
	Loose   []catalog.Difference
	// Dir is the repo.
	Dir string
	// Encrypt, if set, returns the token that is to stand for a new value of the secret with that token, or "".
	Encrypt func(token, value string) string
}

// Result is a recording's changes and cached catalog, as far as they could be restored.
type Result struct {
	Changes []diffmodel.Change
	Catalog []byte
	// Secrets are the words that the recording holds in clear, and that have turned out to be secret.
	Secrets []string
}

type restorer struct {
	Code
	key   secret.Key
	known *dictionary
	// tokens has the code's token for each word, or digest of one, that is a secret.
	tokens map[string]string
	// typed are the words that the changed lines hold in clear.
	typed map[string]bool
	// soft has the code's line for each digest of the cached catalog that differs from it only by a token, or from compile to compile.
	soft map[string]string
	// numbers has a placeholder for each word that stays hidden.
	numbers map[string]string
}

// Recording restores the changes and the cached catalog, which may be nil. key is empty for a recording without digests.
func Recording(key secret.Key, changes []diffmodel.Change, cached []byte, code Code) Result {
	r := &restorer{Code: code, key: key, tokens: map[string]string{}, typed: map[string]bool{}, numbers: map[string]string{}}
	r.soft = map[string]string{}
	r.known = newDictionary(key, code.Catalog, changes)
	r.known.addWordsOfRepo(code.Dir, changes)
	changes = slices.Clone(changes)
	for i := range changes {
		changes[i] = mapTexts(changes[i], r.known.restore)
		r.noteTyped(changes[i])
	}
	document, _ := value.FromJSON(cached)
	document, holdsContent := r.catalog(document)
	for i := range changes {
		r.learnFromClearLines(changes[i])
		changes[i] = r.alignWithCode(changes[i], holdsContent)
	}
	for i := range changes {
		changes[i] = mapTexts(r.withTokens(changes[i]), r.numbered)
	}
	result := Result{Changes: changes}
	result.Secrets = slices.DeleteFunc(slices.Sorted(maps.Keys(r.tokens)), secret.Digests.MatchString)
	if document != nil {
		finish := func(text string) string { return r.numbered(r.replaceSecrets(text, secret.Distinctive)) }
		result.Catalog, _ = value.JSON{Value: secret.Everywhere(document, finish)}.MarshalJSON() // What came from JSON goes back to it.
	}
	return result
}

// mapTexts returns a change with each text that can hold a digest passed through f.
func mapTexts(c diffmodel.Change, f func(string) string) diffmodel.Change {
	if c.Kind == diffmodel.Cron {
		c = c.Renamed(f(c.Name))
	}
	for _, state := range []**diffmodel.State{&c.Before, &c.After} {
		if *state == nil {
			continue
		}
		mapped := **state
		mapped.Attrs = secret.Everywhere(mapped.Attrs, f)
		if len(mapped.Content) > 0 {
			mapped.Content = []byte(f(string(mapped.Content)))
		}
		*state = &mapped
	}
	return c
}

// numbered makes each word that is still hidden a secret like any other.
func (r *restorer) numbered(text string) string {
	return secret.WordDigests.ReplaceAllStringFunc(text, func(digest string) string {
		if r.numbers[digest] == "" {
			r.numbers[digest] = secret.Foreign(len(r.numbers))
		}
		return r.numbers[digest]
	})
}

// catalog restores each value from the same parameter of the compiled resource. holdsContent has the references of those with a text.
func (r *restorer) catalog(document any) (restored any, holdsContent map[string]bool) {
	holdsContent = map[string]bool{}
	restored = secret.Everywhere(document, r.known.restore)
	top, _ := restored.(value.Hash)
	listed, _ := top.Get("resources")
	resources, _ := listed.([]any)
	for _, resource := range resources {
		fields, _ := resource.(value.Hash)
		kind, _ := fields.Get("type")
		title, _ := fields.Get("title")
		given, _ := fields.Get("parameters")
		params, _ := given.(value.Hash)
		compiled := r.Catalog.Resource(value.Text(kind) + "[" + value.Text(title) + "]")
		if compiled == nil {
			continue
		}
		for i, param := range params {
			params[i].Value = r.alignValue(param.Value, compiled.Param(param.Key), r.looseIn(compiled.Ref(), param.Key))
			if text, isText := param.Value.(string); isText && param.Key == "content" && !catalog.Tokens.MatchString(text) {
				holdsContent[compiled.Ref()] = true
			}
		}
	}
	return restored, holdsContent
}

// looseIn lists the lines of a parameter that differ from compile to compile.
func (r *restorer) looseIn(ref, name string) (lines []string) {
	for _, d := range r.Loose {
		if d.Ref == ref && slices.Contains(d.Params, name) {
			removed, _ := diff.Changed(value.Text(d.Old.Param(name)), value.Text(d.New.Param(name)))
			lines = append(lines, removed...)
		}
	}
	return lines
}

func (r *restorer) alignValue(recorded, compiled any, loose []string) any {
	for path, leaf := range value.Walk(recorded) {
		text, isText := leaf.(string)
		other, _ := value.At(compiled, path)
		if theirs, isBoth := other.(string); isText && isBoth && text != theirs {
			aligned := r.align(text, theirs, loose, true)
			maps.Copy(r.soft, aligned)
			recorded = value.Set(recorded, path, replaceLines(text, aligned))
		}
	}
	return recorded
}

// alignWithCode gives a file the code's own lines where those hold a token. What the secrets are is best learned from the
// cached catalog, since the file may have had an earlier fix.
func (r *restorer) alignWithCode(c diffmodel.Change, holdsContent map[string]bool) diffmodel.Change {
	if c.Before == nil || len(c.Before.Content) == 0 {
		return c
	}
	writer := diffmodel.WriterOf(c, r.Catalog)
	if writer == nil || writer.Content.Unknown != "" {
		return c
	}
	loose := diffmodel.LooseLines(r.Loose, writer.Ref())
	lines := r.align(string(c.Before.Content), string(writer.Content.Bytes), loose, !holdsContent[writer.Ref()])
	return mapTexts(c, func(text string) string { return replaceLines(text, lines) })
}
