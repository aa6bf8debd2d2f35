package engine

import (
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/reason"
	"repair/verify"
)

// faultSet sorts the faults of one or more nodes by whether a patch introduces them, fixes them or leaves them.
type faultSet struct {
	introduced, fixed, existing []fault
	// deterministic and idempotent are the worst of the patched catalogs' verdicts.
	deterministic, idempotent report.Verdict
	// own are the resources that the patch adds or changes, or that are no longer proved with it.
	own []string
	// ownDeterministic and ownIdempotent are the worst of their verdicts.
	ownDeterministic, ownIdempotent report.Verdict
	advice, assumptions             []string
	// learned names the resources whose models came from the sandbox.
	learned []string
	// calledFor is set where another check holds each new resource to a hot-fix, by asking or reading its provider.
	calledFor bool
}

type fault struct {
	verify.Finding
	nodes []string
}

func newFaultSet() *faultSet {
	return &faultSet{deterministic: report.Proved, idempotent: report.Proved, ownDeterministic: report.Proved, ownIdempotent: report.Proved}
}

// add enters one node. before is nil where the unpatched code does not compile.
func (l *faultSet) add(effect report.Effect, before, after *verify.Report) {
	if before == nil {
		before = &verify.Report{}
	}
	certname := effect.Nodes[0]
	old := before.Faults()
	now := after.Faults()
	for _, finding := range now {
		if inherited(finding, old, effect.Acting) || wasRenamed(finding, old, now, effect) ||
			l.calledFor && oneMoreOfAKind(finding, old) {
			l.existing = withFault(l.existing, finding, certname)
		} else {
			l.introduced = withFault(l.introduced, finding, certname)
		}
	}
	for _, finding := range old {
		// A cycle stops the analysis, so what is no longer found then has not been fixed.
		isGone := !slices.ContainsFunc(now, sameAs(finding)) && !wasRenamed(finding, now, old, effect)
		if isGone && (finding.Kind == verify.Cycle || !slices.ContainsFunc(now, ofKind(verify.Cycle))) {
			l.fixed = withFault(l.fixed, finding, certname)
		}
	}
	for _, warning := range after.Warnings {
		if !slices.ContainsFunc(before.Warnings, sameAs(warning)) {
			l.advice = withText(l.advice, warning.Summary)
		}
	}
	for _, model := range after.Learned {
		l.learned = withText(l.learned, model.Resource)
	}
	l.assumptions = withText(l.assumptions, after.Assumptions...)
	l.deterministic = worse(l.deterministic, after.Deterministic)
	l.idempotent = worse(l.idempotent, after.Idempotent)
	l.addOwn(effect, before, after)
}

func (l *faultSet) addOwn(effect report.Effect, before, after *verify.Report) {
	l.own = withText(l.own, effect.Acting...)
	old := map[string]verify.Unproved{}
	for _, u := range before.Unproved {
		old[u.Resource] = u
	}
	for _, u := range after.Unproved {
		was := old[u.Resource]
		if slices.Contains(effect.Acting, u.Resource) || was.Deterministic != u.Deterministic || was.Idempotent != u.Idempotent {
			l.own = withText(l.own, u.Resource)
			l.ownDeterministic = worse(l.ownDeterministic, u.Deterministic)
			l.ownIdempotent = worse(l.ownIdempotent, u.Idempotent)
		}
	}
}

// inherited is whether the unpatched code, whose faults are old, has a fault too. acting names the resources that the patch changes.
func inherited(finding verify.Finding, old []verify.Finding, acting []string) bool {
	changed := func(prefix string) bool {
		return slices.ContainsFunc(finding.Resources, func(ref string) bool {
			return strings.HasPrefix(ref, prefix) && slices.Contains(acting, ref)
		})
	}
	i := slices.IndexFunc(old, sameAs(finding))
	switch {
	case finding.Kind == verify.Opaque && changed("Exec["):
		// Under its old title, another command is another unknown.
		return false
	case i >= 0:
		// A fault that manifest order hid, and no longer hides, is the patch's doing.
		return !old[i].Latent || finding.Latent
	}
	// A cycle kept the old code from being analysed. What is unknown about an untouched resource was so all along.
	unmodelled := finding.Kind == verify.Opaque || finding.Kind == verify.NoPackageList
	return unmodelled && slices.ContainsFunc(old, ofKind(verify.Cycle)) && !changed("")
}

