package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"sync"

	"repair/engine/internal/puppetapi"
	"repair/engine/report"
	"repair/internal/puppet"
	"repair/internal/source"
)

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
	// AllNodes has every node compiled, even one that a patch is known not to reach.
	AllNodes bool
}

// remote holds the connections, which are nil where they were not asked for.
type remote struct {
	database *puppetapi.DB
	server   *puppetapi.Client
	// answers keeps each query's rows, so that both sides of a comparison see the same.
	answers *sync.Map
}

func connect(options Options) (r remote, err error) {
	if _, err := exec.LookPath(options.ENC); options.ENC != "" && err != nil {
		return r, &source.Diagnostic{Summary: "cannot run the ENC: " + err.Error(), Remedy: "--enc takes the program that external_nodes names on the server, without arguments."}
	}
	if options.PuppetDB == "" && options.Server == "" {
		return r, nil
	}
	config := puppetapi.Config{URLs: strings.Split(options.PuppetDB, ",")}
	if options.PuppetDB != "" && !strings.Contains(options.PuppetDB, "://") {
		if config, err = puppetapi.ReadConfig(options.PuppetDB); err != nil {
			return r, fmt.Errorf("--puppetdb takes a URL such as https://HOST:8081, or a config file: %w", err)
		}
	}
	usual, err := puppetapi.Usual()
	if err != nil {
		return r, err
	}
	shared := puppetapi.Options{Credentials: options.Credentials.Or(config.Credentials).Or(usual), Timeout: options.Timeout}
	if options.PuppetDB != "" {
		shared.Service, shared.URLs = "PuppetDB", config.URLs
		api, err := puppetapi.New(shared)
		if err != nil {
			return r, err
		}
		r.database, r.answers = puppetapi.NewDB(api), &sync.Map{}
	}
	if options.Server != "" {
		shared.Service, shared.URLs = "Puppet Server", strings.Split(options.Server, ",")
		r.server, err = puppetapi.New(shared)
	}
	return r, err
}

func (r remote) newPool(options Options) (*puppet.Pool, error) {
	pool := puppet.Options{Jobs: options.Jobs, Timeout: options.Timeout}
	if r.database != nil {
		pool.Database = r.answer
	}
	// The server compiles. A worker is left to read YAML.
	if r.server != nil {
		pool.Jobs = 1
	}
	return puppet.NewPool(pool)
}

func (r remote) answer(ctx context.Context, query json.RawMessage) (json.RawMessage, error) {
	entry, _ := r.answers.LoadOrStore(string(query), &lazy[json.RawMessage]{})
	return entry.(*lazy[json.RawMessage]).get(ctx, func() (json.RawMessage, error) {
		rows, err := r.database.Query(ctx, query)
		if bad, ok := errors.AsType[*puppetapi.BadQuery](err); ok {
			err = &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: bad.Error()}}
		}
		return rows, err
	})
}

var environmentPair = regexp.MustCompile(`^(\w+)\.\.(\w+)$`)

// startOnServer reviews the step from one deployed environment to another. It needs no checkout.
func (s *Session) startOnServer(request ReviewRequest) error {
	e, names := s.engine, environmentPair.FindStringSubmatch(request.Name)
	if names == nil {
		return &source.Diagnostic{Summary: fmt.Sprintf("%q does not name two environments", request.Name),
			Remedy: "With --server, give them as the server knows them: production..my_branch"}
	}
	if e.options.Fleet == "" && e.options.Facts == "" && e.database == nil {
		return &source.Diagnostic{Summary: "--server needs nodes to compile", Remedy: "Give --puppetdb URL, --fleet FOLDER or --facts FILE."}
	}
	if e.options.Environment == "" {
		e.options.Environment = names[1]
	}
	before, after := puppetapi.Pair(e.server, names[1], names[2])
	s.report.Review, s.report.Repo = true, "Puppet Server"
	s.newSite = func(ctx context.Context) (*site, []string, error) {
		site, warnings, err := e.reviewedSite(ctx, puppet.Code{})
		if err == nil {
			site.base.deployed = before
		}
		return site, warnings, err
	}
	s.propose = func(ctx context.Context, current *round, _ func(*proposals)) (*proposals, error) {
		p := current.newProposal(report.Candidate{Title: fmt.Sprintf("From the environment %s to %s", names[1], names[2])}, nil)
		p.copied = &version{deployed: after}
		p.given = deployedPluginChecks(ctx, before, after)
		return &proposals{list: []*proposal{p}}, nil
	}
	s.update(s.ctx, s.restart)
	return nil
}
