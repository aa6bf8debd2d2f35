package verify

import (
	"fmt"
	"slices"
	"strings"
	"syscall"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/verify/internal/decide"
	"repair/verify/internal/lang"
)

func about(kind Kind, resources ...*catalog.Resource) Finding {
	f := Finding{Kind: kind, Resources: []string{}, Locations: []source.Location{}}
	for _, r := range resources {
		if !slices.Contains(f.Resources, r.Ref()) {
			f.Resources = append(f.Resources, r.Ref())
			f.Locations = append(f.Locations, r.Location)
		}
	}
	f.Key = key(kind, f.Resources...)
	return f
}

func key(kind Kind, parts ...string) string {
	return string(kind) + ": " + strings.Join(slices.Sorted(slices.Values(parts)), " | ")
}

func (a *analysis) about(kind Kind, steps ...int) Finding {
	resources := make([]*catalog.Resource, len(steps))
	for i, step := range steps {
		resources[i] = a.Resources[step].Resource
	}
	return about(kind, resources...)
}

func (a *analysis) ref(step int) string { return a.Resources[step].Ref() }

func (a *analysis) refs(steps []int) []string {
	refs := make([]string, len(steps))
	for i, step := range steps {
		refs[i] = a.ref(step)
	}
	return refs
}

// enumerate joins names for a sentence.
func enumerate(names []string) string {
	const maxShown = 4
	switch last := len(names) - 1; {
	case last < 1:
		return strings.Join(names, "")
	case last > maxShown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxShown], ", "), len(names)-maxShown)
	default:
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
}

func (a *analysis) reportCycles() {
	a.report.Deterministic = Unknown
	a.report.Idempotent = Unknown
	for _, cycle := range a.graph.Cycles() {
		var onPath, members []*catalog.Resource
		for _, vertex := range cycle.Path {
			if r := a.graph.Vertices[vertex].Resource; r != nil && (len(onPath) == 0 || onPath[len(onPath)-1] != r) {
				onPath = append(onPath, r)
			}
		}
		for _, vertex := range cycle.Members {
			if a.graph.Vertices[vertex].Native() {
				members = append(members, a.graph.Vertices[vertex].Resource)
			}
		}
		f := about(Cycle, slices.Concat(onPath, members)...)
		f.Key = about(Cycle, onPath...).Key
		for _, r := range onPath {
			f.Path = append(f.Path, r.Ref())
		}
		f.Summary = "Puppet applies nothing, because of a dependency cycle: " +
			strings.Join(slices.Concat(f.Path, f.Path[:min(1, len(f.Path))]), " -> ")
		f.Remedy = "Drop or reverse one of these relationships. " +
			"An arrow between classes orders all that they contain, and a file follows its parent, owner and group by itself."
		a.report.Findings = append(a.report.Findings, f)
	}
	for _, vertex := range a.graph.Vertices {
		if vertex.Native() {
			a.report.mark(vertex.Resource, bothOpen, a.report.Findings[0])
		}
	}
}

func (a *analysis) reportFaults(outcome *decide.Outcome) {
	for _, fault := range outcome.Order {
		f, verdict := a.add(a.orderFinding(fault), fault)
		a.report.lower(verdicts{deterministic: verdict})
		a.mark(verdicts{deterministic: verdict}, f, fault.Steps...)
	}
	for _, fault := range outcome.NotIdempotent {
		f, verdict := a.add(a.idempotenceFinding(fault), fault)
		a.report.lower(verdicts{idempotent: verdict})
		a.mark(verdicts{idempotent: verdict}, f, fault.Steps[0])
	}
	for _, fault := range outcome.AlwaysFail {
		f := a.about(AlwaysFails, fault.Steps...)
		f.Witness = a.witness(fault)
		f.Summary = fmt.Sprintf("Every run fails, at %s if not before: %s", f.Resources[0], whyFailed(fault.Runs[0]))
		f.Remedy = "Look for an earlier resource that removes what this one needs."
		f, verdict := a.add(f, fault)
		if verdict == Unknown {
			a.report.lower(bothOpen)
		}
		a.mark(verdicts{idempotent: verdict}, f, fault.Steps[0])
		for step := range a.Resources {
			if a.order.Before(fault.Steps[0], step) {
				a.mark(bothOpen, Finding{Key: f.Key, Summary: "It waits for " + f.Resources[0] + ", which fails", Remedy: f.Remedy}, step)
			}
		}
	}
	for _, fault := range outcome.Goals {
		f := a.about(Assertion, fault.Steps...)
		goal := a.options.Assert[fault.Goal].String()
		f.Key = key(Assertion, goal)
		f.Summary = fmt.Sprintf("The assertion %q is false after a run that succeeds", goal)
		f.Witness = a.witness(fault)
		f.Witness.Runs[0].End = a.facts(fault.Cells, fault.Runs[0].End.Get)
		f.Remedy = "Add a resource that makes it true, or give it with --assume if every machine starts that way."
		if len(fault.Steps) > 0 {
			f.Remedy = "Check the effect of " + enumerate(f.Resources) + "."
		}
		a.add(f, fault)
	}
}

