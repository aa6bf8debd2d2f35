package restore

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
)

// changedTexts are the lines and the fields that the hot-fix took away, and those that it brought.
func changedTexts(c diffmodel.Change) (removed, added []string) {
	before := cmp.Or(c.Before, &diffmodel.State{})
	removed, added = diff.Changed(string(before.Content), string(c.After.Content))
	for _, name := range slices.Sorted(maps.Keys(c.After.Attrs)) {
		if before.Attrs[name] != c.After.Attrs[name] {
			removed = append(removed, before.Attrs[name])
			added = append(added, c.After.Attrs[name])
		}
	}
	return removed, added
}

func addedTexts(c diffmodel.Change) []string {
	_, added := changedTexts(c)
	return added
}

// maxTyped bounds the words that are tried in place of each token.
const maxTyped = 2000

func (r *restorer) noteTyped(c diffmodel.Change) {
	removed, added := changedTexts(c)
	for _, word := range secret.Words(strings.Join(slices.Concat(removed, added), "\n")) {
		if len(r.typed) < maxTyped && c.Noise == "" && !secret.IsPlain(word) {
			r.typed[word] = true
		}
	}
}

// align lays a recorded text over the code's. It returns the code's text for each digest that differs from it only by a token,
// or from compile to compile. With learn, it notes which words those tokens stand for.
func (r *restorer) align(recorded, compiled string, loose []string, learn bool) map[string]string {
	replacements := map[string]string{}
	isSoft := func(line string) bool { return catalog.Tokens.MatchString(line) || slices.Contains(loose, line) }
	lines := diff.Lines(recorded)
	for _, hunk := range diff.Between(lines, diff.Lines(compiled)) {
		mine, theirs := lines[hunk.From:hunk.To], hunk.New
		if learn {
			r.learnTokens(mine, theirs)
		}
		switch {
		case len(mine) == len(theirs):
			for i, line := range mine {
				if secret.IsUnchanged(line) && isSoft(theirs[i]) {
					replacements[line] = theirs[i]
				}
			}
		case len(mine) > 0 && len(theirs) > 0 && every(mine, secret.IsUnchanged) && every(theirs, isSoft):
			// One token may stand for many lines, as those of a key.
			for _, line := range mine {
				replacements[line] = ""
			}
			replacements[mine[0]] = strings.Join(theirs, "")
		}
	}
	return replacements
}

func every(lines []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(lines, func(line string) bool { return !holds(line) })
}

func replaceLines(text string, replacements map[string]string) string {
	if len(replacements) == 0 {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if replacement, found := replacements[line]; found {
			line = replacement
		}
		out.WriteString(line)
	}
	return out.String()
}

func (r *restorer) learnTokens(recorded, compiled []string) {
	for _, theirs := range compiled {
		tokens := catalog.Tokens.FindAllString(theirs, -1)
		if tokens == nil {
			continue
		}
		for _, mine := range recorded {
			for i, word := range diffmodel.InPlaceOfTokens(theirs, mine) {
				if isWord(word) {
					r.tokens[word] = tokens[i]
				}
			}
		}
		if len(tokens) == 1 && slices.ContainsFunc(recorded, secret.IsUnchanged) {
			r.tryTyped(recorded, theirs, tokens[0])
		}
	}
}

// isWord is whether a text is one word, or the digest of one.
func isWord(text string) bool {
	for _, word := range secret.Words(text) {
		return word == text && !secret.IsPlain(word)
	}
	return text != "" && secret.WordDigests.FindString(text) == text
}

// tryTyped finds a secret that the operator has typed or copied: in place of its token, it gives one of the recorded lines.
func (r *restorer) tryTyped(recorded []string, compiled, token string) {
	for word := range r.typed {
		if slices.Contains(recorded, r.key.Line(strings.Replace(compiled, token, word, 1))) {
			r.tokens[word] = token
		}
	}
}

// replaceSecrets puts tokens in place of digests, and of the words that pass a test.
func (r *restorer) replaceSecrets(text string, passes func(word string) bool) string {
	if len(r.tokens) == 0 {
		return text
	}
	text = secret.WordDigests.ReplaceAllStringFunc(text, func(digest string) string { return cmp.Or(r.tokens[digest], digest) })
	return secret.ReplaceWords(text, func(word string) string {
		if r.tokens[word] != "" && passes(word) {
			return r.tokens[word]
		}
		return word
	})
}

// withTokens spells a change's secrets as the code does. A plain word counts only in a line that the operator touched.
func (r *restorer) withTokens(c diffmodel.Change) diffmodel.Change {
	removed, added := changedTexts(c)
	touched := map[string]string{}
	for _, line := range slices.Concat(removed, added) {
		touched[line] = r.replaceSecrets(line, func(string) bool { return true })
	}
	c = mapTexts(c, func(text string) string { return r.replaceSecrets(replaceLines(text, touched), secret.Distinctive) })
	return r.withNewSecrets(c)
}

// withNewSecrets hides each value that has taken the place of a secret.
func (r *restorer) withNewSecrets(c diffmodel.Change) diffmodel.Change {
	removed, added := changedTexts(c)
	hidden := map[string]string{}
	for _, old := range removed {
		tokens := catalog.Tokens.FindAllString(old, -1)
		if strings.TrimSpace(catalog.Tokens.ReplaceAllString(old, "")) == "" && len(added) > 1 {
			continue // Any line would fit.
		}
		for _, line := range added {
			for i, word := range diffmodel.InPlaceOfTokens(old, line) {
				if diffmodel.CountStandIns(word) == 0 {
					hidden[line] = strings.Replace(cmp.Or(hidden[line], line), word, r.standInFor(word, tokens[i]), 1)
				}
			}
		}
	}
	if len(hidden) == 0 {
		return c
	}
	before := c.Before
	c = mapTexts(c, func(text string) string { return replaceLines(text, hidden) })
	c.Before = before
	return c
}

func (r *restorer) standInFor(word, replaced string) string {
	r.tokens[word] = r.key.Word(word)
	if r.Encrypt != nil {
		r.tokens[word] = cmp.Or(r.Encrypt(replaced, word), r.tokens[word])
	}
	return r.tokens[word]
}

// learnFromClearLines finds the secrets in the lines that a change holds in clear, as a revealed file or a copy may.
func (r *restorer) learnFromClearLines(c diffmodel.Change) {
	if r.key == "" || len(r.soft) == 0 {
		return
	}
	mapTexts(c, func(text string) string {
		for line := range strings.Lines(text) {
			if compiled := r.soft[r.key.Line(line)]; compiled != "" {
				r.learnTokens([]string{line}, []string{compiled})
			}
		}
		return text
	})
}
