package diffmodel

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// hidden matches a recording's placeholders, and a catalog's tokens.
var hidden = regexp.MustCompile(catalog.Tokens.String() + "|" + secret.AnyPlaceholder.String())

// CountStandIns counts the tokens, placeholders and digests in a text.
func CountStandIns(text string) int {
	return len(hidden.FindAllStringIndex(text, -1)) + len(secret.Digests.FindAllStringIndex(text, -1))
}

// HoldsPlaceholder reports whether a recorded text had a secret taken out of it.
func HoldsPlaceholder(text string) bool { return secret.Numbered.MatchString(text) }

// withTokens spells the secrets in an entry's fields as its resource does, so that a patch never has to hold one.
func withTokens(c Change, r *catalog.Resource) Change {
	if r == nil || c.Before == nil || c.Before.Absent || c.After.Absent {
		return c
	}
	before, after := *c.Before, *c.After
	before.Attrs = maps.Clone(before.Attrs)
	after.Attrs = maps.Clone(after.Attrs)
	for name, recorded := range c.Before.Attrs {
		tokens := catalog.Tokens.FindAllString(r.Text(name), -1)
		if tokens == nil {
			continue
		}
		secrets := holes(catalog.Tokens, r.Text(name)).FindStringSubmatch(recorded)
		if secrets == nil {
			continue
		}
		before.Attrs[name] = r.Text(name)
		for i, token := range tokens {
			after.Attrs[name] = strings.Replace(after.Attrs[name], secrets[i+1], token, 1)
		}
	}
	c.Before = &before
	c.After = &after
	return c
}

// keepingTokens blocks each gap whose wanted value lacks a secret that the resource has now.
func (t *Target) keepingTokens(gaps []Gap) []Gap {
	for i, gap := range gaps {
		if gap.Resource == nil || gap.Want == nil || gap.Want == "absent" {
			continue
		}
		if !gap.Blocked.Given() && t.losesSecret(gap.Resource.Text(gap.Attribute), value.Text(gap.Want)) {
			gaps[i].Blocked = reason.SecretChanged.With()
		}
	}
	return gaps
}

func (t *Target) losesSecret(have, want string) bool {
	return slices.ContainsFunc(catalog.Tokens.FindAllString(have, -1), func(token string) bool {
		return !strings.Contains(want, token) && !strings.Contains(want, cmp.Or(t.baseline.Renewed[token], token))
	})
}

// LooseLines lists the lines of a resource's text that the differences remove. It is nil if they do not change that text.
func LooseLines(differences []catalog.Difference, ref string) []string {
	var lines []string
	for _, d := range differences {
		if d.Ref == ref && slices.Contains(d.Params, "content") && d.Old.Content != nil && d.New.Content != nil {
			removed, _ := diff.Changed(string(d.Old.Content.Bytes), string(d.New.Content.Bytes))
			lines = append(append(lines, ""), removed...)
		}
	}
	return lines
}

// OnlyIn is whether a compiled text differs from the real one in nothing but secrets and loose lines.
// A loose line may stand for any number of lines.
func OnlyIn(actual, compiled string, loose []string) bool {
	realOnly, compiledOnly := diff.Changed(actual, compiled)
	for _, line := range compiledOnly {
		at := slices.IndexFunc(realOnly, func(other string) bool { return Alike(other, line) })
		switch {
		case at >= 0:
			realOnly = slices.Delete(realOnly, at, at+1)
		case !slices.Contains(loose, line):
			return false
		}
		// A token on a line of its own may stand for a key or a certificate.
		if strings.TrimSpace(catalog.Tokens.ReplaceAllString(line, "")) == "" && catalog.Tokens.MatchString(line) {
			loose = append(slices.Clip(loose), "")
		}
	}
	return len(realOnly) == 0 || loose != nil
}

// Alike is whether two texts could be the same, given that tokens and placeholders hide parts of them.
func Alike(a, b string) bool {
	a = strings.ToValidUTF8(a, "\ufffd")
	b = strings.ToValidUTF8(b, "\ufffd")
	covers := func(hiding, other string) bool {
		return hidden.MatchString(hiding) && holes(hidden, hiding).MatchString(other)
	}
	return a == b || covers(a, b) || covers(b, a)
}

// InPlaceOfTokens returns what a real line has where the code's line has tokens, or nil if the two differ otherwise too.
func InPlaceOfTokens(compiled, actual string) []string {
	if found := holes(catalog.Tokens, compiled).FindStringSubmatch(actual); len(found) > 1 {
		return found[1:]
	}
	return nil
}
