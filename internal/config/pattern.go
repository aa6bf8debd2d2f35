package config

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// Pattern matches a path and all below it. It has the shell's wildcards, and ** for any number of directories.
// Without a slash it matches that name anywhere.
type Pattern string

// Patterns match where one of them does.
type Patterns []Pattern

// Matches reports whether any of the patterns matches a path.
func (ps Patterns) Matches(name string) bool {
	return slices.ContainsFunc(ps, func(p Pattern) bool { return p.Matches(name) })
}

// Matches reports whether the pattern matches a path, or a directory above it.
func (p Pattern) Matches(name string) bool {
	split := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == '/' }) }
	parts, names := split(string(p)), split(name)
	if !path.IsAbs(string(p)) {
		parts = append([]string{"**"}, parts...)
	}
	// reached[i] is whether the parts so far can match exactly the first i names.
	reached := make([]bool, len(names)+1)
	reached[0] = true
	for _, part := range parts {
		next := make([]bool, len(names)+1)
		for i := range next {
			if part == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else if i > 0 && reached[i-1] {
				next[i], _ = path.Match(part, names[i-1])
			}
		}
		reached = next
	}
	return slices.Contains(reached, true)
}

// matchesName lets wildcards match slashes too, as in a cron job's command.
func (p Pattern) matchesName(name string) bool {
	matched, _ := path.Match(strings.ReplaceAll(string(p), "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

func (p Pattern) check() error {
	text := strings.TrimRight(string(p), "/")
	if text == "" || strings.Contains(text, "/") && text[0] != '/' && !strings.HasPrefix(text, "**/") {
		return fmt.Errorf("%q is no pattern: give an absolute path below /, or a name without a slash", string(p))
	}
	return p.checkSyntax()
}

func (p Pattern) checkSyntax() error {
	if _, err := path.Match(string(p), ""); err != nil {
		return fmt.Errorf("%q has an unclosed [ or ends in a backslash", string(p))
	}
	return nil
}
