package conffile

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"repair/internal/catalog"
)

// maxIndentWidth is the largest indent_width that is modelled.
const maxIndentWidth = 256

// IniSetting is an ini_setting resource. Its methods follow the provider and util/ini_file.rb of puppetlabs-inifile.
type IniSetting struct {
	Setting
	Separator           string
	Absent, RefreshOnly bool
	values              int
	createsSection      bool
	prefix, suffix      string
	indentChar          string
	indentWidth         string
}

// IniSettingOf reads a resource's parameters, with the type's defaults.
func IniSettingOf(r *catalog.Resource) IniSetting {
	param := func(name, unset string) string {
		if r.Param(name) == nil {
			return unset
		}
		return r.Text(name)
	}
	return IniSetting{
		Setting:        Setting{Section: r.Text("section"), Key: strip(r.Text("setting")), Value: strip(strings.Join(r.Texts("value"), " "))},
		Separator:      param("key_val_separator", " = "),
		Absent:         r.Text("ensure") == "absent",
		RefreshOnly:    r.Flag("refreshonly", false),
		values:         len(r.Texts("value")),
		createsSection: r.Flag("force_new_section_creation", true),
		prefix:         param("section_prefix", "["),
		suffix:         param("section_suffix", "]"),
		indentChar:     param("indent_char", " "),
		indentWidth:    r.Text("indent_width"),
	}
}

// iniEdit is a text that has been parsed for one resource.
type iniEdit struct {
	IniSetting
	syntax   iniSyntax
	sections []*section
	// own is the resource's section, or nil. Of several with its name, it is the last.
	own *section
	// assigned are the lines of own that set the key, and current is the last of their values.
	assigned []int
	current  string
}

func (s IniSetting) open(text string) (e iniEdit, ok bool) {
	e.IniSetting = s
	if e.syntax, ok = syntaxOf(s.Separator, s.prefix, s.suffix); !ok {
		return e, false
	}
	e.sections = e.syntax.sections(text)
	for _, section := range e.sections {
		if section.name == s.Section {
			e.own = section
		}
	}
	for i, line := range cmp.Or(e.own, &section{}).lines {
		if a := e.syntax.assignmentIn(line); a.key != "" && a.key == s.Key {
			e.assigned = append(e.assigned, i)
			e.current = a.value
		}
	}
	return e, true
}

// Current is the value that a text has for the resource's key, or "".
func (s IniSetting) Current(text string) string {
	e, _ := s.open(text)
	return e.current
}

// ReadsBack is false where the resource does not find, in the next run, what it has written.
func (s IniSetting) ReadsBack() bool {
	s.RefreshOnly = false
	written, known := s.Apply("")
	e, ok := s.open(written)
	return !known || !ok || e.inSync()
}

// Apply returns the text after one run. known is false where the run fails, or its result is not modelled.
func (s IniSetting) Apply(text string) (edited string, known bool) {
	e, ok := s.open(text)
	switch {
	case !ok || s.values > 1 || !utf8.ValidString(text):
		return text, false
	case e.inSync():
		return text, true
	case s.Key == "" || s.RefreshOnly || e.repeatsSection():
		return text, false
	case s.Absent && len(e.assigned) > 1:
		// inifile removes only some of the lines in one run, and miscounts the rest.
		return text, false
	case s.Absent:
		e.remove()
	case len(e.assigned) > 0:
		e.update()
	default:
		if !e.add() {
			return text, false
		}
	}
	return joinSections(e.sections), true
}

func (e *iniEdit) inSync() bool {
	switch {
	case e.Key == "":
		return e.values == 0 && (e.own == nil) == e.Absent
	case e.own == nil:
		return e.Absent || !e.createsSection
	case len(e.assigned) == 0:
		return e.Absent
	}
	return !e.Absent && (e.values == 0 || e.current == e.Value)
}

// repeatsSection reports a text that inifile garbles when it saves it: it prints the last section of a name in place of each.
func (e *iniEdit) repeatsSection() bool {
	names := map[string]bool{}
	for _, section := range e.sections {
		names[section.name] = true
	}
	return len(names) < len(e.sections)
}

// remove also drops the header of a section that has no line left.
func (e *iniEdit) remove() {
	e.own.lines = slices.Delete(e.own.lines, e.assigned[0], e.assigned[0]+1)
	if len(e.own.lines) == 0 {
		e.own.header = nil
	}
}

func (e *iniEdit) update() {
	for _, i := range e.assigned {
		a := e.syntax.assignmentIn(e.own.lines[i])
		e.own.lines[i] = a.indent + a.key + a.separator + e.Value
	}
}

// add puts the setting below its commented-out form, or else at the end of its section.
func (e *iniEdit) add() (known bool) {
	if e.own == nil {
		e.own = &section{header: []string{e.prefix + e.Section + e.suffix}}
		if len(e.sections) > 1 || len(e.sections[0].lines) > 0 {
			e.own.header = slices.Insert(e.own.header, 0, "\n")
		}
		e.sections = append(e.sections, e.own)
	}
	width, err := strconv.Atoi(cmp.Or(e.indentWidth, strconv.Itoa(e.leastIndent())))
	if err != nil || width < 0 || width > maxIndentWidth {
		return false
	}
	added := []string{strings.Repeat(e.indentChar, width) + e.Key + e.Separator + e.Value}
	lines := e.own.lines
	if e.Section == "" && len(lines) == 0 && len(e.sections) > 1 {
		added = append(added, "\n")
	}
	at := 1 + slices.IndexFunc(lines, e.isCommentedOut)
	if at == 0 {
		at = len(lines)
		for at > 0 && strip(lines[at-1]) == "" {
			at--
		}
	}
	e.own.lines = slices.Insert(lines, at, added...)
	return true
}

func (e *iniEdit) isCommentedOut(line string) bool {
	parts := e.syntax.commented.FindStringSubmatch(line)
	return parts != nil && parts[1] == e.Key
}

func (e *iniEdit) leastIndent() int {
	var widths []int
	for _, line := range e.own.lines {
		if a := e.syntax.assignmentIn(line); a.key != "" {
			widths = append(widths, len(a.indent))
		}
	}
	if len(widths) == 0 {
		return 0
	}
	return slices.Min(widths)
}
