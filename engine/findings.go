package engine

import (
	"fmt"
	"slices"
	"strings"

	"repair/engine/report"
	"repair/internal/reason"
	"repair/verify"
)

// ledger sorts the faults of one or more nodes by whether a patch brings them in, mends them or leaves them.
type ledger struct {
	introduced, mended, existing []fault
	// deterministic and idempotent are the worst of the patched catalogs' verdicts.
	deterministic, idempotent report.Verdict
	advice, assumptions       []string
	// learned names the resources whose models came from the sandbox.
	learned []string
}

type fault struct {
	verify.Finding
	nodes []string
}

func newLedger() *ledger { return &ledger{deterministic: report.Proved, idempotent: report.Proved} }

// enter adds one node. before is nil where the unpatched code does not compile.
func (l *ledger) enter(effect report.Effect, before, after *verify.Report) {
	if before == nil {
		before = &verify.Report{}
	}
	certname, old, now := effect.Nodes[0], before.Faults(), after.Faults()
	for _, finding := range now {
		if inherited(finding, old, effect.Acting) {
			l.existing = withFault(l.existing, finding, certname)
		} else {
			l.introduced = withFault(l.introduced, finding, certname)
		}
	}
	for _, finding := range old {
		// A cycle stops the analysis, so what is no longer found then has not been mended.
		if !slices.ContainsFunc(now, sameAs(finding)) && (finding.Kind == verify.Cycle || !slices.ContainsFunc(now, ofKind(verify.Cycle))) {
			l.mended = withFault(l.mended, finding, certname)
		}
	}
	for _, warning := range after.Warnings {
		if warning.Kind != verify.AlwaysFails && !slices.ContainsFunc(before.Warnings, sameAs(warning)) {
			l.advice = withText(l.advice, warning.Summary)
		}
	}
	for _, model := range after.Learned {
		l.learned = withText(l.learned, model.Resource)
	}
	l.assumptions = withText(l.assumptions, after.Assumptions...)
	l.deterministic, l.idempotent = worse(l.deterministic, after.Deterministic), worse(l.idempotent, after.Idempotent)
}

// inherited is whether the unpatched code, whose faults are old, has a fault too. acting names the resources that the patch changes.
func inherited(finding verify.Finding, old []verify.Finding, acting []string) bool {
	changed := func(prefix string) bool {
		return slices.ContainsFunc(finding.Resources, func(ref string) bool { return strings.HasPrefix(ref, prefix) && slices.Contains(acting, ref) })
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
	return (finding.Kind == verify.Opaque || finding.Kind == verify.NoPackageList) && slices.ContainsFunc(old, ofKind(verify.Cycle)) && !changed("")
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

// checks answers the verifier's questions. Every fault that the patch brings in blocks at least one of them.
func (l *ledger) checks() []report.Check {
	checks := []report.Check{
		l.check(report.Acyclic, verify.Cycle, report.Proved, "the dependency graph has no cycle"),
		l.check(report.Deterministic, verify.Order, l.deterministic, "every order that the graph allows gives one outcome"),
		l.check(report.Idempotent, verify.Idempotence, l.idempotent, "a second run changes nothing"),
	}
	if succeeds := l.check(report.Succeeds, verify.AlwaysFails, report.Proved, ""); succeeds.Verdict != report.Proved {
		checks = append(checks, succeeds)
	}
	if len(l.introduced) > 0 && !slices.ContainsFunc(checks, report.Check.Blocks) {
		checks[1] = report.Check{Name: report.Deterministic, Verdict: l.introduced[0].verdict(), Summary: l.introduced[0].Summary}
	}
	return checks
}

// check blames the question's own kind of fault, or else whatever left it open.
func (l *ledger) check(name report.CheckName, kind verify.Kind, verdict report.Verdict, proved string) report.Check {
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
	return report.Check{Name: name, Verdict: report.Unknown, Inherited: len(l.introduced) == 0 && len(l.existing) > 0, Summary: "another fault keeps this from being decided"}
}

// shown describes faults for people. The nodes are named unless there is only the one.
func shown(faults []fault, only string, hide *masker) []report.Finding {
	var findings []report.Finding
	for _, f := range faults {
		finding := report.Finding{Kind: string(f.Kind), Verdict: f.verdict(), Summary: hide.text(f.Summary),
			Resources: hide.texts(f.Resources), Witness: hide.texts(Witness(f.Finding)), Remedy: hide.text(f.Remedy)}
		if !slices.Equal(f.nodes, []string{only}) {
			finding.Nodes = f.nodes
		}
		findings = append(findings, finding)
	}
	return findings
}

// Witness tells a counterexample in Puppet's terms: the resources and where they are, the start, and how each run ends.
func Witness(f verify.Finding) []string {
	var lines []string
	for i, ref := range f.Resources {
		if i < len(f.Locations) && f.Locations[i].File != "" {
			lines = append(lines, fmt.Sprintf("%s at %s", ref, f.Locations[i]))
		}
	}
	if f.Latent {
		lines = append(lines, "Manifest order hides this today; it shows once code is moved or combined.")
	}
	if f.Witness == nil {
		return lines
	}
	if len(f.Witness.Start) > 0 {
		lines = append(lines, "Start: "+phrases(f.Witness.Start))
	}
	for i, run := range f.Witness.Runs {
		title := "Run"
		if f.Kind == verify.Order {
			title = "Order"
		}
		lines = append(lines, fmt.Sprintf("%s %d: %s", title, i+1, strings.Join(run.Order, ", then ")))
		switch {
		case run.Failed != "":
			lines = append(lines, fmt.Sprintf("  %s fails: %s", run.Failed, run.Why))
		case len(run.End) > 0:
			lines = append(lines, "  ends so: "+phrases(run.End))
		case len(run.Changed) > 0 && f.Kind != verify.Order:
			lines = append(lines, "  changes "+strings.Join(run.Changed, ", "))
		default:
			lines = append(lines, "  succeeds")
		}
	}
	if f.Rehearsal != nil {
		lines = append(lines, fmt.Sprintf("With real Puppet, %s: %s", f.Rehearsal.Outcome, f.Rehearsal.Detail))
	}
	return lines
}

func phrases(facts []verify.Fact) string {
	texts := make([]string, len(facts))
	for i, fact := range facts {
		texts[i] = fact.Text
	}
	return strings.Join(texts, "; ")
}
