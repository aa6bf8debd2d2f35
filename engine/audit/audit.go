// Package audit is `repair verify`: it gets one node's catalog, has it analysed, and looks for patches that mend the faults of order.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"repair/engine"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/ospkg"
	"repair/internal/smt"
	"repair/verify"
)

// Request says what to verify, and how.
type Request struct {
	// Code is a manifest or a control repo; the repo at hand by default. Catalog, if set, is a cached catalog to take in its place.
	Code, Catalog string
	Node, Facts   string
	Setup         config.Server
	Timeout       time.Duration
	// Lists says where package lists come from. Run adds the node's facts.
	Lists          ospkg.Options
	Assume, Assert []verify.Condition
	// QueryDir receives the solver's queries.
	QueryDir string
	NoFixes  bool
	// Evidence asks for real execution in a sandbox.
	Evidence engine.Evidence
	// Progress, if set, is told of each slow step that this takes.
	Progress func(activity string)
}

// Result is the analysis of one node.
type Result struct {
	Node string `json:"node"`
	// Resources counts those that Puppet applies.
	Resources int `json:"resources"`
	*verify.Report
	// Notes say what stood in for the node, and why lists or fixes are missing.
	Notes []string `json:"notes"`

	// Catalog is what was analysed, and Dir the folder to which fixes apply.
	Catalog *catalog.Catalog `json:"-"`
	Dir     string           `json:"-"`
}

// Run verifies. An error means that the input or a tool failed, never that the code has a fault.
func Run(ctx context.Context, request Request) (*Result, error) {
	solver, err := smt.NewZ3(smt.Options{Jobs: 1, Timeout: request.Timeout})
	if err != nil {
		return nil, err
	}
	defer solver.Close()
	if request.QueryDir != "" {
		if err := os.MkdirAll(request.QueryDir, 0o700); err != nil {
			return nil, fmt.Errorf("cannot make the folder for --smt: %w", err)
		}
	}
	s := &subject{}
	defer s.close()
	if err := s.load(ctx, request); err != nil {
		return nil, err
	}
	request.Lists.Facts = s.node.Facts
	lists := ospkg.New(request.Lists)
	options := verify.Options{
		Solver: solver, Packages: lists, OSFamily: lists.Distribution.Family,
		Assume: request.Assume, Assert: request.Assert, QueryDir: request.QueryDir,
	}
	verifier, stopLearning := s.analyzer(request, options)
	defer stopLearning()
	result := &Result{Node: s.catalog.Certname, Resources: natives(s.catalog), Catalog: s.catalog, Dir: cmp.Or(s.code.Checkout, s.code.Dir)}
	if result.Report, err = verifier.Analyze(ctx, s.catalog); err != nil {
		return nil, err
	}
	if request.Catalog == "" && !request.NoFixes {
		if err := (&fixer{subject: s, verifier: verifier}).mendAll(ctx, result.Report); err != nil {
			return nil, err
		}
	}
	if request.Evidence.Rehearse {
		if err := s.rehearse(ctx, request, result.Findings); err != nil {
			return nil, err
		}
	}
	lists.KeepInstalled()
	result.Notes = slices.Concat(s.notes, s.catalog.Notes, lists.Problems())
	result.mask()
	return result, nil
}

func natives(cat *catalog.Catalog) (count int) {
	for _, r := range cat.Resources {
		if r.Native {
			count++
		}
	}
	return count
}

// mask hides secrets, which titles and the commands of execs may hold.
func (r *Result) mask() {
	all := func(texts ...*string) {
		for _, text := range texts {
			*text = engine.Mask(*text)
		}
	}
	each := func(lists ...[]string) {
		for _, list := range lists {
			for i := range list {
				all(&list[i])
			}
		}
	}
	facts := func(facts []verify.Fact) {
		for i := range facts {
			all(&facts[i].Name, &facts[i].Property, &facts[i].Value, &facts[i].Text)
		}
	}
	if r.Notes == nil {
		r.Notes = []string{}
	}
	each(r.Notes, r.Assumptions)
	for i := range r.Learned {
		all(&r.Learned[i].Resource)
	}
	for _, list := range [][]verify.Finding{r.Findings, r.Unknowns, r.Warnings} {
		for i := range list {
			f := &list[i]
			all(&f.Key, &f.Summary, &f.Remedy, &f.FixTitle)
			each(f.Resources, f.Path)
			if f.Rehearsal != nil {
				all(&f.Rehearsal.Detail)
			}
			for j := range f.Orderings {
				all(&f.Orderings[j].First, &f.Orderings[j].Then)
			}
			if f.Witness == nil {
				continue
			}
			facts(f.Witness.Start)
			for j := range f.Witness.Runs {
				run := &f.Witness.Runs[j]
				all(&run.Failed, &run.Why)
				each(run.Order, run.Changed)
				facts(run.End)
			}
		}
	}
}
