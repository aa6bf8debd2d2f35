package propose

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"repair/diffmodel"
	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/value"
	"repair/synth/internal/edit/manifest"
)

// mostLineResources is where managing the whole file reads better than a resource for each line.
const mostLineResources = 8

// Lines lists the edits that change one line of a file whose other lines Puppet leaves alone.
func (p *Proposer) Lines(gap diffmodel.Gap, have, text string) []Option {
	rows := diff.Rows(have, text)
	if len(rows) != 1 {
		return nil
	}
	chomp := func(line string) string { return strings.TrimRight(line, "\r\n") }
	return p.line(gap, have, text, chomp(rows[0].Old), chomp(rows[0].New), diff.Lines(have)[:rows[0].At])
}

// lineKind ranks line resources after the whole file where that would take too many of them.
func lineKind(gap diffmodel.Gap) Kind {
	if len(diff.Rows(gap.Have, value.Text(gap.Want))) > mostLineResources {
		return ManyLines
	}
	return LineResource
}

// WholeFile has Puppet write all of a file that it did not write before.
func (p *Proposer) WholeFile(gap diffmodel.Gap) []Option {
	if diffmodel.HoldsPlaceholder(value.Text(gap.Want)) {
		return nil
	}
	// The whole file would fight the resources that edit its lines.
	if len(editorsOf(p.catalog, gap)) > 0 {
		return nil
	}
	if gap.Resource == nil {
		return atLeast(WholeFile, each(p.declareNew([]diffmodel.Gap{gap}), func(o *Option) { o.Opening = true }))
	}
	if conffile.ActionOf(gap.Resource) != conffile.Manages {
		return nil
	}
	return atLeast(WholeFile, p.attribute(gap.Resource, "content", gap.Want))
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
			return p.attribute(r, "value", value.Like(r.Param("value"), is.Value))
		}
	}
	d, ok := fileLine(gap.Name, have, old, changed, above)
	if !ok {
		return nil
	}
	d.Title = p.freeTitle(d.Title, cmp.Or(changed, old))
	kind := lineKind(gap)
	return p.atHomes(gap, func(h home) []Option {
		options := p.declared(d, gap, h.near, h.place, kind, nil)
		setting, ok := iniSetting(gap.Name, have, was, is)
		if !ok {
			return options
		}
		// The type that the neighbour uses goes first.
		settings := p.declared(setting, gap, h.near, h.place, kind, nil)
		if h.near.Type == "File_line" {
			return append(options, detoured(1, settings)...)
		}
		return append(settings, detoured(1, options)...)
	})
}

// freeTitle reserves a title for the new file_line about a line.
func (p *Proposer) freeTitle(title, line string) string {
	for p.catalog.Resource("File_line["+title+"]") != nil || cmp.Or(p.copies[title], line) != line {
		title += "+"
	}
	p.copies[title] = line
	return title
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
	if !utf8.ValidString(have) && r.Param("encoding") == nil {
		options = together(options, p.attribute(r, "encoding", anyBytes))
	}
	// With no match, other machines would get the new line beside the old one.
	return together(options, p.attribute(r, "match", matching(have, old, changed)))
}

func iniSetting(name, have string, was, is *conffile.Setting) (manifest.Declaration, bool) {
	setting := cmp.Or(is, was)
	if setting == nil || setting.Section == "" || !utf8.ValidString(have) || was != nil && was.Key != setting.Key {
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
	title := stem(name) + " " + setting.Section + " " + setting.Key
	return manifest.Declaration{Type: "ini_setting", Title: title, Attributes: attributes}, true
}

var (
	firstWord  = regexp.MustCompile(`[A-Za-z][\w.-]*`)
	leadingKey = regexp.MustCompile(`^(\s*)([#;]+\s*)?([^\s=]+(?:\s*=|\s))`)
)

func stem(name string) string { return strings.TrimSuffix(path.Base(name), path.Ext(name)) }

// anyBytes is an encoding in which every text is valid. Ruby fails to match a pattern against a text that is not.
const anyBytes = "iso-8859-1"

// fileLine declares the change of one line. ok is false where file_line cannot make it.
func fileLine(name, have, old, changed string, above []string) (d manifest.Declaration, ok bool) {
	attributes := value.Hash{{Key: "line", Value: cmp.Or(changed, old)}}
	switch {
	case changed == "" && !utf8.ValidString(old):
		attributes = value.Hash{
			{Key: "ensure", Value: manifest.Word("absent")}, {Key: "match", Value: exactly(have, old)}, {Key: "match_for_absence", Value: true},
		}
	case changed == "":
		attributes = attributes.With("ensure", manifest.Word("absent"))
	case old != "":
		attributes = attributes.With("match", matching(have, old, changed))
	case len(above) < len(diff.Lines(have)):
		for _, line := range slices.Backward(above) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" {
				return fileLineBelow(name, have, changed, line)
			}
		}
	}
	return declareLine(name, have, cmp.Or(changed, old), attributes)
}

func fileLineBelow(name, have, line, above string) (d manifest.Declaration, ok bool) {
	return declareLine(name, have, line, value.Hash{{Key: "line", Value: line}, {Key: "after", Value: exactly(have, above)}})
}

// declareLine completes a file_line about a line. ok is false where no manifest can hold it, or the provider would never find it again.
func declareLine(name, have, about string, attributes value.Hash) (d manifest.Declaration, ok bool) {
	line, _ := attributes.Get("line")
	_, hasMatch := attributes.Get("match")
	_, hasAfter := attributes.Get("after")
	ok = utf8.ValidString(value.Text(line))
	if (hasMatch || hasAfter) && !utf8.ValidString(have) {
		attributes = attributes.With("encoding", anyBytes)
		ok = conffile.IsASCII(value.Text(line))
	}
	return manifest.Declaration{
		Type: "file_line", Title: strings.TrimSpace(stem(name) + " " + firstWord.FindString(about)),
		Attributes: slices.Concat(value.Hash{{Key: "path", Value: name}}, attributes),
	}, ok
}

var beyondASCII = regexp.MustCompile(`[^[:ascii:]]+`)

// exactly is a pattern for one line of a text. If that is not UTF-8, the pattern has to be ASCII.
func exactly(text, line string) string {
	pattern := "^" + regexp.QuoteMeta(line) + "$"
	if utf8.ValidString(text) {
		return pattern
	}
	return beyondASCII.ReplaceAllLiteralString(pattern, `[^ -~]+`)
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
	return exactly(have, old)
}
