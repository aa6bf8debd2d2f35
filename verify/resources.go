package verify

import (
	"slices"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/verify/internal/decide"
)

// Unproved is a resource with a verdict other than Yes.
// It is deterministic if it commutes with all that the graph leaves unordered against it, and idempotent if the second run leaves it alone.
type Unproved struct {
	Resource      string          `json:"resource"`
	Location      source.Location `json:"location"`
	Deterministic Verdict         `json:"deterministic"`
	Idempotent    Verdict         `json:"idempotent"`
	// Reason and Remedy are sentences, and Key is that of the item behind them.
	Reason string `json:"reason"`
	Remedy string `json:"remedy"`
	Key    string `json:"key,omitempty"`
}

// IsDecided is whether neither verdict is unknown.
func (u Unproved) IsDecided() bool { return u.Deterministic != Unknown && u.Idempotent != Unknown }

// Decided counts the resources with no unknown verdict.
func (r *Report) Decided() int {
	return r.Resources - len(slices.DeleteFunc(slices.Clone(r.Unproved), Unproved.IsDecided))
}

// verdicts has an answer to each question. "" says nothing.
type verdicts struct{ deterministic, idempotent Verdict }

var (
	orderOpen  = verdicts{deterministic: Unknown}
	secondOpen = verdicts{idempotent: Unknown}
	bothOpen   = verdicts{Unknown, Unknown}
)

// worse lets a fault count for more than an unknown.
func worse(one, other Verdict) Verdict {
	order := []Verdict{"", Yes, Unknown, No}
	return order[max(slices.Index(order, one), slices.Index(order, other))]
}

// lower takes verdicts down for the whole catalog.
func (r *Report) lower(to verdicts) {
	r.Deterministic = worse(r.Deterministic, to.deterministic)
	r.Idempotent = worse(r.Idempotent, to.idempotent)
}

// mark takes verdicts down for one resource. It keeps its first reason.
func (r *Report) mark(resource *catalog.Resource, to verdicts, why Finding) {
	if to == (verdicts{}) {
		return
	}
	if r.unproved == nil {
		r.unproved = map[string]int{}
	}
	ref := resource.Ref()
	if _, known := r.unproved[ref]; !known {
		r.unproved[ref] = len(r.Unproved)
		r.Unproved = append(r.Unproved, Unproved{
			Resource: ref, Location: resource.Location, Deterministic: Yes, Idempotent: Yes, Reason: why.Summary, Remedy: why.Remedy, Key: why.Key,
		})
	}
	u := &r.Unproved[r.unproved[ref]]
	u.Deterministic = worse(u.Deterministic, to.deterministic)
	u.Idempotent = worse(u.Idempotent, to.idempotent)
}

func (a *analysis) mark(to verdicts, why Finding, steps ...int) {
	for _, step := range steps {
		a.report.mark(a.Resources[step].Resource, to, why)
	}
}

// reportContested marks the resources that a fault among others has kept from being decided.
func (a *analysis) reportContested(outcome *decide.Outcome) {
	a.mark(orderOpen, Finding{
		Summary: "It shares state with resources whose order matters, and that keeps its own order from being decided",
		Remedy:  "Fix the faults of order, and verify again.",
	}, outcome.Contested...)
}

// Refute adds a fault of idempotence that no single catalog shows.
func (r *Report) Refute(resource *catalog.Resource, f Finding) {
	r.Findings = append(r.Findings, f)
	r.lower(verdicts{idempotent: No})
	r.mark(resource, verdicts{idempotent: No}, f)
}

// Suspect adds a warning that leaves open whether some resources are quiet in the second run.
func (r *Report) Suspect(f Finding, resources ...*catalog.Resource) {
	r.Warnings = append(r.Warnings, f)
	r.lower(secondOpen)
	for _, resource := range resources {
		r.mark(resource, secondOpen, f)
	}
}
