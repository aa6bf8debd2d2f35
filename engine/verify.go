package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"repair/engine/internal/rehearse"
	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/engine/report"
	"repair/internal/catalog"
	"repair/internal/deadline"
	"repair/internal/ospkg"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/secret"
	"repair/internal/source"
	"repair/verify"

	"golang.org/x/sync/errgroup"
)

// VerifyRequest says how to verify one node. The node and its code come from the engine's options.
type VerifyRequest struct {
	// Lists says where package lists come from.
	Lists ospkg.Options
	// Assume and Assert are conditions, or @FILE for a file with one on each line.
	Assume, Assert []string
	// QueryDir receives the solver's queries.
	QueryDir string
	NoFixes  bool
}

// verification is one run of Verify.
type verification struct {
	// site has no code for a cached catalog.
	*site
	node    *node
	catalog *catalog.Catalog
	notes   []reason.Reason
}

// Verify analyses one node, and looks for patches that fix its faults of order.
// An error means that the input or a tool failed, never that the code has a fault.
func (e *Engine) Verify(ctx context.Context, request VerifyRequest) (*report.Verification, error) {
	var result *report.Verification
	var err error
	if !deadline.Met(ctx, func() { result, err = e.verify(ctx, request) }) {
		return nil, ctx.Err()
	}
	return result, err
}

func (e *Engine) verify(ctx context.Context, request VerifyRequest) (*report.Verification, error) {
	options, err := request.verifierOptions()
	if err != nil {
		return nil, err
	}
	v := &verification{}
	if e.options.Catalog != "" {
		err = v.readCatalog(ctx, e)
	} else {
		err = v.compileCode(ctx, e)
	}
	if v.site != nil && v.checkout != nil {
		defer v.checkout.Close()
	}
	if err != nil {
		return nil, err
	}
	if natives(v.catalog) == 0 {
		return nil, &source.Diagnostic{
			Summary: "the catalog of " + v.catalog.Certname + " is empty, so there is nothing to verify",
			Remedy:  "Check that the node is classified, or that the manifest declares the classes which it defines.",
		}
	}
	request.Lists.Facts = v.node.Facts
	request.Lists.Cache = ospkg.DefaultCache()
	v.offline = request.Lists.Offline
	lists := ospkg.New(request.Lists)
	options.Packages = lists
	options.Assume = append(options.Assume, v.installedAgent()...)
	options.OSFamily = lists.Distribution.Family
	var next *catalog.Catalog
	var compiling errgroup.Group
	if v.checkout != nil {
		options.Footprints = v.footprints
		compiled := time.Now()
		compiling.Go(func() (err error) {
			next, err = v.compileNextRun(ctx, compiled)
			return err
		})
	}
	v.verifier = analyzer{first: v.newVerifier(options, v.node, true)}
	found, err := v.verifier.Analyze(ctx, v.catalog)
	err = cmp.Or(err, compiling.Wait())
	if err == nil && v.checkout != nil && !request.NoFixes {
		err = (&fixer{verification: v}).fixAll(ctx, found)
	}
	if err == nil && e.options.Rehearse {
		err = v.replay(ctx, found.Findings)
	}
	if err == nil && v.checkout != nil {
		err = v.addNextRun(ctx, found, next, lists)
	}
	if err != nil {
		return nil, err
	}
	lists.KeepInstalled()
	return v.report(found, lists.Problems()), nil
}

// installedAgent has the distribution's Facter there from the start, with all that it needs, where the node runs that and manages it.
func (v *verification) installedAgent() []verify.Condition {
	_, isVendors := v.node.Facts.Get("aio_agent_version")
	_, isKnown := v.node.Facts.Get("puppetversion")
	if v.catalog.Resource("Package[facter]") == nil || isVendors || !isKnown {
		return nil
	}
	return []verify.Condition{verify.IsInstalled("facter")}
}

func (r VerifyRequest) verifierOptions() (options verify.Options, err error) {
	if options.Assume, err = readConditions(r.Assume); err != nil {
		return options, err
	}
	if options.Assert, err = readConditions(r.Assert); err != nil {
		return options, err
	}
	options.QueryDir = r.QueryDir
	if r.QueryDir != "" {
		if err := os.MkdirAll(r.QueryDir, 0o700); err != nil {
			return options, fmt.Errorf("cannot make the directory for --smt: %w", err)
		}
	}
	return options, nil
}

