package engine

import (
	"cmp"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"

	"repair/diffmodel"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/reason"
	"repair/internal/value"
)

// validate runs the validate_cmd of each file whose content or command the patch changes on a node. baseline may be nil.
func (t *trial) validate(baseline, patched *catalog.Catalog) (checks []report.Check) {
	if baseline == patched {
		return nil
	}
	for _, d := range catalog.Diff(cmp.Or(baseline, &catalog.Catalog{}), patched) {
		r := d.New
		changed := d.Old == nil || slices.ContainsFunc(d.Params, func(name string) bool { return name == "content" || name == "validate_cmd" })
		if r == nil || !changed || !r.WritesFile() || r.Content == nil || r.Text("validate_cmd") == "" || r.Ensured() == "absent" {
			continue
		}
		check := report.Check{Name: report.Validates, Verdict: report.Proved, Summary: "each validate_cmd accepts the new content"}
		if verdict, why := t.validateFile(d, patched); verdict != report.Proved {
			check.Verdict = verdict
			check.Summary = why.String()
		}
		checks = append(checks, check)
	}
	// Of the checks with one name, the first that is not proved is shown.
	slices.SortStableFunc(checks, func(a, b report.Check) int { return cmp.Compare(a.Verdict, b.Verdict) })
	return checks
}

func (t *trial) validateFile(d catalog.Difference, patched *catalog.Catalog) (report.Verdict, reason.Reason) {
	r := d.New
	if onServer := t.validatedOnServer(r); onServer != nil && onServer.Accepted {
		return report.Proved, reason.Reason{}
	} else if onServer != nil {
		return report.Failed, reason.ValidationRefuses.With(r.Ref(), onServer.Output)
	}
	if r.Content.Unknown != "" {
		return report.Unknown, reason.ValidationNotRun.With(r.Ref(), "its content is "+r.Content.Unknown)
	}
	answer := t.tryContent(r, r.Content, patched)
	program := strings.Fields(r.Text("validate_cmd") + " sh")[0]
	_, lookErr := exec.LookPath(program)
	switch {
	case answer.Unasked != "":
		return report.Unknown, reason.ValidationNotRun.With(r.Ref(), answer.Unasked)
	case answer.Failure == "":
		return report.Proved, reason.Reason{}
	case programMissing.MatchString(answer.Failure), lookErr != nil && patched.Resource("File["+program+"]") == nil && path.IsAbs(program):
		return report.Unknown, reason.ValidationNeedsTool.With(r.Ref(), program)
	}
	// The old content shows what the command lacks here whatever it is given.
	lacking := answer.Unrecorded
	if d.Old != nil && d.Old.Content != nil && d.Old.Content.Unknown == "" && d.Old.Text("validate_cmd") == r.Text("validate_cmd") {
		control := t.tryContent(r, d.Old.Content, patched)
		if control.Trouble() != "" {
			return report.Unknown, reason.ValidationFailsAnyway.With(r.Ref(), control.Trouble())
		}
		lacking = slices.DeleteFunc(slices.Clone(lacking), func(path string) bool { return slices.Contains(control.Unrecorded, path) })
	}
	if len(lacking) > 0 {
		return report.Unknown, reason.ValidationNeedsFiles.With(r.Ref(), lacking)
	}
	return report.Failed, reason.ValidationRefuses.With(r.Ref(), answer.Failure)
}

// programMissing matches what Puppet says of a command that it or the shell does not find.
var programMissing = regexp.MustCompile(`returned 127|returned 1: Error: Could not execute posix command: No such file`)

// validatedOnServer returns what the same command made of the hot-fix, where the patch captures that.
// It stands for the change on every node.
func (t *trial) validatedOnServer(r *catalog.Resource) *diffmodel.Validation {
	for _, a := range t.assessments {
		c := a.Change
		if c.Name == r.Name && c.Validated != nil && c.Validated.Command == r.Text("validate_cmd") && t.result.Captured(c.String()) {
			return c.Validated
		}
	}
	return nil
}

// tryContent has Puppet write a file with some content on a scratch machine, which has the catalog's files that the command names.
func (t *trial) tryContent(r *catalog.Resource, content *catalog.Content, patched *catalog.Catalog) catalog.Answer {
	file := &catalog.Resource{Type: "File", Title: r.Name, Name: r.Name, Native: true, Content: &catalog.Content{Bytes: content.Bytes}}
	file.Params = value.Hash{{Key: "ensure", Value: "file"}, {Key: "validate_cmd", Value: r.Text("validate_cmd")}}
	if replacement := r.Param("validate_replacement"); replacement != nil {
		file.Params = file.Params.With("validate_replacement", replacement)
	}
	paths := map[string]catalog.Path{path.Dir(r.Name): {Kind: "directory", Mode: 0o755}}
	for word := range strings.FieldsSeq(r.Text("validate_cmd")) {
		if named := patched.Resource("File[" + word + "]"); named != nil && named != r && named.Content != nil && named.Content.Unknown == "" {
			paths[named.Name] = catalog.Path{Kind: "file", Mode: 0o755, Bytes: named.Content.Bytes}
		}
	}
	answer := t.site.providers.Ask(catalog.Question{Steps: []catalog.Step{{Resource: file}}, Paths: paths})[0]
	// Puppet tries the content under a longer name.
	answer.Unrecorded = slices.DeleteFunc(slices.Clone(answer.Unrecorded), func(name string) bool { return strings.HasPrefix(name, r.Name) })
	return answer
}
