package model

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/internal/value"
	"repair/verify/internal/lang"
)

var pathInText = regexp.MustCompile(`(?:^|[\s'"=<>(])(/[^\s'"<>;|&()$*?\\` + "`" + `]+)`)

// opaque gives up on the effect of the current resource. It is assumed to keep to the absolute paths within the texts.
func (b *builder) opaque(why string, texts ...string) *lang.Stmt {
	r := b.current
	r.Opaque = why
	r.Doubtful = true
	r.Writes = ""
	for _, found := range pathInText.FindAllStringSubmatch(strings.Join(texts, " "), -1) {
		if name := canonical(found[1]); !slices.Contains(r.Names, name) && !isWithin(name, "/dev") {
			r.Names = append(r.Names, name)
		}
	}
	b.assume("A resource whose effect is not modelled touches only the paths that it names.")
	return nil
}

var metaparameters = []string{"alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage", "subscribe", "tag"}

func unknownType(b *builder, r *Resource) *lang.Stmt {
	texts := []string{name(r.Resource)}
	for _, param := range r.Params {
		for _, text := range value.Texts(param.Value) {
			if path.IsAbs(text) && !slices.Contains(metaparameters, param.Key) {
				texts = append(texts, text)
			}
		}
	}
	return b.opaque("the type "+strings.ToLower(r.Type)+" has no model", texts...)
}