func (v *verification) readCatalog(ctx context.Context, e *Engine) error {
	path := e.options.Catalog
	data, err := os.ReadFile(path)
	if err != nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("cannot read the catalog %s: %v", path, errors.Unwrap(err)), Remedy: "Check the path."}
	}
	if v.catalog, err = catalog.ReadCached(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	v.site = &site{engine: e}
	v.node = newNode(catalog.Node{})
	if e.options.Facts == "" {
		v.notes = append(v.notes, reason.LocalRelease.With(ospkg.DistributionOf(nil)))
		return nil
	}
	v.node.Node, err = ReadFacts(ctx, e.options.Facts)
	return err
}

// ReadFacts reads a node's facts, and starts Ruby only for YAML.
func ReadFacts(ctx context.Context, path string) (node catalog.Node, err error) {
	var pool *puppet.Pool
	if filepath.Ext(path) != ".json" {
		if pool, err = puppet.NewPool(puppet.Options{Jobs: 1}); err != nil {
			return node, err
		}
		defer pool.Close()
	}
	return pool.ReadFacts(ctx, path)
}

func (v *verification) compileCode(ctx context.Context, e *Engine) error {
	code, err := e.code("")
	if err != nil {
		return err
	}
	checkout, err := worktree.Open(ctx, code.Dir)
	if err != nil {
		return err
	}
	code = withLeftOutFiles(code, checkout)
	v.site = &site{engine: e, base: version{pool: e.pool, code: code}, checkout: checkout}
	if v.roster, err = e.sources().OneNode(ctx, code); err != nil {
		return err
	}
	whole, err := v.roster.Complete(ctx, v.roster.Members[0])
	if err != nil {
		return err
	}
	v.node = newNode(whole)
	v.recorded = v.node
	if v.catalog, err = v.baseline(ctx, v.node); err != nil {
		return setup.Explain(ctx, e.pool, code, whole, err)
	}
	v.notes = slices.Concat(e.warnings, v.roster.Warnings, setup.Lacks(v.catalog.Lacking))
	return nil
}

// replay runs each witness with real Puppet. Without a sandbox, it says why and goes on.
func (v *verification) replay(ctx context.Context, findings []verify.Finding) error {
	if !slices.ContainsFunc(findings, rehearse.Replayable) {
		return nil
	}
	runner, err := v.openSandbox(ctx, v.base, v.node)
	if err != nil {
		v.notes = append(v.notes, reason.NothingRehearsed.With(err))
		return ctx.Err()
	}
	defer runner.Close()
	for i, f := range findings {
		if rehearse.Replayable(f) && ctx.Err() == nil {
			v.engine.tell(fmt.Sprintf("rehearsing finding %d of %d", i+1, len(findings)))
			findings[i].Rehearsal = rehearse.ReplayFinding(ctx, runner, v.catalog, f)
		}
	}
	v.notes = append(v.notes, quoted(runner.Notes)...)
	return ctx.Err()
}

func (v *verification) report(found *verify.Report, problems []string) *report.Verification {
	faults := func(findings []verify.Finding) []report.Fault {
		shown := []report.Fault{}
		for _, finding := range findings {
			fault := faultOf(finding)
			fault.Given = orderingsOf(verify.Orderings(v.catalog, finding.Resources))
			shown = append(shown, fault)
		}
		return shown
	}
	result := &report.Verification{
		Node: v.catalog.Certname, Resources: natives(v.catalog),
		Deterministic: report.Answer(found.Deterministic), Idempotent: report.Answer(found.Idempotent),
		Proved: found.Resources - len(found.Unproved), Decided: found.Decided(), Unproved: []report.Unproved{},
		Findings: faults(found.Findings), Unknowns: faults(found.Unknowns), Warnings: faults(found.Warnings),
		Assumptions: found.Assumptions,
		Notes:       slices.Concat(reason.Words(slices.Concat(v.notes, v.catalog.Warnings())), problems),
	}
	for _, u := range found.Unproved {
		result.Unproved = append(result.Unproved, report.Unproved{
			Resource: u.Resource, Location: u.Location, Deterministic: report.Answer(u.Deterministic), Idempotent: report.Answer(u.Idempotent),
			Reason: u.Reason, Remedy: u.Remedy, Key: u.Key,
		})
	}
	if result.Notes == nil {
		result.Notes = []string{}
	}
	for _, model := range found.Learned {
		result.Learned = append(result.Learned, report.LearnedModel(model))
	}
	return secret.Everywhere(result, report.NewMasker(v.catalog).Text)
}
