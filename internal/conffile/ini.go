package conffile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Setting is one key of one section. The section before the first header is named "".
type Setting struct{ Section, Key, Value string }

type line struct {
	text    string
	setting Setting
	// indent and lead are the text before the key, and before the value.
	indent, lead string
	commented    bool
}

var header = regexp.MustCompile(`^\s*\[([^\]]*)\]\s*$`)

func parse(text, separator string) []line {
	between := cmp.Or(regexp.QuoteMeta(strings.TrimSpace(separator)), " ")
	pattern := regexp.MustCompile(`^((\s*)([#;]+\s*)?([^#;\s].*?)\s*` + between + `[ \t]*)(.*?)\s*$`)
	var lines []line
	section := ""
	for text := range strings.Lines(text) {
		l := line{text: text}
		if match := header.FindStringSubmatch(text); match != nil {
			section = match[1]
		} else if match := pattern.FindStringSubmatch(text); match != nil {
			l.lead, l.indent, l.commented = match[1], match[2], match[3] != ""
			l.setting.Key, l.setting.Value = match[4], match[5]
		}
		l.setting.Section = section
		lines = append(lines, l)
	}
	return lines
}

func (l line) is(s Setting) bool { return l.setting.Section == s.Section && l.setting.Key == s.Key }

func (l line) sets(s Setting) bool { return l.is(s) && !l.commented }

func join(lines []line) string {
	var text strings.Builder
	for i, l := range lines {
		text.WriteString(l.text)
		if i < len(lines)-1 && !strings.HasSuffix(l.text, "\n") {
			text.WriteByte('\n')
		}
	}
	return text.String()
}

// Settings lists the settings of a text in order.
func Settings(text, separator string) []Setting {
	var settings []Setting
	for _, l := range parse(text, separator) {
		if l.setting.Key != "" && !l.commented {
			settings = append(settings, l.setting)
		}
	}
	return settings
}

// GetSetting returns the value that the text has for the setting's section and key.
func GetSetting(text string, s Setting, separator string) (value string) {
	for _, l := range parse(text, separator) {
		if l.sets(s) {
			value = l.setting.Value
		}
	}
	return value
}

// SetSetting changes the setting in place, or adds it below its commented-out form, or else at the end of its section.
func SetSetting(text string, s Setting, separator string) string {
	lines := parse(text, separator)
	if slices.ContainsFunc(lines, func(l line) bool { return l.sets(s) }) {
		if GetSetting(text, s, separator) == s.Value {
			return text
		}
		for i, l := range lines {
			if l.sets(s) {
				lines[i].text = l.lead + s.Value + "\n"
			}
		}
		return join(lines)
	}
	at, indent := slices.IndexFunc(lines, func(l line) bool { return l.is(s) }), ""
	commented, filled := at >= 0, false
	for i, l := range lines {
		if l.setting.Section != s.Section {
			continue
		}
		if l.setting.Key != "" && !l.commented && (!filled || len(l.indent) < len(indent)) {
			indent, filled = l.indent, true
		}
		if !commented && strings.TrimSpace(l.text) != "" {
			at = i
		}
	}
	added := line{text: indent + s.Key + separator + s.Value + "\n"}
	if at < 0 && s.Section != "" {
		if len(lines) > 0 {
			lines = append(lines, line{text: "\n"})
		}
		return join(append(lines, line{text: "[" + s.Section + "]\n"}, added))
	}
	if len(lines) > 0 && lines[0].setting.Section != "" && at < 0 {
		added.text += "\n"
	}
	return join(slices.Insert(lines, at+1, added))
}

// RemoveSetting drops the setting's lines.
func RemoveSetting(text string, s Setting, separator string) string {
	return join(slices.DeleteFunc(parse(text, separator), func(l line) bool { return l.sets(s) }))
}
