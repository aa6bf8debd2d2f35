package diffmodel

import (
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/value"
)

// Unread is a command that changes state outside files, where nothing shows what it did. The Name is the command,
// and the attribute "changes" says what it acts on.
const Unread Kind = "command"

// The Attrs of a Reading are the properties that changed, or all of a resource that came, went or is not in the cached catalog.
// A property's name with one of these endings holds what else the server's Puppet said of it.
const (
	// NoteDefault is the value that the type gives it, where the catalog gives none.
	NoteDefault = " (default)"
	// NoteInSyncWith is the cached catalog's value, where that is spelled otherwise and yet in sync.
	NoteInSyncWith = " (in sync with)"
	// NoteUnsettable is set where a manifest cannot ask for the value. On "name", it speaks for the whole resource.
	NoteUnsettable = " (cannot be set)"
)

// EncodeProperty writes a value as an attribute of a Reading: as JSON, unless it is a text that cannot be taken for JSON.
func EncodeProperty(v any) string {
	if text, isText := v.(string); isText {
		if _, err := value.FromJSON([]byte(text)); err != nil {
			return text
		}
	}
	encoded, _ := value.JSON{Value: v}.MarshalJSON() // Plain data always can be.
	return string(encoded)
}

// DecodeProperty undoes EncodeProperty.
func DecodeProperty(attribute string) any {
	if v, err := value.FromJSON([]byte(attribute)); err == nil {
		return v
	}
	return attribute
}

// ComparableText is equal for values that a property takes as the same: a number and its text, one item and a list of it,
// and hashes in any order.
func ComparableText(v any) string {
	var parts []string
	switch v := v.(type) {
	case []any:
		if len(v) == 1 {
			return ComparableText(v[0])
		}
		for _, item := range v {
			parts = append(parts, ComparableText(item))
		}
	case value.Hash:
		for _, entry := range v {
			parts = append(parts, entry.Key+"\x01"+ComparableText(entry.Value))
		}
		slices.Sort(parts)
	default:
		return value.Text(v)
	}
	return "[" + strings.Join(parts, "\x00") + "]"
}

func typeAndTitle(c Change) (typ, title string) {
	typ, title, _ = strings.Cut(strings.TrimSuffix(c.Name, "]"), "[")
	return typ, title
}

// resourceOfReading is the resource whose provider gave a reading, or nil.
func (in *index) resourceOfReading(c Change) *catalog.Resource {
	typ, title := typeAndTitle(c)
	if at := slices.IndexFunc(in.byType[typ], func(r *catalog.Resource) bool { return r.Title == title }); at >= 0 {
		return in.byType[typ][at]
	}
	return in.named[[2]string{typ, title}]
}

// propertiesOf lists what a reading asks of its resource, with ensure first.
func propertiesOf(s *State) []string {
	if s.Absent {
		return []string{"ensure"}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Attrs)), func(name string) bool { return strings.HasSuffix(name, ")") })
	if at := slices.Index(names, "ensure"); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, "ensure")
	}
	return names
}

// readingGaps compares each property that was recorded with what the resource asks for.
func (t *Target) readingGaps(c Change, in *index) []Gap {
	if c.Kind == Unread {
		return []Gap{{Blocked: reason.CommandNotRead.With(c.After.Attrs["changes"]), Unknown: true}}
	}
	r := in.resourceOfReading(c)
	var gaps []Gap
	for _, name := range propertiesOf(c.After) {
		if gap, open := propertyGap(c, r, name); open {
			gap.Reverts = gap.Reverts || r == nil && !c.After.Absent && in.purgesInstancesOf(gap.Type)
			gaps = append(gaps, gap)
		}
	}
	if r != nil && t.base.resourceOfReading(c) == nil && !c.After.Absent {
		gaps = append(gaps, unreadParameters(c, r)...)
	}
	return gaps
}

func propertyGap(c Change, r *catalog.Resource, name string) (gap Gap, open bool) {
	attrs := c.After.Attrs
	gap = Gap{Resource: r, Attribute: name, Want: DecodeProperty(attrs[name])}
	gap.Type, gap.Name = typeAndTitle(c)
	if c.After.Absent {
		gap.Want = "absent"
	}
	if r != nil {
		gap.Name = r.Name
		asked := r.Param(name)
		if byDefault, has := attrs[name+NoteDefault]; has && asked == nil {
			asked = DecodeProperty(byDefault)
		}
		same, inSync := meets(c.After, name, asked)
		sameBefore, inSyncBefore := meets(c.Before, name, asked)
		// A value that was in sync before the fix as well does not bring the fix to another node.
		if same || inSync && !sameBefore && !inSyncBefore {
			return gap, false
		}
		gap.Reverts = asked != nil && !inSync
	}
	switch text := attrs[name]; {
	case strings.Contains(text, catalog.SensitivePrefix) || secret.AnyPlaceholder.MatchString(text):
		gap.Blocked = reason.SecretPropertyValue.With(name)
	case r == nil && attrs["name"+NoteUnsettable] != "":
		gap.Blocked = reason.InstanceUnsettable.With()
	case attrs[name+NoteUnsettable] != "":
		gap.Blocked = reason.PropertyUnsettable.With(gap.Type, name)
	}
	return gap, true
}

// meets reports whether a property has the value that is asked for, and whether the server called it in sync with that.
func meets(s *State, name string, asked any) (same, inSync bool) {
	if s == nil || asked == nil {
		return false, false
	}
	is := func(key string) bool {
		text, has := s.Attrs[key]
		return has && ComparableText(DecodeProperty(text)) == ComparableText(asked)
	}
	if s.Absent {
		return name == "ensure" && asked == "absent", is(name + NoteInSyncWith)
	}
	return is(name), is(name + NoteInSyncWith)
}

// unreadParameters finds what a new declaration asks for beyond the reading.
func unreadParameters(c Change, r *catalog.Resource) []Gap {
	var gaps []Gap
	for _, param := range r.Params {
		_, read := c.After.Attrs[param.Key]
		if !read && param.Value != nil && param.Value != r.Name && !slices.Contains(passiveParams, param.Key) {
			gaps = append(gaps, unknownGap(param.Key, reason.ParameterNotRead.With(r.Ref(), param.Key).At(r.Location)))
		}
	}
	return gaps
}

// purgesInstancesOf reports whether Puppet may remove the instances of a type that no resource names.
// A type whose name starts with that one, such as a rule's chain, is taken to purge it too.
func (in *index) purgesInstancesOf(typ string) bool {
	if r := in.named[[2]string{"Resources", strings.ToLower(typ)}]; r != nil && r.Flag("purge", false) {
		return true
	}
	for other, resources := range in.byType {
		if strings.HasPrefix(other, typ) && slices.ContainsFunc(resources, func(r *catalog.Resource) bool { return r.Flag("purge", false) }) {
			return true
		}
	}
	return false
}

// wasRead reports whether the recording has a reading of a resource's property.
func (t *Target) wasRead(r *catalog.Resource, property string) bool {
	return t.recorded(func(c Change) bool {
		typ, title := typeAndTitle(c)
		isOfResource := c.Kind == Reading && typ == r.Type && (title == r.Title || title == r.Name)
		return isOfResource && slices.Contains(propertiesOf(c.After), property)
	})
}
