package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"repair/internal/catalog"
	"repair/internal/source"
	"repair/verify/internal/decide"
	"repair/verify/internal/graph"
	"repair/verify/internal/lang"
	"repair/verify/internal/model"
)

// maxResources keeps the table of who comes before whom within a few hundred megabytes.
const maxResources = 60_000

// Verifier analyses catalogs. It is safe for concurrent use, and remembers its proofs, so that a catalog pays only for what is new in it.
type Verifier struct {
	options Options
	decider *decide.Decider
}

// New returns a Verifier.
func New(options Options) *Verifier {
	return &Verifier{options: options, decider: &decide.Decider{Solver: options.Solver, QueryDir: options.QueryDir}}
}

// analysis is one catalog on its way to a report.
type analysis struct {
	options Options
	graph   *graph.Graph
	order   *graph.Order
	*model.Catalog
	report *Report
	// unknowns has the keys of the report's.
	unknowns map[string]bool
	// queries counts those that reached the solver.
	queries int
	writers func(lang.CellID) []int
}

// Analyze decides a catalog that has its Edges. An error means that the solver or the input failed, never that the code has a fault.
func (v *Verifier) Analyze(ctx context.Context, cat *catalog.Catalog) (*Report, error) {
	a, err := v.analyze(ctx, cat)
	if err != nil {
		return nil, err
	}
	return a.report, nil
}

func (v *Verifier) analyze(ctx context.Context, cat *catalog.Catalog) (*analysis, error) {
	if err := v.check(cat); err != nil {
		return nil, err
	}
	a := &analysis{options: v.options, graph: graph.New(cat), report: &Report{
		Deterministic: Yes, Idempotent: Yes, Findings: []Finding{}, Unknowns: []Finding{}, Warnings: []Finding{}, Assumptions: []string{},
	}}
	a.report.Unproved = []Unproved{}
	for _, vertex := range a.graph.Vertices {
		if vertex.Native() {
			a.report.Resources++
		}
	}
	a.order = a.graph.Order()
	if a.order == nil {
		a.reportCycles()
		return a, nil
	}
	if err := a.build(ctx); err != nil {
		return nil, err
	}
	outcome, err := v.decider.Decide(ctx, a.problem())
	if errors.Is(err, decide.ErrContradiction) {
		return nil, &source.Diagnostic{
			Summary: err.Error(), Remedy: "The assumptions contradict each other or the base system. Drop one of them.",
		}
	} else if err != nil {
		return nil, err
	}
	a.queries = outcome.Queries
	a.writers = outcome.Writers
	a.reportFaults(outcome)
	a.reportUnknowns(outcome)
	a.reportWarnings(outcome)
	a.reportAssumptions()
	a.reportNeeds()
	a.reportContested(outcome)
	return a, nil
}

func (v *Verifier) check(cat *catalog.Catalog) error {
	if v.options.Solver == nil {
		return errors.New("verify: Options.Solver is required")
	}
	if len(cat.Resources) > maxResources {
		return &source.Diagnostic{
			Summary: fmt.Sprintf("the catalog has %d resources, and at most %d can be verified", len(cat.Resources), maxResources),
			Remedy:  "Verify its classes one at a time.",
		}
	}
	for _, c := range slices.Concat(v.options.Assume, v.options.Assert) {
		if err := c.check(); err != nil {
			return err
		}
	}
	return nil
}

func (a *analysis) build(ctx context.Context) (err error) {
	input := model.Input{
		ForPatch: a.options.ForPatch,
		Before:   a.order.Before, RedHat: a.options.OSFamily == "RedHat", Script: a.options.Script, Guard: a.options.Guard,
		Known: modelConditions(a.options.Known), Assume: modelConditions(a.options.Assume), Assert: modelConditions(a.options.Assert),
	}
	position := make([]int, len(a.graph.Vertices))
	var names []string
	for step, vertex := range a.order.Steps {
		r := a.graph.Vertices[vertex].Resource
		input.Resources = append(input.Resources, r)
		position[vertex] = step
		if r.Type == "Package" && model.PackageName(r) != "" {
			names = append(names, model.PackageName(r))
		}
	}
	refreshers := a.graph.Refreshers()
	input.Refreshers = func(step int) []int {
		senders := refreshers(a.order.Steps[step])
		for i, vertex := range senders {
			senders[i] = position[vertex]
		}
		return senders
	}
	for _, c := range slices.Concat(a.options.Assume, a.options.Assert) {
		if c.Kind == "package" {
			names = append(names, c.Name)
		}
	}
	if a.options.Packages != nil && len(names) > 0 {
		if input.Packages, err = a.options.Packages.Lookup(ctx, names); err != nil {
			return err
		}
		input.Lacked = slices.DeleteFunc(names, func(name string) bool { return !a.options.Packages.Lacks(name) })
	}
	if a.options.Footprints != nil {
		hasModel := func(r *catalog.Resource) bool { return model.HasModel(r.Type) }
		input.Footprints = a.options.Footprints(ctx, slices.DeleteFunc(slices.Clone(input.Resources), hasModel))
	}
	a.Catalog, err = model.Build(input)
	return err
}

func (a *analysis) problem() decide.Problem {
	problem := decide.Problem{World: a.World, Before: a.order.Before, Goals: a.Goals, Requirements: a.Requirements}
	for _, r := range a.Resources {
		problem.Steps = append(problem.Steps, decide.Step{
			Program: r.Program, Supplier: r.Type == "Package", Doubtful: r.Doubtful, Acted: r.Acted,
		})
	}
	return problem
}

func (a *analysis) reportAssumptions() {
	a.report.Assumptions = append([]string{
		"A run starts from the base system's directories, links and accounts. Anything else may or may not exist, " +
			"but a path is only of a kind that the catalog, its packages or a condition gives it.",
		"No link that the catalog does not manage makes two of its paths one, and nothing else writes during a run.",
	}, a.Assumptions...)
	for _, c := range a.options.Assume {
		a.report.Assumptions = append(a.report.Assumptions, "As given: "+c.String()+".")
	}
}
