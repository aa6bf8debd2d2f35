package measure

import (
	"fmt"
	"slices"
	"strings"

	"repair/internal/value"
)

// Step is some values that may bring the catalog nearer to the hot-fix. Only a compile can tell.
type Step struct {
	Settings []Setting
	// Copied are fields of new members that the hot-fix may not call for: they are a sibling's, or may be the default.
	Copied []Field
	// Unknown are fields that every sibling has, and that were left out because the hot-fix does not show them.
	Unknown []Field
	// IsRead is set where the values were read off the hot-fix by markers.
	IsRead bool
}

// Field is a key of a new member.
type Field struct {
	*Slot
	Path   value.Path
	marked any
}

// Name is the key.
func (f Field) Name() string { return value.Text(f.Path[len(f.Path)-1]) }

func (f Field) indexIn(settings []Setting) int {
	return slices.IndexFunc(settings, func(s Setting) bool { return s.Address == f.Address })
}

func (f Field) isIn(settings []Setting) bool {
	_, exists := f.In(settings)
	return exists
}

// In returns the field's value in some settings.
func (f Field) In(settings []Setting) (any, bool) {
	if i := f.indexIn(settings); i >= 0 {
		return value.At(settings[i].New, f.Path)
	}
	return nil, false
}

// Without returns the settings without some fields.
func Without(settings []Setting, fields ...Field) []Setting {
	settings = slices.Clone(settings)
	for _, f := range fields {
		if f.isIn(settings) {
			i := f.indexIn(settings)
			settings[i].New = value.Delete(settings[i].New, f.Path)
		}
	}
	return settings
}

// Marked returns the settings with a marker in each of some fields.
func Marked(settings []Setting, fields ...Field) []Setting {
	settings = slices.Clone(settings)
	for n, f := range fields {
		i := f.indexIn(settings)
		if i < 0 {
			continue
		}
		held, _ := f.In(settings)
		marker := f.marked
		if forms := formsFor(nil, held); marker == nil && forms != nil {
			marker = forms[0].write(n)
		}
		if holder, _ := value.At(settings[i].New, f.Path[:len(f.Path)-1]); kindOf(holder) == hashKind {
			settings[i].New = value.Set(settings[i].New, f.Path, marker)
		}
	}
	return settings
}

func (s Step) key() string {
	var key strings.Builder
	for _, setting := range s.Settings {
		fmt.Fprintf(&key, "%v %#v ", setting.Address, setting.New)
	}
	return key.String()
}

func (s Step) String() string {
	var names []string
	for _, setting := range s.Settings {
		names = append(names, setting.String())
	}
	return strings.Join(names, " with ")
}