// wasRenamed is whether others has a fault under other titles. own are the faults of the finding's own catalog.
func wasRenamed(finding verify.Finding, others, own []verify.Finding, effect report.Effect) bool {
	cameOrWent := func(ref string) bool {
		return slices.ContainsFunc(effect.Resources, func(r report.Resource) bool { return r.Ref == ref && r.Action != "changed" })
	}
	declarations := func(f verify.Finding) (names []string) {
		for i, ref := range f.Resources {
			if kind, _, _ := strings.Cut(ref, "["); cameOrWent(ref) {
				ref = kind + " in " + f.Locations[i].File
			}
			names = append(names, ref)
		}
		slices.Sort(names)
		return names
	}
	isUnmodelled := finding.Kind == verify.Opaque || finding.Kind == verify.NoPackageList
	return !isUnmodelled && slices.ContainsFunc(others, func(other verify.Finding) bool {
		return other.Kind == finding.Kind && other.Latent == finding.Latent && !slices.ContainsFunc(own, sameAs(other)) &&
			slices.Equal(declarations(other), declarations(finding))
	})
}

// oneMoreOfAKind is whether a resource without a model comes from a declaration that gave such resources already.
func oneMoreOfAKind(finding verify.Finding, old []verify.Finding) bool {
	if finding.Kind != verify.Opaque || len(finding.Locations) == 0 || strings.HasPrefix(finding.Resources[0], "Exec[") {
		return false
	}
	return slices.ContainsFunc(old, func(other verify.Finding) bool {
		return other.Kind == verify.Opaque && slices.Equal(other.Locations, finding.Locations)
	})
}

func sameAs(finding verify.Finding) func(verify.Finding) bool {
	return func(other verify.Finding) bool { return other.Kind == finding.Kind && other.Key == finding.Key }
}

func ofKind(kind verify.Kind) func(verify.Finding) bool {
	return func(finding verify.Finding) bool { return finding.Kind == kind }
}

func withFault(faults []fault, finding verify.Finding, certname string) []fault {
	for i := range faults {
		if sameAs(finding)(faults[i].Finding) {
			faults[i].nodes = withText(faults[i].nodes, certname)
			return faults
		}
	}
	return append(faults, fault{finding, []string{certname}})
}

func withText(texts []string, more ...string) []string {
	for _, text := range more {
		if !slices.Contains(texts, text) {
			texts = append(texts, text)
		}
	}
	return texts
}

func worse(soFar report.Verdict, next verify.Verdict) report.Verdict {
	switch {
	case next == verify.No || soFar == report.Failed:
		return report.Failed
	case next == verify.Yes:
		return soFar
	}
	return report.Unknown
}

func (f fault) verdict() report.Verdict {
	if slices.Contains([]verify.Kind{verify.Cycle, verify.Order, verify.Idempotence, verify.Assertion, verify.AlwaysFails}, f.Kind) {
		return report.Failed
	}
	return report.Unknown
}

// checks answers the verifier's questions. Every fault that the patch introduces blocks at least one of them.
func (l *faultSet) checks() []report.Check {
	checks := []report.Check{
		l.check(report.Acyclic, verify.Cycle, report.Proved, "the dependency graph has no cycle"),
		l.narrowed(l.check(report.Deterministic, verify.Order, l.deterministic, "every order that the graph allows gives one outcome"),
			l.ownDeterministic),
		l.narrowed(l.check(report.Idempotent, verify.Idempotence, l.idempotent, "a second run changes nothing"), l.ownIdempotent),
	}
	if succeeds := l.check(report.Succeeds, verify.AlwaysFails, report.Proved, ""); succeeds.Verdict != report.Proved {
		checks = append(checks, succeeds)
	}
	if len(l.introduced) > 0 && !slices.ContainsFunc(checks, report.Check.Blocks) {
		checks[1] = report.Check{Name: report.Deterministic, Verdict: l.introduced[0].verdict(), Summary: l.introduced[0].Summary}
	}
	return checks
}

