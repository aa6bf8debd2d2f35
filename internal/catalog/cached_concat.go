package catalog

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// joinFragments gives each concat_file the text of its fragments.
func (c *Catalog) joinFragments(tags map[*Resource][]string) {
	byTarget, byTag := map[string][]*Resource{}, map[string][]*Resource{}
	for _, r := range c.Resources {
		if r.Type == "Concat_fragment" {
			byTarget[r.Text("target")] = append(byTarget[r.Text("target")], r)
			for _, tag := range tags[r] {
				byTag[tag] = append(byTag[tag], r)
			}
		}
	}
	for _, r := range c.Resources {
		if r.Type != "Concat_file" {
			continue
		}
		fragments := slices.Concat(byTarget[r.Title], byTarget[r.Name])
		if tag := r.Text("tag"); tag != "" {
			fragments = slices.Concat(fragments, byTarget[tag], byTag[strings.ToLower(tag)])
		}
		numeric := r.Text("order") != "alpha"
		slices.SortFunc(fragments, func(a, b *Resource) int {
			return cmp.Or(compareOrder(a, b, numeric), strings.Compare(a.Name, b.Name), strings.Compare(a.Title, b.Title))
		})
		r.Content = joined(r, slices.Compact(fragments))
	}
}

// compareOrder follows concat: where the order is numeric, whole numbers come before words.
func compareOrder(a, b *Resource, numeric bool) int {
	x, y := cmp.Or(a.Text("order"), "10"), cmp.Or(b.Text("order"), "10")
	m, errX := strconv.ParseUint(x, 10, 64)
	n, errY := strconv.ParseUint(y, 10, 64)
	switch {
	case !numeric || errX != nil && errY != nil:
		return strings.Compare(x, y)
	case errX != nil:
		return 1
	case errY != nil:
		return -1
	}
	return cmp.Compare(m, n)
}

func joined(file *Resource, fragments []*Resource) *Content {
	content := &Content{Bytes: []byte{}}
	if format := file.Text("format"); format != "" && format != "plain" {
		content.Unknown = "merged from its fragments as " + format
	}
	for _, fragment := range fragments {
		content.Fragments = append(content.Fragments, fragment.Ref())
		if fragment.Content == nil {
			continue
		}
		content.Unknown = cmp.Or(content.Unknown, fragment.Content.Unknown)
		content.Bytes = append(content.Bytes, fragment.Content.Bytes...)
		if file.Flag("ensure_newline", false) && !bytes.HasSuffix(fragment.Content.Bytes, []byte("\n")) {
			content.Bytes = append(content.Bytes, '\n')
		}
	}
	if content.Unknown != "" {
		content.Bytes = nil
	} else {
		content.Digest = digest(content.Bytes)
	}
	return content
}
