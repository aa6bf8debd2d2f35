// Package learn finds out what an opaque exec or a package's scripts do, by running them in a sandbox on many states.
// A model is a script of simple file operations, which the verifier translates as it does any such command.
package learn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"repair/internal/reason"
	"repair/internal/source"

	"repair/internal/catalog"
	"repair/internal/provider"
	"repair/internal/secret"
	"repair/verify"
)

// Options say where to learn, and where to keep the result.
type Options struct {
	// Root is the system that the sandbox copies. Stage opens that sandbox, once a model is needed that the cache lacks.
	Root  string
	Stage func(context.Context) (*provider.Runner, error)
	// Cache is a directory, or "" for none.
	Cache string
	// Progress, if set, is told of each resource that has to be run.
	Progress func(activity string)
}

// model is what was learned of one resource.
type model struct {
	// Script stands for the command, and Guard is a test that passes where onlyif and unless let it run.
	Script, Guard string
	// Reason says why either is missing.
	Reason string
	// Runs counts the states that it was learned from, and Checked the others that it was then found to hold on.
	Runs, Checked int
	// Touched has a fingerprint of each path that the model dependencies on.
	Touched map[string]string
	// secret is set if the texts may hold one.
	secret bool
}

// Learner learns each command once, and serves the verifier. It is safe for concurrent use.
type Learner struct {
	options Options
	// byResource has the *model of each resource of the catalogs that were analysed.
	byResource sync.Map

	// mutex lets one command be learned at a time.
	mutex  sync.Mutex
	known  map[string][]*model
	runner *provider.Runner
	// unavailable is why there is no runner.
	unavailable error
}

// New returns a Learner, which runs nothing yet.
func New(options Options) *Learner { return &Learner{options: options, known: map[string][]*model{}} }

// Close ends its sandbox.
func (l *Learner) Close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.runner != nil {
		l.runner.Close()
	}
	l.runner = nil
	l.unavailable = context.Canceled
}

// Verifier is a verify.Verifier that learns what it cannot model.
type Verifier struct {
	learner  *Learner
	verifier *verify.Verifier
	lists    verify.Packages
}

// Verifier returns one with these options.
func (l *Learner) Verifier(o verify.Options) *Verifier {
	o.Script = func(r *catalog.Resource) string { return l.modelOf(r).Script }
	o.Guard = func(r *catalog.Resource) string { return l.modelOf(r).Guard }
	return &Verifier{l, verify.New(o), o.Packages}
}

func (l *Learner) modelOf(r *catalog.Resource) *model {
	if found, known := l.byResource.Load(r); known {
		return found.(*model)
	}
	return &model{}
}

// Analyze learns the opaque execs and the packages of a catalog, and analyses it with their models.
func (lv *Verifier) Analyze(ctx context.Context, cat *catalog.Catalog) (*verify.Report, error) {
	l := lv.learner
	v := lv.verifier
	lists := lv.lists
	report, err := v.Analyze(ctx, cat)
	if err != nil || slices.ContainsFunc(report.Findings, func(f verify.Finding) bool { return f.Kind == verify.Cycle }) {
		return report, err
	}
	var subjects []*catalog.Resource
	for _, r := range cat.Resources {
		_, learned := l.byResource.Load(r)
		opaque := r.Type == "Exec" && opaqueIndex(report, r) >= 0
		if !learned && (opaque || provider.AptName(r) != "") {
			subjects = append(subjects, r)
		}
	}
	if len(subjects) > 0 {
		if err := l.learnAll(ctx, lists, cat, subjects); err != nil {
			return nil, err
		}
		if report, err = v.Analyze(ctx, cat); err != nil {
			return nil, err
		}
	}
	l.annotate(cat, report)
	return report, nil
}

