package propose

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
	"repair/synth/internal/guess"
)

// mostLineResources is where managing the whole file reads better than a resource for each line.
const mostLineResources = 8

// Lines lists the edits that change some lines of a file whose other lines Puppet leaves alone.
func (p *Proposer) Lines(gap diffmodel.Gap, have, text string) []Option {
	change := guess.Between(have, text)
	var lists [][]Option
	for _, pair := range change.Pairs {
		lists = append(lists, p.line(gap, have, text, pair.Old, pair.New, pair.Above))
	}
	for _, line := range change.Added {
		lists = append(lists, p.line(gap, have, text, "", line.Text, line.Above))
	}
	for _, line := range change.Removed {
		lists = append(lists, p.line(gap, have, text, line.Text, "", line.Above))
	}
	if len(lists) != 1 {
		return nil
	}
	return lists[0]
}

// WholeFile has Puppet write all of a file that it did not write before.
func (p *Proposer) WholeFile(gap diffmodel.Gap) []Option {
	removed, added := diff.Changed(gap.Have, value.Text(gap.Want))
	cost := costWholeFile + costLineResource*min(len(removed)+len(added), mostLineResources)
	if diffmodel.HoldsPlaceholder(value.Text(gap.Want)) {
		return nil
	}
	// The whole file would fight the resources that edit its lines.
	if len(editorsOf(p.catalog, gap)) > 0 {
		return nil
	}
	if gap.Resource == nil {
		return each(p.declareNew([]diffmodel.Gap{gap}), func(o *Option) { o.Cost, o.Opening = o.Cost+cost-costWholeFile, true })
	}
	if conffile.ActionOf(gap.Resource) != conffile.Manages {
		return nil
	}
	if gap.Have == "" {
		cost = costAttribute
	}
	return each(p.attribute(gap.Resource, "content", gap.Want), func(o *Option) { o.Cost += cost - costAttribute })
}

func (p *Proposer) line(gap diffmodel.Gap, have, text, old, changed string, above []string) []Option {
	if strings.TrimSpace(old+changed) == "" || diffmodel.HoldsPlaceholder(old+changed) {
		return nil
	}
	// A line resource would fight the provider.
	if options, owned := p.throughEditors(gap, old, changed); owned {
		return options
	}
	was, is := settingIn(have, text, old), settingIn(text, have, changed)
	for _, r := range conffile.Editors(p.catalog, gap.Name) {
		switch {
		case r.Type == "File_line" && old != "" && r.Text("line") == old:
			return p.fileLine(r, have, old, changed)
		case r.Type == "Ini_setting" && was != nil && sameKey(conffile.IniSettingOf(r).Setting, *was):
			if is == nil {
				return p.attribute(r, "ensure", "absent")
			}
			return p.attribute(r, "value", guess.Like(r.Param("value"), is.Value))
		}
	}
	d := fileLine(gap.Name, have, old, changed, above)
	for p.catalog.Resource("File_line["+d.Title+"]") != nil || cmp.Or(p.copies[d.Title], old+changed) != old+changed {
		d.Title += "+"
	}
	p.copies[d.Title] = old + changed
	options := p.atHomes(gap, func(h home) []Option {
		options := p.declared(d, gap, h.near, h.place, costLineResource, nil)
		if setting, ok := iniSetting(gap.Name, have, was, is); ok {
			cost := costLineResource + map[bool]int{true: 2, false: -2}[h.near.Type == "File_line"]
			options = append(options, p.declared(setting, gap, h.near, h.place, cost, nil)...)
		}
		return options
	})
	// Its siblings may be made from data, which a probe can find the way into.
	return each(options, func(o *Option) { o.Blunt = len(editorsOf(p.catalog, gap)) > 0 })
}

func sameKey(a, b conffile.Setting) bool { return a.Section == b.Section && a.Key == b.Key }

// settingIn reads a line of text as a setting that other lacks.
func settingIn(text, other, line string) *conffile.Setting {
	own, theirs := conffile.Settings(line), conffile.Settings(other)
	for _, setting := range conffile.Settings(text) {
		if len(own) == 1 && setting.Key == own[0].Key && !slices.Contains(theirs, setting) {
			return &setting
		}
	}
	return nil
}

func (p *Proposer) fileLine(r *catalog.Resource, have, old, changed string) []Option {
	if changed == "" {
		return p.attribute(r, "ensure", "absent")
	}
	options := p.attribute(r, "line", changed)
	if matches, ok := conffile.LinePattern(r.Text("match")); r.Param("match") != nil && (!ok || matches(old+"\n")) {
		return options
	}
	// With no match, other machines would get the new line beside the old one.
	return together(options, p.attribute(r, "match", matching(have, old, changed)))
}

func iniSetting(name, have string, was, is *conffile.Setting) (manifest.Declaration, bool) {
	setting := cmp.Or(is, was)
	if setting == nil || setting.Section == "" || was != nil && was.Key != setting.Key {
		return manifest.Declaration{}, false
	}
	attributes := value.Hash{
		{Key: "ensure", Value: manifest.Word("present")}, {Key: "path", Value: name},
		{Key: "section", Value: setting.Section}, {Key: "setting", Value: setting.Key}, {Key: "value", Value: setting.Value},
	}
	if is == nil {
		attributes = attributes.Without("value").With("ensure", manifest.Word("absent"))
	} else if was == nil && !strings.Contains(have, " = ") {
		attributes = attributes.With("key_val_separator", "=")
	}
	return manifest.Declaration{Type: "ini_setting", Title: stem(name) + " " + setting.Section + " " + setting.Key, Attributes: attributes}, true
}

var (
	firstWord  = regexp.MustCompile(`[A-Za-z][\w.-]*`)
	leadingKey = regexp.MustCompile(`^(\s*)([#;]+\s*)?([^\s=]+(?:\s*=|\s))`)
)

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

func fileLine(name, have, old, changed string, above []string) manifest.Declaration {
	attributes := value.Hash{{Key: "path", Value: name}, {Key: "line", Value: cmp.Or(changed, old)}}
	switch {
	case changed == "":
		attributes = attributes.With("ensure", manifest.Word("absent"))
	case old != "":
		attributes = attributes.With("match", matching(have, old, changed))
	case len(above) < len(diff.Lines(have)) && len(above) > 0:
		for _, line := range slices.Backward(above) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" {
				attributes = attributes.With("after", "^"+regexp.QuoteMeta(line)+"$")
				break
			}
		}
	}
	title := strings.TrimSpace(stem(name) + " " + firstWord.FindString(cmp.Or(changed, old)))
	return manifest.Declaration{Type: "file_line", Title: title, Attributes: attributes}
}

// matching is a pattern for the one line to replace: by its key where that is unique, so that it holds for any old value.
func matching(have, old, changed string) string {
	was, is := leadingKey.FindStringSubmatch(old), leadingKey.FindStringSubmatch(changed)
	if was != nil && is != nil && strings.TrimRight(was[3], "= \t") == strings.TrimRight(is[3], "= \t") {
		pattern := "^" + regexp.QuoteMeta(was[1]+was[3])
		if was[2] != is[2] {
			pattern = `^\s*[#;]*\s*` + regexp.QuoteMeta(was[3])
		}
		if key, err := regexp.Compile("(?m)" + pattern); err == nil && len(key.FindAllString(have, 2)) == 1 {
			return pattern
		}
	}
	return "^" + regexp.QuoteMeta(strings.ToValidUTF8(old, "")) + "$"
}
