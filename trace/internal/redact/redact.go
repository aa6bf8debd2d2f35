// Package redact takes the secrets out of what is about to become a recording.
package redact

import (
	"bytes"
	"cmp"
	"maps"
	"os"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/snapshot"
)

// maxSmallFile is the size of the largest secret file whose words are looked for in commands.
const maxSmallFile = 64 << 10

type redactor struct {
	secret.Redactor
	config  config.Config
	managed classify.Managed
	// sensitive has the managed paths with Sensitive content: with nil if all of it is, and else with those parts.
	sensitive map[string][]string
	// wholeTexts are the contents that are secret as a whole.
	wholeTexts map[string]bool
	// words were in secret files that changed, so they may have been typed.
	words  map[string]bool
	tokens map[string]string
	// withheld has the states whose content was dropped here.
	withheld    map[*diffmodel.State]bool
	transcripts map[string]bool
}

// Outcome redacts in place. One secret gets one placeholder wherever it is. The result hides the same secrets in any other text.
func Outcome(o *session.Outcome, c config.Config) (hide func(string) string) {
	r := &redactor{
		config: c, sensitive: map[string][]string{}, wholeTexts: map[string]bool{}, words: map[string]bool{}, tokens: map[string]string{},
		withheld: map[*diffmodel.State]bool{}, managed: classify.Manages(o.Catalog),
	}
	document, _ := value.FromJSON(o.RawCatalog)
	document = r.hideSensitive(document, o.Catalog)
	r.transcripts = dropTranscripts(o)
	r.withhold(o)
	r.learnReadSecrets(o.ReadSecrets)
	r.learnSeen(o)
	o.Node.Facts = r.privateFacts(o.Node.Facts, o.RawCatalog)
	// The first pass only learns the secrets, so that the second also hides each where nothing marks it.
	r.pass(o, document, false)
	document = r.dropSecretChecksums(document, o)
	r.pass(o, document, true)
	return r.Known
}

func (r *redactor) pass(o *session.Outcome, document any, keep bool) {
	for i := range o.Changes {
		change := r.change(o.Changes[i].Change)
		if keep {
			o.Changes[i].Change = change
		}
	}
	document = r.catalog(document)
	node := r.node(o.Node)
	for i, command := range o.Commands {
		text := r.typed(command.Text)
		if keep {
			o.Commands[i].Text = text
		}
	}
	if !keep {
		return
	}
	o.Node = node
	o.RawCatalog = nil
	document = r.digest(o, document)
	if document != nil {
		o.RawCatalog, _ = value.JSON{Value: document}.MarshalJSON() // What came from JSON goes back to it.
	}
}

func (r *redactor) node(n catalog.Node) catalog.Node {
	for _, hash := range []*value.Hash{&n.Facts, &n.Extensions, &n.External, &n.ServerFacts, &n.Classes, &n.Parameters} {
		*hash, _ = r.Value("", *hash).(value.Hash)
	}
	return n
}

