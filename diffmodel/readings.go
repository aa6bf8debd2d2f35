package diffmodel

import (
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
)

// resourceOfReading is the resource whose provider gave a reading, or nil.
func (in *index) resourceOfReading(c Change) *catalog.Resource {
	typ, name, _ := strings.Cut(strings.TrimSuffix(c.Name, "]"), "[")
	return in.named[[2]string{typ, name}]
}

// readingGaps compares each property that changed with what the resource asks for.
func (t *Target) readingGaps(c Change, in *index) []Gap {
	var gaps []Gap
	if r := in.resourceOfReading(c); r != nil {
		for _, name := range slices.Sorted(maps.Keys(c.After.Attrs)) {
			if want := c.After.Attrs[name]; r.Text(name) != want {
				gaps = append(gaps, Gap{Type: r.Type, Name: r.Name, Resource: r, Attribute: name, Want: want, Reverts: r.Param(name) != nil})
			}
		}
	}
	return gaps
}

// wasRead reports whether the recording has a reading of a resource's property.
func (t *Target) wasRead(r *catalog.Resource, property string) bool {
	return t.recorded(func(c Change) bool {
		_, read := c.After.Attrs[property]
		return read && c.Kind == Reading && c.Name == r.Type+"["+r.Name+"]"
	})
}