// narrowed calls a check proved if all that leaves it open lies outside the patch's own resources.
func (l *faultSet) narrowed(check report.Check, own report.Verdict) report.Check {
	if !check.Inherited || own != report.Proved || len(l.own) == 0 {
		return check
	}
	return report.Check{
		Name: check.Name, Verdict: report.Proved, Summary: "for what the patch changes: " + reason.Few(l.own),
		Details: []string{"Elsewhere, with or without the patch: " + check.Summary},
	}
}

// check blames the question's own kind of fault, or else whatever left it open.
func (l *faultSet) check(name report.CheckName, kind verify.Kind, verdict report.Verdict, proved string) report.Check {
	own := func(f fault) bool { return f.Kind == kind }
	open := func(f fault) bool { return verdict != report.Proved && f.verdict() == report.Unknown }
	for _, inherited := range []bool{false, true} {
		faults := l.introduced
		if inherited {
			faults = l.existing
		}
		for _, blamed := range []func(fault) bool{own, open} {
			if i := slices.IndexFunc(faults, blamed); i >= 0 {
				return report.Check{Name: name, Verdict: faults[i].verdict(), Inherited: inherited, Summary: faults[i].Summary}
			}
		}
	}
	if verdict == report.Proved {
		if len(l.learned) > 0 && (name == report.Deterministic || name == report.Idempotent) {
			proved += ", by the learned models of " + reason.Few(l.learned)
		}
		return report.Check{Name: name, Verdict: verdict, Summary: proved}
	}
	return report.Check{
		Name: name, Verdict: report.Unknown, Inherited: len(l.introduced) == 0 && len(l.existing) > 0,
		Summary: "another fault keeps this from being decided",
	}
}

// shown describes faults for people. The nodes are named unless there is only the one.
func shown(faults []fault, only string) []report.Finding {
	var findings []report.Finding
	for _, f := range faults {
		finding := report.Finding{Kind: string(f.Kind), Verdict: f.verdict(), Summary: f.Summary,
			Resources: f.Resources, Locations: f.Locations, Witness: faultOf(f.Finding).Story(), Remedy: f.Remedy}
		finding.Picture = faultOf(f.Finding).Picture()
		if !slices.Equal(f.nodes, []string{only}) {
			finding.Nodes = f.nodes
		}
		findings = append(findings, finding)
	}
	return findings
}

// faultOf copies a finding for the report. It masks nothing.
func faultOf(f verify.Finding) report.Fault {
	fault := report.Fault{
		Kind: string(f.Kind), Key: f.Key, Summary: f.Summary, Resources: f.Resources, Locations: f.Locations, Path: f.Path,
		Latent: f.Latent, Remedy: f.Remedy, Orderings: orderingsOf(f.Orderings), Fix: f.Fix, FixTitle: f.FixTitle,
	}
	if f.Rehearsal != nil {
		fault.Rehearsal = &report.Replay{Outcome: f.Rehearsal.Outcome, Detail: f.Rehearsal.Detail}
	}
	if f.Witness == nil {
		return fault
	}
	fault.Witness = &report.Witness{Start: factsShown(f.Witness.Start), NewMachine: f.Witness.New}
	for _, run := range f.Witness.Runs {
		shown := report.Run{Order: run.Order, Failed: run.Failed, Why: run.Why, Changed: run.Changed, End: factsShown(run.End)}
		fault.Witness.Runs = append(fault.Witness.Runs, shown)
	}
	return fault
}

func orderingsOf(orderings []verify.Ordering) (shown []report.Ordering) {
	for _, ordering := range orderings {
		shown = append(shown, report.Ordering(ordering))
	}
	return shown
}

func factsShown(facts []verify.Fact) []report.Fact {
	shown := []report.Fact{}
	for _, fact := range facts {
		shown = append(shown, report.Fact{Kind: fact.Kind, Name: fact.Name, Property: fact.Property, Value: fact.Value, Text: fact.Text})
	}
	return shown
}
