package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"repair/engine/internal/lazy"
	"repair/engine/internal/puppetapi"
	"repair/internal/puppet"
	"repair/internal/source"
)

// Remote holds the connections, which are nil where they were not asked for.
type Remote struct {
	Database *puppetapi.DB
	Server   *puppetapi.Client
	// answers keeps each query's rows, so that both sides of a comparison see the same.
	answers *sync.Map
}

// Connect prepares the clients. database is URLs with commas between, or a config file of `puppet query`. Either name may be "".
// load is the most compiles that one server gets at once.
func Connect(database, server string, credentials puppetapi.Credentials, timeout time.Duration, load int) (r Remote, err error) {
	if database == "" && server == "" {
		return r, nil
	}
	config := puppetapi.Config{URLs: strings.Split(database, ",")}
	if database != "" && !strings.Contains(database, "://") {
		if config, err = puppetapi.ReadConfig(database); err != nil {
			return r, fmt.Errorf("--puppetdb takes a URL such as https://HOST:8081, or a config file: %w", err)
		}
	}
	usual, err := puppetapi.Usual()
	if err != nil {
		return r, err
	}
	shared := puppetapi.Options{Credentials: credentials.Or(config.Credentials).Or(usual), Timeout: timeout}
	if database != "" {
		shared.Service = "PuppetDB"
		shared.URLs = config.URLs
		api, err := puppetapi.New(shared)
		if err != nil {
			return r, err
		}
		r.Database = puppetapi.NewDB(api)
		r.answers = &sync.Map{}
	}
	if server != "" {
		shared.Service = "Puppet Server"
		shared.URLs = strings.Split(server, ",")
		shared.Load = max(load, 1)
		r.Server, err = puppetapi.New(shared)
	}
	return r, err
}

// Answer runs a query of a compile.
func (r Remote) Answer(ctx context.Context, query json.RawMessage) (json.RawMessage, error) {
	entry, _ := r.answers.LoadOrStore(string(query), &lazy.Value[json.RawMessage]{})
	return entry.(*lazy.Value[json.RawMessage]).Get(ctx, func() (json.RawMessage, error) {
		rows, err := r.Database.Query(ctx, query)
		if bad, ok := errors.AsType[*puppetapi.BadQuery](err); ok {
			err = &puppet.CompileError{Diagnostic: source.Diagnostic{Summary: bad.Error()}}
		}
		return rows, err
	})
}
