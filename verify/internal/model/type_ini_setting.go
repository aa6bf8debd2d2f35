package model

import (
	"cmp"
	"strings"

	"repair/verify/internal/lang"
)

func init() { register("Ini_setting", rankEntry, iniSettingModel) }

// iniFormat has keys such as "[section] setting". A value follows "=", ":" or a blank.
var iniFormat = &format{name: "ini", parse: parseINI}

func iniKey(section, setting string) string { return "[" + section + "] " + setting }

func parseINI(text string) map[string]string {
	settings, section := map[string]string{}, ""
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		at := strings.IndexByte(line, '=')
		if at < 0 {
			at = strings.IndexAny(line, ": \t")
		}
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[' && line[len(line)-1] == ']':
			section = line[1 : len(line)-1]
		case at > 0:
			settings[iniKey(section, strings.TrimSpace(line[:at]))] = strings.TrimSpace(line[at+1:])
		}
	}
	return settings
}

func iniEntry(section, setting string) *entry {
	key := iniKey(section, strings.TrimSpace(setting))
	return &entry{entryKey: entryKey{iniFormat, key}, label: "the setting " + strings.TrimPrefix(key, "[] "), header: "[" + section + "]\n"}
}

// iniLine is the line that the resource writes, where parseINI reads that back.
func iniLine(r *Resource, value string) string {
	separator, setting := cmp.Or(r.Text("key_val_separator"), " = "), r.Text("setting")
	value = strings.ReplaceAll(value, "\n", `\n`)
	if line := setting + separator + value; parseINI(line)[iniKey("", setting)] == strings.TrimSpace(value) && value != "" || strings.Contains(separator, "=") {
		return line
	}
	return setting + "=" + value
}

func iniSettingModel(b *builder, r *Resource) *lang.Stmt {
	if r.Text("path") == "" {
		return b.opaque("its provider chooses the file")
	}
	line := ""
	if !absent(r) {
		line = iniLine(r, r.Text("value"))
	}
	edit := b.keepEntryIn(r.Text("path"), iniEntry(r.Text("section"), r.Text("setting")), line)
	if r.Flag("refreshonly", false) {
		return b.onRefresh(edit)
	}
	return edit
}
