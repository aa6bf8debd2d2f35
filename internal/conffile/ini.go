package conffile

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// Setting is one key of one section. The section before the first header is named "".
type Setting struct{ Section, Key, Value string }

// iniSyntax holds the patterns of lib/puppet/util/ini_file.rb of puppetlabs-inifile.
type iniSyntax struct{ header, setting, commented *regexp.Regexp }

// plainSeparator means itself in a pattern. inifile puts the separator into its patterns without escaping it.
var plainSeparator = regexp.MustCompile(`^[=:> ,~@/!%]+$`)

func newSyntax(separator, prefix, suffix string) (syntax iniSyntax, ok bool) {
	between := cmp.Or(strings.TrimSpace(separator), " ")
	header, err := regexp.Compile(`^\s*` + regexp.QuoteMeta(prefix) + `(.*)` + regexp.QuoteMeta(suffix) + `\s*$`)
	if err != nil || separator == "" || !plainSeparator.MatchString(between) {
		return iniSyntax{}, false
	}
	key, rest := `.*?[^\s`+between+`]`, `(\s*`+between+`[ \t]*)(.*)\s*$`
	return iniSyntax{
		header:    header,
		setting:   regexp.MustCompile(`^(\s*)([^#;\s]|[^#;\s]` + key + `)` + rest),
		commented: regexp.MustCompile(`^\s*[#;]+\s*(` + key + `)` + rest),
	}, true
}

// syntaxOf saves compiling the usual one again.
func syntaxOf(separator, prefix, suffix string) (syntax iniSyntax, ok bool) {
	if strings.TrimSpace(separator) == "=" && prefix == "[" && suffix == "]" {
		return equalsSyntax, true
	}
	return newSyntax(separator, prefix, suffix)
}

var (
	equalsSyntax, _ = newSyntax("=", "[", "]")
	colonSyntax, _  = newSyntax(":", "[", "]")
	spaceSyntax, _  = newSyntax(" ", "[", "]")
)

// assignment is a line that sets a key, in parts. The value keeps any trailing blanks, as it does in inifile.
type assignment struct{ indent, key, separator, value string }

// assignmentIn has an empty key for any other line.
func (s iniSyntax) assignmentIn(line string) assignment {
	if parts := s.setting.FindStringSubmatch(line); parts != nil {
		return assignment{indent: parts[1], key: parts[2], separator: parts[3], value: parts[4]}
	}
	return assignment{}
}

type section struct {
	name string
	// header is its first line. The section named "" has none.
	header []string
	lines  []string
}

func (s iniSyntax) sections(text string) []*section {
	sections := []*section{{}}
	for line := range strings.Lines(text) {
		if parts := s.header.FindStringSubmatch(line); parts != nil {
			sections = append(sections, &section{name: parts[1], header: []string{line}})
			continue
		}
		last := sections[len(sections)-1]
		last.lines = append(last.lines, line)
	}
	return sections
}

func joinSections(sections []*section) string {
	var lines []string
	for _, s := range sections {
		lines = slices.Concat(lines, s.header, s.lines)
	}
	return puts(lines)
}

// Settings lists the settings of a text in order, as ini_setting reads them by default.
func Settings(text string) []Setting { return settings(text, equalsSyntax.assignmentIn) }

// SettingsInAnySyntax is Settings where the separator is not known. A line without "=" is split at its first colon or space.
func SettingsInAnySyntax(text string) []Setting {
	return settings(text, func(line string) assignment {
		if strings.Contains(line, "=") {
			return equalsSyntax.assignmentIn(line)
		}
		line = strings.TrimSpace(line)
		if at := strings.IndexAny(line, ": "); at >= 0 && line[at] == ':' {
			return colonSyntax.assignmentIn(line)
		}
		return spaceSyntax.assignmentIn(line)
	})
}

func settings(text string, read func(line string) assignment) []Setting {
	var list []Setting
	for _, section := range equalsSyntax.sections(text) {
		for _, line := range section.lines {
			if a := read(line); a.key != "" {
				list = append(list, Setting{Section: section.name, Key: a.key, Value: strip(a.value)})
			}
		}
	}
	return list
}

// strip is Ruby's method of that name, which knows only ASCII's spaces.
func strip(text string) string { return strings.Trim(text, " \t\n\v\f\r") }
