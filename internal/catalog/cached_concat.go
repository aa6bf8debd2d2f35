package catalog

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Many files can share the same fragments, so their texts together can be far larger than the catalog.
const (
	maxJoinedBytes     = 512 << 20
	maxJoinedFragments = 1_000_000
)

// joinFragments gives each concat_file the text of its fragments.
func (c *Catalog) joinFragments(tags map[*Resource][]string) error {
	size, count := 0, 0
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
		count += len(fragments)
		fragments = slices.Compact(fragments)
		size += joinedSize(fragments)
		if size > maxJoinedBytes || count > maxJoinedFragments {
			return fmt.Errorf("its concat files hold more than %d MB or %d fragments", maxJoinedBytes>>20, maxJoinedFragments)
		}
		r.Content = joined(r, fragments)
	}
	return nil
}

func joinedSize(fragments []*Resource) (size int) {
	for _, fragment := range fragments {
		size += len(fragment.Title)
		if fragment.Content != nil {
			size += len(fragment.Content.Bytes)
		}
	}
	return size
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
		content.Unknown = Withheld("merged from its fragments as " + format)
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