// add files a fault as a finding, or as an unknown if its witness rests on something that is not known.
func (a *analysis) add(f Finding, fault *decide.Fault) (Finding, Verdict) {
	condition := ""
	if opaque := a.opaqueInvolved(fault); opaque >= 0 {
		condition = "unless " + a.ref(opaque) + ", whose effect is not modelled, prevents it"
	} else if fault.Guessed {
		condition = "depending on content that cannot be read here"
	}
	if condition != "" {
		f.Kind = Undecided
		f.Key = key(Undecided, f.Key)
		f.Summary = fmt.Sprintf("Possibly, %s: %s", condition, f.Summary)
		a.unknown(f)
		return f, Unknown
	}
	// Faults with one cause share a key.
	if at := slices.IndexFunc(a.report.Findings, func(other Finding) bool { return other.Key == f.Key }); at >= 0 {
		known := &a.report.Findings[at]
		for i, ref := range f.Resources {
			if !slices.Contains(known.Resources, ref) {
				known.Resources = append(known.Resources, ref)
				known.Locations = append(known.Locations, f.Locations[i])
			}
		}
		return f, No
	}
	a.report.Findings = append(a.report.Findings, f)
	return f, No
}

// opaqueInvolved is an opaque step that names the path of a fault and may act on it in time, or -1.
func (a *analysis) opaqueInvolved(fault *decide.Fault) int {
	if len(fault.Cells) == 0 {
		return -1
	}
	subject := a.World.Cells[fault.Cells[0]].Name
	for step, r := range a.Resources {
		overlaps := func(name string) bool { return within(subject, name) || !r.Confined && within(name, subject) }
		if !slices.ContainsFunc(r.Names, overlaps) || slices.Contains(fault.Steps, step) {
			continue
		}
		// A step that runs after all the blamed ones is too late to prevent a failure.
		late := !slices.ContainsFunc(fault.Steps, func(blamed int) bool { return !a.order.Before(blamed, step) })
		if !late || !slices.ContainsFunc(fault.Runs, func(run *decide.Trace) bool { return run.Failure != nil }) {
			return step
		}
	}
	return -1
}

func within(name, dir string) bool { return name == dir || strings.HasPrefix(name, dir+"/") }

func (a *analysis) orderFinding(fault *decide.Fault) Finding {
	f := a.about(Order, fault.Steps...)
	f.Witness = a.witness(fault)
	subject := a.subject(fault.Cells)
	clients := slices.DeleteFunc(slices.Clone(fault.Steps), func(step int) bool { return a.Resources[step].Type == "Package" })
	if len(clients) == 1 {
		// Another package that ships the same thing is no new fault.
		f.Key = key(Order, a.ref(clients[0]), "packages with "+subject)
	}
	first, second := fault.Steps[0], fault.Steps[1]
	orders := [2][2]int{{first, second}, {second, first}}
	for i, run := range fault.Runs {
		if run.Failure == nil && !run.Undoes {
			f.Orderings = append(f.Orderings, Ordering{First: a.ref(orders[i][0]), Then: a.ref(orders[i][1])})
		}
	}
	// Where either order would do, the conventional one comes first.
	if len(f.Orderings) == 2 && a.Resources[first].Rank > a.Resources[second].Rank {
		slices.Reverse(f.Orderings)
	}
	f.Latent = len(f.Orderings) > 0 && f.Orderings[0].First == a.ref(first) || fault.Runs[1].Failure != nil
	f.Summary = fmt.Sprintf("%s are not ordered, and %s depends on which comes last", enumerate(f.Resources), a.subject(a.differences(fault)))
	for i, run := range fault.Runs {
		if run.Failure != nil {
			earlier := a.ref(orders[i][0])
			if run.Failed == orders[i][0] {
				earlier = "it"
			}
			f.Summary = fmt.Sprintf("%s fails if %s comes before %s: %s", a.ref(run.Failed), earlier, a.ref(orders[i][1]), whyFailed(run))
		}
	}
	f.Remedy = "No order helps: each undoes what the other wants. Let one resource manage " + subject + "."
	if len(f.Orderings) > 0 {
		f.Remedy = fmt.Sprintf("Put %s before %s. Deterministic does not mean right: check that this is the outcome you want.",
			f.Orderings[0].First, f.Orderings[0].Then)
	}
	return f
}

