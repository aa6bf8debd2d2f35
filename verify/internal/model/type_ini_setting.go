package model

import (
	"strings"

	"repair/internal/conffile"
	"repair/verify/internal/lang"
)

func init() { register("Ini_setting", rankEntry, iniSettingModel) }

// iniFormat has keys such as "[section] setting". A value follows "=", ":" or a space.
var iniFormat = &format{name: "ini", parse: parseINI}

func iniKey(section, setting string) string { return "[" + section + "] " + setting }

func parseINI(text string) map[string]string {
	settings := map[string]string{}
	for _, s := range conffile.SettingsInAnySyntax(text) {
		settings[iniKey(s.Section, s.Key)] = s.Value
	}
	return settings
}

func iniEntry(section, setting string) *entry {
	key := iniKey(section, strings.TrimSpace(setting))
	label := "the setting " + strings.TrimPrefix(key, "[] ")
	return &entry{entryKey: entryKey{iniFormat, key}, label: label, header: "[" + section + "]\n"}
}

// iniLine is the line that the resource writes, where parseINI reads that back.
func iniLine(r *Resource, value string) string {
	params := conffile.IniSettingOf(r.Resource)
	value = strings.ReplaceAll(value, "\n", `\n`)
	line := params.Key + params.Separator + value
	readsBack := value != "" && parseINI(line)[iniKey("", params.Key)] == strings.TrimSpace(value)
	if readsBack || strings.Contains(params.Separator, "=") {
		return line
	}
	return params.Key + "=" + value
}

func iniSettingModel(b *builder, r *Resource) *lang.Stmt {
	if r.Text("path") == "" {
		return b.opaque("its provider chooses the file")
	}
	params := conffile.IniSettingOf(r.Resource)
	line := ""
	if !params.Absent {
		line = iniLine(r, params.Value)
	} else {
		b.assume("The header of an INI section that has lost its last setting does not matter.")
	}
	edit := b.keepEntryIn(r.Text("path"), iniEntry(params.Section, params.Key), line)
	if params.RefreshOnly {
		return b.onRefresh(edit)
	}
	if !params.ReadsBack() {
		return lang.Do(edit, lang.Changed)
	}
	return edit
}
