// Package engine is the one pipeline behind the picker, the text and the JSON:
// from a recording, a patch or a manifest, through the search and the full analysis, to a write to the repo.
package engine

import (
	"context"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"repair/engine/internal/fleet"
	"repair/engine/internal/puppetapi"
	"repair/engine/internal/setup"
	"repair/engine/internal/worktree"
	"repair/internal/cache"
	"repair/internal/catalog"
	"repair/internal/config"
	"repair/internal/provider"
	"repair/internal/puppet"
	"repair/internal/reason"
	"repair/internal/smt"
	"repair/internal/source"
	"repair/trace"
	"repair/verify/learn"
)

// Options are the command line's common flags, and the limits of a search.
type Options struct {
	Repo, Node, Facts, Fleet string
	Jobs                     int
	Timeout                  time.Duration
	// Scope is "node", a Hiera level, "source" or "".
	Scope string
	// Scopes has one for some changes, by their names.
	Scopes map[string]string
	// Incident takes the place of the recordings' ticket and expiry, as far as it has those.
	Incident trace.Incident
	// Limit is the most candidates to offer, and Budget how long to search. Zero means synth's default.
	Limit  int
	Budget time.Duration
	// LeaveOut and TakeIn name changes, as Session.Toggle would later.
	LeaveOut, TakeIn []string
	// Fields are values for fields of new entries, as Session.Answer would give later.
	Fields map[string]string
	// Encrypt asks to write a changed secret as an eyaml value. It is the file of the public key, or RepoKey.
	Encrypt string
	// Catalog is a cached catalog to verify in place of code. The engine then needs no Puppet.
	Catalog string
	// Cache has what an earlier search of the same recordings learned. It may be nil.
	Cache *cache.Store
	// Progress, if set, is told of slow steps outside a session.
	Progress func(activity string)
	Evidence
	Services
	// Setup overrules what the repo and the user's configuration say of the server.
	Setup config.Server
}

// Services are the parts of a site that know its nodes.
type Services struct {
	// PuppetDB is one or more URLs with commas between, or a config file of `puppet query`.
	PuppetDB string
	// Server is Puppet Server's URL. A review then names two deployed environments.
	Server string
	// OnServer takes that URL from the configuration.
	OnServer bool
	// ENC is a program that classifies a node.
	ENC         string
	Credentials puppetapi.Credentials
	// Environment is the one that the code is deployed as.
	Environment string
	// AllNodes has every node compiled from a patched copy, even one that was seen to read no patched file.
	AllNodes bool
	// Shard has a review sort only some nodes, and give a part. Merge is a directory of such parts.
	Shard Shard
	Merge string
}

// Engine holds the child processes.
type Engine struct {
	options Options
	pool    *puppet.Pool
	solver  *smt.Z3
	// learner is set once a verifier needs it.
	learner  *learn.Learner
	learning sync.Once
	ahead    atomic.Pointer[prewarmed]
	remote   fleet.Remote
	askers   provider.Askers
	// encHome is the repo, if the ENC is its own and so has to be confined to it.
	encHome string
	grants  config.Grants
	rules   config.Rules
	// warnings are about settings that were not followed.
	warnings []reason.Reason
}

// Start launches the Puppet workers, which load while the caller goes on.
func Start(options Options) (*Engine, error) {
	e := &Engine{options: options}
	var err error
	if options.Catalog == "" {
		if err = e.startPuppet(); err != nil {
			return nil, err
		}
	}
	if e.solver, err = smt.NewZ3(smt.Options{Jobs: options.Jobs, Timeout: options.Timeout, Cache: options.Cache}); err != nil {
		e.Close()
		return nil, err
	}
	return e, nil
}

func (e *Engine) startPuppet() error {
	err := e.configure()
	if err == nil {
		err = e.connect()
	}
	if err == nil {
		code, _ := e.code(e.options.Environment) // A missing repo is for whoever needs one to report.
		e.pool, err = e.newPool(e.options.Jobs, code)
	}
	return err
}

func (e *Engine) connect() (err error) {
	o := e.options
	if _, err := exec.LookPath(o.ENC); o.ENC != "" && err != nil {
		return &source.Diagnostic{
			Summary: "cannot run the ENC: " + err.Error(),
			Remedy:  "--enc takes the program that external_nodes names on the server, without arguments.",
		}
	}
	e.remote, err = fleet.Connect(o.PuppetDB, o.Server, o.Credentials, o.Timeout, o.Jobs)
	return err
}

func (e *Engine) newPool(jobs int, code puppet.Code) (*puppet.Pool, error) {
	options := puppet.Options{Jobs: jobs, Timeout: e.options.Timeout, Grants: e.grants, Code: code, Cache: e.options.Cache}
	// One node's compiles mostly follow each other.
	options.Sparing = e.options.Fleet == "" && e.remote.Database == nil
	if e.remote.Database != nil {
		options.Database = e.remote.Answer
	}
	// The server compiles. A worker is left to read YAML.
	if e.remote.Server != nil {
		options.Jobs = 1
	}
	return puppet.NewPool(options)
}

func (e *Engine) sources() fleet.Sources {
	o := e.options
	sources := fleet.Sources{
		Pool: e.pool, Database: e.remote.Database, Directory: o.Fleet, Facts: o.Facts, Certname: o.Node, Environment: o.Environment,
	}
	if o.ENC != "" {
		enc := setup.ENC{Program: o.ENC, Home: e.encHome, Timeout: o.Timeout}
		sources.Classify = func(ctx context.Context, certname string) (catalog.Node, error) {
			return enc.Classify(ctx, e.pool, certname)
		}
	}
	return sources
}

func (e *Engine) tell(activity string) {
	if e.options.Progress != nil {
		e.options.Progress(activity)
	}
}

// configure fills in the services that the command line does not name. A missing repo is for whoever needs one to report.
func (e *Engine) configure() error {
	o := &e.options
	dir, _, _ := worktree.Find(o.Repo, o.Environment)
	site, err := setup.Load(dir, config.Site{ENC: o.ENC, Fleet: o.Fleet, PuppetDB: o.PuppetDB, ServerURL: o.Server})
	if err != nil {
		return err
	}
	o.Fleet = site.Fleet
	o.PuppetDB = site.PuppetDB
	e.warnings = site.Warnings
	e.grants = site.Grants
	e.rules = site.Rules
	if o.OnServer {
		if o.Server, err = site.ServerToAsk(); err != nil {
			return err
		}
	}
	if o.Server == "" {
		o.ENC = site.ENC
		e.encHome = site.ENCHome
	}
	return nil
}

// Close ends every child process.
func (e *Engine) Close() {
	if e.pool != nil {
		e.pool.Close()
	}
	if e.solver != nil {
		e.solver.Close()
	}
	e.askers.Close()
	if e.learner != nil {
		e.learner.Close()
	}
}

func (e *Engine) code(environment string) (puppet.Code, error) {
	return setup.Code(e.options.Repo, environment, e.options.Setup)
}

// onePool is a single worker for a repo, outside an engine.
func onePool(repo string, timeout time.Duration) (*puppet.Pool, puppet.Code, error) {
	user, err := config.Load()
	if err != nil {
		return nil, puppet.Code{}, err
	}
	code, _ := setup.Code(repo, "", config.Server{}) // Whoever uses the repo reports its faults.
	pool, err := puppet.NewPool(puppet.Options{Jobs: 1, Timeout: timeout, Grants: user.Grants, Code: code})
	return pool, code, err
}