func (r *redactor) typed(line string) string {
	line = r.Command(line)
	var words []string
	for word := range r.words {
		if strings.Contains(line, word) && !strings.Contains(secret.Placeholder(0), word) {
			words = append(words, word)
		}
	}
	slices.SortFunc(words, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, word := range words {
		line = strings.ReplaceAll(line, word, r.Placeholder(word))
	}
	return line
}

func (r *redactor) revealed(c diffmodel.Change) bool {
	path := cmp.Or(c.In, c.Name)
	return strings.HasPrefix(path, "/") && r.config.Reveal.Matches(path) && !r.config.Withhold.Matches(path)
}

// withhold drops the content of Sensitive files, and of copies of any secret file.
func (r *redactor) withhold(o *session.Outcome) {
	digests := r.secretDigests(o)
	for _, c := range o.Changes {
		why := r.whySecret(c.Change, o.Secret, digests)
		if !why.Given() || r.revealed(c.Change) {
			continue
		}
		if c.Noise == "" && c.After.Type == diffmodel.File {
			r.noteWords(readSmall(c.Name))
		}
		for _, state := range files(c.Change) {
			r.noteWords(state.Content)
			r.withheld[state] = true
			state.Content = nil
			state.Withheld = cmp.Or(state.Withheld, why.String())
		}
	}
}

// secretDigests adds the digests of Sensitive files to those of the files that are secret by their path or content.
func (r *redactor) secretDigests(o *session.Outcome) map[string]bool {
	digests := map[string]bool{}
	maps.Copy(digests, o.Secret)
	for path, parts := range r.sensitive {
		if parts == nil && o.Digests != nil && !r.hasSettings(path) {
			digests[o.Digests(path)] = true
		}
	}
	for _, c := range o.Changes {
		if !r.isSensitive(c.Change) {
			continue
		}
		for _, state := range files(c.Change) {
			if len(state.Content) > 0 {
				digests[state.Digest] = true
			}
		}
	}
	delete(digests, "")
	return digests
}

// whySecret speaks for both sides of a change, since an edit of a key leaves most of it.
func (r *redactor) whySecret(c diffmodel.Change, secretFiles, digests map[string]bool) reason.Reason {
	if r.isSensitive(c) {
		return reason.WithheldSensitive.With()
	}
	for _, state := range files(c) {
		switch {
		case secretFiles[state.Digest] && state.Withheld != "":
			return reason.Quoted.With(state.Withheld)
		case r.wholeTexts[string(state.Content)] && !r.isDeclaredPrivate(c) || digests[state.Digest]:
			return reason.WithheldCopyOfSecret.With()
		}
	}
	return reason.Reason{}
}

func files(c diffmodel.Change) []*diffmodel.State {
	isNoFile := func(s *diffmodel.State) bool { return s == nil || s.Type != diffmodel.File }
	return slices.DeleteFunc([]*diffmodel.State{c.Before, c.After}, isNoFile)
}

// hasSettings is whether a Sensitive file is of a format in which the secrets can be told from the rest.
func (r *redactor) hasSettings(path string) bool {
	text := string(readSmall(path))
	return strings.ContainsAny(strings.TrimSpace(text), " \t\n=:") && secret.HasSettings(path, text)
}

// isSensitive is whether a file has to be withheld. One with a Sensitive setting need not be, as long as that value is there to redact.
func (r *redactor) isSensitive(c diffmodel.Change) bool {
	if len(files(c)) == 0 {
		return false
	}
	for _, name := range []string{c.Name, c.From, secret.Original(c.Name)} {
		if name == "" {
			continue
		}
		parts, found := r.sensitive[snapshot.Resolve(name)]
		isLost := func(part string) bool {
			return !secret.Distinctive(part) || !bytes.Contains(c.After.Content, []byte(part))
		}
		if found && (parts == nil && (name != c.Name || !r.hasSettings(name)) || slices.ContainsFunc(parts, isLost)) {
			return true
		}
	}
	return false
}

func readSmall(path string) []byte {
	if e, _ := snapshot.Stat(path); e.Kind != snapshot.File || e.Size > maxSmallFile {
		return nil
	}
	data, _ := os.ReadFile(path)
	return data
}

func (r *redactor) noteWords(content []byte) {
	if len(content) > maxSmallFile {
		return
	}
	r.Text(string(content)) // This learns the secrets in it.
	words := strings.FieldsFunc(string(content), func(c rune) bool { return strings.ContainsRune(" \t\r\n\"':,;=", c) })
	for i, word := range words {
		if word[0] != '/' && (secret.Distinctive(word) || len(word) >= 4 && i == len(words)-1 && !secret.IsName(word)) {
			r.words[word] = true
		}
	}
}

func (r *redactor) change(c diffmodel.Change) diffmodel.Change {
	switch c.Kind {
	case diffmodel.Reading:
		c.Name = r.Text(c.Name)
		c.Before = r.reading(c.Before)
		c.After = r.reading(c.After)
		return c
	case diffmodel.Unread:
		c.Name = r.typed(c.Name)
		return c
	default:
	}
	c.Validated = r.validation(c)
	revealed := r.revealed(c)
	if c.Kind == diffmodel.Cron && !revealed {
		c.Name = r.Command(c.Name)
	}
	for _, state := range []**diffmodel.State{&c.Before, &c.After} {
		if *state != nil && !revealed {
			*state = r.state(c, **state)
		}
	}
	return c
}

var freeTextAttributes = []string{"command", "environment", "options", "device", "comment"}

func (r *redactor) state(c diffmodel.Change, s diffmodel.State) *diffmodel.State {
	if len(s.Content) > 0 {
		redacted := r.content(c.Name, r.hideDeferredSettings(c, string(s.Content)))
		if bytes.IndexByte(s.Content, 0) < 0 {
			s.Content = []byte(redacted)
		} else if redacted != string(s.Content) {
			s.Content = nil
			s.Withheld = reason.WithheldBinarySecret.With().String()
		}
	}
	attrs := s.Attrs
	if attrs != nil {
		s.Attrs = map[string]string{}
	}
	for _, key := range slices.Sorted(maps.Keys(attrs)) {
		switch {
		case key == "password":
			s.Attrs[key] = r.Placeholder(attrs[key])
		case slices.Contains(freeTextAttributes, key):
			s.Attrs[key] = r.Command(attrs[key])
		default:
			s.Attrs[key] = attrs[key]
		}
	}
	return &s
}

// content redacts a file's text. Scripts and crontabs hold command lines.
func (r *redactor) content(path, text string) string {
	isCrontab := strings.HasPrefix(path, "/etc/cron") || classify.Within(path, "/var/spool/cron")
	if isCrontab || strings.HasPrefix(text, "#!") || strings.HasSuffix(path, ".service") {
		return r.Command(text)
	}
	return r.Text(text)
}