// opaqueIndex is the place among a report's unknowns of the one that calls a resource opaque, or -1.
func opaqueIndex(report *verify.Report, r *catalog.Resource) int {
	return slices.IndexFunc(report.Unknowns, func(f verify.Finding) bool { return f.Kind == verify.Opaque && f.Resources[0] == r.Ref() })
}

func (l *Learner) learnAll(ctx context.Context, lists verify.Packages, cat *catalog.Catalog, subjects []*catalog.Resource) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	site, err := newSite(ctx, cat, lists, l.options.Root)
	if err != nil {
		return err
	}
	defer site.close()
	for _, r := range subjects {
		key := site.key(r)
		m := l.recall(site, key)
		if m == nil {
			m = l.study(ctx, site, r)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			l.remember(key, m)
		}
		l.byResource.Store(r, m)
	}
	return nil
}

func (l *Learner) study(ctx context.Context, site *site, r *catalog.Resource) *model {
	if l.runner == nil && l.unavailable == nil {
		l.runner, l.unavailable = l.options.Stage(ctx)
		if ctx.Err() != nil {
			l.unavailable = nil
		}
	}
	if l.runner == nil {
		return &model{Reason: oneLine(l.unavailable)}
	}
	if l.options.Progress != nil {
		l.options.Progress("learning " + r.Ref())
	}
	s := &study{runner: l.runner, site: site, resource: r}
	defer s.close()
	m, err := s.run(ctx)
	if err != nil {
		m = &model{Reason: secret.Mask(err.Error())}
	}
	m.Touched = map[string]string{}
	for _, path := range s.dependencies() {
		m.Touched[path] = site.fingerprint(path)
		m.secret = m.secret || site.isSecret(path)
	}
	m.secret = m.secret || s.sawSecret || holdsSecret(m.Script) || holdsSecret(m.Guard)
	return m
}

// annotate says in a report what dependencies on a learned model, and why the rest has none.
func (l *Learner) annotate(cat *catalog.Catalog, report *verify.Report) {
	unlearned := map[string][]string{}
	for _, r := range cat.Resources {
		m := l.modelOf(r)
		at := opaqueIndex(report, r)
		switch {
		case m.Reason != "" && at >= 0:
			report.Unknowns[at].Summary += ". No model was learned: " + m.Reason
		case m.Reason != "" && r.Type == "Package":
			unlearned[m.Reason] = append(unlearned[m.Reason], r.Ref())
		case m.Script+m.Guard != "" && at < 0:
			learned := verify.Learned{Resource: r.Ref(), Runs: m.Runs, Checked: m.Checked}
			if !m.secret {
				learned.Script = m.Script
				learned.Guard = m.Guard
			}
			report.Learned = append(report.Learned, learned)
		}
	}
	for _, learned := range report.Learned {
		if learned.Script == nothing && learned.Checked == 0 {
			report.Assumptions = append(report.Assumptions,
				"What "+learned.Resource+" runs was seen, in a sandbox, to change no file or account that matters here.")
			continue
		}
		report.Assumptions = append(report.Assumptions,
			fmt.Sprintf("%s does what it was seen to do in a sandbox: its model was learned from %s and checked on %s.",
				learned.Resource, reason.Count(learned.Runs, "state"), reason.Count(learned.Checked, "state")))
		for i, f := range report.Findings {
			if slices.Contains(f.Resources, learned.Resource) {
				report.Findings[i].Summary += " (by the learned model of " + learned.Resource + ")"
			}
		}
	}
	var notes []string
	for why, refs := range unlearned {
		notes = append(notes, "The install scripts of "+strings.Join(refs, ", ")+" were not learned: "+why)
	}
	slices.Sort(notes)
	report.Assumptions = append(report.Assumptions, notes...)
}

// oneLine puts an error and its remedy on one line.
func oneLine(err error) string {
	if d, ok := errors.AsType[*source.Diagnostic](err); ok && d.Remedy != "" {
		return d.Summary + ". " + d.Remedy
	}
	return fmt.Sprint(err)
}
