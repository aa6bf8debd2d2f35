package diffmodel

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"repair/internal/catalog"
	"repair/internal/conffile"
	"repair/internal/diff"
	"repair/internal/reason"
	"repair/internal/value"
)

// Finding is a resource that Puppet would find out of sync on the hot-fixed machine.
type Finding struct {
	Resource *catalog.Resource
	// Found has the value of each property that differs there, as its provider reads it.
	Found value.Hash
}

// run is what the resources that edit a path make of one state of it.
type run struct {
	left catalog.Path
	// acting are those that had something to do.
	acting []Finding
	// trouble is why the run fails or cannot be told.
	trouble reason.Reason
	// unrecorded has, by type, a resource that looked for a path of which the recording knows nothing.
	unrecorded map[string]reason.Reason
	// elsewhere are other paths that the run writes.
	elsewhere []string
}

// editingSteps are the modelled and the asked editors of a path, in manifest order.
func (in *index) editingSteps(name string) []catalog.Step {
	steps := slices.Clone(in.asked.steps[name])
	for _, r := range in.editors[name] {
		steps = append(steps, catalog.Step{Resource: r})
	}
	slices.SortStableFunc(steps, func(a, b catalog.Step) int { return cmp.Compare(in.position[a.Resource], in.position[b.Resource]) })
	return steps
}

// runEditors applies steps to a path in turn: by the model where one covers the step, and else by its provider.
func (t *Target) runEditors(in *index, name string, steps []catalog.Step, start catalog.Path) run {
	name = cmp.Or(in.asked.alias[name], name)
	result := run{left: start, unrecorded: map[string]reason.Reason{}}
	for len(steps) > 0 {
		r := steps[0].Resource
		if edited, known := applyEditor(r, string(result.left.Bytes)); known {
			if edited != string(result.left.Bytes) {
				result.acting = append(result.acting, Finding{Resource: r})
			}
			result.left.Bytes = []byte(edited)
			steps = steps[1:]
			continue
		}
		unmodelled := 1
		for unmodelled < len(steps) && conffile.PathOf(steps[unmodelled].Resource) == "" {
			unmodelled++
		}
		question := catalog.Question{Steps: steps[:unmodelled], Paths: map[string]catalog.Path{name: result.left}, UntilWrite: true}
		for _, answer := range t.ask(in, question) {
			result.note(name, steps[0].Resource, answer)
			if result.trouble.Given() {
				return result
			}
			steps = steps[1:]
		}
	}
	return result
}

func (result *run) note(name string, r *catalog.Resource, answer catalog.Answer) {
	switch {
	case answer.Unasked != "":
		result.trouble = reason.ProviderNotAsked.With(r.Ref(), answer.Unasked).At(r.Location)
	case answer.Trouble() != "":
		result.trouble = reason.ProviderFails.With(r.Ref(), answer.Trouble()).At(r.Location)
	case answer.Unrecorded != nil:
		result.unrecorded[r.Type] = reason.ProviderReadsUnrecorded.With(r.Ref(), answer.Unrecorded).At(r.Location)
	}
	written, writes := answer.Written[name]
	if writes {
		result.left = written
		result.acting = append(result.acting, Finding{Resource: r, Found: answer.Found})
	}
	for other := range answer.Written {
		if other != name && !strings.HasPrefix(name, other+"/") {
			result.elsewhere = append(result.elsewhere, other)
		}
	}
}

// doubtOf says why runs on one path prove nothing. A type that looked for an unrecorded path may have done nothing for lack of
// it, as augeas does under onlyif. That is ruled out once it is seen to act on this path.
func (t *Target) doubtOf(in *index, name string, steps []catalog.Step, runs ...run) reason.Reason {
	idle := map[string]reason.Reason{}
	for _, r := range runs {
		if r.trouble.Given() {
			return r.trouble
		}
		maps.Copy(idle, r.unrecorded)
	}
	acted := func(r run) {
		for _, finding := range r.acting {
			if finding.Resource.Type != "Exec" {
				delete(idle, finding.Resource.Type)
			}
		}
	}
	for _, r := range runs {
		acted(r)
	}
	if len(idle) > 0 {
		acted(t.runEditors(in, name, steps, catalog.Path{Kind: string(File), Mode: 0o644}))
	}
	for _, kind := range slices.Sorted(maps.Keys(idle)) {
		return idle[kind]
	}
	return reason.Reason{}
}

// withoutSecretKeepers leaves out the resources that rewrite nothing but a secret which the hot-fix did not touch.
// The recording and the catalog do not spell it alike, so their provider cannot be asked.
func (t *Target) withoutSecretKeepers(in *index, name string, steps []catalog.Step, before catalog.Path, fixed string) []catalog.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(step catalog.Step) bool {
		holdsToken := hidden.MatchString(value.Text(step.Resource.Params))
		if !holdsToken && !HoldsPlaceholder(string(before.Bytes)) {
			return false
		}
		left := t.runEditors(in, name, []catalog.Step{step}, before).left
		rewritten, _ := diff.Changed(string(before.Bytes), respelled(string(before.Bytes), string(left.Bytes), ""))
		touched := func(line string) bool { return !slices.Contains(diff.Lines(fixed), line) }
		return rewritten != nil && !slices.ContainsFunc(rewritten, touched) && (holdsToken || slices.ContainsFunc(rewritten, HoldsPlaceholder))
	})
}

var withoutSpacing = strings.NewReplacer(" ", "", "\t", "", "\n", "", "'", "", `"`, "")

func isRemark(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#' || line[0] == ';'
}

// respelled takes a provider's own habits out of what it made of a text: the header that it adds, the comments that it drops,
// and its way to space and quote a line. A line that it wrote is spelled as wanted has it, or else as it was.
func respelled(was, made, wanted string) string {
	spellings := map[string]string{}
	for _, line := range slices.Concat(diff.Lines(was), diff.Lines(wanted)) {
		spellings[withoutSpacing.Replace(line)] = line
	}
	old, fresh := diff.Lines(was), diff.Lines(made)
	var text strings.Builder
	for _, line := range diff.Align(was, made) {
		switch {
		case line.Op == diff.Same, line.Op == diff.Removed && isRemark(line.Text):
			text.WriteString(old[line.Old-1])
		case line.Op == diff.Added && (!isRemark(line.Text) ||
			slices.Contains(diff.Lines(wanted), fresh[line.New-1]) && !slices.Contains(old, fresh[line.New-1])):
			text.WriteString(cmp.Or(spellings[withoutSpacing.Replace(line.Text)], fresh[line.New-1]))
		}
	}
	return text.String()
}
