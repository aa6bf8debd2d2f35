package live

import (
	"maps"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/value"
	"repair/trace/internal/agent"
	"repair/trace/internal/shell"
)

// Difference is a resource that two readings disagree on.
type Difference struct {
	Type, title   string
	before, after agent.Reading
	// changed names the properties that differ.
	changed []string
}

// Differences compares what both readings have an answer for.
func Differences(first, last agent.Readings) []Difference {
	var differences []Difference
	for _, typ := range slices.Sorted(maps.Keys(last)) {
		for _, title := range sortedKeys(first[typ].Resources, last[typ].Resources) {
			before, wasRead := stateOf(first[typ], title)
			after, isRead := stateOf(last[typ], title)
			if changed := changedProperties(before, after); wasRead && isRead && len(changed) > 0 {
				differences = append(differences, Difference{Type: typ, title: title, before: before, after: after, changed: changed})
			}
		}
	}
	return differences
}

// BeyondFiles keeps what also differs with the old files in place. The rest is a change to those files, and is recorded as that.
func BeyondFiles(differences []Difference, withOldFiles agent.Readings) []Difference {
	var kept []Difference
	for _, d := range differences {
		old, read := stateOf(withOldFiles[d.Type], d.title)
		if read && old.Absent != d.after.Absent {
			continue
		}
		if read {
			fromFiles := changedProperties(old, d.after)
			d.changed = slices.DeleteFunc(slices.Clone(d.changed), func(name string) bool { return slices.Contains(fromFiles, name) })
		}
		if len(d.changed) > 0 {
			kept = append(kept, d)
		}
	}
	return kept
}

func stateOf(read agent.TypeReading, title string) (state agent.Reading, known bool) {
	if reading, found := read.Resources[title]; found {
		return reading, true
	}
	_, failed := read.Failures[title]
	return agent.Reading{Absent: true}, read.Listed && !failed
}

func changedProperties(before, after agent.Reading) []string {
	if before.Absent != after.Absent {
		return []string{"ensure"}
	}
	return slices.DeleteFunc(sortedKeys(before.Properties, after.Properties), func(name string) bool {
		return diffmodel.ComparableText(valueOf(before, name)) == diffmodel.ComparableText(valueOf(after, name))
	})
}

func valueOf(reading agent.Reading, name string) any {
	if property, found := reading.Properties[name]; found {
		return property.Value.Value
	}
	return "absent"
}

func sortedKeys[V any](a, b map[string]V) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}

func (d Difference) declared() bool { return d.before.Declared || d.after.Declared }

func (d Difference) cameOrWent() bool { return d.before.Absent != d.after.Absent }

// change describes the difference. nameIsTyped is whether the operator gave the resource its name.
func (d Difference) change(cat *catalog.Catalog, nameIsTyped bool) diffmodel.Change {
	c := diffmodel.Change{Kind: diffmodel.Reading, Name: reference(d.Type, d.title)}
	names := d.changed
	if d.cameOrWent() || !d.declared() {
		names = slices.DeleteFunc(sortedKeys(d.before.Properties, d.after.Properties), func(name string) bool {
			return (d.before.Properties[name].Implied || d.after.Properties[name].Implied) && !slices.Contains(d.changed, name)
		})
	}
	resource := cat.Resource(c.Name)
	c.Before = state(d.before, names, resource)
	c.After = state(d.after, names, resource)
	for _, name := range names {
		if _, stated := c.After.Attrs[name]; stated && !d.settable(name) {
			c.After.Attrs[name+diffmodel.NoteUnsettable] = "true"
		}
	}
	if !d.declared() && d.after.Provider != "" {
		c.After.Attrs["provider"] = d.after.Provider
	}
	// A provider numbers or hashes what has no name. Such a name need not be one that it can create, or find again.
	if !d.declared() && (!nameIsTyped || !d.after.Absent && !d.after.Declarable) {
		c.After.Attrs["name"+diffmodel.NoteUnsettable] = "true"
	}
	return c
}

func (d Difference) settable(name string) bool {
	property, hasValue := d.after.Properties[name]
	if !hasValue {
		return slices.Contains(d.after.Removable, name)
	}
	items := value.Texts(property.Value.Value)
	isGone := func(item string) bool { return item != "absent" && !slices.Contains(items, item) }
	lostItem := slices.ContainsFunc(value.Texts(valueOf(d.before, name)), isGone)
	return property.Settable && (!property.AllowsMore || !lostItem)
}

// state holds the named properties. resource is the cached catalog's, or nil.
func state(reading agent.Reading, names []string, resource *catalog.Resource) *diffmodel.State {
	s := &diffmodel.State{Absent: reading.Absent, Attrs: map[string]string{}}
	for _, name := range names {
		if reading.Absent && (name != "ensure" || !reading.Declared) {
			continue
		}
		s.Attrs[name] = diffmodel.EncodeProperty(valueOf(reading, name))
		property := reading.Properties[name]
		if !property.Managed || property.Secret || resource == nil {
			continue
		}
		wanted := resource.Param(name)
		if wanted == nil && property.Default.Value != nil {
			wanted = property.Default.Value
			s.Attrs[name+diffmodel.NoteDefault] = diffmodel.EncodeProperty(wanted)
		}
		if property.InSync && diffmodel.ComparableText(wanted) != diffmodel.ComparableText(property.Value.Value) {
			s.Attrs[name+diffmodel.NoteInSyncWith] = diffmodel.EncodeProperty(wanted)
		}
	}
	return s
}

// wordsOf are the tokens of a resource's title and of its properties in these readings.
func wordsOf(title string, readings ...agent.Reading) []string {
	words := titleWords(title)
	for _, reading := range readings {
		for name, property := range reading.Properties {
			words = append(words, shell.Tokens(name+" "+value.Text(property.Value.Value))...)
		}
	}
	return words
}

// titleWords also spells a path with dots, as a kernel parameter can be.
func titleWords(title string) []string {
	return append(shell.Tokens(title), shell.Tokens(strings.ReplaceAll(title, "/", "."))...)
}

// Unaffected lists the types whose state was shown to lie outside the changed files: each resource was read both times,
// and all that differs is beyond the files.
func Unaffected(first, last agent.Readings, differences, beyondFiles []Difference) (types []string) {
	isWhole := func(read agent.TypeReading) bool {
		return read.Error == "" && len(read.Failures) == 0 && (read.Listed || len(read.Resources) > 0)
	}
	for _, typ := range slices.Sorted(maps.Keys(first)) {
		// An agent has all the plugins that it ever applied. `puppet apply` may have been given others.
		neverApplied := first[typ].Missing && !first[typ].Masterless
		if neverApplied || isWhole(first[typ]) && isWhole(last[typ]) && countChanged(differences, typ) == countChanged(beyondFiles, typ) {
			types = append(types, typ)
		}
	}
	return types
}

func countChanged(differences []Difference, typ string) (properties int) {
	for _, d := range differences {
		if d.Type == typ {
			properties += len(d.changed)
		}
	}
	return properties
}
