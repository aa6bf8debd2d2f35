// Package conffile says what a configuration file means, and what Puppet's resources do to one.
package conffile

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"repair/internal/catalog"
)

// Action is what a resource does to the text of a file. Whether the path exists at all is a matter of its ensure.
type Action int

// The actions.
const (
	// Ignores is for a resource that names no file, is only a container, or is only simulated (noop).
	Ignores Action = iota
	// Manages sets the type, owner or mode of a path, and leaves its text alone.
	Manages
	// Seeds gives a missing file its text, and leaves an existing one alone (replace => false).
	Seeds
	// Writes replaces the whole text.
	Writes
	// Edits changes a part of the text.
	Edits
)

// notEditors have a path or a target that is no file to edit, or whose entries are compared one by one.
var notEditors = []string{"Exec", "Service", "Tidy", "Concat_fragment", "Cron", "Host", "Mount", "Ssh_authorized_key"}

// PathOf is the path that a resource manages or edits, or "". Any type that names a file is taken to edit it.
func PathOf(r *catalog.Resource) string {
	if r.WritesFile() {
		return r.Name
	}
	name := cmp.Or(r.Text("incl"), strings.TrimPrefix(r.Text("context"), "/files"), r.Text("path"), r.Text("target"))
	if !path.IsAbs(name) || slices.Contains(notEditors, r.Type) {
		return ""
	}
	return path.Clean(name)
}

// ActionOf is what a resource does to its path. It is Ignores for nil.
func ActionOf(r *catalog.Resource) Action {
	switch {
	case r == nil || !r.Native || r.Flag("noop", false) || PathOf(r) == "":
		return Ignores
	case !r.WritesFile():
		return Edits
	case r.Content == nil:
		return Manages
	case !r.Flag("replace", true):
		return Seeds
	}
	return Writes
}

// Editors lists the resources that edit a part of a file, in manifest order.
func Editors(cat *catalog.Catalog, name string) []*catalog.Resource {
	var editors []*catalog.Resource
	for _, r := range cat.Resources {
		if PathOf(r) == name && ActionOf(r) == Edits {
			editors = append(editors, r)
		}
	}
	return editors
}

// Edit returns a file's text after a resource has edited it. known is false where the resource fails or is not modelled.
func Edit(r *catalog.Resource, text string) (edited string, known bool) {
	switch r.Type {
	case "File_line":
		return FileLineOf(r).Apply(text)
	case "Ini_setting":
		return IniSettingOf(r).Apply(text)
	}
	return text, false
}

// puts joins lines as Ruby's method of that name prints them: each ends in a newline.
func puts(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func count(lines []string, matches func(string) bool) (n int) {
	for _, line := range lines {
		if matches(line) {
			n++
		}
	}
	return n
}