func (a *analysis) differences(fault *decide.Fault) []lang.CellID {
	if len(fault.Runs) != 2 || fault.Runs[0].Failure != nil || fault.Runs[1].Failure != nil {
		return nil
	}
	return decide.Differences(a.World, fault.Runs[0], fault.Runs[1])
}

func whyFailed(run *decide.Trace) string { return run.Failure.Name + " " + run.Failure.Text }

func (a *analysis) idempotenceFinding(fault *decide.Fault) Finding {
	f := a.about(Idempotence, fault.Steps...)
	r := a.Resources[fault.Steps[0]]
	f.Witness = a.witness(fault)
	second, acts := fault.Runs[1], "acts again"
	if second.Failed == fault.Steps[0] {
		acts = "fails"
	}
	switch {
	case len(fault.Steps) > 1:
		f.Summary = fmt.Sprintf("%s %s in the second run, because %s changes %s after it", r.Ref(), acts, a.ref(fault.Steps[1]),
			a.subject(fault.Cells))
		f.Remedy = "Let one resource manage " + a.subject(fault.Cells) + ", or make the two agree."
		ordering := Ordering{First: a.ref(fault.Steps[1]), Then: r.Ref()}
		if slices.ContainsFunc(a.report.Findings, func(other Finding) bool { return slices.Contains(other.Orderings, ordering) }) {
			f.Remedy += " They are not ordered; putting " + a.ref(fault.Steps[1]) + " first may be enough."
		}
	case r.Type == "Exec" && r.Param("creates") == nil && r.Param("onlyif") == nil && r.Param("unless") == nil:
		f.Summary = r.Ref() + " has no guard, so it runs in every run"
		f.Remedy = "Give it creates, onlyif or unless, or refreshonly => true if it should only follow a change."
	case r.Type == "Exec":
		f.Summary = fmt.Sprintf("%s %s in the second run: its guard on %s still lets it run", r.Ref(), acts, a.subject(fault.Cells))
		f.Remedy = "Make the guard test for what the command creates or changes."
	case r.Type == "Ini_setting" && len(fault.Steps) == 1:
		f.Summary = r.Ref() + " acts in every run: its section, name or value does not read back as it was written"
		f.Remedy = "Take line breaks out of them, and the separator or a comment sign out of the name."
	case r.Type == "File" && slices.ContainsFunc(fault.Cells, a.isSetIDBit):
		f.Summary = r.Ref() + " acts again in the second run: correcting the owner or group of a file drops its set-id bit"
		f.Remedy = "Leave owner and group to whatever makes the file, or allow for a second run."
	case r.Type == "Notify":
		f.Summary = r.Ref() + " reports a change in every run"
		f.Remedy = "Call notice() instead, or declare it only when there is something to say."
	case r.Type == "File" && !r.Flag("force", false) && (r.Flag("purge", false) || r.Text("ensure") == "absent"):
		f.Summary = r.Ref() + " reports a change in every run, yet leaves a directory in place"
		f.Remedy = "Set force => true if the directory is to go."
	default:
		f.Summary = fmt.Sprintf("%s %s in the second run: it leaves %s out of sync", r.Ref(), acts, a.subject(fault.Cells))
	}
	if second.Failed == fault.Steps[0] {
		f.Summary += " (" + whyFailed(second) + ")"
	}
	a.explainByCause(&f, fault)
	return f
}

// explainByCause rewords a fault that comes from a known quirk of Puppet.
func (a *analysis) explainByCause(f *Finding, fault *decide.Fault) {
	start := func(id lang.CellID) lang.Value { return fault.Start.Get(a.World, id) }
	a.Resources[fault.Steps[0]].Body.Walk(nil, func(s, _ *lang.Stmt) {
		s.Expr.Reads(func(id lang.CellID) {
			if cell := a.World.Cells[id]; cell.Cause != "" && len(fault.Steps) == 1 && cell.Begin.Eval(start) != lang.Nothing {
				f.Key = key(Idempotence, cell.Name)
				f.Summary = "The second run makes changes:  " + cell.Cause
				f.Remedy = cell.Remedy
			}
		})
	})
}

func (a *analysis) isSetIDBit(id lang.CellID) bool {
	return a.World.Cells[id].ModeBit&(syscall.S_ISUID|syscall.S_ISGID) != 0
}
