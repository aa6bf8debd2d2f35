package engine

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"sync"

	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/puppet"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/value"
)

const redacted = "<redacted>"

// masker hides secrets in what is shown of one patch. It knows those of the patched files and of the node's catalog,
// and so finds them also where a template prints one with nothing to mark it.
type masker struct {
	// outer hides its own secrets first.
	outer *masker
	// lines maps each line of a patched file that only its context marks as secret to what is shown of it.
	lines map[string]string

	mutex sync.Mutex
	known secret.Redactor
}

func newMasker(patch source.Patch, compiled ...*catalog.Catalog) *masker {
	hide := &masker{lines: map[string]string{}}
	tokens := hide.learnCatalogs(compiled...)
	for _, change := range patch {
		for _, text := range [][]byte{change.Old, change.New} {
			if len(text) < 1<<20 && bytes.IndexByte(text, 0) < 0 {
				hide.learnFile(string(text), tokens)
			}
		}
	}
	return hide
}

// knowing returns a masker that also hides the secrets of one more catalog.
func (m *masker) knowing(compiled *catalog.Catalog) *masker {
	inner := &masker{outer: m}
	inner.learnCatalogs(compiled)
	return inner
}

// learnCatalogs learns the values that have a secret's name, and returns the tokens of those that are Sensitive.
func (m *masker) learnCatalogs(compiled ...*catalog.Catalog) map[string]bool {
	tokens, isSecret := map[string]bool{}, map[string]bool{}
	var walk func(name string, v any)
	walk = func(name string, v any) {
		switch v := v.(type) {
		case string:
			if _, asked := isSecret[name]; !asked {
				isSecret[name] = secret.IsName(name)
			}
			if strings.HasPrefix(v, catalog.SensitivePrefix) {
				tokens[v] = true
			} else if isSecret[name] {
				m.known.Value(name, v)
			}
		case []any:
			for _, item := range v {
				walk(name, item)
			}
		case value.Hash:
			for _, entry := range v {
				walk(entry.Key, entry.Value)
			}
		}
	}
	for _, c := range compiled {
		for _, r := range c.Resources {
			walk("", r.Params)
		}
	}
	return tokens
}

var (
	sensitiveCall = regexp.MustCompile(`\bSensitive(?:\[\w+\])?(?:\.new)?\(\s*(?:'((?:[^'\\\n]|\\.)+)'|"((?:[^"\\$\n]|\\.)+)")`)
	quotedText    = regexp.MustCompile(`'([^']+)'|"([^"]+)"`)
	// yamlLine gives a line's indentation, its key if it has one, and its value.
	yamlLine   = regexp.MustCompile(`^(\s*)(?:- +)?(?:['"]?([^\s'"#]+?)['"]?:(?:\s+|$))?(.*?)(?:\s+#.*)?\s*$`)
	convertsTo = regexp.MustCompile(`['"]?([^\s'"]+)['"]?:\s*\{?\s*convert_to:[\s\['"-]*Sensitive`)
)

// learnFile finds a file's secrets: by their names and shapes, and where Puppet treats them as Sensitive.
func (m *masker) learnFile(text string, tokens map[string]bool) {
	m.known.Text(text)
	var converted []*regexp.Regexp
	for _, found := range convertsTo.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(found[1], "^") {
			found[1] = "^" + regexp.QuoteMeta(found[1]) + "$"
		}
		if key, err := regexp.Compile(found[1]); err == nil {
			converted = append(converted, key)
		}
	}
	// block is the indentation of the secret's key whose value the line belongs to, or -1.
	block := -1
	for line := range strings.SplitSeq(text, "\n") {
		parts := yamlLine.FindStringSubmatch(line)
		if parts == nil || strings.TrimSpace(line) == "" {
			continue
		}
		indent, key, scalar := len(parts[1]), parts[2], parts[3]
		if block >= 0 && indent > block {
			m.learnLine(line, strings.TrimSpace(line))
			continue
		}
		isConverted := indent == 0 && slices.ContainsFunc(converted, func(c *regexp.Regexp) bool { return c.MatchString(key) })
		switch block = -1; {
		case strings.IndexAny(scalar, "|>") == 0 && (isConverted || secret.IsName(key)), isConverted && scalar == "":
			block = indent
		case isConverted, len(tokens) > 0 && tokens[puppet.SensitiveToken(scalar)]:
			m.learnLine(line, strings.Trim(scalar, `'"`))
		}
		for _, found := range quotedText.FindAllStringSubmatch(line, -1) {
			if len(tokens) > 0 && tokens[puppet.SensitiveToken(found[1]+found[2])] {
				m.learnLine(line, found[1]+found[2])
			}
		}
		for _, found := range sensitiveCall.FindAllStringSubmatch(line, -1) {
			m.learnLine(line, found[1]+found[2])
		}
	}
}

