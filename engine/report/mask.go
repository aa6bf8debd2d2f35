package report

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"repair/internal/catalog"
	"repair/internal/diff"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/internal/value"
)

// Masker hides secrets in what is shown of one patch. It knows those of the patched files and of the node's catalog,
// and so finds them also where a template prints one with nothing to mark it.
type Masker struct {
	// outer hides its own secrets first.
	outer *Masker
	// tokens are those of the Sensitive values in its catalogs.
	tokens map[string]bool
	// lines maps each line of a patched file that only its context marks as secret to what is shown of it.
	lines map[string]string

	mutex sync.Mutex
	known secret.Redactor
	// shown remembers what Text gave, since each snapshot of a report repeats the last.
	shown map[string]string
	// unmarked is set where decrypted values come with nothing to mark them, as in a server's catalog.
	unmarked bool
}

// NewMasker learns the secrets of some catalogs.
func NewMasker(compiled ...*catalog.Catalog) *Masker {
	hide := &Masker{}
	hide.tokens = hide.learnCatalogs(compiled...)
	return hide
}

// NewWaryMasker is for a server's catalogs. It shows no line of context, and no word that looks generated.
func NewWaryMasker() *Masker { return &Masker{unmarked: true} }

// Insist has a new masker hide these words too, however plain they are.
func (m *Masker) Insist(words ...string) {
	for _, word := range words {
		m.known.Insist(word)
	}
}

// ForPatch returns a masker that also hides the secrets in the files of a patch.
func (m *Masker) ForPatch(patch source.Patch) *Masker {
	inner := &Masker{outer: m, lines: map[string]string{}, unmarked: m.unmarked}
	for _, change := range patch {
		for _, text := range [][]byte{change.Old, change.New} {
			if len(text) < 1<<20 && bytes.IndexByte(text, 0) < 0 {
				inner.learnFile(string(text), m.tokens)
			}
		}
	}
	return inner
}

// Knowing returns a masker that also hides the secrets of one more catalog.
func (m *Masker) Knowing(compiled *catalog.Catalog) *Masker {
	inner := &Masker{outer: m, unmarked: m.unmarked}
	inner.learnCatalogs(compiled)
	return inner
}

// Learn adds the secrets of one more catalog.
func (m *Masker) Learn(compiled *catalog.Catalog) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.learnCatalogs(compiled)
	m.shown = nil
}

// learnCatalogs learns the values that have a secret's name, and returns the tokens of those that are Sensitive.
func (m *Masker) learnCatalogs(compiled ...*catalog.Catalog) map[string]bool {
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
func (m *Masker) learnFile(text string, tokens map[string]bool) {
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
		indent := len(parts[1])
		key := parts[2]
		scalar := parts[3]
		if block >= 0 && indent > block {
			m.learnLine(line, strings.TrimSpace(line))
			continue
		}
		isConverted := indent == 0 && slices.ContainsFunc(converted, func(c *regexp.Regexp) bool { return c.MatchString(key) })
		block = -1
		switch {
		case strings.IndexAny(scalar, "|>") == 0 && (isConverted || secret.IsName(key)), isConverted && scalar == "":
			block = indent
		case isConverted, len(tokens) > 0 && tokens[catalog.SensitiveToken(scalar)]:
			m.learnLine(line, strings.Trim(scalar, `'"`))
		}
		for _, found := range quotedText.FindAllStringSubmatch(line, -1) {
			if len(tokens) > 0 && tokens[catalog.SensitiveToken(found[1]+found[2])] {
				m.learnLine(line, found[1]+found[2])
			}
		}
		for _, found := range sensitiveCall.FindAllStringSubmatch(line, -1) {
			m.learnLine(line, found[1]+found[2])
		}
	}
}

func (m *Masker) learnLine(line, private string) {
	shown, seen := m.lines[line]
	if !seen {
		shown = line
	}
	// What eyaml has encrypted is no secret, and a reference to another key is none either.
	harmless := private == "" || strings.HasPrefix(private, "ENC[") || strings.HasPrefix(private, "%{")
	if at := strings.LastIndex(shown, private); at >= 0 && !harmless {
		m.lines[line] = shown[:at] + secret.Hidden + shown[at+len(private):]
		m.known.Learn(private)
	}
}

