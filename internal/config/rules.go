package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Rules are a team's wishes for its patches.
type Rules struct {
	// Prefer is the scope of the first patch, as --scope takes it.
	Prefer string
	// Classes, Files of the repo and Paths of the nodes are those that no patch may touch.
	Classes      []string
	Files, Paths Patterns
	// Branch and Subject are the forms of a branch's name and of a commit's first line.
	Branch, Subject Form
}

var ruleKeywords = []string{"prefer", "protect", "branch", "commit-subject"}

var className = regexp.MustCompile(`^[a-z]\w*(?:::[a-z]\w*)*$`)

func (r *Rules) set(keyword, value string) error {
	switch kind, name := cutWord(value); {
	case keyword == "prefer":
		r.Prefer = value
	case keyword == "branch":
		r.Branch = Form(value)
		return r.Branch.check()
	case keyword == "commit-subject":
		r.Subject = Form(value)
		return r.Subject.check()
	case kind == "class" && name != "":
		if name = strings.TrimPrefix(strings.ToLower(name), "::"); !className.MatchString(name) {
			return fmt.Errorf("%q is no name of a class", name)
		}
		r.Classes = append(r.Classes, name)
	case strings.HasPrefix(value, "/"):
		r.Paths = append(r.Paths, Pattern(value))
		return Pattern(value).check()
	default:
		if value = strings.TrimSuffix(strings.TrimPrefix(value, "./"), "/"); strings.Contains(value, "/") {
			value = "/" + value
		}
		r.Files = append(r.Files, Pattern(value))
		return Pattern(value).check()
	}
	return nil
}

func (r Rules) over(other Rules) Rules {
	return Rules{
		Prefer: cmp.Or(r.Prefer, other.Prefer), Branch: cmp.Or(r.Branch, other.Branch), Subject: cmp.Or(r.Subject, other.Subject),
		Classes: slices.Concat(r.Classes, other.Classes), Files: slices.Concat(r.Files, other.Files), Paths: slices.Concat(r.Paths, other.Paths),
	}
}

// Protects is whether there is anything that no patch may touch.
func (r Rules) Protects() bool { return len(r.Classes)+len(r.Files)+len(r.Paths) > 0 }

// ProtectsFile takes a path in the repo. It includes the manifests of the protected classes.
func (r Rules) ProtectsFile(path string) bool {
	if found := classFile.FindStringSubmatch(path); found != nil {
		if r.ProtectsClass(strings.TrimSuffix(found[1]+"::"+strings.ReplaceAll(found[2], "/", "::"), "::init")) {
			return true
		}
	}
	return slices.ContainsFunc(r.Files, func(p Pattern) bool { return p.Matches("/" + path) })
}

var classFile = regexp.MustCompile(`(?:^|/)(\w+)/manifests/(.+)\.pp$`)

// ProtectsClass includes the classes whose names go on from a protected one.
func (r Rules) ProtectsClass(name string) bool {
	return slices.ContainsFunc(r.Classes, func(class string) bool { return strings.HasPrefix(strings.ToLower(name)+"::", class+"::") })
}

// Form is a text with fields such as {ticket}.
type Form string

var (
	formField  = regexp.MustCompile(`\{(\w*)\}`)
	formFields = []string{"title", "node", "person", "ticket", "date"}
)

func (f Form) check() error {
	for _, found := range formField.FindAllStringSubmatch(string(f), -1) {
		if !slices.Contains(formFields, found[1]) {
			return fmt.Errorf("there is no field %s; the fields are {%s}", found[0], strings.Join(formFields, "}, {"))
		}
	}
	return nil
}

// emptyField matches a field without a value, with its brackets and the signs that set it off.
var emptyField = regexp.MustCompile(`[\[(]?\x00[\])]?[ :_/-]*`)

// Filled puts values in the fields. One that has none goes, with the signs around it.
func (f Form) Filled(values map[string]string) string {
	text := formField.ReplaceAllStringFunc(string(f), func(field string) string {
		return cmp.Or(strings.ReplaceAll(values[field[1:len(field)-1]], "\x00", ""), "\x00")
	})
	return strings.Trim(emptyField.ReplaceAllString(text, ""), " :_/-")
}