func (m *masker) learnLine(line, secret string) {
	shown, seen := m.lines[line]
	if !seen {
		shown = line
	}
	// What eyaml has encrypted is no secret, and a reference to another key is none either.
	if at := strings.LastIndex(shown, secret); at >= 0 && secret != "" && !strings.HasPrefix(secret, "ENC[") && !strings.HasPrefix(secret, "%{") {
		m.lines[line] = shown[:at] + redacted + shown[at+len(secret):]
		m.known.Learn(secret)
	}
}

// Numbers and tokens differ from run to run, and mean nothing to the reader.
var (
	numbered = regexp.MustCompile(`<redacted:\d+>`)
	token    = regexp.MustCompile(`'?(?:` + catalog.SensitivePrefix + `|` + catalog.DeferredPrefix + `)[0-9a-f]+>'?`)
)

// text keeps the number of lines.
func (m *masker) text(text string) string {
	if m.outer != nil {
		text = m.outer.text(text)
	}
	if len(m.lines) > 0 {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			if shown, secret := m.lines[line]; secret {
				lines[i] = shown
			}
		}
		text = strings.Join(lines, "\n")
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	text = token.ReplaceAllStringFunc(text, func(found string) string { return strings.Fields(strings.Trim(found, "'"))[0] + ">" })
	return numbered.ReplaceAllString(m.known.Text(secret.Mask(text)), redacted)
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

func withheld(path string, before, after []byte) string {
	for _, text := range [][]byte{before, after} {
		if why := secret.Withhold("/"+strings.TrimPrefix(path, "/"), text); why != "" && text != nil {
			return why
		}
	}
	return ""
}

func (m *masker) diff(path string, before, after []byte) report.FileDiff {
	if why := withheld(path, before, after); why != "" {
		return report.FileDiff{Path: path, Created: before == nil, Deleted: after == nil, Note: "not shown: " + why}
	}
	return report.CompareFile(path, before, after, m.text)
}

// unified renders a patch for `git apply` that quotes none of the repo's secrets. opaque lists the files that take a binary patch for that.
func (m *masker) unified(patch source.Patch, checkout *worktree.Checkout) (text string, opaque []string) {
	for _, change := range patch {
		plain, shown := strings.Split(string(change.Old), "\n"), strings.Split(m.text(string(change.Old)), "\n")
		all := withheld(change.Path, change.Old, nil) != "" && slices.Equal(plain, shown)
		part, isBinary := diff.Discreet(checkout.ForApply(change), func(line int) bool { return all || line > len(shown) || shown[line-1] != plain[line-1] })
		if text += part; isBinary {
			opaque = append(opaque, change.Path)
		}
	}
	return text, opaque
}

// Unified renders a patch for `git apply`, with its context cut short of any secret.
func Unified(patch source.Patch, checkout *worktree.Checkout) string {
	text, _ := newMasker(patch).unified(patch, checkout)
	return text
}

// Mask hides the secrets in a text.
func Mask(text string) string { return newMasker(nil).text(text) }
