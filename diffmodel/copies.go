package diffmodel

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
)

// localSourceOf is the path on the node that a file resource copies, or "" if it has another source, or several.
func localSourceOf(r *catalog.Resource) string {
	sources := r.Texts("source")
	if len(sources) != 1 {
		return ""
	}
	name := strings.TrimPrefix(sources[0], "file:")
	if !path.IsAbs(name) {
		return ""
	}
	return path.Clean(name)
}

// localSource is the path on the node that Puppet copies to this one, or "".
func (in *index) localSource(name string) string {
	r := in.governorOf(name)
	if r == nil || localSourceOf(r) == "" {
		return ""
	}
	return localSourceOf(r) + name[len(r.Name):]
}

// copiedAlong reports whether the hot-fix gave a file the same content as its local source. Capturing that one captures both.
func (t *Target) copiedAlong(name string, after *State, in *index) bool {
	source := t.paths[in.localSource(name)]
	if source == nil || !source.alters("content") || after.Type != File || !in.governorOf(name).Flag("replace", true) {
		return false
	}
	return sameContent(source.After, after) && (after.Withheld == "" || after.Digest != "")
}

// sourceDiffers reports whether the local source of a file is known to hold something else than the hot-fix left in that file.
func (p *pathCheck) sourceDiffers() bool {
	source := p.in.localSource(p.name)
	if p.in.writesAllOf(source) {
		content := p.in.files[source].Content
		return content.Unknown == "" && !bytes.Equal(content.Bytes, p.after.Content)
	}
	return p.paths[source] != nil && !sameContent(p.paths[source].After, p.after)
}

// checkCopies finds the resources that copy a removed path.
func (p *pathCheck) checkCopies() {
	names := []string{p.name}
	if c := p.paths[p.name]; c != nil {
		names = append(names, c.Aliases...)
	}
	for _, r := range p.in.copying {
		if slices.Contains(names, localSourceOf(r)) && r.Ensured() != "absent" {
			p.add(Gap{Attribute: "ensure", Blocked: reason.SourceRemoved.With(r.Ref()).At(r.Location)})
		}
	}
}
