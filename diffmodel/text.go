package diffmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/secret"
)

// wantedText is the content that a patched catalog has to give a changed file.
type wantedText struct {
	before, text string
	// fixed is the content as recorded, with what is known of its secrets put back.
	fixed string
	// volatile are the lines of the unpatched code's text that differ on the machine, or in a second compile.
	volatile []string
	blocked  reason.Reason
}

func (t *Target) wantText(c Change) wantedText {
	if c.After.Withheld != "" {
		return wantedText{blocked: reason.ContentNotRecorded.With(c.After.Withheld)}
	}
	want := wantedText{text: string(c.After.Content)}
	hasBefore := c.Before != nil && c.Before.Type == File && c.Before.Withheld == ""
	if hasBefore {
		want.before = string(c.Before.Content)
	}
	r := t.base.files[cmp.Or(c.From, c.Name)]
	managed := conffile.ActionOf(r) == conffile.Writes && r.Content.Unknown == ""
	if !managed || !hasBefore {
		if _, added := diff.Changed(want.before, want.text); slices.ContainsFunc(added, secret.Numbered.MatchString) {
			want.blocked = reason.SecretInNewLine.With()
		}
		want.fixed = want.text
		return want
	}
	compiled := string(r.Content.Bytes)
	want.restoreSecrets(compiled)
	want.fixed = want.text
	_, want.volatile = diff.Changed(want.before, compiled)
	// An earlier fix counts as a part of this change unless it is left out. So where the texts still differ, the code is right.
	if want.text != compiled {
		want.text = mergeFix(want.before, want.text, compiled)
		if OnlyIn(want.before, compiled, LooseLines(t.baseline.StoodIn, r.Ref())) {
			want.fixed = want.text
		}
	}
	for _, d := range t.baseline.Volatile {
		if d.Ref == r.Ref() && d.Old != nil && d.New != nil && d.Old.Content != nil && d.New.Content != nil {
			first, second := diff.Changed(string(d.Old.Content.Bytes), string(d.New.Content.Bytes))
			want.volatile = slices.Concat(want.volatile, first, second)
		}
	}
	kept := diff.Lines(want.text)
	want.volatile = slices.DeleteFunc(want.volatile, func(line string) bool { return !slices.Contains(kept, line) })
	if secret.Numbered.MatchString(want.text) || t.losesSecret(compiled, want.text) {
		want.blocked = reason.SecretChanged.With()
	}
	return want
}

// restoreSecrets makes the recorded texts spell their secrets as the catalog does. The recording has placeholders
// for some that the catalog holds in clear, and the catalog has tokens for some that the recording holds in clear.
func (w *wantedText) restoreSecrets(compiled string) {
	recorded, rendered := diff.Changed(w.before, compiled)
	var pairs []string
	for _, mine := range recorded {
		for i, theirs := range rendered {
			if secrets := holes(secret.Numbered, mine).FindStringSubmatch(theirs); secrets != nil {
				for n, placeholder := range secret.Numbered.FindAllString(mine, -1) {
					pairs = append(pairs, placeholder, secrets[n+1])
				}
			} else if holes(catalog.Tokens, theirs).MatchString(mine) {
				pairs = append(pairs, mine, theirs)
			} else {
				continue
			}
			rendered = slices.Delete(rendered, i, i+1)
			break
		}
	}
	restore := strings.NewReplacer(pairs...)
	w.before = restore.Replace(w.before)
	w.text = restore.Replace(w.text)
}

// holes matches the lines that equal line but for the parts that hole matches.
func holes(hole *regexp.Regexp, line string) *regexp.Regexp {
	pieces := hole.Split(strings.ToValidUTF8(line, "\ufffd"), -1)
	for i := range pieces {
		pieces[i] = regexp.QuoteMeta(pieces[i])
	}
	return regexp.MustCompile(`\A` + strings.Join(pieces, `(.+?)`) + `\z`)
}

var numbers = regexp.MustCompile(`[0-9a-f]*\d[0-9a-f]*`)

// withoutVolatility undoes the differences that any new compile brings, such as a time stamp in a header.
func (w wantedText) withoutVolatility(compiled string) string {
	if len(w.volatile) == 0 {
		return compiled
	}
	lines, wanted := diff.Lines(compiled), diff.Lines(w.text)
	for i, line := range lines {
		for _, volatile := range w.volatile {
			if !slices.Contains(wanted, line) && numbers.ReplaceAllString(line, "0") == numbers.ReplaceAllString(volatile, "0") {
				lines[i] = volatile
			}
		}
	}
	return strings.Join(lines, "")
}

// beyondEntries returns a changed line of a file of entries that belongs to none of the changed entries.
func beyondEntries(before, after string, entries []Change) string {
	removed, added := diff.Changed(before, after)
	for _, line := range slices.Concat(removed, added) {
		line = strings.TrimSpace(line)
		belongs := slices.ContainsFunc(entries, func(c Change) bool {
			marks := []string{c.Name, c.attrs()["command"], c.attrs()["key"]}
			if c.Before != nil {
				marks = append(marks, c.Before.Attrs["command"])
			}
			return slices.ContainsFunc(marks, func(mark string) bool { return mark != "" && strings.Contains(line, mark) })
		})
		if !belongs && line != "" && !strings.HasPrefix(line, "#") {
			return line
		}
	}
	return ""
}
