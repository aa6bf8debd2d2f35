package redact

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
	"repair/trace/internal/classify"
	"repair/trace/internal/session"
	"repair/trace/internal/shell"
	"repair/trace/internal/snapshot"
)

// privacy is how much of a file may be secret though nothing marks it so.
type privacy int

const (
	public privacy = iota
	// privateSettings hide what looks generated, and privateWords all but the plainest words.
	privateSettings
	privateWords
)

const othersMayRead = 0o004

// privacyOf goes by what the site says of a file: its mode, show_diff, and values that are Sensitive or deferred.
func (r *redactor) privacyOf(c diffmodel.Change) privacy {
	states := files(c)
	if len(states) == 0 || filepath.Base(c.Name) == "authorized_keys" {
		return public
	}
	isClosed := func(s *diffmodel.State) bool { return s.Mode&othersMayRead == 0 }
	if !slices.ContainsFunc(states, isClosed) && !r.isDeclaredPrivate(c) {
		if !r.inClosedDirectory(c.Name) {
			return public
		}
		// A person's home is closed whatever it holds.
		if classify.Within(c.Name, "/home") && !secret.IsCredentialFile(c.Name) {
			return privateSettings
		}
	}
	if slices.ContainsFunc(states, func(s *diffmodel.State) bool { return !secret.HasSettings(c.Name, string(s.Content)) }) {
		return privateWords
	}
	return privateSettings
}

// inClosedDirectory looks no higher than a directory that the operator asked to watch.
func (r *redactor) inClosedDirectory(name string) bool {
	for dir := filepath.Dir(name); len(dir) > 1 && !slices.Contains(r.config.Watch, dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&0o001 == 0 {
			return true
		}
	}
	return false
}

func (r *redactor) resourcesOf(c diffmodel.Change) []*catalog.Resource {
	return r.managed.Paths[snapshot.Resolve(cmp.Or(c.From, c.Name))]
}

func (r *redactor) isDeclaredPrivate(c diffmodel.Change) bool {
	_, isSensitive := r.sensitive[snapshot.Resolve(cmp.Or(c.From, c.Name))]
	return isSensitive || slices.ContainsFunc(r.resourcesOf(c), func(resource *catalog.Resource) bool {
		return !resource.Flag("show_diff", true) || isDeferred(resource)
	})
}

func isDeferred(resource *catalog.Resource) bool {
	return strings.Contains(value.Text(resource.Params), catalog.DeferredPrefix)
}

// hideDeferredSettings hides the value in each line that a resource with a deferred value sets. The catalog does not hold that value.
func (r *redactor) hideDeferredSettings(c diffmodel.Change, text string) string {
	for _, resource := range r.resourcesOf(c) {
		if resource.WritesFile() || !isDeferred(resource) {
			continue
		}
		keys := strings.Fields(resource.Title)
		for _, param := range resource.Params {
			keys = append(keys, strings.Trim(value.Text(param.Value), `^$=: \s*`))
		}
		for i := range keys {
			keys[i] = regexp.QuoteMeta(strings.ToValidUTF8(keys[i], ""))
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return key == "" })
		setting := regexp.MustCompile(`(?m)^([ \t]*(?:` + strings.Join(keys, "|") + `)[ \t]*[=: \t][ \t]*)([^\s<].*?)(\r?)$`)
		text = setting.ReplaceAllStringFunc(text, func(line string) string {
			parts := setting.FindStringSubmatch(line)
			return parts[1] + r.Learn(parts[2]) + parts[3]
		})
	}
	return text
}

// factDirectories hold the external facts of the machine itself.
var factDirectories = []string{"/etc/facter/facts.d", "/etc/puppetlabs/facter/facts.d", "/opt/puppetlabs/facter/facts.d"}

// privateFactSources is the text of those that only root may read. It names their facts, whether it is data or a script.
func (r *redactor) privateFactSources() (text string) {
	for _, dir := range factDirectories {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			path, _ := filepath.EvalSymlinks(filepath.Join(dir, entry.Name()))
			if e, _ := snapshot.Stat(path); e.Mode&othersMayRead == 0 || r.inClosedDirectory(path) {
				text += string(readSmall(path)) + "\n"
			}
		}
	}
	return text
}

// privateFacts hides what looks generated, and any longer text that the catalog does not hold.
func (r *redactor) privateFacts(facts value.Hash, rawCatalog []byte) value.Hash {
	sources := r.privateFactSources()
	facts = slices.Clone(facts)
	for i, fact := range facts {
		if sources == "" || !regexp.MustCompile(`(?i)(?:^|[\s"'{,])`+regexp.QuoteMeta(fact.Key)+`["']?\s*[:=]`).MatchString(sources) {
			continue
		}
		facts[i].Value = secret.Everywhere(fact.Value, func(text string) string {
			hidden := secret.ReplaceWords(text, func(word string) string {
				if secret.LooksGenerated(word) {
					return r.Learn(word)
				}
				return word
			})
			if strings.ContainsAny(text, " \t\n") && !strings.Contains(string(rawCatalog), text) {
				return r.Placeholder(text)
			}
			return hidden
		})
	}
	return facts
}

// learnSeen finds the secrets in what the changed files held at any step, so that they are hidden in all.
func (r *redactor) learnSeen(o *session.Outcome) {
	if o.Seen == nil {
		return
	}
	for seen := range o.Seen {
		state := &diffmodel.State{Type: diffmodel.File, Mode: seen.Mode, Content: seen.Content}
		c := diffmodel.Change{Kind: diffmodel.File, Name: seen.Path, After: state}
		if r.revealed(c) || r.transcripts[seen.Path] || classify.PathNoise(seen.Path).Given() {
			continue
		}
		r.content(seen.Path, string(seen.Content))
		if r.privacyOf(c) == privateWords {
			r.noteWords(seen.Content)
		}
	}
}

// dropTranscripts drops the content of the files that copy the session itself, such as a history or what `script` writes, and
// returns their paths. They hold whatever was on the screen, and that they are private says nothing about a command.
func dropTranscripts(o *session.Outcome) map[string]bool {
	paths := map[string]bool{}
	for i, c := range o.Changes {
		// A typed command alone makes no transcript: an operator may try one, and then put it into a cron job.
		if c.After == nil || !c.Background && c.Noise == "" && !bytes.Contains(c.After.Content, []byte(shell.PromptMark)) {
			continue
		}
		for _, command := range o.Commands {
			typed := []byte(command.Text)
			isNew := c.Before == nil || bytes.Count(c.After.Content, typed) > bytes.Count(c.Before.Content, typed)
			paths[c.Name] = paths[c.Name] || strings.Contains(command.Text, " ") && bytes.Contains(c.After.Content, typed) && isNew
		}
		if !paths[c.Name] {
			continue
		}
		why := reason.WithheldTranscript.With().String()
		for _, state := range files(c.Change) {
			state.Content = nil
			state.Withheld = why
		}
		if !c.Background {
			o.Changes[i].Noise = cmp.Or(c.Noise, why)
		}
	}
	return paths
}
