package diffmodel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/value"
)

// WithoutVolatile drops the differences that two compiles of the same code show too.
// A value that differs each time hides only itself, and not the rest of its line, its parameter or its resource.
func WithoutVolatile(differences, volatile []catalog.Difference) []catalog.Difference {
	var kept []catalog.Difference
	for _, d := range differences {
		switch {
		case d.Old == nil:
			if onlyRetitled(d.New, volatile) && !hasMore(differences, volatile, d.New.Type) {
				continue
			}
		case slices.ContainsFunc(volatile, func(v catalog.Difference) bool { return v.Ref == d.Ref && v.New == nil }):
			continue
		case d.New != nil && len(volatile) > 0:
			d.Params = slices.DeleteFunc(slices.Clone(d.Params), func(name string) bool {
				return slices.ContainsFunc(volatile, func(v catalog.Difference) bool {
					return v.Ref == d.Ref && slices.Contains(v.Params, name) &&
						onlyVolatileValues(textOf(d.Old, name), textOf(v.New, name), textOf(d.New, name))
				})
			})
			if len(d.Params) == 0 {
				continue
			}
		}
		kept = append(kept, d)
	}
	return kept
}

// onlyRetitled recognises a title that differs each time, which shows as one resource dropped and another added from the same line.
func onlyRetitled(added *catalog.Resource, volatile []catalog.Difference) bool {
	whole := func(r *catalog.Resource) string {
		return r.Title + "\n" + value.Text(r.Params) + "\n" + textOf(r, "content")
	}
	return slices.ContainsFunc(volatile, func(repeat catalog.Difference) bool {
		if repeat.Old != nil || repeat.New.Type != added.Type || repeat.New.File != added.File {
			return false
		}
		return slices.ContainsFunc(volatile, func(base catalog.Difference) bool {
			return base.New == nil && base.Old.Type == added.Type && base.Old.Location == repeat.New.Location &&
				onlyVolatileValues(whole(base.Old), whole(repeat.New), whole(added))
		})
	})
}

// hasMore is whether a patch adds more resources of a type than any compile does.
func hasMore(differences, volatile []catalog.Difference, kind string) bool {
	added := func(all []catalog.Difference) (n int) {
		for _, d := range all {
			if d.Old == nil && d.New.Type == kind {
				n++
			}
		}
		return n
	}
	return added(differences) > added(volatile)
}

// textOf is a parameter as text. It is empty for content that is withheld, of which nothing can be compared.
func textOf(r *catalog.Resource, name string) string {
	if name == "content" && r.Content != nil {
		return string(r.Content.Bytes)
	}
	return r.Text(name)
}

// onlyVolatileValues is whether patched differs from base in no other values than repeat does.
func onlyVolatileValues(base, repeat, patched string) bool {
	baseLines, repeatLines, patchedLines := diff.Lines(base), diff.Lines(repeat), diff.Lines(patched)
	if len(baseLines) != len(repeatLines) || len(baseLines) != len(patchedLines) {
		return false
	}
	for i, line := range baseLines {
		if line == patchedLines[i] {
			continue
		}
		pattern, err := regexp.Compile(volatilePattern(line, repeatLines[i]))
		if err != nil || !pattern.MatchString(patchedLines[i]) {
			return false
		}
	}
	return true
}

// moment matches a time of day with its date. Two compiles may differ in its last digit alone, and a third in all.
const moment = `(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\w*,? +)?` +
	`(?:\d+[-/.]\d+[-/.]\d+[T _]|(?:\d+ +)?(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\w* +\d+,? +)?` +
	`\d\d?:\d\d:\d\d(?:[.,]\d+)?`

var (
	valueToken  = regexp.MustCompile(`(?s)` + moment + `|\d+\.\d{4,}(?:e-\d+)?|[[:alnum:]]+|.`)
	wholeMoment = regexp.MustCompile(`^` + moment + `$`)
	// encoded matches base64, in which the punctuation falls anywhere.
	encoded = regexp.MustCompile(`[[:alnum:]+/_-]{20,}`)
)

// volatilePattern matches a line with other values in the places where its two samples differ.
func volatilePattern(base, repeat string) string {
	tokens := valueTokens(base, repeat)
	var pattern strings.Builder
	done := 0
	for _, place := range diff.Between(tokens, valueTokens(repeat, base)) {
		pattern.WriteString(regexp.QuoteMeta(strings.Join(tokens[done:place.From], "")))
		pattern.WriteString(valuePattern(strings.Join(tokens[place.From:place.To], ""), strings.Join(place.New, "")))
		done = place.To
	}
	return `^` + pattern.String() + regexp.QuoteMeta(strings.Join(tokens[done:], "")) + `$`
}

// valueTokens splits a line into values. A long run counts as one if it looks random, and the other sample lacks it.
func valueTokens(line, other string) (tokens []string) {
	done := 0
	for _, span := range encoded.FindAllStringIndex(line, -1) {
		if run := line[span[0]:span[1]]; looksRandom(run) && !strings.Contains(other, run) {
			tokens = append(tokens, valueToken.FindAllString(line[done:span[0]], -1)...)
			tokens = append(tokens, run)
			done = span[1]
		}
	}
	return append(tokens, valueToken.FindAllString(line[done:], -1)...)
}

// looksRandom tells base64 from a path or a name by its capitals, which are about two in five.
func looksRandom(run string) bool {
	capitals := 0
	for _, r := range run {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals*10 >= len(run) && capitals*10 <= len(run)*8
}

// valuePattern matches the values that are written like two samples.
func valuePattern(a, b string) string {
	switch {
	case wholeMoment.MatchString(a) && wholeMoment.MatchString(b):
		return moment
	case encoded.FindString(a) == a && a != "" && looksRandom(a):
		return encoded.String()
	}
	var others strings.Builder
	for _, r := range a + b {
		fmt.Fprintf(&others, `\x{%x}`, r)
	}
	return `[[:alnum:]` + others.String() + `]*`
}

// volatile reports whether a parameter differs on every compile, or with no parameter, whether the resource comes and goes.
func (t *Target) volatile(ref, param string) bool {
	return slices.ContainsFunc(t.baseline.Volatile, func(d catalog.Difference) bool {
		return d.Ref == ref && (len(d.Params) == 0 || slices.Contains(d.Params, param))
	})
}

// volatile is false for a parameter that the patch changes in more than its volatile values. besideVolatileLines judges content.
func (e effectCheck) volatile(ref, param string) bool {
	changed := func(d catalog.Difference) bool { return d.Ref == ref && slices.Contains(d.Params, param) }
	return e.Target.volatile(ref, param) && (param == "content" || !slices.ContainsFunc(e.steady, changed))
}
