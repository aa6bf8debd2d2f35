// Package conffile says what a configuration file means, and what Puppet's resources do to one.
package conffile

import (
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

// modelledParams lists what the model of each editor covers, besides metaparameters. Its provider is asked about all else.
var modelledParams = map[string][]string{
	"File_line": strings.Fields(`ensure name path line match after multiple replace match_for_absence append_on_no_match
		replace_all_matches_not_matching_line encoding`),
	"Ini_setting": strings.Fields(`ensure name path section setting value key_val_separator section_prefix section_suffix indent_char
		indent_width refreshonly force_new_section_creation show_diff`),
}

// Metaparameters are those that every type has.
var Metaparameters = strings.Fields("alias audit before loglevel noop notify require schedule stage subscribe tag")

// PathOf is the path that a modelled resource manages or edits, or "".
func PathOf(r *catalog.Resource) string {
	if r.WritesFile() {
		return r.Name
	}
	if modelledParams[r.Type] == nil || !path.IsAbs(r.Text("path")) {
		return ""
	}
	return path.Clean(r.Text("path"))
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
	for _, param := range r.Params {
		if !slices.Contains(modelledParams[r.Type], param.Key) && !slices.Contains(Metaparameters, param.Key) {
			return text, false
		}
	}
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
