package manifest_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"repair/internal/source"
	"repair/synth/internal/edit/manifest"
)

var styleCases = slices.Concat(attributeCases, splitCases, valueCases, textCases, statementCases, parameterCases)

func TestEditsReadAsTheAuthorsOwn(t *testing.T) {
	for _, c := range styleCases {
		t.Run(c.name, func(t *testing.T) {
			s := open(t, c.before)
			c.edit(s)
			if got := s.result(); got != c.after {
				t.Fatalf("got\n%s\nwant\n%s", got, c.after)
			}
			if again := s.result(); again != c.after {
				t.Errorf("the second call of Bytes gave\n%s", again)
			}
			open(t, c.after)
		})
	}
}

func TestCRLFStaysCRLF(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range slices.Concat(attributeCases, splitCases, statementCases, parameterCases) {
		if c.before == "" || strings.Contains(c.after, "END2") {
			continue // no line ending to follow; text whose own lines end in LF
		}
		t.Run(c.name, func(t *testing.T) {
			s := open(t, crlf(c.before))
			c.edit(s)
			if got := s.result(); got != crlf(c.after) {
				t.Errorf("got %q\nwant %q", got, crlf(c.after))
			}
		})
	}
}

const contested = "class c ($p = 1) {\n  file { 'a': mode => '0644', content => \"one ${p}\", tag => ['x', 'y'] }\n}\n"

func TestContradictionsOverlap(t *testing.T) {
	for name, edits := range map[string][2]func(*subject){
		"two values":               {setAttribute("mode", "0600"), setAttribute("mode", "0640")},
		"two new values":           {setAttribute("owner", "a"), setAttribute("owner", "b")},
		"set and removed":          {setAttribute("mode", "0600"), removeAttribute("mode")},
		"confirmed and removed":    {setAttribute("mode", "0644"), removeAttribute("mode")},
		"added and removed":        {require("p"), removeAttribute("require")},
		"text in a replaced value": {replaceText(`"`, "one", "two"), setAttribute("content", "three")},
		"the same text":            {replaceText(`"`, "one", "two"), replaceText(`"`, "ne", "ff")},
		"a removed element":        {func(s *subject) { s.set("'x'", "x", "z") }, setAttribute("tag", list("y"))},
		"two frozen values":        {func(s *subject) { s.Freeze(s.runs(`"`)[0], "1") }, func(s *subject) { s.Freeze(s.runs(`"`)[0], "2") }},
		"two defaults":             {addLimit, func(s *subject) { s.AddParameter(s.definition("class"), "Integer", "memory_limit", 1) }},
		"two declarations":         {declareIn("class"), func(s *subject) { s.DeclareAfter(s.body("'a'"), declaration("/n", "mode", "0644")) }},
	} {
		for _, order := range [][2]int{{0, 1}, {1, 0}} {
			s := open(t, contested)
			edits[order[0]](s)
			edits[order[1]](s)
			if text, err := s.Bytes(); !errors.Is(err, source.ErrOverlap) {
				t.Errorf("%s, in order %v: got %v and\n%s", name, order, err, text)
			}
		}
	}
}

func TestWhatCannotBeWrittenIsRefused(t *testing.T) {
	other := open(t, contested)
	for cause, edit := range map[string]func(*subject){
		"not valid UTF-8":               setAttribute("content", list("\xff")),
		"NUL":                           replaceText(`"`, "one", "\x00"),
		"cannot hold the float64":       setAttribute("mode", math.NaN()),
		"not the name of an attribute":  setAttribute("a b", 1),
		"not the name of a resource":    setAttribute("require", manifest.Ref{Type: "a']", Title: "b"}),
		"not the name of a variable":    func(s *subject) { s.Interpolate(s.runs(`"`)[0], 0, 1, "a}b") },
		"no interpolation follows":      func(s *subject) { s.Freeze(s.runs(`"`)[1], "x") },
		"outside a run":                 func(s *subject) { s.ReplaceText(s.runs(`"`)[0], 0, 99, "x") },
		"no expression":                 func(s *subject) { s.SetValue(1, 2, 1, 2) },
		"cannot tell which element":     splitTitle("a"),
		"has a parameter $p already":    func(s *subject) { s.AddParameter(s.definition("class"), "", "p", 2) },
		"only a class or a define":      func(s *subject) { s.AddParameter(s.file.Definitions()[0], "", "q", 2) },
		"resource to edit is not in":    func(s *subject) { s.SetAttribute(other.body("'a'"), "mode", "0600") },
		"place to edit is not in":       func(s *subject) { s.ReplaceText(other.runs(`"`)[0], 0, 1, "x") },
		"definition to edit is not in ": func(s *subject) { s.StatementIn(nil, "include a") },
	} {
		s := open(t, contested)
		edit(s)
		if _, err := s.Bytes(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want an error with %q", err, cause)
		}
	}
}
