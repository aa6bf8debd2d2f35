package redact

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
)

// digester puts keyed digests in place of what a workstation can compile again, and of the words that may be private.
// It comes after the placeholders: a digest of a known secret could be tested against guesses.
type digester struct {
	*redactor
	key secret.Key
	// delivered are the words of the catalog that look generated, or like a passphrase. The code may hold them encrypted.
	delivered map[string]bool
	// hidden has the words that have a digest somewhere in the changes, and shown those that stand there in clear.
	hidden, shown map[string]bool
	// spelled has, by a line of a changed file, what the recording has for it.
	spelled map[string]string
}

func (r *redactor) digest(o *session.Outcome, document any) any {
	d := &digester{
		redactor: r, key: o.DigestKey,
		delivered: map[string]bool{}, hidden: map[string]bool{}, shown: map[string]bool{}, spelled: map[string]string{},
	}
	d.findDelivered(o.Catalog)
	for i := range o.Changes {
		if c := &o.Changes[i]; r.revealed(c.Change) {
			d.show(c.Change)
		} else {
			d.change(c)
		}
	}
	for i := range o.Changes {
		if c := &o.Changes[i]; c.Kind == diffmodel.Unread {
			c.Name = d.command(c.Name)
		} else if c.Validated != nil {
			c.Validated.Output = d.command(c.Validated.Output)
		}
	}
	for i, command := range o.Commands {
		o.Commands[i].Text = d.command(command.Text)
	}
	return d.catalog(document, o.Catalog)
}

func (d *digester) findDelivered(cached *catalog.Catalog) {
	if cached == nil {
		return
	}
	for _, resource := range cached.Resources {
		for _, leaf := range value.Walk(resource.Params) {
			text, _ := leaf.(string)
			for _, word := range secret.Words(text) {
				if secret.LooksGenerated(word) {
					d.delivered[word] = true
				}
			}
			for _, setting := range phraseSetting.FindAllStringSubmatch(text, -1) {
				d.delivered[setting[1]] = true
			}
		}
	}
}

// phraseSetting is a line of a key and one long word that is no path, host or constant. It may be a passphrase.
var phraseSetting = regexp.MustCompile(`(?m)^[ \t]*[\w.-]+["']?[ \t]*[ \t=:][ \t]*["']?([[:alnum:]][[:alnum:]!#%&*+?^~-]{11,})["';,]*\r?$`)

func (d *digester) show(c diffmodel.Change) {
	for _, state := range files(c) {
		d.words(string(state.Content), func(string) bool { return false })
	}
}

func (d *digester) words(text string, hide func(word string) bool) string {
	return secret.ReplaceWords(text, func(word string) string {
		if hide(word) {
			d.hidden[word] = true
			return d.key.Word(word)
		}
		d.shown[word] = true
		return word
	})
}

func (d *digester) change(c *classify.Change) {
	d.words(c.Name+" "+c.From, func(string) bool { return false })
	// A crontab is private.
	inEntry := func(word string) bool {
		return d.delivered[word] || c.Kind == diffmodel.Cron && secret.LooksGenerated(word)
	}
	if c.Kind == diffmodel.Cron {
		c.Name = d.words(c.Name, inEntry)
	}
	text := d.textOf(c)
	for _, state := range []**diffmodel.State{&c.Before, &c.After} {
		if *state == nil {
			continue
		}
		digested := **state
		if len(digested.Content) > 0 && bytes.IndexByte(digested.Content, 0) < 0 {
			digested.Content = []byte(text.digest(string(digested.Content)))
		} else if len(digested.Content) > 0 && text.privacy != public {
			digested.Content = nil
			digested.Withheld = reason.WithheldPrivateBinary.With().String()
		}
		digested.Attrs = maps.Clone(digested.Attrs)
		for name, attribute := range digested.Attrs {
			if slices.Contains(freeTextAttributes, name) {
				digested.Attrs[name] = d.words(attribute, inEntry)
			} else {
				d.words(attribute, func(string) bool { return false })
			}
		}
		*state = &digested
	}
}

// changedText decides for each line of one file.
type changedText struct {
	*digester
	privacy privacy
	// written are the lines that Puppet wrote, and kept those that the operator left. ofWritten are the words of the rest.
	written, kept, ofWritten map[string]bool
	isGone                   bool
	// isDeclared is set where the code says that the text is not to be shown.
	isDeclared bool
}

func (d *digester) textOf(c *classify.Change) changedText {
	text := changedText{digester: d, privacy: d.privacyOf(c.Change), isGone: c.After.Absent, ofWritten: map[string]bool{}}
	text.kept = lineSet(c.After.Content)
	if c.Before == nil {
		return text
	}
	for _, resource := range d.resourcesOf(c.Change) {
		if conffile.ActionOf(resource) != conffile.Writes {
			continue
		}
		text.isDeclared = d.isDeclaredPrivate(c.Change)
		switch {
		case resource.Content.Unknown == "":
			text.written = lineSet([]byte(d.content(c.Name, string(resource.Content.Bytes))))
		case !c.ChangedSinceRun:
			text.written = lineSet(c.Before.Content)
		}
	}
	before := lineSet(c.Before.Content)
	maps.DeleteFunc(text.kept, func(line string, _ bool) bool { return !before[line] })
	for line := range before {
		if text.isDeclared || text.written[line] && !text.kept[line] {
			for _, word := range secret.Words(line) {
				text.ofWritten[word] = true
			}
		}
	}
	return text
}

func lineSet(content []byte) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(string(content)) {
		lines[strings.TrimSuffix(line, "\n")] = true
	}
	return lines
}

func (t changedText) digest(text string) string {
	var out strings.Builder
	inPublicBlock := false
	for line := range strings.Lines(text) {
		bare := strings.TrimSuffix(line, "\n")
		inPublicBlock = inPublicBlock && !strings.HasPrefix(line, "-----END") || publicBlock.MatchString(line)
		switch {
		case t.written[bare] && (t.kept[bare] || t.isGone) && secret.CountMarks(line) == 0:
			out.WriteString(t.key.Line(line))
		case inPublicBlock:
			out.WriteString(line)
		default:
			t.spelled[bare] = t.words(bare, t.hides(bare))
			out.WriteString(t.spelled[bare] + line[len(bare):])
		}
	}
	return out.String()
}

var publicBlock = regexp.MustCompile(`^-----BEGIN (?:[A-Z ]*CERTIFICATE|[A-Z ]*PUBLIC KEY|DH PARAMETERS)`)

func (t changedText) hides(line string) func(word string) bool {
	isComment := strings.HasPrefix(strings.TrimSpace(line), "# ")
	return func(word string) bool {
		isWrittenValue := t.isDeclared && t.ofWritten[word] && !strings.HasPrefix(strings.TrimSpace(line), word)
		if (t.privacy == privateWords && !isComment || isWrittenValue) && !secret.IsPlain(word) {
			return true
		}
		return t.delivered[word] || (t.privacy != public || t.written[line] || t.ofWritten[word]) && secret.LooksGenerated(word)
	}
}

// command hides what the changes hide, and whatever looks generated and is in none of them.
func (d *digester) command(line string) string {
	return secret.ReplaceWords(line, func(word string) string {
		if d.hidden[word] && len(word) >= minTypedSecret && (!d.shown[word] || secret.LooksGenerated(word)) ||
			secret.LooksGenerated(word) && !d.shown[word] {
			return d.key.Word(word)
		}
		return word
	})
}
