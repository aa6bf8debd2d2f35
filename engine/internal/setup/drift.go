package setup

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
)

// Drift lists how a compiled catalog differs from the one that the server sent.
// loose are differences between compiles of this same code, and so no evidence of other code.
func Drift(cached, compiled *catalog.Catalog, loose []catalog.Difference) []catalog.Difference {
	var drift []catalog.Difference
	for _, d := range catalog.Diff(cached, compiled) {
		if d.Old == nil || d.New == nil {
			// Whether a node collects its own export is the server's setting.
			exported := d.Old == nil && slices.ContainsFunc(compiled.Exported, func(r *catalog.Resource) bool { return r.Ref() == d.Ref })
			if !exported && !comesAndGoes(cmp.Or(d.New, d.Old), loose) && !hasNamesake(d, cached, compiled) {
				drift = append(drift, d)
			}
			continue
		}
		d.Params = slices.DeleteFunc(d.Params, func(name string) bool { return explained(d, name, loose) })
		if len(d.Params) > 0 {
			drift = append(drift, d)
		}
	}
	return drift
}

// comesAndGoes is whether the same declaration gives other resources from one compile to the next.
func comesAndGoes(r *catalog.Resource, loose []catalog.Difference) bool {
	return slices.ContainsFunc(loose, func(d catalog.Difference) bool {
		other := cmp.Or(d.New, d.Old)
		return d.Params == nil && other.Type == r.Type && other.Line == r.Line && strings.HasSuffix(r.File, other.File)
	})
}

// hasNamesake is whether the other catalog has the resource, under a title that hides a secret in another way.
func hasNamesake(d catalog.Difference, cached, compiled *catalog.Catalog) bool {
	r, other := d.Old, compiled
	if r == nil {
		r = d.New
		other = cached
	}
	return slices.ContainsFunc(other.Resources, func(o *catalog.Resource) bool {
		return o.Type == r.Type && o.Line == r.Line && diffmodel.Alike(o.Title, r.Title)
	})
}

func explained(d catalog.Difference, name string, loose []catalog.Difference) bool {
	cached, compiled := d.Old, d.New
	if name == "content" && cached.Content != nil && compiled.Content != nil {
		return sameContent(cached.Content, compiled.Content, diffmodel.LooseLines(loose, d.Ref))
	}
	if slices.ContainsFunc(loose, func(l catalog.Difference) bool { return l.Ref == d.Ref && slices.Contains(l.Params, name) }) {
		return true
	}
	was, is := cached.Param(name), compiled.Param(name)
	// A catalog that is sent spells out what the title implies, and leaves out what only repeats it.
	if was == nil || is == nil {
		given := value.Text(cmp.Or(value.Text(was), value.Text(is)))
		return strings.Contains(cached.Title, given) && (was != nil || given == cached.Title) || given == path.Clean(cached.Title)
	}
	before, after := value.Texts(was), value.Texts(is)
	if slices.Contains([]string{"before", "require", "notify", "subscribe", "tag"}, name) {
		before = slices.Compact(slices.Sorted(slices.Values(before)))
		after = slices.Compact(slices.Sorted(slices.Values(after)))
	}
	return slices.EqualFunc(before, after, sameText) || diffmodel.Alike(value.Text(was), value.Text(is))
}

// sameText allows for a regular expression, which a compile gives in Ruby's spelling.
func sameText(cached, compiled string) bool {
	return diffmodel.Alike(cached, compiled) || compiled == "(?-mix:"+cached+")"
}

func sameContent(cached, compiled *catalog.Content, loose []string) bool {
	switch {
	case cached.SourceDigest != "" && compiled.Unknown == "":
		return cached.SourceDigest == compiled.Digest
	case cached.Unknown != "" || compiled.Unknown != "":
		return true
	}
	return diffmodel.OnlyIn(string(cached.Bytes), string(compiled.Bytes), loose)
}
