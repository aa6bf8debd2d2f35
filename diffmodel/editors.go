package diffmodel

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
)

// applyEditor returns a file's text after a resource that edits part of it has run, if that can be predicted.
func applyEditor(r *catalog.Resource, text string) (string, bool) {
	switch r.Type {
	case "File_line":
		return applyFileLine(r, text)
	case "Ini_setting":
		if r.Param("section_prefix") != nil || len(r.Texts("value")) > 1 {
			return text, false
		}
		setting := conffile.Setting{Section: r.Text("section"), Key: cmp.Or(r.Text("setting"), r.Title), Value: strings.TrimSpace(r.Text("value"))}
		separator := cmp.Or(r.Text("key_val_separator"), " = ")
		if r.Text("ensure") == "absent" {
			// Of a repeated setting, each run removes one line.
			removed := conffile.RemoveSetting(text, setting, separator)
			return removed, strings.Count(text, "\n")-strings.Count(removed, "\n") < 2
		}
		// A secret value is unknown here, and a change to it is blocked before this is asked.
		if strings.HasPrefix(setting.Value, catalog.SensitivePrefix) || placeholders.MatchString(conffile.GetSetting(text, setting, separator)) {
			return text, true
		}
		return conffile.SetSetting(text, setting, separator), true
	}
	return text, false
}

func applyFileLine(r *catalog.Resource, text string) (string, bool) {
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	want := r.Text("line")
	isLine := func(line string) bool { return strings.TrimSuffix(line, "\r") == want }
	matches, matchKnown := matcher(r.Text("match"))
	follows, afterKnown := matcher(r.Text("after"))
	known, present := matchKnown && afterKnown, slices.ContainsFunc(lines, isLine)
	switch {
	case r.Text("ensure") == "absent":
		count := len(lines)
		if r.Flag("match_for_absence", false) && r.Param("match") != nil {
			isLine = matches
		}
		if lines = slices.DeleteFunc(lines, isLine); len(lines) == count {
			return text, known
		}
	case present && !r.Flag("replace_all_matches_not_matching_line", false):
		return text, true
	case slices.ContainsFunc(lines, matches):
		if !r.Flag("replace", true) {
			return text, known
		}
		known = known && (count(lines, matches) == 1 || r.Flag("multiple", false))
		for i, line := range lines {
			if matches(line) {
				lines[i] = want
			}
		}
	case present, r.Param("match") != nil && !r.Flag("append_on_no_match", true):
		return text, known
	case slices.ContainsFunc(lines, follows):
		known = known && (r.Param("match") != nil || count(lines, follows) == 1)
		lines = slices.Insert(lines, slices.IndexFunc(lines, follows)+1, want)
	default:
		lines = append(lines, want)
	}
	if len(lines) == 0 {
		return "", known
	}
	return strings.Join(lines, "\n") + "\n", known
}

// matcher tests lines against a Ruby pattern. It reports false for one that Go's syntax lacks.
func matcher(pattern string) (func(string) bool, bool) {
	compiled, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return func(string) bool { return false }, err == nil
	}
	return compiled.MatchString, true
}

func count(lines []string, matches func(string) bool) (n int) {
	for _, line := range lines {
		if matches(line) {
			n++
		}
	}
	return n
}
