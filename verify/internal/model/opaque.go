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

func pathsIn(text string) (names []string) {
	for _, found := range pathInText.FindAllStringSubmatch(text, -1) {
		names = append(names, canonical(found[1]))
	}
	return names
}

// opaque gives up on the effect of the current resource. It is assumed to keep to the absolute paths within the texts.
func (b *builder) opaque(why string, texts ...string) *lang.Stmt {
	r := b.current
	r.Opaque = why
	r.Doubtful = true
	r.Writes = ""
	for _, name := range pathsIn(strings.Join(texts, " ")) {
		if !slices.Contains(r.Names, name) && !isWithin(name, "/dev") {
			r.Names = append(r.Names, name)
		}
	}
	b.assume("A resource whose effect is not modelled touches only the paths that it names.")
	return nil
}

var metaparameters = []string{"alias", "audit", "before", "loglevel", "noop", "notify", "require", "schedule", "stage", "subscribe", "tag"}

func unknownType(b *builder, r *Resource) *lang.Stmt {
	if footprint, isKnown := b.Footprints[r.Resource]; isKnown {
		return b.asSeen(r, footprint)
	}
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
