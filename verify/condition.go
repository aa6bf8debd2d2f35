package verify

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/shell"

	"repair/internal/source"
	"repair/verify/internal/model"
)

// Condition is a statement about a path, a package, a user, a group or a service.
type Condition struct {
	// Kind is "path", "package", "user", "group" or "service".
	Kind string `json:"kind"`
	Name string `json:"name"`
	// Test is "exists", "directory", "file", "link", "mode", "owner", "group", "installed" or "running".
	Test string `json:"test"`
	// Value goes with "mode", "owner" and "group".
	Value string `json:"value,omitempty"`
	Not   bool   `json:"not,omitempty"`
}

// IsDirectory is the condition that a path is a directory.
func IsDirectory(path string) Condition {
	return Condition{Kind: "path", Name: path, Test: "directory"}
}

// IsInstalled is the condition that a package is installed.
func IsInstalled(name string) Condition {
	return Condition{Kind: "package", Name: name, Test: "installed"}
}

var conditionTests = map[string][]string{
	"path":    {"exists", "directory", "file", "link", "mode", "owner", "group"},
	"package": {"installed"}, "user": {"exists"}, "group": {"exists"}, "service": {"running"},
}

const conditionForms = "Write PATH exists|absent|is a directory|is a file|is a link, PATH has mode|owner|group VALUE, " +
	"package NAME installed, user NAME exists, group NAME exists or service NAME running. " +
	"`not` negates, and quotes keep blanks in a name."

// ParseCondition reads a condition such as "/etc/app is a directory", "/etc/app has mode 0750" or "package vim is not installed".
func ParseCondition(text string) (Condition, error) {
	words, err := shell.Fields(strings.ReplaceAll(text, "$", "\uE000"), func(string) string { return "" })
	for i, word := range words {
		words[i] = strings.ReplaceAll(word, "\uE000", "$")
	}
	var c Condition
	if len(words) > 0 && words[0] == "not" {
		c.Not = true
		words = words[1:]
	}
	if len(words) > 0 && path.IsAbs(words[0]) {
		words = append([]string{"path"}, words...)
	}
	if err == nil && len(words) > 2 {
		c.Kind = words[0]
		c.Name = words[1]
		words = words[2:]
		for ; len(words) > 1 && slices.Contains([]string{"is", "a", "has", "does", "have", "not"}, words[0]); words = words[1:] {
			c.Not = c.Not != (words[0] == "not")
		}
		c.Test = words[0]
		c.Value = strings.Join(words[1:], " ")
		if c.Test == "exist" {
			c.Test = "exists"
		} else if c.Test == "absent" && conditionTests[c.Kind] != nil {
			c.Test = conditionTests[c.Kind][0]
			c.Not = !c.Not
		}
	}
	if c.check() != nil {
		return c, &source.Diagnostic{Summary: fmt.Sprintf("cannot read the condition %q", text), Remedy: conditionForms}
	}
	return c, nil
}

func (c Condition) check() error {
	valued := c.Kind == "path" && slices.Contains([]string{"mode", "owner", "group"}, c.Test)
	_, notOctal := strconv.ParseUint(c.Value, 8, 12)
	goodValue := valued == (c.Value != "") && !strings.Contains(c.Value, " ") && (c.Test != "mode" || notOctal == nil)
	goodName := c.Name != "" && (c.Kind != "path" || path.IsAbs(c.Name))
	if !slices.Contains(conditionTests[c.Kind], c.Test) || !goodValue || !goodName {
		summary := fmt.Sprintf("%q is not a condition", strings.TrimSpace(strings.Join([]string{c.Kind, c.Name, c.Test, c.Value}, " ")))
		return &source.Diagnostic{Summary: summary, Remedy: conditionForms}
	}
	return nil
}

// String is a text that ParseCondition reads back.
func (c Condition) String() string {
	subject := quoteWord(c.Name)
	if c.Kind != "path" {
		subject = c.Kind + " " + subject
	}
	forms := [2]string{" is " + c.Test, " is not " + c.Test}
	switch c.Test {
	case "exists":
		forms = [2]string{" exists", " does not exist"}
	case "directory", "file", "link":
		forms = [2]string{" is a " + c.Test, " is not a " + c.Test}
	case "mode", "owner", "group":
		forms = [2]string{" has " + c.Test + " " + quoteWord(c.Value), " does not have " + c.Test + " " + quoteWord(c.Value)}
	}
	if c.Not {
		return subject + forms[1]
	}
	return subject + forms[0]
}

// quoteWord leaves a $ bare, since ParseCondition expands none.
func quoteWord(word string) string {
	if !strings.ContainsAny(word, " \t\r\n'\"\\*?[{~#;&|<>()`") {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func modelConditions(conditions []Condition) []model.Condition {
	converted := make([]model.Condition, len(conditions))
	for i, c := range conditions {
		converted[i] = model.Condition(c)
	}
	return converted
}