// token differs from run to run, and means nothing to the reader.
var token = regexp.MustCompile(`'?(?:` + catalog.SensitivePrefix + `|` + catalog.DeferredPrefix + `)[0-9a-f]+>'?`)

// Text hides the secrets in a text, and keeps its number of lines.
func (m *Masker) Text(text string) string {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	shown, seen := m.shown[text]
	if !seen {
		if m.shown == nil {
			m.shown = map[string]string{}
		}
		shown = m.hide(text)
		m.shown[text] = shown
	}
	return shown
}

func (m *Masker) hide(text string) string {
	if len(m.lines) > 0 {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = cmp.Or(m.lines[line], line)
		}
		text = strings.Join(lines, "\n")
	}
	if m.outer != nil {
		return secret.Numbered.ReplaceAllString(m.known.Known(m.outer.Text(text)), secret.Hidden)
	}
	text = token.ReplaceAllStringFunc(text, func(found string) string { return strings.Fields(strings.Trim(found, "'"))[0] + ">" })
	if m.unmarked {
		text = hideWords(text, secret.LooksGenerated)
	}
	text = secret.WordDigests.ReplaceAllString(m.known.Known(secret.Mask(text)), secret.Hidden)
	return secret.Numbered.ReplaceAllString(text, secret.Hidden)
}

func hideWords(text string, isSecret func(word string) bool) string {
	return secret.ReplaceWords(text, func(word string) string {
		if isSecret(word) {
			return secret.Hidden
		}
		return word
	})
}

// Parameter returns a value as it is shown, or "" if it is not set.
func (m *Masker) Parameter(name string, v any) string {
	if v == nil {
		return ""
	}
	if text, ok := v.(string); !ok || !token.MatchString(text) {
		v = new(secret.Redactor).Value(name, v)
	}
	return m.Text(Literal(v))
}

func withheld(path string, before, after []byte) string {
	for _, text := range [][]byte{before, after} {
		if why := secret.Withhold("/"+strings.TrimPrefix(path, "/"), text); why != "" && text != nil {
			return why
		}
	}
	return ""
}

// Diff compares two versions of a file, with their secrets hidden.
func (m *Masker) Diff(path string, before, after []byte) FileDiff {
	if why := withheld(path, before, after); why != "" {
		return FileDiff{Path: path, Created: before == nil, Deleted: after == nil, Note: "not shown: " + why}
	}
	if m.unmarked {
		return CompareFile(path, before, after, m.Text).WithoutContext()
	}
	return CompareFile(path, before, after, m.Text)
}

// Printed is a patch for `git apply` that quotes none of the repo's secrets.
type Printed struct {
	// InUTF8 differs from Text where that holds bytes which JSON cannot.
	Text, InUTF8 string
	// Binary lists the files that take a binary patch to keep a secret.
	Binary []string
}

// Unified renders a patch. forApply gives a file's change the line ends that git expects.
func (m *Masker) Unified(patch source.Patch, forApply func(source.FileChange) source.FileChange) (printed Printed) {
	for _, change := range patch {
		plain := strings.Split(string(change.Old), "\n")
		shown := strings.Split(m.Text(string(change.Old)), "\n")
		allSecret := withheld(change.Path, change.Old, nil) != "" && slices.Equal(plain, shown)
		isSecret := func(line int) bool { return allSecret || line > len(shown) || shown[line-1] != plain[line-1] }
		applied := forApply(change)
		part, isBinary := diff.Discreet(applied, isSecret)
		printed.Text += part
		printed.InUTF8 += diff.InUTF8(part, applied)
		if isBinary {
			printed.Binary = append(printed.Binary, change.Path)
		}
	}
	return printed
}

// Mask hides the secrets in a text.
func Mask(text string) string { return NewMasker().Text(text) }
