package config

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"repair/internal/source"
	"repair/internal/testutil/generate"
)

// checkText demands that a fault names its line, and that the site's settings read back from the lines that they print.
func checkText(t *testing.T, text string) (accepted bool) {
	var c, again Config
	if err := parse("file", text, c.Set, "remedy"); err != nil {
		fault, isFault := errors.AsType[*source.Diagnostic](err)
		if !isFault || fault.Line < 1 || fault.Line > strings.Count(text, "\n")+1 {
			t.Errorf("%q: %v names no line", text, err)
		}
		return false
	}
	for _, rule := range c.Ignore {
		if rule.Kind == "" && rule.Pattern.check() != nil {
			t.Errorf("%q gives the rule %q", text, rule)
		}
	}
	c.Ignored(Subject{Kind: "file", Name: "/etc/a/b", In: "/etc/hosts"})
	lines := c.Site.Lines()
	// Cleaning a path can leave a blank at its end, which a line cannot hold.
	if hasEdgeBlank(c.Site) {
		return true
	}
	if err := parse("file", strings.Join(lines, "\n"), again.Set, ""); err != nil || !slices.Equal(again.Site.Lines(), lines) {
		t.Errorf("%q prints %q, which reads as %q: %v", text, lines, again.Site.Lines(), err)
	}
	return true
}

func hasEdgeBlank(s Site) bool {
	paths := slices.Concat([]string{s.HieraConfig}, s.ModulePath, s.EmptyDirectories)
	for _, mapping := range s.Paths {
		paths = append(paths, mapping.Server, mapping.Local)
	}
	return slices.ContainsFunc(paths, func(path string) bool { return path != strings.TrimSpace(path) })
}

func TestAnyTextIsReadOrNamesItsLine(t *testing.T) {
	accepted := 0
	for _, text := range generate.Examples(2000, func(t *rapid.T) (text string) {
		for range 1 + generate.Below(t, 2) {
			text += generate.Pick(t, slices.Concat(userKeywords, siteKeywords, []string{"#", "odd"})...) + generate.Pick(t, " ", "\t", " /")
			text += generate.Chain(t, 4, "/a", "b", "*", "**/", "[", " = ", "..", "é", "no", "strict off", "user ", "\\")
			text += generate.Pick(t, "\n", "\r\n")
		}
		return text
	}) {
		if checkText(t, text) {
			accepted++
		}
	}
	if accepted < 200 {
		t.Errorf("only %d texts were accepted", accepted)
	}
}

func FuzzConfig(f *testing.F) {
	sample, err := os.ReadFile("testdata/config-1")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(sample))
	f.Add("map /etc/puppet/data = data\nsetting strict off\nmodulepath a/b\nenc x\nempty-directory a")
	f.Fuzz(func(t *testing.T, text string) { checkText(t, text) })
}
