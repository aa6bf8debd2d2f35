package engine

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"repair/internal/catalog"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/textdiff"
)

// masker hides secrets in what is shown of one patch. It knows those of the patched files,
// and so finds them also where a template prints one with nothing to mark it.
type masker struct {
	mutex sync.Mutex
	known secret.Redactor
}

func newMasker(patch source.Patch) *masker {
	hide := &masker{}
	for _, change := range patch {
		for _, text := range [][]byte{change.Old, change.New} {
			if len(text) < 1<<20 && bytes.IndexByte(text, 0) < 0 {
				hide.known.Text(string(text))
			}
		}
	}
	return hide
}

// Numbers and tokens differ from run to run, and mean nothing to the reader.
var (
	numbered = regexp.MustCompile(`<redacted:\d+>`)
	token    = regexp.MustCompile(`'?(?:` + catalog.SensitivePrefix + `|` + catalog.DeferredPrefix + `)[0-9a-f]+>'?`)
)

func (m *masker) text(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	text = token.ReplaceAllStringFunc(text, func(found string) string { return strings.Fields(strings.Trim(found, "'"))[0] + ">" })
	return numbered.ReplaceAllString(m.known.Text(secret.Mask(text)), "<redacted>")
}

func (m *masker) texts(texts []string) []string {
	masked := slices.Clone(texts)
	for i := range masked {
		masked[i] = m.text(masked[i])
	}
	return masked
}

// parameter returns a value as it is shown, or "" if it is not set.
func (m *masker) parameter(name string, v any) string {
	if v == nil {
		return ""
	}
	if text, ok := v.(string); !ok || !token.MatchString(text) {
		v = new(secret.Redactor).Value(name, v)
	}
	return m.text(literal(v))
}

func (m *masker) diff(path string, before, after []byte) textdiff.File {
	for _, text := range [][]byte{before, after} {
		if why := secret.Withhold("/"+strings.TrimPrefix(path, "/"), text); why != "" && text != nil {
			return textdiff.File{Path: path, Created: before == nil, Deleted: after == nil, Note: "not shown: " + why}
		}
	}
	return textdiff.Compare(path, before, after, m.text)
}

func isOld(line textdiff.Line) bool { return line.Old > 0 }

// unified renders a patch for `git apply`, with its context cut short of the secrets that the repo holds.
// exposed is whether it holds one all the same, because git needs that line.
func (m *masker) unified(patch source.Patch) (text string, exposed bool) {
	var out strings.Builder
	for _, change := range patch {
		whole := source.Patch{change}.Unified()
		oldLines := strings.Split(m.text(string(change.Old)), "\n")
		hidden := func(line textdiff.Line) bool {
			return line.Old > 0 && (line.Old > len(oldLines) || oldLines[line.Old-1] != line.Text)
		}
		lines := textdiff.Align(string(change.Old), string(change.New))
		header, _, found := strings.Cut(whole, "\n@@ ")
		if !found || change.New == nil || !slices.ContainsFunc(slices.Concat(textdiff.Hunks(lines, nil)...), hidden) {
			out.WriteString(whole)
			exposed = exposed || change.New == nil && slices.ContainsFunc(lines, hidden)
			continue
		}
		out.WriteString(header + "\n")
		for _, hunk := range textdiff.Hunks(lines, hidden) {
			text := hunk.String()
			if !slices.ContainsFunc(hunk, isOld) {
				// Lines that are added at the end need no context, but for git a hunk at line 1 is the whole file.
				last := max(strings.Count(string(change.Old), "\n"), 2)
				text = strings.Replace(text, "@@ -0,0", fmt.Sprintf("@@ -%d,0", last), 1)
			}
			out.WriteString(text)
			exposed = exposed || slices.ContainsFunc(hunk, hidden)
		}
	}
	return out.String(), exposed
}
