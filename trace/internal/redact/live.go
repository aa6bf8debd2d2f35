package redact

import (
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
)

// minTypedSecret is the length of the shortest secret of a provider's that is looked for in commands.
const minTypedSecret = 4

func (r *redactor) learnReadSecrets(secrets []string) {
	for _, text := range secrets {
		if len(text) >= minTypedSecret {
			r.Learn(text)
			r.words[text] = true
		}
	}
}

// reading redacts the properties that only look secret. Those that are known to be have digests for values.
func (r *redactor) reading(s *diffmodel.State) *diffmodel.State {
	if s == nil {
		return nil
	}
	redacted := *s
	redacted.Attrs = maps.Clone(s.Attrs)
	for _, name := range slices.Sorted(maps.Keys(s.Attrs)) {
		if text := s.Attrs[name]; !strings.HasPrefix(text, catalog.SensitivePrefix) && !strings.HasSuffix(name, diffmodel.NoteUnsettable) {
			redacted.Attrs[name] = diffmodel.EncodeProperty(r.Value(name, diffmodel.DecodeProperty(text)))
		}
	}
	return &redacted
}

// validation drops the output for a file whose content is withheld, since a validator quotes what it refuses.
func (r *redactor) validation(c diffmodel.Change) *diffmodel.Validation {
	if c.Validated == nil {
		return nil
	}
	v := *c.Validated
	v.Command = r.Command(v.Command)
	v.Output = r.typed(v.Output)
	if c.After.Withheld != "" {
		v.Output = ""
	}
	return &v
}
