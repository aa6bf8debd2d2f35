package drift

import (
	"cmp"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/reason"
)

// editLines lets a resource that manages part of a file change that file's expected text.
func (f *finder) editLines(r *catalog.Resource, edit func(lines []string) []string) {
	path := filepath.Clean(r.Text("path"))
	text, seen := f.edited[path]
	if !seen {
		state := read(path)
		if state == nil || state.Type != diffmodel.File || state.Withheld != "" || !filepath.IsAbs(path) {
			f.skip(r, reason.CaptureUnreadable)
			return
		}
		text = string(state.Content)
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if edited := edit(slices.Clone(lines)); !slices.Equal(edited, lines) {
		f.edited[path] = strings.Join(edited, "\n") + "\n"
	}
}

func (f *finder) listEdited() {
	for _, path := range slices.Sorted(maps.Keys(f.edited)) {
		actual := read(path)
		if actual == nil {
			continue
		}
		expected := *actual
		expected.Content = []byte(f.edited[path])
		// A file resource may have found its mode or owner changed, and a path has one change.
		if at := slices.IndexFunc(f.Changes, func(c diffmodel.Change) bool {
			return c.Kind == diffmodel.File && c.Name == path && c.Before.Digest == c.After.Digest
		}); at >= 0 {
			listed := f.Changes[at].Before
			expected.Mode = listed.Mode
			expected.Owner = listed.Owner
			expected.Group = listed.Group
			f.Changes = slices.Delete(f.Changes, at, at+1)
		}
		f.addPath(path, &expected, actual)
	}
}

func (f *finder) fileLine(r *catalog.Resource) {
	match, err := regexp.Compile(r.Text("match"))
	if err != nil || isOpaque(r.Text("line")) {
		f.skip(r, reason.CaptureLineNeedsRuby)
		return
	}
	line := r.Text("line")
	matches := func(text string) bool { return r.Text("match") != "" && match.MatchString(text) }
	f.editLines(r, func(lines []string) []string {
		switch at := slices.IndexFunc(lines, matches); {
		case r.Text("ensure") == "absent":
			return slices.DeleteFunc(lines, func(text string) bool {
				return text == line && line != "" || r.Flag("match_for_absence", false) && matches(text)
			})
		case slices.Contains(lines, line), at >= 0 && !r.Flag("replace", true):
		case at >= 0:
			lines[at] = line
		case r.Flag("append_on_no_match", true):
			return append(lines, line)
		}
		return lines
	})
}

func (f *finder) iniSetting(r *catalog.Resource) {
	separator, setting, wanted := cmp.Or(r.Text("key_val_separator"), " = "), r.Text("setting"), strings.TrimSpace(r.Text("value"))
	separatorPattern := cmp.Or(regexp.QuoteMeta(strings.TrimSpace(separator)), `\s`)
	assignment, err := regexp.Compile(`^(\s*` + regexp.QuoteMeta(setting) + `\s*` + separatorPattern + `\s*)(.*?)\s*$`)
	if err != nil || isOpaque(wanted) || r.Param("section_prefix") != nil {
		f.skip(r, reason.CaptureValueNeedsRuby)
		return
	}
	f.editLines(r, func(lines []string) []string {
		section, end, absent := "", 0, r.Text("ensure") == "absent"
		for i, line := range lines {
			if name := strings.TrimSpace(line); strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
				section = name[1 : len(name)-1]
			}
			if section != r.Text("section") || strings.TrimSpace(line) == "" {
				continue
			}
			switch parts := assignment.FindStringSubmatch(line); {
			case parts == nil:
				end = i + 1
				continue
			case absent:
				return slices.Delete(lines, i, i+1)
			case parts[2] != wanted:
				lines[i] = parts[1] + wanted
			}
			return lines
		}
		switch {
		case absent:
			return lines
		case end == 0 && r.Text("section") != "":
			return append(lines, "["+r.Text("section")+"]", setting+separator+wanted)
		}
		return slices.Insert(lines, end, setting+separator+wanted)
	})
}
